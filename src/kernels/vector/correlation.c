#include "kernels/correlation.h"
#include "kernels/vector/doubles.h"

enum { UNROLL = 4, BLOCK = UNROLL * DOUBLE_LANES };
_Static_assert((int)BLOCK <= (int)SGMC_POINT_PADDING, "a block must fit in the padding");

/* Beyond this d^2 a correlation is 0. It is lost beside 1 long before, and products of such small
 * numbers would be denormal, which makes a factorisation many times slower. */
static const double FARTHEST = 200;

INLINE doubles term(const sgmc_points *points, size_t feature, size_t index, double coordinate,
                    int capped) {
    const doubles gap =
        load_doubles(points->coordinates + feature * points->stride + index) - coordinate;
    return capped ? smaller(all(points->caps[feature]), gap * gap) : gap * gap;
}

static void correlate(const sgmc_points *points, size_t first, size_t count, const double *point,
                      double *correlations) {
    for (size_t i = 0; i < count; i += BLOCK) {
        doubles squares[UNROLL] = {{0}};
        for (size_t f = 0; f < points->numeric; f++)
            for (size_t u = 0; u < UNROLL; u++)
                squares[u] += term(points, f, first + i + u * DOUBLE_LANES, point[f], 0);
        for (size_t f = points->numeric; f < points->features; f++)
            for (size_t u = 0; u < UNROLL; u++)
                squares[u] += term(points, f, first + i + u * DOUBLE_LANES, point[f], 1);
        for (size_t u = 0; u < UNROLL && i + u * DOUBLE_LANES < count; u++)
            put(correlations, i + u * DOUBLE_LANES, count,
                choose_doubles(squares[u] > FARTHEST, all(0), decay(-0.5 * squares[u])));
    }
}

INLINE double weigh_terms(const sgmc_points *points, size_t feature, size_t first, size_t count,
                          double coordinate, const double *weights, int capped) {
    doubles sums[UNROLL] = {{0}};
    size_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK)
        for (size_t u = 0, j = i; u < UNROLL; u++, j += DOUBLE_LANES)
            sums[u] +=
                load_doubles(weights + j) * term(points, feature, first + j, coordinate, capped);
    for (; i < count; i += DOUBLE_LANES)
        sums[0] +=
            fetch(weights, i, count, 0) * term(points, feature, first + i, coordinate, capped);
    return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void add_distances(const sgmc_points *points, size_t first, size_t count,
                          const double *point, const double *weights, double *sums) {
    for (size_t f = 0; f < points->numeric; f++)
        sums[f] += weigh_terms(points, f, first, count, point[f], weights, 0);
    for (size_t f = points->numeric; f < points->features; f++)
        sums[f] += weigh_terms(points, f, first, count, point[f], weights, 1);
}

const sgmc_correlation_kernels SGMC_FOR_SET(sgmc_correlation) = {correlate, add_distances};
