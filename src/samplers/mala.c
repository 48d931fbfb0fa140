/* The Metropolis-adjusted Langevin algorithm (Roberts and Tweedie, 1996): a Langevin step on every
 * row is a proposal, and a Metropolis test makes the chain exact. */
#include "samplers/langevin.h"

#include <math.h>
#include <string.h>

enum { GRADIENT, TRIAL, TRIAL_GRADIENT, VECTORS };
enum { MOST_REJECTIONS = 1000 };
/* A little above the best for a Gaussian, 0.574, since other targets have corners to stick in. */
static const double goal_acceptance = 0.65, least_gain = 0.02;

typedef struct {
    sgmc_course course;
    double energy, temperature; /* at which it and GRADIENT were found */
    double acceptance;          /* a running mean */
    bool moved;
} state;

static void propose(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    w->updates->langevin(piece, (float)w->step_size,
                         (float)sqrt(2 * w->step_size * w->moment.temperature), &w->random,
                         w->vectors[TRIAL], &w->sums[piece->part]);
}

/* Fills TRIAL, and returns the chance of accepting it. */
static double try_step(sgmc_walker *w, const state *s, double *energy) {
    float **v = w->vectors;
    memcpy(v[TRIAL], w->position, w->target->size * sizeof(float));
    sgmc_walker_deal(w, v[GRADIENT], propose, w);
    *energy = sgmc_target_gradient(w->target, v[TRIAL], s->temperature, v[TRIAL_GRADIENT]);
    const double gain = s->energy - *energy +
                        w->updates->reversal(w->target->size, (float)w->step_size, w->position,
                                             v[GRADIENT], v[TRIAL], v[TRIAL_GRADIENT]);
    return isfinite(gain) ? fmin(1, exp(gain / s->temperature)) : 0;
}

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    (void)rescaling;
    state *s = w->state;
    if (s->temperature != w->moment.temperature) {
        s->temperature = w->moment.temperature;
        s->energy =
            sgmc_target_gradient(w->target, w->position, s->temperature, w->vectors[GRADIENT]);
    }
    double energy = 0;
    const double acceptance = try_step(w, s, &energy);
    if (sgmc_random_uniform(&w->random) < acceptance) {
        memcpy(w->position, w->vectors[TRIAL], w->target->size * sizeof(float));
        memcpy(w->vectors[GRADIENT], w->vectors[TRIAL_GRADIENT], w->target->size * sizeof(float));
        s->energy = energy;
        s->moved = true;
    }
    w->energy = s->energy;
    w->tally.accepted += acceptance;
    s->acceptance += fmax(0.005, 1 / ((double)w->step + 1)) * (acceptance - s->acceptance);
    if (s->course.tuning)
        s->course.step_size *= exp(fmax(s->moved ? 1 / sqrt((double)w->step + 1) : 1, least_gain) *
                                   (acceptance - goal_acceptance));
    if (!s->moved && w->step + 1 == MOST_REJECTIONS) {
        w->energy = NAN;
        if (!w->target->failure)
            w->target->failure = "every proposal was rejected; lower --step-size, or leave it out";
    }
}

/* Rejections come in runs, and so cost more than their share. */
static double pace(const sgmc_walker *w) {
    return pow(((const state *)w->state)->acceptance, 3);
}

static const sgmc_dynamics dynamics = {
    .vectors = VECTORS,
    .move = move,
    .memory = sgmc_langevin_memory,
    .pace = pace,
};

const sgmc_sampler_kind sgmc_mala = {
    .name = "mala",
    .summary = "exact Langevin steps on every row, with a Metropolis test",
    .traits = SGMC_DYNAMICS_TRAITS,
    .metropolis = true,
    .state_size = sizeof(state),
    .dynamics = &dynamics,
    .plan = sgmc_dynamics_plan,
    .step = sgmc_dynamics_step,
};
