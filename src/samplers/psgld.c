/* Preconditioned Langevin dynamics (Li et al., 2016): theta <- theta - h M grad U + sqrt(2 h T M)
 * z, where 1 / M is the damping plus the running root mean square of grad U / N. */
#include "samplers/langevin.h"

#include <math.h>

typedef struct {
    sgmc_course course;
    double least_gain;
} state;

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    sgmc_langevin_move(w, rescaling);
    if (!w->schedule.thin_open || w->step + 1 != w->schedule.warmup)
        return;
    float most = 0;
    for (size_t i = 0; i < w->target->size; i++)
        most = fmaxf(most, rescaling->v[i]);
    ((state *)w->state)->least_gain = 1 / (rescaling->damping + rescaling->unit * sqrtf(most));
}

static double pace(const sgmc_walker *w) {
    return ((const state *)w->state)->least_gain;
}

static const sgmc_dynamics dynamics = {
    .rescale = SGMC_RESCALE_ALWAYS,
    .bound = sgmc_langevin_bound,
    .move = move,
    .memory = sgmc_langevin_memory,
    .pace = pace,
};

const sgmc_sampler_kind sgmc_psgld = {
    .name = "psgld",
    .summary = "Langevin dynamics with RMSprop's preconditioner",
    .traits = SGMC_MINIBATCH_TRAITS | SGMC_HAS_RMSPROP,
    .state_size = sizeof(state),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
