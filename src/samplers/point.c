/* What `auto` stands for where the model is settled: every draw is the same. The run still has
 * chains and draws, so that all other commands take it as they take any other. */
#include "samplers/sampler.h"

#include <math.h>

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    problem->gradient = SGMC_GRADIENT_FULL;
    problem->batch = problem->data->rows;
    recipe->claim = SGMC_CLAIM_POINT;
    recipe->schedule.thin = 1;
    return sgmc_schedule_plan(&recipe->schedule, problem->options, 1, 0, error);
}

static void stay(sgmc_walker *walker) {
    walker->step_size = NAN;
}

const sgmc_sampler_kind sgmc_point = {.name = "point", .plan = plan, .step = stay, .draw = stay};
