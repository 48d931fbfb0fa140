#include "posterior/scores.h"
#include "support/suite.h"

#include <math.h>

START_TEST(values_are_weighted) {
    sgmc_tally tally = {0};
    sgmc_tally_row(&tally, 1, -1);
    sgmc_tally_value(&tally, 1, 4, 2, (sgmc_rank){0.4, 0.6});
    ck_assert(isnan(sgmc_tally_scores(&tally, false).log_lik_se));
    sgmc_tally_row(&tally, 3, -5);
    sgmc_tally_value(&tally, 3, 0, 6, (sgmc_rank){0.99, 0.99});
    sgmc_scores scores = sgmc_tally_scores(&tally, false);
    ck_assert_double_eq_tol(scores.log_lik, -4, 1e-14);
    ck_assert_double_eq_tol(scores.log_lik_se, sqrt(2 * (9.0 + 9)) / 4, 1e-14);
    ck_assert(scores.rmse == 2 && scores.crps == 5 && scores.coverage_90 == 0.25);
    ck_assert(isnan(scores.accuracy));

    sgmc_calibration_point points[SGMC_CALIBRATION_INTERVALS];
    ck_assert_uint_eq(sgmc_tally_calibration(&tally, false, points), SGMC_CALIBRATION_INTERVALS);
    ck_assert_double_eq(points[1].predicted, 0.1);
    ck_assert_double_eq_tol(points[1].observed, 0.125, 1e-14); /* half of the first count's step */
    ck_assert_double_eq(points[18].observed, 0.25);
}
END_TEST

START_TEST(calibration_errors_cancel_only_within_a_bin) {
    const double probabilities[][2] = {{0.75, 0.25}, {0.25, 0.75}, {0, 1}, {0.5, 0.5}};
    sgmc_tally tally = {0};
    for (size_t row = 0; row < 4; row++) {
        sgmc_tally_row(&tally, 1, 0);
        sgmc_tally_class(&tally, 1, probabilities[row], 2, 0);
    }
    sgmc_scores scores = sgmc_tally_scores(&tally, true);
    ck_assert_double_eq(scores.accuracy, 0.5);
    ck_assert_double_eq(scores.brier, (0.125 + 1.125 + 2 + 0.5) / 4);
    ck_assert_double_eq(scores.ece, (0.5 + 1 + 0.5) / 4);
    ck_assert(isnan(scores.rmse));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, values_are_weighted);
    tcase_add_test(tests, calibration_errors_cancel_only_within_a_bin);
}
