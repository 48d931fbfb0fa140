#include "samplers/langevin.h"

#include <math.h>

/* The step is at most `noise` over the gradient's noise, which bounds the heat that batches add,
 * and `curvature` over the largest curvature, which bounds the error of the discretisation.
 * A checked problem's add under 2% to an sd each; a network's are as bold as is stable. */
typedef struct {
    double noise, curvature;
} bounds;
static const bounds checked_bounds = {0.05, 0.05}, network_bounds = {0.15, 1};

double sgmc_langevin_bound(const sgmc_walker *w, const sgmc_course *course) {
    const bounds most = w->target->problem->checked ? checked_bounds : network_bounds;
    return fmin(most.noise * w->moment.temperature / course->gauge.noise,
                most.curvature / course->gauge.curvature);
}

typedef struct {
    sgmc_walker *walker;
    const sgmc_rescaling *rescaling;
    float step, noise;
} move;

static void apply(void *context, const sgmc_piece *piece) {
    const move *m = context;
    sgmc_walker *w = m->walker;
    sgmc_sums *sums = &w->sums[piece->part];
    if (m->rescaling->v)
        w->updates->rescaled_langevin(piece, m->step, m->noise, m->rescaling, &w->random,
                                      w->position, sums);
    else
        w->updates->langevin(piece, m->step, m->noise, &w->random, w->position, sums);
}

void sgmc_langevin_move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    move m = {w, rescaling, (float)w->step_size,
              (float)sqrt(2 * w->step_size * w->moment.temperature)};
    w->energy =
        w->target->methods->evaluate(w->target, w->position, w->moment.temperature, apply, &m);
}

double sgmc_langevin_memory(const sgmc_options *options, double width) {
    (void)options;
    return 2 * width * width;
}

void sgmc_langevin_step_tuned(sgmc_walker *w, sgmc_course *course, bool tuning) {

    tuning = tuning || w->step == 0;
    if (tuning && sgmc_gauge_due(w))
        sgmc_gauge_probe(&course->gauge, w, w->vectors, NULL);
    if (tuning)
        course->step_size = sgmc_langevin_bound(w, course);
    w->step_size = course->step_size * w->moment.factor;
    w->target->methods->next_batch(w->target, &w->random);
    sgmc_langevin_move(w, &(sgmc_rescaling){0});
    if (tuning)
        sgmc_gauge_follow(&course->gauge, w);
}
