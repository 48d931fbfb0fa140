/* Quantiles of a sample, in time linear in its size. */
#ifndef SGMC_POSTERIOR_SELECTION_H
#define SGMC_POSTERIOR_SELECTION_H

#include <stddef.h>

/* A quantile of exp(logs), interpolated linearly between order statistics, as NumPy and R do by
 * default. Reorders `logs`, of which there is at least one, and none NaN. */
double sgmc_quantile_from_logs(double *logs, size_t count, double level);

#endif
