/* The estimates and convergence diagnostics of one scalar (Vehtari et al., 2021). */
#ifndef SGMC_POSTERIOR_DIAGNOSTICS_H
#define SGMC_POSTERIOR_DIAGNOSTICS_H

#include "core/memory.h"

#include <sgmc/summary.h>

typedef struct {
    sgmc_estimate estimate; /* without a name; as in ArviZ, one chain has no R-hat */
    double split_r_hat;     /* the same R-hat, but also for one chain */
    size_t non_finite;      /* the first chain, from 1, with such a draw; or 0 */
    size_t constant;        /* the first chain, from 1, that has several draws, all equal; or 0 */
    bool absent;            /* every draw is NaN */
} sgmc_diagnosis;

typedef struct sgmc_diagnostics sgmc_diagnostics;

/* Working space, in `pool`, for series of one shape with under 2^32 values. Null if it fails. */
sgmc_diagnostics *sgmc_diagnostics_create(size_t chains, size_t draws, sgmc_pool *pool);

/* values[chains][draws]. A non-finite value makes every figure NaN. R-hat, ESS and MCSE are NaN
 * for a constant, and with under 4 draws a chain. */
sgmc_diagnosis sgmc_diagnostics_run(sgmc_diagnostics *work, const double *values);

#endif
