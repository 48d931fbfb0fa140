#include "data/survey.h"

#include "core/random.h"

#include <math.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* A block is summed and hashed while it is in the cache. */
enum { BLOCK_VALUES = 8192, FEWEST_BLOCK_ROWS = 64, ROWS_AT_ONCE = 4 };

/* Sums of differences from `center`, and of their squares. The center follows the running mean, so
 * that a large mean costs the variance no digits. */
typedef struct {
    double *center, *sum, *squares;
} sums;

/* Inlined for each element type and row count, so that the loop over columns is vectorised. */
__attribute__((always_inline)) static inline void
add_rows(sgmc_element element, const void *restrict values, size_t rows, size_t columns,
         const double *restrict center, double *restrict sum, double *restrict squares) {
    for (size_t j = 0; j < columns; j++) {
        double first = 0, second = 0;
        for (size_t i = 0; i < rows; i++) {
            double difference = sgmc_element_get(element, values, i * columns + j) - center[j];
            first = i == 0 ? difference : first + difference;
            second = i == 0 ? difference * difference : second + difference * difference;
        }
        sum[j] += first;
        squares[j] += second;
    }
}

__attribute__((always_inline)) static inline void
add_block(sgmc_element element, const char *block, size_t rows, size_t columns, const sums *s) {
    size_t row = 0, stride = columns * element;
    for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE)
        add_rows(element, block + row * stride, ROWS_AT_ONCE, columns, s->center, s->sum,
                 s->squares);
    for (; row < rows; row++)
        add_rows(element, block + row * stride, 1, columns, s->center, s->sum, s->squares);
}

static void recenter(const sums *s, size_t columns, double rows) {
    for (size_t j = 0; j < columns; j++) {
        double center = s->center[j] + s->sum[j] / rows;
        double step = center - s->center[j];
        s->squares[j] -= step * (2 * s->sum[j] - rows * step);
        s->sum[j] -= rows * step;
        s->center[j] = center;
    }
}

static uint64_t hash_rows(const sgmc_matrix *matrix, size_t first, size_t count) {
    const size_t stride = matrix->columns * matrix->element;
    const size_t peers = sgmc_peers_count(matrix->peers), index = sgmc_peers_index(matrix->peers);
    uint64_t sum = 0;
    for (size_t i = first; i < first + count; i++)
        sum += sgmc_random_mix(XXH3_64bits((const char *)matrix->values + i * stride, stride) +
                               i * peers + index);
    return sum;
}

/* Adds the peers' sums in halves, which doubles hold exactly. */
static uint64_t finish_hash(const sgmc_matrix *matrix, uint64_t sum, uint64_t seed) {
    double halves[] = {(double)(sum >> 32), (double)(uint32_t)sum};
    sgmc_peers_sum(matrix->peers, SGMC_DOUBLE, halves, SGMC_COUNT(halves));
    return sgmc_random_mix(seed) + ((uint64_t)halves[0] << 32) + (uint64_t)halves[1];
}

uint64_t sgmc_survey_hash(const sgmc_matrix *matrix, uint64_t seed) {
    return matrix->columns ? finish_hash(matrix, hash_rows(matrix, 0, matrix->rows), seed) : seed;
}

static void accumulate(const sgmc_matrix *matrix, const sums *s, uint64_t *hash) {
    size_t columns = matrix->columns, stride = columns * matrix->element;
    size_t block_rows = sgmc_round_up(BLOCK_VALUES / columns + 1, FEWEST_BLOCK_ROWS);
    for (size_t j = 0; j < columns && matrix->rows; j++)
        s->center[j] = sgmc_element_get(matrix->element, matrix->values, j);
    for (size_t row = 0; row < matrix->rows; row += block_rows) {
        const char *block = (const char *)matrix->values + row * stride;
        size_t rows = SGMC_MIN(block_rows, matrix->rows - row);
        if (hash)
            *hash += hash_rows(matrix, row, rows);
        if (matrix->element == SGMC_DOUBLE)
            add_block(SGMC_DOUBLE, block, rows, columns, s);
        else if (matrix->element == SGMC_FLOAT)
            add_block(SGMC_FLOAT, block, rows, columns, s);
        else
            add_block(SGMC_BYTE, block, rows, columns, s);
        recenter(s, columns, (double)(row + rows));
    }
}

sgmc_status sgmc_survey(const sgmc_matrix *matrix, double *means, double *sds, uint64_t *hash,
                        sgmc_error *error) {
    if (matrix->columns == 0)
        return SGMC_OK;
    sgmc_pool pool = {0};
    const sums s = {means, SGMC_TAKE(&pool, double, matrix->columns), sds};
    if (!s.sum)
        return SGMC_OUT_OF_MEMORY(error);
    uint64_t hashed = 0;
    memset(sds, 0, matrix->columns * sizeof *sds);
    accumulate(matrix, &s, hash ? &hashed : NULL);
    if (hash)
        *hash = finish_hash(matrix, hashed, *hash);
    for (size_t j = 0; j < matrix->columns && matrix->rows; j++)
        s.squares[j] -= s.sum[j] * s.sum[j] / (double)matrix->rows;
    sgmc_pool_release(&pool);
    if (!sgmc_peers_pool_moments(matrix->peers, matrix->columns, matrix->rows, means, s.squares))
        return SGMC_OUT_OF_MEMORY(error);
    const double rows = sgmc_peers_total(matrix->peers, (double)matrix->rows);
    for (size_t j = 0; j < matrix->columns; j++)
        sds[j] = s.squares[j] < 0 ? 0 : sqrt(s.squares[j] / SGMC_MAX(rows - 1, 1));
    return SGMC_OK;
}
