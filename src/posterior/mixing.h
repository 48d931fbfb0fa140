/* R-hat and the effective sample size of chains that have been split in halves. */
#ifndef SGMC_POSTERIOR_MIXING_H
#define SGMC_POSTERIOR_MIXING_H

#include "core/memory.h"

typedef struct {
    size_t halves, length; /* an even number of them, each of at least 2 draws */
    double *values;        /* [halves][length], for the caller to fill */
    double within, total;  /* variances: within halves, and the estimate for all of them */
    size_t size;           /* of the Fourier transforms */
    double *real, *imaginary, *power, *cosines, *sines;
} sgmc_mixing;

/* Leaves pool->failed to be checked. */
void sgmc_mixing_start(sgmc_mixing *mixing, size_t halves, size_t length, sgmc_pool *pool);

/* Centres each half in place, and returns R-hat. */
double sgmc_mixing_center(sgmc_mixing *mixing);

/* Follows sgmc_mixing_center. Sums autocorrelations by Geyer's initial monotone sequence. */
double sgmc_mixing_ess(sgmc_mixing *mixing);

#endif
