/* Gaussians with the moments of a run's draws: one for each chain, and one for all of them. The
 * draws are read a few at a time. Variances divide by the count less 1, and are 0 for one draw. */
#ifndef SGMC_POSTERIOR_RUN_GAUSSIANS_H
#define SGMC_POSTERIOR_RUN_GAUSSIANS_H

#include "store/reader.h"

#include <sgmc/divergence.h>

/* Zero-initialise, set the first three fields, and release the pool at the end. */
typedef struct {
    sgmc_reader *reader; /* of a run that has draws */
    size_t size;
    size_t *elements; /* [size] the elements of a draw that are the coordinates */
    size_t chains, draws;
    /* [chains + 1], the last being that of all chains. */
    double **means, **variances; /* each [size] */
    double **covariances;        /* each [size][size], or null */
    sgmc_pool pool;
} sgmc_run_gaussians;

/* Finds the means and variances. */
sgmc_status sgmc_run_gaussians_measure(sgmc_run_gaussians *run, sgmc_error *error);
/* Then finds the covariance of all chains, and that of each chain if asked. */
sgmc_status sgmc_run_gaussians_correlate(sgmc_run_gaussians *run, bool each_chain,
                                         sgmc_error *error);
/* Keeps only the `count` coordinates that `kept` lists, in rising order. */
void sgmc_run_gaussians_keep(sgmc_run_gaussians *run, const size_t *kept, size_t count);

/* `chain` may be `run->chains`, for all of them. */
sgmc_gaussian sgmc_run_gaussians_get(const sgmc_run_gaussians *run, size_t chain, bool full);

#endif
