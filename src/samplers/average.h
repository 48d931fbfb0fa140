/* Snapshots of an optimiser's iterates, and its rate while they are taken: for swa and swag. */
#ifndef SGMC_SAMPLERS_AVERAGE_H
#define SGMC_SAMPLERS_AVERAGE_H

#include "samplers/descent.h"

enum { SGMC_AVERAGE_TRAITS = SGMC_DESCENT_TRAITS | SGMC_HAS_AVERAGE | SGMC_HAS_BATCH_NORM };

typedef struct {
    double start;       /* as a share of the steps */
    double factor;      /* on a default rate, while averaging */
    uint64_t snapshots; /* at least; there are more where that spaces them evenly */
    uint64_t needed;    /* fewer than this are an error */
} sgmc_average_defaults;

/* Plans the optimiser, a schedule whose draws come after the last step, and recipe->average. */
sgmc_status sgmc_average_plan(sgmc_problem *problem, sgmc_recipe *recipe,
                              sgmc_average_defaults usual, sgmc_error *error);

/* Takes a step, and says in the walker whether it ends in a snapshot. */
void sgmc_average_step(sgmc_walker *walker);

/* The mean of a coordinate over the snapshots that are in the moments. */
static inline double sgmc_average_mean(const sgmc_walker *walker, size_t i) {
    return walker->mean[sgmc_moment_index(walker->target->problem, i)];
}

#endif
