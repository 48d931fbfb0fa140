/* A descriptor's model as a target: an estimator of its energy, seen through a chart. */
#include "gradients/chart.h"
#include "gradients/density_estimator.h"
#include "gradients/target.h"

#include "data/shards.h"

#include <math.h>
#include <string.h>

enum { START_TRIES = 100, FEW_COORDINATES = 10 };

/* Chains start this many sds out, so that R-hat can tell if they fail to meet. In a large hierarchy
 * that would add up to a push that throws its scale far away. */
static double dispersion(size_t size) {
    return 1 + 0.5 * fmin(FEW_COORDINATES / (double)size, 1);
}

typedef struct {
    sgmc_target base;
    sgmc_landscape landscape;
    sgmc_chart chart, white;
    sgmc_density_estimator *estimator;
    sgmc_density_estimator *precise; /* the same one, unless that is plain */
    double *x, *gradient;
    float *pulled;
} density_target;

static double find_gradient(density_target *t, sgmc_chart *chart, sgmc_density_estimator *estimator,
                            const float *u, double temperature) {
    const double log_factor = sgmc_chart_apply(chart, u, t->x);
    const double energy =
        sgmc_density_estimator_evaluate(estimator, t->x, temperature, t->gradient);
    sgmc_chart_pull_back(chart, u, t->gradient, temperature, t->pulled);
    t->base.failure = isnan(energy) ? t->landscape.instance->error.message : NULL;
    t->base.broken = t->landscape.instance->status != SGMC_OK;
    return energy - temperature * log_factor;
}

static bool next_batch(sgmc_target *target, sgmc_random *random) {
    density_target *t = (density_target *)target;
    target->batch = sgmc_density_estimator_rows(t->estimator);
    return sgmc_density_estimator_next_batch(t->estimator, random);
}

static void start(sgmc_target *target, sgmc_random *random, float *position) {
    density_target *t = (density_target *)target;
    sgmc_instance *instance = t->landscape.instance;
    const size_t size = t->landscape.size;
    sgmc_density_estimator_next_batch(t->precise, random);
    const double at_center = find_gradient(t, &t->white, t->precise, position, 1);
    target->problem->model->kernels->updates->normals(random, size, position);
    /* A start behind a wall is drawn back towards the center. */
    for (int tries = 0; tries < START_TRIES; tries++) {
        for (size_t i = 0; i < size; i++)
            position[i] *= (float)(tries ? 0.7 : dispersion(size));
        if (find_gradient(t, &t->white, t->precise, position, 1) <
            at_center + 10 + 2 * (double)size)
            break;
    }
    if (t->chart.kind == SGMC_FRAME_WHITE)
        return;
    /* The textbook algorithm starts where the model says. */
    if (t->chart.kind == SGMC_FRAME_CENTER || t->chart.textbook)
        sgmc_instance_initialize(instance, sgmc_random_bits(random), t->x, t->landscape.theta,
                                 t->landscape.notes);
    sgmc_constraints_apply(&instance->constraints, t->x, t->landscape.theta, t->landscape.notes);
    sgmc_chart_locate(&t->chart, t->x, t->landscape.theta, position);
}

static double evaluate(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context) {
    density_target *t = (density_target *)target;
    const double energy = find_gradient(t, &t->chart, t->estimator, position, temperature);
    target->gradients++;
    sink(context, &(sgmc_piece){.count = target->size, .gradient = t->pulled});
    return energy;
}

static void export(sgmc_target *target, const float *position, void *draw,
                   const sgmc_digest *digest) {
    density_target *t = (density_target *)target;
    sgmc_instance *instance = t->landscape.instance;
    (void)digest;
    sgmc_chart_apply(&t->chart, position, t->x);
    sgmc_constraints_apply(&instance->constraints, t->x, draw, t->landscape.notes);
    if (sgmc_instance_derive(instance, draw))
        return;
    *(double *)draw = NAN;
    target->failure = instance->error.message;
    target->broken = true;
}

static void assess(sgmc_target *target, sgmc_random *random, const float *position,
                   double temperature, double *z, double *gradient) {
    density_target *t = (density_target *)target;
    sgmc_density_estimator_next_batch(t->precise, random);
    find_gradient(t, &t->chart, t->precise, position, temperature);
    sgmc_chart_standardise(&t->chart, position, t->pulled, temperature, z, gradient);
}

static void grow_batch(sgmc_target *target, double factor) {
    density_target *t = (density_target *)target;
    sgmc_density_estimator_grow(t->estimator, factor);
    target->batch = sgmc_density_estimator_rows(t->estimator);
}

static bool jump(sgmc_target *target, sgmc_random *random, const float *position,
                 double temperature, double energy) {
    density_target *t = (density_target *)target;
    const size_t from = t->chart.mode, count = t->chart.mode_count;
    if (count == 1)
        return false;
    t->chart.mode = (from + 1 + sgmc_random_bits(random) % (count - 1)) % count;
    target->gradients++;
    const double there = find_gradient(t, &t->chart, t->estimator, position, temperature);
    if (log(sgmc_random_uniform(random)) < (energy - there) / temperature)
        return true;
    t->chart.mode = from;
    return false;
}

