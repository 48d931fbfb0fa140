/* Stochastic-gradient Langevin dynamics (Welling and Teh, 2011):
 * theta <- theta - h grad U + sqrt(2 h T) z. */
#include "samplers/langevin.h"

static const sgmc_dynamics dynamics = {
    .rescale = SGMC_RESCALE_IF_ASKED,
    .bound = sgmc_langevin_bound,
    .move = sgmc_langevin_move,
    .memory = sgmc_langevin_memory,
};

const sgmc_sampler_kind sgmc_sgld = {
    .name = "sgld",
    .summary = "Langevin dynamics with minibatch gradients",
    .traits = SGMC_MINIBATCH_TRAITS,
    .state_size = sizeof(sgmc_course),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
