/* What the optimising methods share: SGD with momentum, Adam and AdamW on the mean loss, as PyTorch
 * defines them, and the choice of their settings. */
#ifndef SGMC_SAMPLERS_DESCENT_H
#define SGMC_SAMPLERS_DESCENT_H

#include "samplers/langevin.h"

enum { SGMC_DESCENT_TRAITS = SGMC_HAS_OPTIMISER | SGMC_HAS_BATCHES | SGMC_HAS_SCHEDULE };

/* The start of an optimising method's state. */
typedef struct {
    sgmc_course course;
    sgmc_hamiltonian_step adam; /* of the step under way */
    double squared_speed;       /* the running mean of SGD's squared velocity */
} sgmc_descent;

/* Whether the options leave the optimiser to the run. */
bool sgmc_descent_is_untuned(const sgmc_options *options);

/* Sets the problem's choices, and the recipe's claim, optimiser and vectors. `usual` is the default
 * SGMC_OPTIMIZER_ value. Where the problem is scaled and the optimiser untuned, SGD is replaced by
 * its ideal: Langevin steps, which are SGD whose noise has the posterior's own shape. */
sgmc_status sgmc_descent_plan(sgmc_problem *problem, sgmc_recipe *recipe, int usual,
                              sgmc_error *error);

/* The default number of steps. */
uint64_t sgmc_descent_budget(const sgmc_problem *problem, const sgmc_recipe *recipe);

/* Plans a schedule whose warm-up is all of the steps, so that every draw comes after the last. Its
 * kind is `usual` unless the options name another, which may not be `refused`. */
sgmc_status sgmc_descent_plan_steps(const sgmc_problem *problem, sgmc_recipe *recipe, int usual,
                                    int refused, sgmc_error *error);

/* The factor on the rate under the walker's schedule. A polynomial one falls linearly to zero. */
double sgmc_descent_factor(const sgmc_walker *walker);

/* Takes a step on a new batch, at `factor` times the rate. */
void sgmc_descent_step(sgmc_walker *walker, double factor);
/* The same at the schedule's factor. */
void sgmc_descent_scheduled_step(sgmc_walker *walker);

/* The parts of a step, for a method that has a gradient of its own. */

/* Sets the walker's step size and draws a batch. */
void sgmc_descent_begin(sgmc_walker *walker, double factor);
/* Moves a piece of `x` at `rate`. The optimiser's memory of x is sgmc_descent_vectors vectors. */
void sgmc_descent_move(sgmc_walker *walker, const sgmc_piece *piece, double rate,
                       float *const *memory, float *x);
/* A sink whose context is the walker. It moves the position, whose memory is the first vectors. */
void sgmc_descent_sink(void *context, const sgmc_piece *piece);

static inline size_t sgmc_descent_vectors(const sgmc_recipe *recipe) {
    const int kind = recipe->optimiser.kind;
    return !kind ? SGMC_LANGEVIN_VECTORS : kind == SGMC_OPTIMIZER_SGD ? 1 : 2;
}

#endif
