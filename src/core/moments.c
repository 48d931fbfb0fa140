#include "core/moments.h"

/* Inlined with a constant `element`, so that each loop is vectorised. */
static inline void add_as(size_t size, double share, sgmc_element element,
                          const void *restrict values, double *restrict mean,
                          double *restrict squares) {
    for (size_t i = 0; i < size; i++) {
        double value = sgmc_element_get(element, values, i);
        double deviation = value - mean[i];
        mean[i] += share * deviation;
        squares[i] += deviation * (value - mean[i]);
    }
}

void sgmc_moments_add(size_t size, uint64_t count, sgmc_element element, const void *values,
                      double *mean, double *squares) {
    double share = 1 / (double)count;
    if (element == SGMC_DOUBLE)
        add_as(size, share, SGMC_DOUBLE, values, mean, squares);
    else if (element == SGMC_FLOAT)
        add_as(size, share, SGMC_FLOAT, values, mean, squares);
    else
        add_as(size, share, SGMC_BYTE, values, mean, squares);
}

void sgmc_moments_merge(size_t size, uint64_t count, double *mean, double *squares,
                        uint64_t other_count, const double *other_mean,
                        const double *other_variance) {
    if (!other_count)
        return;
    double share = (double)other_count / (double)(count + other_count);
    double between = share * (double)count, within = (double)(other_count - 1);
    for (size_t i = 0; i < size; i++) {
        double gap = other_mean[i] - mean[i];
        mean[i] += share * gap;
        squares[i] += within * other_variance[i] + between * gap * gap;
    }
}

void sgmc_moments_variance(size_t size, uint64_t count, const double *squares, double *variance) {
    for (size_t i = 0; i < size; i++)
        variance[i] = count > 1 ? squares[i] / (double)(count - 1) : 0;
}
