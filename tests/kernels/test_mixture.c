/* The mixture kernels of every instruction set, at every length of tail, against plain loops. */
#include "core/normal.h"
#include "core/random.h"
#include "kernels/kernels.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_COUNT = 140 };

static sgmc_random generator;

/* Exactly as long as asked, so that the sanitizer sees any overrun. */
static double *uniforms(size_t count, double low, double high) {
    double *values = calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = low + (high - low) * sgmc_random_uniform(&generator);
    return values;
}

static void assert_close(double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance * fabs(expected)))
        ck_abort_msg("%.17g is not %.17g", actual, expected);
}

static void check_summaries(const sgmc_mixture_kernels *kernels, size_t count) {
    double *values = uniforms(count, -1e6, -1e6 + 5);
    long double mean = 0, variance = 0, sum = 0;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        mean += values[i] + 1e6;
        sum += exp(values[i] + 1e6);
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    mean /= count;
    for (size_t i = 0; i < count; i++)
        variance += powl(values[i] + 1e6 - mean, 2) / count;
    sgmc_description found = kernels->describe(values, count);
    assert_close(found.mean, (double)mean - 1e6, 1e-15);
    assert_close(found.variance, (double)variance, 1e-12);
    ck_assert(found.low == low && found.high == high);
    assert_close(kernels->log_sum_exp(values, count), log((double)sum) - 1e6, 1e-15);
    values[count / 2] = NAN;
    ck_assert(isnan(kernels->describe(values, count).mean));
    free(values);
}

static void check_elementwise(const sgmc_mixture_kernels *kernels, size_t count) {
    double *logs = uniforms(count, -30, 0), *p = uniforms(count, 0, 0);
    double *first = uniforms(count, 1, 1), *second = uniforms(count, 2, 2);
    kernels->exponentials(logs, count, p);
    kernels->add_probabilities(logs, count, first, second);
    for (size_t i = 0; i < count; i++) {
        assert_close(p[i], exp(logs[i]), 1e-15);
        assert_close(first[i], 1 + p[i], 1e-15);
        assert_close(second[i], 2 - p[i] * logs[i], 1e-15);
    }
    kernels->logarithms(p, count, first);
    kernels->normal_log_densities(logs, p, first, count, 3, first);
    kernels->poisson_log_masses(logs, p, count, 3, second);
    for (size_t i = 0; i < count; i++) {
        double z = (3 - logs[i]) / p[i];
        assert_close(first[i], -z * z / 2 - logs[i] - log(2 * M_PI) / 2, 1e-14);
        assert_close(second[i], 3 * logs[i] - p[i] - log(6), 1e-14);
    }
    kernels->reciprocals(logs, count, first);
    for (size_t i = 0; i < count; i++)
        assert_close(first[i], 1 / logs[i], 0);
    free(logs), free(p), free(first), free(second);
}

static void check_normal(const sgmc_mixture_kernels *kernels, size_t count) {
    double *means = uniforms(count, -2, 2), *inverses = uniforms(count, 0.5, 1.5);
    double *weights = uniforms(count, 0, 1);
    for (int value = -21; value <= 9; value += 3) {
        double cdf = 0, density = 0;
        for (size_t i = 0; i < count; i++) {
            double z = (value - means[i]) * inverses[i];
            cdf += weights[i] * sgmc_normal_cdf(z);
            density += weights[i] * inverses[i] * sgmc_normal_density(z);
        }
        sgmc_cdf_point found =
            kernels->normal_cdf(&(sgmc_components){count, means, inverses, weights}, value);
        assert_close(found.cdf, cdf, 1e-9);
        assert_close(found.density, density, 1e-12);
    }
    free(means), free(inverses), free(weights);
}

static void check_poisson(const sgmc_mixture_kernels *kernels, size_t count) {
    double *logs = uniforms(count, 5.3, 5.9), *rates = uniforms(count, 0, 0);
    double *weights = uniforms(count, 0, 1 / (double)count), masses[SGMC_MAX_MASSES], cdf = 0;
    kernels->exponentials(logs, count, rates);
    kernels->poisson_masses(rates, weights, count, SGMC_MAX_MASSES, masses);
    for (int k = 0; k < 450; k++) {
        double mass = 0, log_factorial = lgamma(k + 1);
        for (size_t i = 0; i < count; i++)
            mass += weights[i] * exp(k * logs[i] - rates[i] - log_factorial);
        cdf += mass;
        if (k < SGMC_MAX_MASSES)
            assert_close(masses[k], mass, 1e-11);
        if (k < 255 || k % 15)
            continue;
        sgmc_cdf_point found =
            kernels->poisson_cdf(&(sgmc_components){count, logs, NULL, weights}, k);
        ck_assert_double_eq_tol(found.cdf, cdf, 1e-6);
        ck_assert_double_eq_tol(found.density, mass, 1e-3);
    }
    free(logs), free(rates), free(weights);
}

static void check_chebyshev(const sgmc_mixture_kernels *kernels, size_t count) {
    double *x = uniforms(count, 1, 5), *y = uniforms(count, -1, 0);
    size_t height = 1 + count % SGMC_MAX_ORDER, width = 1 + count % 3;
    double *means = uniforms(height * width, 0, 0);
    kernels->chebyshev_means((sgmc_chebyshev_axis[]){{x, 3, 2, height}, {y, -0.5, 0.5, width}},
                             count, means);
    for (size_t term = 0; term < height * width; term++) {
        size_t row = term / width, column = term % width;
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += cos(row * acos((x[i] - 3) / 2)) * cos(column * acos(2 * y[i] + 1));
        assert_close(2 + means[term], 2 + sum / (double)count, 1e-12);
    }
    free(x), free(y), free(means);
}

static void (*const checks[])(const sgmc_mixture_kernels *, size_t) = {
    check_summaries, check_elementwise, check_normal, check_poisson, check_chebyshev,
};

START_TEST(kernels_match_plain_loops) {
    sgmc_random_start(&generator, 1);
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (size_t count = 1; count <= MAX_COUNT; count += count < 40 ? 1 : 13)
            checks[_i](sgmc_kernels_at(set)->mixture, count);
}
END_TEST

START_TEST(impossible_events_are_no_nan) {
    const double logs[] = {-INFINITY, -INFINITY, 0};
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        const sgmc_mixture_kernels *kernels = sgmc_kernels_at(set)->mixture;
        double sums[3] = {0}, entropies[3] = {0};
        kernels->add_probabilities(logs, 3, sums, entropies);
        ck_assert(sums[0] == 0 && entropies[0] == 0 && sums[2] == 1);
        ck_assert(kernels->log_sum_exp(logs, 2) == -INFINITY && kernels->log_sum_exp(logs, 3) == 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_match_plain_loops, 0, sizeof checks / sizeof *checks);
    tcase_add_test(tests, impossible_events_are_no_nan);
}
