/* Products that skip zeros, against plain loops, on matrices of every pattern. */
#include "gradients/outline.h"
#include "support/numbers.h"

enum { FULL, TRIANGLE, ARROW, SCATTERED, PATTERNS };

static double *random_matrix(int pattern, size_t size) {
    const size_t border = random_size(0, size - 1);
    double *matrix = SGMC_TAKE(&test_pool, double, size *size);
    for (size_t j = 0; j < size; j++)
        for (size_t i = 0; i < size; i++)
            if (pattern == FULL || (pattern == TRIANGLE && i <= j) ||
                (pattern == ARROW && (i == j || j == border)) ||
                (pattern == SCATTERED && random_size(0, 4 * size) == 0))
                matrix[j * size + i] = random_between(-1, 1);
    return matrix;
}

static void assert_product(const double *matrix, size_t size, size_t down, size_t across,
                           const double *x, const double *y) {
    for (size_t i = 0; i < size; i++) {
        double sum = 0;
        for (size_t j = 0; j < size; j++)
            sum += matrix[i * down + j * across] * x[j];
        assert_near(y[i], sum, 1e-12);
    }
}

START_TEST(products_match_plain_loops) {
    for (size_t size = 1; size < 200; size += random_size(1, 9)) {
        double *matrix = random_matrix(_i, size), x[200], y[200] = {0};
        for (size_t i = 0; i < size; i++)
            x[i] = random_between(-1, 1);
        sgmc_outline outline;
        sgmc_outline_trace(&outline, matrix, size);
        sgmc_outline_add_product(&outline, matrix, x, y);
        assert_product(matrix, size, 1, size, x, y);
        sgmc_outline_transposed_product(&outline, matrix, x, y);
        assert_product(matrix, size, size, 1, x, y);
        for (size_t j = 0; j < size; j++)
            for (size_t i = 0; i < j; i++)
                matrix[i * size + j] = matrix[j * size + i];
        sgmc_outline_trace(&outline, matrix, size);
        sgmc_outline_symmetric_product(&outline, matrix, x, y);
        assert_product(matrix, size, 1, size, x, y);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, products_match_plain_loops, 0, PATTERNS);
}