static const sgmc_target_methods methods = {
    start, next_batch, evaluate, export, .assess = assess, .grow_batch = grow_batch, .jump = jump};

static sgmc_target *create_target(const sgmc_problem *problem, sgmc_pool *pool) {
    const sgmc_approximation *fit = &problem->approximation;
    const sgmc_constraints *constraints = &problem->instance->constraints;
    const int method = problem->options->prior_only ? 0 : problem->gradient;
    const bool expanded = problem->frame == SGMC_FRAME_EXPANDED;
    density_target *t = SGMC_TAKE(pool, density_target, 1);
    if (!t)
        return NULL;
    *t = (density_target){.base = {&methods, problem, .size = problem->size},
                          .landscape = sgmc_landscape_create(problem->instance, pool),
                          .chart = {problem->frame, fit, constraints,
                                    .textbook = expanded && problem->options->step_size.given,
                                    .mode_count = problem->jumps ? fit->mode_count : 1},
                          .white = {SGMC_FRAME_WHITE, fit, constraints, .mode_count = 1},
                          .x = SGMC_TAKE(pool, double, constraints->size),
                          .gradient = SGMC_TAKE(pool, double, constraints->size),
                          .pulled = SGMC_TAKE(pool, float, problem->size)};
    sgmc_chart_reserve(&t->chart, pool);
    sgmc_chart_reserve(&t->white, pool);
    t->precise = t->estimator =
        sgmc_density_estimator_create(&t->landscape, fit, method, problem->batch, pool);

    if (method == SGMC_GRADIENT_PLAIN)
        t->precise = sgmc_density_estimator_create(
            &t->landscape, fit, fit->few_rows ? SGMC_GRADIENT_FULL : SGMC_GRADIENT_CONTROL_VARIATE,
            fit->batch, pool);
    if (pool->failed)
        return NULL;
    t->base.batch = sgmc_density_estimator_rows(t->estimator);
    t->base.shuffle = sgmc_density_estimator_shuffle(t->estimator);
    return &t->base;
}

static sgmc_status create_problem(sgmc_problem *problem, sgmc_error *error) {
    SGMC_TRY(sgmc_density_train(problem->model, problem->options, problem->data, &problem->instance,
                                error));
    SGMC_TRY(sgmc_problem_reserve_parts(problem, 1, error));
    /* Whitening mixes the blocks. */
    problem->parts.labels[0] = "parameters";
    problem->part_sizes[0] = problem->size = problem->instance->constraints.size;
    return SGMC_OK;
}

size_t sgmc_problem_expand(sgmc_problem *problem) {
    const sgmc_constraints *constraints =
        problem->instance ? &problem->instance->constraints : NULL;
    if (!constraints || constraints->count == constraints->size)
        return 0;
    problem->frame = SGMC_FRAME_EXPANDED;
    problem->part_sizes[0] = problem->size = constraints->count;
    return problem->expanded = sgmc_chart_expanded_count(constraints);
}

static sgmc_status fit_problem(sgmc_problem *problem, const sgmc_listener *listener,
                               sgmc_error *error) {
    return sgmc_approximation_create(problem->instance, problem->options, listener,
                                     &problem->approximation, error);
}

static sgmc_fitted list_fitted(sgmc_problem *problem) {
    sgmc_approximation *fit = &problem->approximation;
    const size_t vector = fit->band.size * sizeof(double);
    const size_t matrix = sgmc_band_entries(&fit->band) * sizeof(double);
    return (sgmc_fitted){fit,
                         sizeof *fit,
                         &fit->pool,
                         8,
                         {{&fit->band.order, fit->band.size * sizeof(size_t)},
                          {&fit->centers, fit->mode_count * vector},
                          {&fit->factors, fit->mode_count * matrix},
                          {&fit->unit, vector},
                          {&fit->gradient, vector},
                          {&fit->hessian, matrix},
                          {&fit->heavy, fit->heavy_count * sizeof(size_t)},
                          {&fit->heavy_marks, sgmc_marks_bytes(problem->data->rows)}}};
}

static sgmc_findings list_findings(const sgmc_problem *problem) {
    const sgmc_approximation *fit = &problem->approximation;
    const bool rows =
        !problem->options->prior_only && sgmc_plugin_has_rows(problem->instance->plugin);
    return (sgmc_findings){.scaled = true,
                           .whitened = true,
                           .irregular = true,
                           .control_variates = true,
                           .batch = fit->batch,
                           .few_rows = fit->few_rows,
                           .indivisible = !rows,
                           .row_work = fit->work / (double)problem->data->rows};
}

static double find_width(const sgmc_problem *problem) {
    const sgmc_approximation *fit = &problem->approximation;
    return problem->frame == SGMC_FRAME_CENTER ? fit->widest : fit->widest_in_units;
}

static void release_problem(sgmc_problem *problem) {
    sgmc_pool_release(&problem->approximation.pool);
}

const sgmc_problem_methods sgmc_density_problem = {create_problem, fit_problem, list_fitted,
                                                   list_findings,  find_width,  create_target,
                                                   release_problem};
