/* Quantiles of a sample, in time linear in its size. */
#ifndef SGMC_POSTERIOR_SELECTION_H
#define SGMC_POSTERIOR_SELECTION_H

#include <stddef.h>

/* Interpolates linearly between order statistics, as NumPy and R do by default. Reorders `values`,
 * of which there is at least one, and none NaN. */
double sgmc_select_quantile(double *values, size_t count, double level);

#endif
