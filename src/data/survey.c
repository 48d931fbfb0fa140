#include "data/survey.h"

#include "core/memory.h"

#include <math.h>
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

static void accumulate(const sgmc_matrix *matrix, const sums *s, XXH3_state_t *hash) {
    size_t columns = matrix->columns, stride = columns * matrix->element;
    size_t block_rows = sgmc_round_up(BLOCK_VALUES / columns + 1, FEWEST_BLOCK_ROWS);
    for (size_t j = 0; j < columns; j++)
        s->center[j] = sgmc_element_get(matrix->element, matrix->values, j);
    for (size_t row = 0; row < matrix->rows; row += block_rows) {
        const char *block = (const char *)matrix->values + row * stride;
        size_t rows = SGMC_MIN(block_rows, matrix->rows - row);
        if (hash)
            XXH3_64bits_update(hash, block, rows * stride);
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
    if (matrix->columns == 0 || matrix->rows == 0)
        return SGMC_OK;
    sgmc_pool pool = {0};
    sums s = {.center = means,
              .sum = SGMC_TAKE(&pool, double, matrix->columns),
              .squares = SGMC_TAKE(&pool, double, matrix->columns)};
    XXH3_state_t *state = SGMC_TAKE(&pool, XXH3_state_t, 1);
    if (pool.failed) {
        sgmc_pool_release(&pool);
        return SGMC_OUT_OF_MEMORY(error);
    }
    XXH3_64bits_reset_withSeed(state, hash ? *hash : 0);
    accumulate(matrix, &s, hash ? state : NULL);
    if (hash)
        *hash = XXH3_64bits_digest(state);
    double rows = (double)matrix->rows;
    for (size_t j = 0; j < matrix->columns; j++) {
        double squares = s.squares[j] - s.sum[j] * s.sum[j] / rows;
        sds[j] = squares < 0 ? 0 : sqrt(squares / SGMC_MAX(rows - 1, 1));
    }
    sgmc_pool_release(&pool);
    return SGMC_OK;
}
