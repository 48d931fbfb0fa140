/* What the samplers with a step size share: their plan, the tuning of the step in warm-up,
 * RMSprop's preconditioner, and the choice of thinning. Each supplies its move, and the bounds on
 * its step. */
#ifndef SGMC_SAMPLERS_DYNAMICS_H
#define SGMC_SAMPLERS_DYNAMICS_H

#include "samplers/gauge.h"

enum {
    SGMC_DYNAMICS_TRAITS = SGMC_HAS_POSTERIOR | SGMC_HAS_STEP_SIZE | SGMC_HAS_SCHEDULE,
    SGMC_MINIBATCH_TRAITS = SGMC_DYNAMICS_TRAITS | SGMC_HAS_BATCHES
};

/* The first member of the sampler's state. */
typedef struct {
    sgmc_gauge gauge;
    double step_size; /* before the schedule's factor */
    double width;     /* of a checked problem; see sgmc_problem_width */
    double most_energy;
    bool tuning; /* in the step under way */
} sgmc_course;

typedef struct sgmc_dynamics {
    size_t vectors; /* its own, which are the walker's first */
    bool momentum;  /* the first of them is one */
    /* When its move is to be given RMSprop's preconditioner. */
    enum { SGMC_RESCALE_NEVER, SGMC_RESCALE_IF_ASKED, SGMC_RESCALE_ALWAYS } rescale;
    /* The largest step that the gauge allows. If null, the move tunes the course's step itself. */
    double (*bound)(const sgmc_walker *walker, const sgmc_course *course);
    /* Takes a step of walker->step_size on the batch that is ready, and sets the energy. */
    void (*move)(sgmc_walker *walker, const sgmc_rescaling *rescaling);
    /* The time, in the units of the step, in which a Gaussian of this width forgets its position.
     */
    double (*memory)(const sgmc_options *options, double width);
    /* Optional. At the end of warm-up: how much of each step the slowest coordinate gets. */
    double (*pace)(const sgmc_walker *walker);
} sgmc_dynamics;

/* The plan and step of a kind that has `dynamics`. */
sgmc_status sgmc_dynamics_plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error);
void sgmc_dynamics_step(sgmc_walker *walker);

/* Starts running mean squares v[size] all alike, since one gradient says little of each coordinate:
 * at `factor` times a new batch's mean squared gradient, or at `least`. */
void sgmc_dynamics_start_squares(sgmc_walker *walker, double least, double factor, float *v);

#endif
