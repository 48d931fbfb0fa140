/* Sorting draws, with the place that each came from. */
#ifndef SGMC_POSTERIOR_ORDERING_H
#define SGMC_POSTERIOR_ORDERING_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    double value;
    uint32_t index, key;
} sgmc_ranked;

/* Fills sorted[count] from finite values that lie from `low` to `high`. `spare` has room for
 * `count`, which is below 2^32. Linear in `count`, and n log n at worst. */
void sgmc_ordering_sort(const double *values, size_t count, double low, double high,
                        sgmc_ranked *sorted, sgmc_ranked *spare);

/* Interpolates between order statistics, as NumPy and R do by default. */
double sgmc_ordering_quantile(const sgmc_ranked *sorted, size_t count, double probability);

#endif
