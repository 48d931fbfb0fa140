/* A regression as a target: an estimator and the priors, seen through a frame. */
#include "gradients/estimator.h"
#include "gradients/frame_inverse.h"
#include "gradients/target.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* Chains start this many sds out, so that R-hat can tell if they fail to meet. */
static const float dispersion = 1.5F;

typedef struct {
    sgmc_target base;
    sgmc_frame frame, white;
    sgmc_estimator *estimator; /* null under --prior-only */
    sgmc_estimator *precise;   /* the same one, unless that is plain */
    double *theta, *gradient;
    /* The gradient in u, and, if a precise estimator gave it, where and at what temperature. */
    float *pulled, *known_at;
    double known_temperature;
} regression_target;

static double find_gradient(regression_target *t, sgmc_frame *frame, sgmc_estimator *estimator,
                            const float *u, double temperature) {
    const sgmc_problem *problem = t->base.problem;
    double energy = -temperature * sgmc_frame_apply(frame, u, t->theta);
    if (estimator)
        energy += sgmc_estimator_evaluate(estimator, t->theta, t->gradient);
    else
        memset(t->gradient, 0, t->base.size * sizeof(double));
    if (!problem->decays)
        energy += sgmc_priors_energy(problem->model, &problem->priors, t->theta, t->gradient);
    sgmc_frame_pull_back(frame, t->gradient, temperature, t->pulled);
    memcpy(t->known_at, u, t->base.size * sizeof(float));
    t->known_temperature = estimator == t->precise && frame == &t->frame ? temperature : NAN;
    return energy;
}

static bool next_batch(sgmc_target *target, sgmc_random *random) {
    regression_target *t = (regression_target *)target;
    return t->estimator && sgmc_estimator_next_batch(t->estimator, random);
}

static void start(sgmc_target *target, sgmc_random *random, float *position) {
    regression_target *t = (regression_target *)target;
    const sgmc_fit *fit = &target->problem->fit;
    if (t->frame.kind == SGMC_FRAME_ORIGIN)
        return;
    if (t->precise)
        sgmc_estimator_next_batch(t->precise, random);
    const double at_center = find_gradient(t, &t->white, t->precise, position, 1);
    target->problem->model->kernels->updates->normals(random, target->size, position);
    /* A start behind a wall is drawn back towards the center. */
    for (int tries = 0; tries < 100; tries++) {
        for (size_t i = 0; i < target->size; i++)
            position[i] *= tries ? 0.7F : dispersion;
        if (find_gradient(t, &t->white, t->precise, position, 1) <
            at_center + 10 + 2 * (double)target->size)
            break;
    }
    for (size_t i = 0; i < target->size && t->frame.kind != t->white.kind; i++)
        position[i] = (float)((t->theta[i] - fit->center[i]) /
                              (t->frame.kind == SGMC_FRAME_DIAGONAL ? fit->unit[i] : 1));
}

static double evaluate(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context) {
    regression_target *t = (regression_target *)target;
    const size_t n = target->problem->model->regression->coefficients;
    const double energy = find_gradient(t, &t->frame, t->estimator, position, temperature);
    target->gradients++;
    sink(context, &(sgmc_piece){0, n, t->pulled, .precision = (float)target->problem->decay});
    if (target->size > n)
        sink(context, &(sgmc_piece){n, 1, t->pulled + n, .part = 1});
    return energy;
}

static void export(sgmc_target *target, const float *position, void *draw,
                   const sgmc_digest *digest) {
    regression_target *t = (regression_target *)target;
    (void)digest;
    if (isnan(t->known_temperature) ||
        memcmp(position, t->known_at, target->size * sizeof(float)) != 0) {
        sgmc_frame_apply(&t->frame, position, t->theta);
        t->known_temperature = NAN;
    }
    sgmc_regression_export(target->problem->model, t->theta, draw);
}

static bool import(sgmc_target *target, const void *draw, float *position) {
    regression_target *t = (regression_target *)target;
    sgmc_regression_import(target->problem->model, draw, t->gradient);
    t->known_temperature = NAN;
    return sgmc_frame_invert(&t->frame, t->gradient, t->theta, position);
}

static void assess(sgmc_target *target, sgmc_random *random, const float *position,
                   double temperature, double *z, double *gradient) {
    regression_target *t = (regression_target *)target;
    if (t->known_temperature != temperature ||
        memcmp(position, t->known_at, target->size * sizeof(float)) != 0) {
        if (t->precise)
            sgmc_estimator_next_batch(t->precise, random);
        find_gradient(t, &t->frame, t->precise, position, temperature);
    }
    for (size_t i = 0; i < target->size; i++) {
        const double unit = t->frame.kind == SGMC_FRAME_CENTER ? target->problem->fit.unit[i] : 1;
        z[i] = position[i] / unit;
        gradient[i] = t->pulled[i] * unit;
    }
}

static void grow_batch(sgmc_target *target, double factor) {
    regression_target *t = (regression_target *)target;
    sgmc_estimator_grow(t->estimator, factor);
    target->batch = sgmc_estimator_rows(t->estimator);
}

