/* Fractional underdamped Langevin dynamics (Simsekli et al., 2020): sghmc driven by stable noise.
 * The momenta then have a stable law, and the position moves at the slope of that law's negative
 * log density, which leaves the target as it was. */
#include "samplers/inertia.h"
#include "samplers/stable.h"

#include <math.h>

static const double usual_index = 1.75;

typedef struct {
    sgmc_course course;
    sgmc_stable_law law;
} state;

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    state *s = w->state;
    const double index = SGMC_OR(w->target->problem->options->tail_index, usual_index);
    if (w->step == 0 && index < 2)
        s->law = sgmc_stable_law_fit(index);
    const double loss = sgmc_inertia_friction(w) * w->step_size;
    /* A stable number of index 2 has the variance 2. */
    const double noise = pow(-expm1(-index * loss) / (index < 2 ? index : 1), 1 / index);
    sgmc_inertia_move(w, rescaling, exp(-loss), noise * sqrt(w->moment.temperature),
                      index < 2 ? &s->law : NULL);
}

/* With this kinetic energy the splitting is not exact even for a Gaussian. */
static double bound(const sgmc_walker *w, const sgmc_course *course) {
    return sgmc_inertia_bound(w, course) *
           SGMC_OR(w->target->problem->options->tail_index, usual_index) / 2.5;
}

static const sgmc_dynamics dynamics = {
    .vectors = 1,
    .momentum = true,
    .rescale = SGMC_RESCALE_IF_ASKED,
    .bound = bound,
    .move = move,
    .memory = sgmc_inertia_memory,
};

const sgmc_sampler_kind sgmc_fuld = {
    .name = "fuld",
    .summary = "sghmc with heavy-tailed noise, and a kinetic energy to match",
    .traits = SGMC_MINIBATCH_TRAITS | SGMC_HAS_FRICTION | SGMC_HAS_STABLE_NOISE,
    .kinetic = true,
    .state_size = sizeof(state),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
