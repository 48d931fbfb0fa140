#include "core/random.h"
#include "posterior/selection.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COUNT = 3000 };

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

START_TEST(selection_agrees_with_sorting) {
    static double values[MAX_COUNT], sorted[MAX_COUNT];
    sgmc_random generator;
    sgmc_random_start(&generator, 1);
    for (int trial = 0; trial < 600; trial++) {
        size_t count = (size_t)pow(MAX_COUNT, sgmc_random_uniform(&generator));
        double distinct = pow(1e5, sgmc_random_uniform(&generator)) - 0.5;
        for (size_t i = 0; i < count; i++)
            values[i] = log(floor(distinct * sgmc_random_uniform(&generator)));
        memcpy(sorted, values, count * sizeof *values);
        qsort(sorted, count, sizeof *sorted, compare);
        if (trial % 5 == 0)
            memcpy(values, sorted, count * sizeof *values);
        const double levels[] = {0.05, 0.95, sgmc_random_uniform(&generator), 0, 1};
        for (int i = 0; i < 5; i++) {
            double position = levels[i] * (double)(count - 1);
            double low = exp(sorted[(size_t)position]), high = exp(sorted[(size_t)ceil(position)]);
            ck_assert_double_eq_tol(sgmc_quantile_from_logs(values, count, levels[i]),
                                    low + fmod(position, 1) * (high - low), 1e-9);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, selection_agrees_with_sorting);
}
