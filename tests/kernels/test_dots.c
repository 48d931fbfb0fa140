/* The dot products of every instruction set, on ragged shapes, against OpenBLAS. */
#include "kernels/kernels.h"
#include "support/numbers.h"

#include <cblas.h>

static void check_dots(const sgmc_dot_kernels *kernels) {
    const size_t m = random_size(1, 9), n = random_size(1, 20), k = random_size(1, 40);
    const size_t a_row = k + m % 3, b_row = k + n % 3, c_row = n + k % 3;
    const sgmc_dots dots = {m,
                            n,
                            k,
                            random_doubles((m - 1) * a_row + k, -1, 1),
                            random_doubles((n - 1) * b_row + k, -1, 1),
                            random_doubles(m * c_row, -1, 1),
                            a_row,
                            b_row,
                            c_row};
    double *expected = SGMC_TAKE(&test_pool, double, m *c_row);
    cblas_dcopy((int)(m * c_row), dots.c, 1, expected, 1);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)m, (int)n, (int)k, 1, dots.a,
                (int)a_row, dots.b, (int)b_row, 1, expected, (int)c_row);
    kernels->add(&dots);
    for (size_t i = 0; i < m * c_row; i++)
        assert_near(dots.c[i], expected[i], 1e-13);
}

START_TEST(each_set_matches_the_reference) {
    ck_assert_ptr_nonnull(sgmc_kernels_best());
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (int shape = 0; shape < 150; shape++) {
            check_dots(sgmc_kernels_at(set)->dots);
            sgmc_pool_release(&test_pool);
        }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_set_matches_the_reference);
}
