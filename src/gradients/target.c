#include "gradients/target.h"

static const sgmc_problem_methods *const forms[] = {
    [SGMC_FORM_REGRESSION] = &sgmc_regression_problem,
    [SGMC_FORM_NETWORK] = &sgmc_network_problem,
    [SGMC_FORM_DENSITY] = &sgmc_density_problem,
};

sgmc_status sgmc_problem_reserve_parts(sgmc_problem *problem, size_t count, sgmc_error *error) {
    problem->parts = (sgmc_axis){"part", count, SGMC_TAKE(&problem->pool, const char *, count)};
    problem->part_sizes = SGMC_TAKE(&problem->pool, size_t, count);
    return problem->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_problem_create(const sgmc_options *options, const sgmc_model *model,
                                const sgmc_data *data, sgmc_problem *problem, sgmc_error *error) {
    *problem =
        (sgmc_problem){.methods = model->settled ? &sgmc_point_problem : forms[model->kind->form],
                       .options = options,
                       .model = model,
                       .data = data,
                       .size = model->layout.size};
    return problem->methods->create(problem, error);
}

void sgmc_problem_release(sgmc_problem *problem) {
    if (problem->methods && problem->methods->release)
        problem->methods->release(problem);
    sgmc_pool_release(&problem->pool);
}

sgmc_findings sgmc_problem_findings(const sgmc_problem *problem) {
    return problem->methods->findings(problem);
}

double sgmc_problem_width(const sgmc_problem *problem) {
    return problem->frame == SGMC_FRAME_WHITE ? 1 : problem->methods->width(problem);
}

sgmc_target *sgmc_target_create(const sgmc_problem *problem, sgmc_pool *pool) {
    return problem->methods->create_target(problem, pool);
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
