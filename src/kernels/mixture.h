/* Predictive distributions, in double. Arrays need no padding or alignment, and counts are at
 * least 1. */
#ifndef SGMC_KERNELS_MIXTURE_H
#define SGMC_KERNELS_MIXTURE_H

#include <stddef.h>

/* The variance divides by the count. The mean is NaN if any value is. */
typedef struct {
    double mean, variance, low, high;
} sgmc_description;

typedef struct {
    size_t count;
    const double *locations;      /* means, or log rates */
    const double *inverse_scales; /* 1 / sd; unused for a Poisson */
    const double *weights;
} sgmc_components;

typedef struct {
    double cdf, density;
} sgmc_cdf_point;

enum { SGMC_MAX_ORDER = 40, SGMC_MAX_MASSES = 256 };

typedef struct {
    const double *values; /* within `radius` of `center` */
    double center, radius;
    size_t order; /* polynomials of degree 0 to order - 1; at most SGMC_MAX_ORDER */
} sgmc_chebyshev_axis;

typedef struct {
    sgmc_description (*describe)(const double *values, size_t count);
    double (*log_sum_exp)(const double *values, size_t count);
    /* These three may work in place. */
    void (*exponentials)(const double *values, size_t count, double *results);
    void (*logarithms)(const double *values, size_t count, double *results);
    void (*reciprocals)(const double *values, size_t count, double *results);

    /* Adds each p to `sums`, and -p log p to `entropies`. */
    void (*add_probabilities)(const double *logs, size_t count, double *sums, double *entropies);

    void (*normal_log_densities)(const double *means, const double *sds, const double *log_sds,
                                 size_t count, double value, double *results);
    void (*poisson_log_masses)(const double *log_rates, const double *rates, size_t count,
                               double value, double *results);

    /* The smaller tail of each component is good to 1e-9 of itself. */
    sgmc_cdf_point (*normal_cdf)(const sgmc_components *components, double value);
    /* Smooth in `value`, and good to 1e-6 from 255 on. Its density is good to a few percent. */
    sgmc_cdf_point (*poisson_cdf)(const sgmc_components *components, double value);
    /* The weighted masses of the counts below `length`, which is at most SGMC_MAX_MASSES. */
    void (*poisson_masses)(const double *rates, const double *weights, size_t count, size_t length,
                           double *masses);

    /* means[i][j] is the mean of T_i(first axis) T_j(second axis), each mapped to [-1, 1]. */
    void (*chebyshev_means)(const sgmc_chebyshev_axis axes[2], size_t count, double *means);
} sgmc_mixture_kernels;

#endif
