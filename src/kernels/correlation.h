/* The squared-exponential correlation, exp(-d^2 / 2), between one point and a run of others. */
#ifndef SGMC_KERNELS_CORRELATION_H
#define SGMC_KERNELS_CORRELATION_H

#include <stddef.h>

/* The kernels may read this far past the last point that they are asked for. */
enum { SGMC_POINT_PADDING = 32 };

/* d^2 is the sum of the squared differences of the coordinates. After the first `numeric`, each
 * square is cut off at its cap, which puts all the levels of a factor equally far apart. */
typedef struct {
    size_t features, numeric;
    size_t stride;
    double *coordinates; /* [features][stride], finite in the padding too */
    double *caps;        /* [features] */
} sgmc_points;

/* Both take `count` of the points, from `first` on, and the coordinates point[features]. */
typedef struct {
    void (*correlate)(const sgmc_points *points, size_t first, size_t count, const double *point,
                      double *correlations);
    /* sums[feature] += the sum of weights[count] times that feature's terms of d^2 */
    void (*add_distances)(const sgmc_points *points, size_t first, size_t count,
                          const double *point, const double *weights, double *sums);
} sgmc_correlation_kernels;

#endif
