/* A Gaussian process's likelihood in rows x rank^2 operations. With few features and a smooth
 * function, the correlations C have a low rank, to far within the noise. K is C + diag(noises). */
#ifndef SGMC_MODELS_LOW_RANK_H
#define SGMC_MODELS_LOW_RANK_H

#include "kernels/correlation.h"

#include <stdbool.h>

typedef struct {
    const sgmc_correlation_kernels *kernels;
    const sgmc_points *points;
    size_t count;
    const double *noises; /* [count] */
    double *work[2];      /* each [count][count] */

    /* The results. */
    double *solution;        /* [count] holds the targets y, and then K^-1 y */
    double *diagonal;        /* [count] of K^-1 */
    double *slopes;          /* [features] of the log-likelihood, in the logs of the lengthscales */
    double squares, log_det; /* y' K^-1 y, and log det K */
} sgmc_low_rank;

/* False, with the targets and the slopes untouched, where the rank is too high to pay. */
bool sgmc_low_rank_solve(sgmc_low_rank *problem);

#endif
