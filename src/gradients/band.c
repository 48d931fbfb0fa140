#include "gradients/band.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Below this length a call to BLAS costs more than it saves. */
enum { SHORT = 16 };

static inline double dot(size_t count, const double *a, const double *b) {
    if (count >= SHORT)
        return cblas_ddot((int)count, a, 1, b, 1);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline void add_multiple(size_t count, double factor, const double *from, double *to) {
    if (count >= SHORT)
        cblas_daxpy((int)count, factor, from, 1, to, 1);
    for (size_t i = 0; i < count && count < SHORT; i++)
        to[i] += factor * from[i];
}

sgmc_band sgmc_band_create(size_t size, size_t banded, sgmc_pool *pool) {
    sgmc_band band = {size, banded, 0, SGMC_TAKE(pool, size_t, size)};
    for (size_t i = 0; i < size && band.order; i++)
        band.order[i] = i;
    return band;
}

typedef struct {
    size_t size;
    const uint64_t *links;
    size_t *degrees;
    size_t *places; /* in the order so far, or SIZE_MAX */
} graph;

static bool linked(const graph *g, size_t i, size_t j) {
    return g->links[i * (g->size / 64 + 1) + j / 64] >> j % 64 & 1;
}

static int by_degree(const void *a, const void *b, void *degrees) {
    const size_t i = *(const size_t *)a, j = *(const size_t *)b, *degree = degrees;
    return degree[i] != degree[j] ? (degree[i] > degree[j]) - (degree[i] < degree[j])
                                  : (i > j) - (i < j);
}

/* Cuthill and McKee's order: breadth first, each part from its least linked coordinate. */
static void order_band(const graph *g, const size_t *ranked, sgmc_band *band) {
    for (size_t root = 0, placed = 0, next = 0; root < band->banded; root++) {
        if (g->places[ranked[root]] != SIZE_MAX)
            continue;
        g->places[ranked[root]] = placed;
        band->order[placed++] = ranked[root];
        for (; next < placed; next++)
            for (size_t k = root + 1; k < band->banded; k++) {
                const size_t other = ranked[k];
                if (g->places[other] != SIZE_MAX || !linked(g, band->order[next], other))
                    continue;
                band->width = SGMC_MAX(band->width, placed - next);
                g->places[other] = placed;
                band->order[placed++] = other;
            }
    }
}

sgmc_band sgmc_band_cover(size_t size, const uint64_t *links, sgmc_pool *pool) {
    sgmc_band band = sgmc_band_create(size, 0, pool);
    size_t *ranked = sgmc_band_create(size, 0, pool).order;
    const graph g = {size, links, SGMC_TAKE(pool, size_t, size), SGMC_TAKE(pool, size_t, size)};
    if (pool->failed || !band.order || !ranked)
        return band;
    for (size_t i = 0; i < size; i++) {
        for (size_t word = 0; word <= size / 64; word++)
            g.degrees[i] += (size_t)__builtin_popcountll(links[i * (size / 64 + 1) + word]);
        g.places[i] = SIZE_MAX;
    }
    qsort_r(ranked, size, sizeof *ranked, by_degree, g.degrees);
    /* The most linked form the border, as long as each takes more from the band than it adds. */
    for (size_t banded = 1, least = size; banded <= size; banded++) {
        const size_t cost = size - banded + g.degrees[ranked[banded - 1]];
        if (cost <= least) {
            least = cost;
            band.banded = banded;
        }
    }
    memcpy(band.order, ranked, size * sizeof *ranked);
    order_band(&g, ranked, &band);
    if (2 * band.width >= band.banded)
        band.banded = band.width = 0;
    return band;
}

double sgmc_band_factor(const sgmc_band *band, double *matrix) {
    double log_determinant = 0;
    for (size_t i = 0; i < band->size; i++) {
        double *row = matrix + sgmc_band_row(band, i);
        const size_t first = sgmc_band_first(band, i);
        for (size_t j = first; j < i; j++) {
            const double *earlier = matrix + sgmc_band_row(band, j);
            const size_t from = SGMC_MAX(first, sgmc_band_first(band, j));
            row[j] = (row[j] - dot(j - from, row + from, earlier + from)) / earlier[j];
        }
        const double pivot = row[i] - dot(i - first, row + first, row + first);
        if (!(pivot > 0 && isfinite(pivot)))
            return NAN;
        row[i] = sqrt(pivot);
        log_determinant += log(row[i]);
    }
    return log_determinant;
}

static void solve(const sgmc_band *band, const double *matrix, double *v) {
    for (size_t i = 0; i < band->size; i++) {
        const double *row = matrix + sgmc_band_row(band, i);
        const size_t first = sgmc_band_first(band, i);
        v[i] = (v[i] - dot(i - first, row + first, v + first)) / row[i];
    }
}

static void solve_transposed(const sgmc_band *band, const double *matrix, double *v) {
    for (size_t i = band->size; i-- > 0;) {
        const double *row = matrix + sgmc_band_row(band, i);
        const size_t first = sgmc_band_first(band, i);
        v[i] /= row[i];
        add_multiple(i - first, -v[i], row + first, v + first);
    }
}

static void multiply(const sgmc_band *band, const double *matrix, bool lower, bool upper,
                     const double *v, double *product) {
    for (size_t i = 0; i < band->size; i++) {
        const double *row = matrix + sgmc_band_row(band, i);
        const size_t first = sgmc_band_first(band, i);
        product[i] = row[i] * v[i] + (lower ? dot(i - first, row + first, v + first) : 0);
        if (upper)
            add_multiple(i - first, v[i], row + first, product + first);
    }
}

void sgmc_band_apply(const sgmc_band *band, const double *matrix, sgmc_band_operation operation,
                     double *vector, double *scratch) {
    double *result = scratch;
    for (size_t i = 0; i < band->size; i++)
        scratch[i] = vector[band->order[i]];
    if (operation == SGMC_BAND_SOLVE) {
        solve(band, matrix, scratch);
    } else if (operation == SGMC_BAND_TRANSPOSED_SOLVE) {
        solve_transposed(band, matrix, scratch);
    } else {
        result += band->size;
        multiply(band, matrix, operation != SGMC_BAND_TRANSPOSED_TIMES,
                 operation != SGMC_BAND_TIMES, scratch, result);
    }
    for (size_t i = 0; i < band->size; i++)
        vector[band->order[i]] = result[i];
}