static const sgmc_target_methods methods = {start,
                                            next_batch,
                                            evaluate,
                                            export,
                                            .import = import,
                                            .assess = assess,
                                            .grow_batch = grow_batch};

static sgmc_target *create_target(const sgmc_problem *problem, sgmc_pool *pool) {
    const sgmc_model *model = problem->model;
    const sgmc_fit *fit = &problem->fit;
    const size_t size = model->regression->size;
    regression_target *t = SGMC_TAKE(pool, regression_target, 1);
    if (!t)
        return NULL;
    const sgmc_frame_kind best =
        sgmc_fit_has_basis(fit) || fit->warps ? SGMC_FRAME_WHITE : SGMC_FRAME_DIAGONAL;
    *t = (regression_target){
        .base = {&methods, problem, .size = size},
        .frame = sgmc_frame_create(problem->frame, model, &problem->priors, fit, pool),
        .white = sgmc_frame_create(best, model, &problem->priors, fit, pool),
        .theta = SGMC_TAKE_KEPT(pool, double, size),
        .gradient = SGMC_TAKE(pool, double, size),
        .pulled = SGMC_TAKE_KEPT(pool, float, size),
        .known_at = SGMC_TAKE_KEPT(pool, float, size),
        .known_temperature = NAN};
    SGMC_KEEP(pool, t->known_temperature);
    if (!problem->options->prior_only)
        t->precise = t->estimator = sgmc_estimator_create(model, problem->data, fit,
                                                          problem->gradient, problem->batch, pool);
    if (t->estimator && problem->checked && problem->gradient == SGMC_GRADIENT_PLAIN)
        t->precise = sgmc_estimator_create(
            model, problem->data, fit,
            fit->few_rows ? SGMC_GRADIENT_FULL : SGMC_GRADIENT_CONTROL_VARIATE, fit->batch, pool);
    if (pool->failed)
        return NULL;
    t->base.batch = t->estimator ? sgmc_estimator_rows(t->estimator) : 0;
    t->base.shuffle = t->estimator ? sgmc_estimator_shuffle(t->estimator) : NULL;
    return &t->base;
}

static sgmc_status create_problem(sgmc_problem *problem, sgmc_error *error) {
    const sgmc_regression *r = problem->model->regression;
    SGMC_TRY(sgmc_problem_reserve_parts(problem, 1 + (r->size > r->coefficients), error));
    for (size_t i = 0; i < problem->parts.length; i++) {
        /* Whitening mixes the intercept with the other coefficients. */
        problem->parts.labels[i] = i ? "sigma" : "coefficients";
        problem->part_sizes[i] = i ? 1 : r->coefficients;
    }
    return sgmc_priors_create(problem->model, problem->data, problem->options, &problem->pool,
                              &problem->priors, error);
}

static sgmc_status fit_problem(sgmc_problem *problem, const sgmc_listener *listener,
                               sgmc_error *error) {
    (void)listener;
    return sgmc_fit_create(problem->model, problem->data, &problem->priors,
                           problem->options->prior_only, &problem->fit, error);
}

static sgmc_fitted list_fitted(sgmc_problem *problem) {
    sgmc_fitted fitted = {&problem->fit, sizeof problem->fit, .pool = &problem->fit.pool};
    fitted.array_count =
        sgmc_fit_arrays(&problem->fit, problem->model, problem->data, fitted.arrays);
    return fitted;
}

static sgmc_findings list_findings(const sgmc_problem *problem) {
    const sgmc_regression *r = problem->model->regression;
    const sgmc_fit *fit = &problem->fit;
    const bool whitened = sgmc_fit_has_basis(fit) || problem->options->prior_only;
    return (sgmc_findings){.scaled = true,
                           .whitened = whitened,
                           .control_variates = whitened,
                           .batch = fit->batch,
                           .few_rows = fit->few_rows,
                           .row_work = 4 * (double)(r->outputs * (r->dense + 25))};
}

static double find_width(const sgmc_problem *problem) {
    const sgmc_regression *r = problem->model->regression;
    const sgmc_fit *fit = &problem->fit;
    const int n = (int)r->coefficients;
    double width = 0;
    for (size_t i = 0; i < r->size; i++) {
        const double sd = i >= r->coefficients || !sgmc_fit_has_basis(fit) ? fit->unit[i]
                          : fit->basis ? cblas_dnrm2(n, fit->basis + i, n)
                                       : sgmc_arrow_sd(&fit->arrow, fit->unit, i);
        width = fmax(width, problem->frame == SGMC_FRAME_DIAGONAL ? sd / fit->unit[i] : sd);
    }
    return width;
}

static void release_problem(sgmc_problem *problem) {
    sgmc_pool_release(&problem->fit.pool);
}

const sgmc_problem_methods sgmc_regression_problem = {create_problem, fit_problem, list_fitted,
                                                      list_findings,  find_width,  create_target,
                                                      release_problem};
