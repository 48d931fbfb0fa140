/* The stochastic-gradient Nose-Hoover thermostat (Ding et al., 2014), split as in Leimkuhler and
 * Shang (2016). The noise is that of a friction A, but the friction is a variable, which rises
 * while the momenta are too hot. So it absorbs gradient noise of unknown size. */
#include "samplers/inertia.h"

#include <math.h>

/* The friction times the step stays within these. Beyond 3 there is no momentum left to cool. */
static const double least_loss = -0.5, most_loss = 3;

typedef struct {
    sgmc_course course;
    double excess; /* of the friction over A, in natural frictions, which also set its pace */
} state;

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    state *s = w->state;
    const double temperature = w->moment.temperature;
    const double nominal = sgmc_inertia_friction(w) * w->step_size;
    const double natural = sgmc_inertia_natural_friction(w) * w->step_size;
    const double loss = fmin(fmax(nominal + s->excess * natural, least_loss), nominal + most_loss);
    const double kept = fabs(loss) > 1e-9 ? -expm1(-2 * loss) / loss : 2;
    sgmc_inertia_move(w, rescaling, exp(-loss), sqrt(nominal * kept * temperature), NULL);
    double heat = 0;
    for (size_t i = 0; i < w->target->problem->parts.length; i++)
        heat += w->sums[i].kinetic / ((double)w->target->size * temperature);
    s->excess = (loss - nominal) / natural + natural * (heat - 1);
}

/* The excess wanders by about 1 even where there is no noise to absorb. */
static double pace(const sgmc_walker *w) {
    return 1 / fmax(((const state *)w->state)->excess / 2, 1);
}

static const sgmc_dynamics dynamics = {
    .vectors = 1,
    .momentum = true,
    .rescale = SGMC_RESCALE_IF_ASKED,
    .bound = sgmc_inertia_bound,
    .move = move,
    .memory = sgmc_inertia_memory,
    .pace = pace,
};

const sgmc_sampler_kind sgmc_sgnht = {
    .name = "sgnht",
    .summary = "sghmc with a thermostat that absorbs the batches' noise",
    .traits = SGMC_MINIBATCH_TRAITS | SGMC_HAS_FRICTION,
    .kinetic = true,
    .state_size = sizeof(state),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
