#include "samplers/inertia.h"

#include <math.h>

/* Batches of noise V heat the chain by step V / (2 friction), which is held to `heat`. The sharpest
 * direction turns by at most `angle` in a step; BAOAB is exact for a Gaussian up to 2. */
typedef struct {
    double heat, angle;
} bounds;
static const bounds checked_bounds = {0.025, 0.35}, network_bounds = {0.075, 0.7};
/* With no width to go by, friction takes this share of the momentum at each step. */
static const double usual_loss = 0.05;

double sgmc_inertia_natural_friction(const sgmc_walker *w) {
    const sgmc_course *course = w->state;
    return w->target->problem->checked ? 1 / course->width : usual_loss / course->step_size;
}

double sgmc_inertia_friction(const sgmc_walker *w) {
    return SGMC_OR(w->target->problem->options->friction, sgmc_inertia_natural_friction(w));
}

double sgmc_inertia_bound(const sgmc_walker *w, const sgmc_course *course) {
    const sgmc_problem *problem = w->target->problem;
    const bounds most = problem->checked ? checked_bounds : network_bounds;
    const double over_friction = 2 * most.heat * w->moment.temperature / course->gauge.noise;
    const double smooth = most.angle / sqrt(course->gauge.curvature);
    if (!problem->checked && !problem->options->friction.given)
        return fmin(smooth, sqrt(usual_loss * over_friction));
    /* Past one friction's worth, a longer step forgets the momentum and adds only heat. */
    return fmin(smooth, fmin(over_friction * sgmc_inertia_friction(w), sqrt(over_friction)));
}

/* Little friction is slow to change the energy, and much is slow to change the position. */
double sgmc_inertia_memory(const sgmc_options *options, double width) {
    const double friction = SGMC_OR(options->friction, 1 / width);
    return 1.5 / friction + 1.5 * friction * width * width;
}

typedef struct {
    sgmc_walker *walker;
    const sgmc_rescaling *rescaling;
    sgmc_inertial_step step;
} move;

static void apply(void *context, const sgmc_piece *piece) {
    const move *m = context;
    sgmc_walker *w = m->walker;
    w->updates->inertial(piece, &m->step, m->rescaling, &w->random, w->vectors[0], w->position,
                         &w->sums[piece->part]);
}

void sgmc_inertia_move(sgmc_walker *w, const sgmc_rescaling *rescaling, double memory, double noise,
                       const sgmc_stable_law *law) {
    move m = {
        w,
        rescaling,
        {(float)w->step_size, (float)memory, (float)noise, (float)w->moment.temperature, law}};
    w->energy =
        w->target->methods->evaluate(w->target, w->position, w->moment.temperature, apply, &m);
}
