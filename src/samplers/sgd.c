/* Stochastic gradient descent. At a constant rate its iterates are an approximate posterior (Mandt
 * et al., 2017). Chains whose rate decays to their one draw are a deep ensemble (Lakshminarayanan
 * et al., 2017). */
#include "samplers/descent.h"

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const bool ensemble = SGMC_OR(options->draws, 0) == 1 && !options->learning_rate.given;
    SGMC_TRY(sgmc_descent_plan(problem, recipe, SGMC_OPTIMIZER_SGD, error));
    recipe->schedule =
        (sgmc_schedule){.kind = ensemble ? SGMC_SCHEDULE_POLYNOMIAL : SGMC_SCHEDULE_CONSTANT,
                        .warm_cycles = 1,
                        .cycles = 4,
                        .floor = 0.01,
                        .share = 0.1,
                        .draws = recipe->schedule.draws};
    return sgmc_schedule_plan(&recipe->schedule, options, sgmc_steps_per_epoch(problem),
                              sgmc_descent_budget(problem, recipe), error);
}

const sgmc_sampler_kind sgmc_sgd = {
    .name = "sgd",
    .summary = "the iterates of SGD; with --draws 1, a deep ensemble",
    .traits = SGMC_DESCENT_TRAITS | SGMC_HAS_THINNING | SGMC_HAS_BATCH_NORM,
    .state_size = sizeof(sgmc_descent),
    .plan = plan,
    .step = sgmc_descent_scheduled_step,
};
