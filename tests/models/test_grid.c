/* Finding the step to which a target was rounded. */
#include "models/network.h"
#include "support/numbers.h"

/* Normal values rounded to `step` sds, but for the first `strays`. */
static double step_found(size_t count, double step, size_t strays) {
    double *values = SGMC_TAKE(&test_pool, double, count);
    for (size_t i = 0; i < count; i++) {
        const double z = sgmc_random_normal(&test_random);
        values[i] = 100 + (i < strays ? z : step * round(z / step));
    }
    return sgmc_grid_step(values, count);
}

START_TEST(strays_do_not_hide_the_grid) {
    static const size_t counts[] = {30, 100, 1000, 20000};
    const size_t count = counts[_i];
    for (int trial = 0; trial < 20; trial++) {
        const double step = random_between(0.4, 1.5);
        assert_near(step_found(count, step, 0), step, 1e-9);
        assert_near(step_found(count, step, 1), step, 1e-9);
        assert_near(step_found(count, step, count / 70), step, 1e-9);
    }
}

START_TEST(unrounded_values_have_no_step_to_speak_of) {
    ck_assert_double_lt(step_found(1000, 1, 1000), 1e-3);
    double censored[30] = {0.3, 0.31, 0.62, 0.7, 1, 1, 1, 1, 1, 1, 1, 1};
    ck_assert_double_lt(sgmc_grid_step(censored, SGMC_COUNT(censored)), 0.02);
    ck_assert_double_eq(sgmc_grid_step((double[]){3, 3, 3}, 3), 0);
}

START_TEST(a_column_of_nearly_one_value_takes_its_step_from_the_rest) {
    double values[1000] = {0.5, 1, 2};
    ck_assert_double_eq(sgmc_grid_step(values, SGMC_COUNT(values)), 0.5);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, strays_do_not_hide_the_grid, 0, 4);
    tcase_add_test(tests, unrounded_values_have_no_step_to_speak_of);
    tcase_add_test(tests, a_column_of_nearly_one_value_takes_its_step_from_the_rest);
}
