/* Samplers. Each is one file with one descriptor, and a line in list.h. */
#ifndef SGMC_SAMPLERS_SAMPLER_H
#define SGMC_SAMPLERS_SAMPLER_H

#include "gradients/target.h"
#include "samplers/claim.h"
#include "samplers/schedule.h"

typedef struct sgmc_sampler_kind sgmc_sampler_kind;

typedef struct {
    int kind; /* an SGMC_OPTIMIZER_ value, or 0 for Langevin steps */
    double rate, momentum;
} sgmc_optimiser;

/* In steps. The `count` snapshots lie `every` apart, after `start`, and the last ends the run. */
typedef struct {
    uint64_t start, every, count, cycle;
    double factor; /* on the rate: throughout the averaging, or at the end of each cycle */
} sgmc_average;

/* What is decided before any chain starts. */
typedef struct {
    const sgmc_sampler_kind *kind;
    sgmc_schedule schedule;
    sgmc_claim claim;
    size_t vectors;           /* of state, each the size of the position */
    size_t deviation_count;   /* SWAG's rank */
    size_t extra_state;       /* bytes of state that follow the kind's own */
    bool rescaled;            /* each coordinate's step follows the size of its own gradient */
    sgmc_optimiser optimiser; /* the optimising methods' */
    sgmc_average average;     /* of those that average */
} sgmc_recipe;

/* Totals over the steps that lead up to a draw. */
typedef struct {
    double steps;
    double accepted, divergent; /* for samplers with a Metropolis test */
    sgmc_sums *parts;           /* [parts] */
} sgmc_tally;

/* One chain's moving state. `position`, `vectors` and `state` start as zeros, and hold no pointers.
 */
typedef struct {
    const sgmc_recipe *recipe;
    sgmc_target *target;
    const sgmc_update_kernels *updates;
    sgmc_schedule schedule;
    sgmc_random random;
    uint64_t step;      /* steps taken */
    sgmc_moment moment; /* of the step under way */
    float *position;
    float **vectors; /* [recipe->vectors] */
    void *state;
    /* A step sets these. */
    double step_size, energy;
    sgmc_sums *sums; /* [parts], zeroed before each step */
    sgmc_tally tally;
    bool snapshot; /* for a sampler that `averages`: this position counts towards the moments */
    /* Of the kept draws, or of the snapshots: [layout.size], then the snapshots' positions from
     * problem->verbatim on. */
    double *mean, *squares;
    uint64_t moment_count;
    sgmc_pool pool;
} sgmc_walker;

struct sgmc_sampler_kind {
    const char *name, *summary;
    unsigned traits;
    bool metropolis, kinetic; /* it tallies acceptances; it sums kinetic energies */
    bool averages;            /* the moments are those of its snapshots, not of its draws */
    size_t state_size;
    const struct sgmc_dynamics *dynamics; /* for the plan and step of dynamics.h */
    /* Fills the recipe, whose schedule holds a default number of draws, and the problem's choices.
     */
    sgmc_status (*plan)(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error);
    void (*step)(sgmc_walker *walker);
    /* Optional. Puts in `position` a draw from what the steps have learnt, in place of thinning. */
    void (*draw)(sgmc_walker *walker);
    /* With deviations: puts in `position` the mean plus `share` times one of them. */
    void (*deviation)(sgmc_walker *walker, size_t index, float share);
};

/* The sampler that the options name, with `auto` resolved as far as it can be without the data. */
sgmc_status sgmc_sampler_choose(const sgmc_options *options, const sgmc_model_kind *model,
                                const sgmc_sampler_kind **kind, sgmc_error *error);

/* `problem` has its fit. `chains` bounds the default number of draws. */
sgmc_status sgmc_recipe_plan(sgmc_problem *problem, size_t chains, sgmc_recipe *recipe,
                             sgmc_error *error);

sgmc_status sgmc_walker_create(const sgmc_problem *problem, const sgmc_recipe *recipe,
                               uint64_t seed, sgmc_walker *walker, sgmc_error *error);
/* Takes one step. False if the chain has diverged. */
bool sgmc_walker_step(sgmc_walker *walker);
/* Holds the target's late coordinates, and their `momentum` if any, at zero early in warm-up. A
 * variance that is free from the start explains away what the mean should have learnt. */
void sgmc_walker_hold_late(sgmc_walker *walker, float *momentum);
/* `draw` is the position, exported. */
void sgmc_walker_add_to_moments(sgmc_walker *walker, const void *draw);
/* Where the moments of the snapshots' coordinate `i` lie in `mean` and `squares`. */
static inline size_t sgmc_moment_index(const sgmc_problem *problem, size_t i) {
    return i < problem->verbatim ? i : i - problem->verbatim + problem->model->layout.size;
}
/* Hands `sink` a whole gradient[size], part by part. */
void sgmc_walker_deal(const sgmc_walker *walker, const float *gradient, sgmc_sink *sink,
                      void *context);
/* For a step that uses no update rule: adds to the sums, given the whole gradient at the position.
 */
void sgmc_walker_add_sums(sgmc_walker *walker, const float *gradient);
void sgmc_walker_clear_tally(sgmc_walker *walker);
void sgmc_walker_release(sgmc_walker *walker);

/* For the kinds' plans. */

/* Sets a regression's gradient, batch and frame: from the options, else the best that its fit
 * allows, or plain and unscaled if `textbook`. Sets a network's batch. */
sgmc_status sgmc_plan_gradient(sgmc_problem *problem, bool textbook, sgmc_error *error);
/* After that: turns to exact gradients. */
void sgmc_plan_all_rows(sgmc_problem *problem);
/* The default number of steps of a network, or of a regression that is too large to fit. */
uint64_t sgmc_plan_budget(const sgmc_problem *problem);
double sgmc_steps_per_epoch(const sgmc_problem *problem);

#endif
