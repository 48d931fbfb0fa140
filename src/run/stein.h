/* Accumulates Stein's identities over a chain's draws, with errors from the means of batches. */
#ifndef SGMC_RUN_STEIN_H
#define SGMC_RUN_STEIN_H

#include "core/memory.h"

typedef struct {
    size_t size, batch_length, count;
    double *z, *gradient; /* [size], for the caller to fill */
    double *batch;        /* [2][size] sums in the batch under way */
    double *sums;         /* [SGMC_STEIN_COUNT][size] sums of batch means and of their squares */
} sgmc_stein;

/* Check the pool afterwards. It keeps `stein`, which must not move. */
void sgmc_stein_create(size_t size, size_t draws, sgmc_pool *pool, sgmc_stein *stein);
void sgmc_stein_add(sgmc_stein *stein, double temperature);
/* Fills the means and errors of SGMC_CHAIN_STEIN, so far. */
void sgmc_stein_describe(const sgmc_stein *stein, double *results);

#endif
