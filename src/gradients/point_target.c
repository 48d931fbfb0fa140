/* The problem of a model that is settled: its one draw is found once, and there is nothing to move.
 */
#include "gradients/target.h"

#include <string.h>

static size_t draw_bytes(const sgmc_problem *problem) {
    return problem->model->layout.size * sizeof(double);
}

static sgmc_status create(sgmc_problem *problem, sgmc_error *error) {
    problem->point = SGMC_TAKE(&problem->pool, double, problem->model->layout.size);
    SGMC_TRY(sgmc_problem_reserve_parts(problem, 1, error));
    problem->parts.labels[0] = "parameters";
    problem->part_sizes[0] = problem->size;
    return SGMC_OK;
}

static sgmc_status fit(sgmc_problem *problem, const sgmc_listener *listener, sgmc_error *error) {
    return problem->model->kind->settle(problem->model, listener, problem->point, error);
}

static sgmc_fitted fitted(sgmc_problem *problem) {
    return (sgmc_fitted){
        .structure = problem->point, .size = draw_bytes(problem), .pool = &problem->pool};
}

static sgmc_findings findings(const sgmc_problem *problem) {
    (void)problem;
    return (sgmc_findings){.indivisible = true};
}

static void start(sgmc_target *target, sgmc_random *random, float *position) {
    (void)random;
    memset(position, 0, target->size * sizeof *position);
}

static void export(sgmc_target *target, const float *position, void *draw,
                   const sgmc_digest *digest) {
    (void)position, (void)digest;
    memcpy(draw, target->problem->point, draw_bytes(target->problem));
}

static sgmc_target *create_target(const sgmc_problem *problem, sgmc_pool *pool) {
    static const sgmc_target_methods methods = {.start = start, .export = export};
    sgmc_target *target = SGMC_TAKE(pool, sgmc_target, 1);
    if (target)
        *target = (sgmc_target){.methods = &methods,
                                .problem = problem,
                                .size = problem->size,
                                .batch = problem->batch};
    return target;
}

const sgmc_problem_methods sgmc_point_problem = {.create = create,
                                                 .fit = fit,
                                                 .fitted = fitted,
                                                 .findings = findings,
                                                 .create_target = create_target};
