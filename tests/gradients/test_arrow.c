/* An arrow's operations, against the square basis that its products spell out. */
#include "gradients/arrow.h"
#include "support/numbers.h"

enum { MOST = 40 };

START_TEST(the_operations_are_those_of_one_matrix) {
    for (int trial = 0; trial < 50; trial++) {
        const size_t levels = random_size(1, 30), border = random_size(1, 6), n = levels + border;
        const sgmc_arrow arrow = {random_size(0, border), levels, border,
                                  random_doubles(levels * border, -1, 1),
                                  random_doubles(border * border, 0.5, 1)};
        const double *unit = random_doubles(n, 0.5, 2), *x = random_doubles(n, -1, 1);
        double columns[MOST][MOST] = {{0}}, pulled[MOST], solved[MOST] = {0};
        for (size_t j = 0; j < n; j++) {
            double y[MOST] = {0};
            y[j] = 1;
            sgmc_arrow_add_product(&arrow, unit, y, columns[j]);
            pulled[j] = x[j];
        }
        sgmc_arrow_transpose(&arrow, unit, pulled);
        sgmc_arrow_add_product(&arrow, unit, x, solved);
        sgmc_arrow_solve(&arrow, unit, solved);
        for (size_t j = 0; j < n; j++) {
            double dot = 0, squares = 0;
            for (size_t i = 0; i < n; i++) {
                dot += columns[j][i] * x[i];
                squares += columns[i][j] * columns[i][j];
            }
            assert_near(pulled[j], dot, 1e-12);
            assert_near(solved[j], x[j], 1e-10);
            assert_near(sgmc_arrow_sd(&arrow, unit, j), sqrt(squares), 1e-12);
        }
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_operations_are_those_of_one_matrix);
}
