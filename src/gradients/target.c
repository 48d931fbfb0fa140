#include "gradients/target.h"

#include <cblas.h>
#include <math.h>

static sgmc_status name_parts(sgmc_problem *problem, sgmc_error *error) {
    const sgmc_regression *r = problem->model->regression;
    const sgmc_layout *layout = &problem->model->layout;
    const size_t count = r ? 1 + (r->size > r->coefficients) : layout->block_count;
    problem->parts = (sgmc_axis){"part", count, SGMC_TAKE(&problem->pool, const char *, count)};
    problem->part_sizes = SGMC_TAKE(&problem->pool, size_t, count);
    if (problem->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        /* Whitening mixes a regression's intercept with its other coefficients. */
        problem->parts.labels[i] = !r ? layout->blocks[i].name : i ? "sigma" : "coefficients";
        problem->part_sizes[i] = !r ? layout->blocks[i].count : i ? 1 : r->coefficients;
    }
    return SGMC_OK;
}

sgmc_status sgmc_problem_create(const sgmc_options *options, const sgmc_model *model,
                                const sgmc_data *data, sgmc_problem *problem, sgmc_error *error) {
    *problem = (sgmc_problem){
        .options = options, .model = model, .data = data, .size = model->layout.size};
    SGMC_TRY(name_parts(problem, error));
    if (model->regression)
        return sgmc_priors_create(model, data, options, &problem->pool, &problem->priors, error);
    SGMC_TRY(sgmc_prior_parse("prior", options->prior, false, &problem->prior, error));
    if (options->prior && problem->prior.kind == SGMC_FLAT)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a network's posterior is improper under --prior flat; drop it, or give "
                         "a wide normal(0,s)");
    return SGMC_OK;
}

void sgmc_problem_release(sgmc_problem *problem) {
    sgmc_pool_release(&problem->fit.pool);
    sgmc_pool_release(&problem->pool);
}

double sgmc_problem_width(const sgmc_problem *problem) {
    const sgmc_regression *r = problem->model->regression;
    const sgmc_fit *fit = &problem->fit;
    const int n = (int)r->coefficients;
    double width = 0;
    if (problem->frame == SGMC_FRAME_WHITE)
        return 1;
    for (size_t i = 0; i < r->size; i++) {
        double sd =
            fit->basis && i < r->coefficients ? cblas_dnrm2(n, fit->basis + i, n) : fit->unit[i];
        width = fmax(width, problem->frame == SGMC_FRAME_DIAGONAL ? sd / fit->unit[i] : sd);
    }
    return width;
}

sgmc_target *sgmc_target_create(const sgmc_problem *problem, sgmc_pool *pool) {
    return problem->model->regression ? sgmc_regression_target_create(problem, pool)
                                      : sgmc_network_target_create(problem, pool);
}

typedef struct {
    const float *position;
    float *gradient;
    double prior;
} collector;

static void collect(void *context, const sgmc_piece *piece) {
    collector *c = context;
    for (size_t i = 0; i < piece->count; i++) {
        const float x = c->position[piece->offset + i];
        const float pull = (piece->precisions ? piece->precisions[i] : piece->precision) * x;
        c->gradient[piece->offset + i] = piece->gradient[i] + pull;
        c->prior += 0.5 * pull * x;
    }
}

double sgmc_target_gradient(sgmc_target *target, const float *position, double temperature,
                            float *gradient) {
    collector c = {position, gradient, 0};
    const double energy = target->methods->evaluate(target, position, temperature, collect, &c);
    return energy + c.prior;
}
