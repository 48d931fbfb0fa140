/* Running means and sums of squared deviations, in double, of arrays of numbers. */
#ifndef SGMC_CORE_MOMENTS_H
#define SGMC_CORE_MOMENTS_H

#include "core/element.h"

/* Adds one array (Welford). `count` includes it; `mean` and `squares` start at zero. */
void sgmc_moments_add(size_t size, uint64_t count, sgmc_element element, const void *values,
                      double *mean, double *squares);

/* Adds another group, given by its mean and variance, to `count` arrays (Chan et al.). Either
 * count may be 0. */
void sgmc_moments_merge(size_t size, uint64_t count, double *mean, double *squares,
                        uint64_t other_count, const double *other_mean,
                        const double *other_variance);

/* Divides by count - 1, and gives 0 for a single array. `variance` may be `squares`. */
void sgmc_moments_variance(size_t size, uint64_t count, const double *squares, double *variance);

#endif
