/* The kinetic energy that goes with stable noise. */
#ifndef SGMC_SAMPLERS_STABLE_H
#define SGMC_SAMPLERS_STABLE_H

#include "kernels/updates.h"

/* The speed is the slope of minus the log density of a stable law of this index, from 1 to below 2,
 * whose characteristic function is exp(-|t|^index / index). */
sgmc_stable_law sgmc_stable_law_fit(double index);

#endif
