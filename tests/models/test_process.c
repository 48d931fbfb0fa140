/* The Gaussian process's algebra: each vector path against libm, and slopes against differences. */
#include "models/process.h"
#include "support/numbers.h"

#include <string.h>

static void check_kernels(const sgmc_correlation_kernels *kernels) {
    const size_t features = random_size(1, 5), first = random_size(0, 9);
    const size_t count = random_size(1, 90), stride = first + count + SGMC_POINT_PADDING;
    const sgmc_points points = {features, random_size(0, features), stride,
                                random_doubles(features * stride, -9, 9),
                                random_doubles(features, 0, 9)};
    const double *point = random_doubles(features, -9, 9), *weights = random_doubles(count, -1, 1);
    double *correlations = random_doubles(count, 0, 1), sums[5] = {0};
    kernels->correlate(&points, first, count, point, correlations);
    kernels->add_distances(&points, first, count, point, weights, sums);
    for (size_t i = 0; i < count; i++) {
        double squares = 0;
        for (size_t f = 0; f < features; f++) {
            const double gap = points.coordinates[f * stride + first + i] - point[f];
            const double term = fmin(gap * gap, f < points.numeric ? INFINITY : points.caps[f]);
            squares += term;
            sums[f] -= weights[i] * term;
        }
        assert_near(correlations[i], exp(-squares / 2), 1e-13 * exp(-squares / 2) + 1e-43);
    }
    for (size_t f = 0; f < features; f++)
        assert_near(sums[f], 0, 1e-10);
}

START_TEST(every_instruction_set_equals_the_plain_formula) {
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (int round = 0; round < 200; round++)
            check_kernels(sgmc_kernels_at(set)->correlation);
}
END_TEST

static sgmc_process random_process(size_t count, size_t features, size_t factors) {
    const size_t width = features + 2;
    const sgmc_process_rows rows = {count,
                                    features,
                                    features - factors,
                                    random_doubles(count * width, 0.5, 3),
                                    random_doubles(features, 0, 1),
                                    1};
    for (size_t i = 0; factors && i < count; i++)
        rows.values[i * width + features - 1] = (double)random_size(0, 2);
    return sgmc_process_create(&rows, true, &test_pool);
}

START_TEST(slopes_equal_finite_differences) {
    /* Rows, features and factors. Hundreds of features put the rows in several bands; the last two
     * shapes have a low rank, which only the slopes' path makes use of. */
    static const size_t shapes[][3] = {{1, 1, 0},     {2, 2, 1},   {37, 3, 1},
                                       {150, 600, 1}, {100, 1, 0}, {400, 2, 0}};
    const size_t features = shapes[_i][1];
    sgmc_process process = random_process(shapes[_i][0], features, shapes[_i][2]);
    double *kernel = random_doubles(features + 2, 0.5, 2);
    double *slopes = random_doubles(features + 2, 0, 1);
    for (size_t f = 0; f < features; f++)
        kernel[f] *= sqrt((double)features);
    const double with_slopes = sgmc_process_log_likelihood(&process, kernel, slopes);
    assert_near(sgmc_process_log_likelihood(&process, kernel, NULL), with_slopes, 1e-7);
    for (size_t i = features > 4 ? features - 4 : 0; i < features + 2; i++) {
        const double value = kernel[i], step = 1e-5;
        kernel[i] = value * exp(step);
        const double above = sgmc_process_log_likelihood(&process, kernel, NULL);
        kernel[i] = value * exp(-step);
        const double below = sgmc_process_log_likelihood(&process, kernel, NULL);
        kernel[i] = value;
        assert_near(slopes[i], (above - below) / (2 * step), 1e-5);
    }
}
END_TEST

START_TEST(copied_rows_need_no_noise) {
    sgmc_process process = random_process(200, 2, 1);
    for (size_t i = 1; i < 200; i++)
        memcpy(process.rows.values + 4 * i, process.rows.values, 4 * sizeof(double));
    double mean = 0, links[200];
    ck_assert(sgmc_process_condition(&process, (double[]){1, 1, 2, 0}));
    sgmc_process_project(&process, 1, process.rows.values, &mean, links);
    assert_near(mean, process.rows.values[2], 1e-8);
    ck_assert(!sgmc_process_condition(&process, (double[]){1, NAN, 2, 1}));
    ck_assert(sgmc_process_log_likelihood(&process, (double[]){1, 1, 0, 1}, NULL) == -INFINITY);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_instruction_set_equals_the_plain_formula);
    tcase_add_loop_test(tests, slopes_equal_finite_differences, 0, 6);
    tcase_add_test(tests, copied_rows_need_no_noise);
}
