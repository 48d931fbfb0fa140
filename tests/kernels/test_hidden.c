/* The kernels between a layer's products, on every instruction set, against plain loops. */
#include "kernels/kernels.h"
#include "support/numbers.h"

static sgmc_units random_units(void) {
    sgmc_units x = {random_size(1, 9), .count = random_size(2, 70)};
    x.stride = sgmc_round_up(x.count, SGMC_PADDING);
    x.values = random_floats(x.units * x.stride, -3, 3);
    return x;
}

static double activation_at(sgmc_activation activation, double x) {
    return activation == SGMC_RELU   ? fmax(x, 0)
           : activation == SGMC_TANH ? tanh(x)
                                     : x / (1 + exp(-x));
}

static void check_activation(const sgmc_hidden_kernels *kernels) {
    const sgmc_units x = random_units();
    const sgmc_activation activation = (sgmc_activation)random_size(SGMC_RELU, SGMC_SILU);
    const float rate = random_size(0, 1) ? 0.4F : 0;
    const float *before = copy_floats(x.values, x.units * x.stride);
    float *slopes = random_floats(x.units * x.stride, NAN, NAN);
    kernels->activate(x, activation, rate, sgmc_random_bits(&test_random), slopes);
    for (size_t i = 0; i < x.units * x.stride; i++) {
        if (i % x.stride >= x.count || fabsf(before[i]) < 1e-5)
            continue;
        const double mask = rate && x.values[i] == 0 ? 0 : 1 / (1 - rate), at = before[i];
        assert_near(x.values[i], mask * activation_at(activation, at), 1e-5);
        assert_near(
            slopes[i],
            mask * (activation_at(activation, at + 1e-6) - activation_at(activation, at - 1e-6)) /
                2e-6,
            1e-5);
    }
}

static void check_normalisation(const sgmc_hidden_kernels *kernels) {
    const sgmc_units x = random_units();
    const float *before = copy_floats(x.values, x.units * x.stride);
    float *means = random_floats(x.units, 0, 0), *variances = random_floats(x.units, 0, 0);
    const sgmc_norm norm = {random_floats(x.units, -2, 2), random_floats(x.units, -2, 2), means,
                            variances};
    kernels->measure(x, means, variances);
    kernels->normalise(x, &norm, NULL);
    for (size_t unit = 0; unit < x.units; unit++) {
        const float *row = before + unit * x.stride;
        double mean = 0, variance = 0;
        for (size_t j = 0; j < x.count; j++)
            mean += row[j] / (double)x.count;
        for (size_t j = 0; j < x.count; j++)
            variance += pow(row[j] - mean, 2) / (double)x.count;
        for (size_t j = 0; j < x.count; j++)
            assert_near(x.values[unit * x.stride + j],
                        norm.biases[unit] +
                            norm.weights[unit] * (row[j] - mean) / sqrt(variance + 1e-5),
                        1e-3);
    }
}

static void check_spread(const sgmc_hidden_kernels *kernels) {
    const size_t count = random_size(1, 50), offset = random_size(0, 5), size = offset + count;
    float *log_sds = random_floats(size, -3, 1), *variances = random_floats(size, NAN, NAN);
    const float *before = copy_floats(log_sds, size);
    const sgmc_piece piece = {offset, count, random_floats(count, -2, 2), .precision = 3};
    kernels->variances(size, 0.5F, log_sds, variances);
    double energy = kernels->spread_gradient(&piece, log_sds, variances);
    for (size_t i = offset; i < size; i++) {
        const double log_sd = fmin(before[i], 0.5), variance = exp(2 * log_sd);
        assert_near(variances[i], (2 * piece.gradient[i - offset] + 3) * variance - 1, 1e-4);
        energy -= 1.5 * variance - log_sd;
    }
    assert_near(energy, 0, 1e-3);
}

START_TEST(kernels_match_plain_loops) {
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (int trial = 0; trial < 100; trial++) {
            check_activation(sgmc_kernels_at(set)->hidden);
            check_normalisation(sgmc_kernels_at(set)->hidden);
            check_spread(sgmc_kernels_at(set)->hidden);
        }
}

/* Cells are silenced at the rate, whatever happens to their neighbours, or to them under another
 * key. */
START_TEST(masks_are_independent) {
    enum { UNITS = 400, ROWS = 256, CELLS = UNITS * ROWS };
    const double rate = (double[]){0.01, 0.2, 0.5}[_i];
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        float *masks = random_floats((size_t)2 * CELLS, 1, 1);
        for (size_t turn = 0; turn < 2; turn++)
            sgmc_kernels_at(set)->hidden->activate(
                (sgmc_units){UNITS, ROWS, ROWS, masks + turn * CELLS}, SGMC_RELU, (float)rate,
                sgmc_random_bits(&test_random), NULL);
        const size_t lags[] = {0, 1, 16, ROWS, CELLS};
        for (size_t k = 0; k < SGMC_COUNT(lags); k++) {
            const double chance = k ? rate * rate : rate;
            double both = 0;
            for (size_t i = 0; i < CELLS; i++)
                both += masks[i] == 0 && masks[i + lags[k]] == 0;
            assert_near(both, CELLS * chance, 6 * sqrt(CELLS * chance * (1 + 2 * rate)));
        }
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, kernels_match_plain_loops);
    tcase_add_loop_test(tests, masks_are_independent, 0, 3);
}
