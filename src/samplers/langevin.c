#include "samplers/langevin.h"

#include <cblas.h>
#include <math.h>

enum { PROBE_EVERY = 50, FIRST_PROBES = 5 };
enum { DIRECTION, HERE, THERE };

/* The step is at most `noise` over the mean squared gradient, which bounds the heat that batches
 * add, and `curvature` over the largest curvature, which bounds the error of the discretisation.
 * A regression's add under 2% to an sd each; a network's are as bold as is stable. */
typedef struct {
    double noise, curvature;
} bounds;
static const bounds regression_bounds = {0.05, 0.05}, network_bounds = {0.15, 1};

typedef struct {
    sgmc_walker *walker;
    float step, noise;
} move;

static void apply(void *context, const sgmc_piece *piece) {
    const move *m = context;
    sgmc_walker *w = m->walker;
    w->updates->langevin(piece, m->step, m->noise, &w->random, w->position, &w->sums[piece->part]);
}

void sgmc_langevin_step(sgmc_walker *w, double step_size) {
    w->step_size = step_size * w->moment.factor;
    move m = {w, (float)w->step_size, (float)sqrt(2 * w->step_size * w->moment.temperature)};
    w->target->methods->next_batch(w->target, &w->random);
    w->energy =
        w->target->methods->evaluate(w->target, w->position, w->moment.temperature, apply, &m);
}

/* One power iteration, by a difference of gradients on one batch. */
static void probe(sgmc_walker *w, sgmc_langevin_tuner *tuner) {
    const int size = (int)w->target->size;
    float *direction = w->vectors[DIRECTION], *here = w->vectors[HERE], *there = w->vectors[THERE];
    const float length = cblas_snrm2(size, direction, 1);
    const float reach = 1e-3F * cblas_snrm2(size, w->position, 1) + 1e-6F;
    w->target->methods->next_batch(w->target, &w->random);
    sgmc_target_gradient(w->target, w->position, w->moment.temperature, here);
    if (!(length > 0 && isfinite(length))) {
        w->updates->normals(&w->random, w->target->size, direction);
        tuner->squares = cblas_dsdot(size, here, 1, here, 1) / size;
        return;
    }
    for (int i = 0; i < size; i++)
        there[i] = w->position[i] + reach / length * direction[i];
    sgmc_target_gradient(w->target, there, w->moment.temperature, direction);
    cblas_saxpy(size, -1, here, 1, direction, 1);
    const double curvature = cblas_snrm2(size, direction, 1) / reach;
    /* It rises quickly and falls slowly, since too large a step is the worse mistake. */
    const double weight = ++tuner->probes < FIRST_PROBES ? 1
                          : curvature > tuner->curvature ? 0.3
                                                         : 0.1;
    if (isfinite(curvature))
        tuner->curvature += weight * (curvature - tuner->curvature);
}

void sgmc_langevin_step_tuned(sgmc_walker *w, sgmc_langevin_tuner *tuner, bool tuning) {
    const sgmc_problem *problem = w->target->problem;
    tuning = tuning || w->step == 0;
    if (tuning) {
        const bounds most = problem->checked ? regression_bounds : network_bounds;
        for (int i = 0; i < (w->step ? w->step % PROBE_EVERY == 0 : FIRST_PROBES); i++)
            probe(w, tuner);
        tuner->step_size = fmin(most.noise * w->moment.temperature / tuner->squares,
                                most.curvature / tuner->curvature);
    }
    sgmc_langevin_step(w, tuner->step_size);
    if (!tuning)
        return;
    double squares = 0;
    for (size_t i = 0; i < problem->parts.length; i++)
        squares += w->sums[i].squares / (double)w->target->size;
    tuner->squares += fmax(problem->checked ? 0.002 : 0.01, 1 / ((double)w->step + 2)) *
                      (squares - tuner->squares);
}
