/* Stochastic-gradient Hamiltonian Monte Carlo (Chen et al., 2014), in the BAOAB splitting
 * (Leimkuhler and Matthews, 2013): dp = -(grad U + friction p) dt + sqrt(2 friction T) dW. */
#include "samplers/inertia.h"

#include <math.h>

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    const double loss = -expm1(-sgmc_inertia_friction(w) * w->step_size);
    sgmc_inertia_move(w, rescaling, 1 - loss, sqrt(loss * (2 - loss) * w->moment.temperature),
                      NULL);
}

static const sgmc_dynamics dynamics = {
    .vectors = 1,
    .momentum = true,
    .rescale = SGMC_RESCALE_IF_ASKED,
    .bound = sgmc_inertia_bound,
    .move = move,
    .memory = sgmc_inertia_memory,
};

const sgmc_sampler_kind sgmc_sghmc = {
    .name = "sghmc",
    .summary = "Hamiltonian dynamics with friction and minibatch gradients",
    .traits = SGMC_MINIBATCH_TRAITS | SGMC_HAS_FRICTION,
    .kinetic = true,
    .state_size = sizeof(sgmc_course),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
