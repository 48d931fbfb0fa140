/* The loss kernels of every instruction set, at every length of tail, against plain loops. */
#include "kernels/kernels.h"
#include "support/numbers.h"

enum { STRIDE = 3 * SGMC_PADDING, MOST_CLASSES = 12 };

static float *random_weights(size_t count) {
    float *weights = random_floats(STRIDE, -0.5, 3);
    for (size_t i = 0; i < STRIDE; i++)
        weights[i] = i < count ? fmaxf(weights[i], 0) : 0;
    return weights;
}

static void check_gaussian(const sgmc_loss_kernels *kernels, size_t count) {
    const float floor = count % 2 ? 0 : 0.01F;
    const float *means = random_floats(STRIDE, -3, 3), *logs = random_floats(STRIDE, -8, 8);
    const float *targets = random_floats(STRIDE, -3, 3), *weights = random_weights(count);
    float *by_mean = copy_floats(means, STRIDE), *by_log = copy_floats(logs, STRIDE);
    const double loss = kernels->gaussian(count, by_mean, by_log, floor, targets, weights);
    double expected = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        const double variance = exp((double)logs[i]) + floor, gap = (double)means[i] - targets[i];
        const double square = gap * gap / variance, slope = weights[i] * gap / variance;
        expected += 0.5 * weights[i] * (log(variance) + square);
        size += 10 + square;
        assert_near(by_mean[i], slope, 2e-6 * fabs(slope));
        assert_near(by_log[i], 0.5 * weights[i] * (1 - square) * (1 - floor / variance),
                    3e-6 * (1 + square));
    }
    assert_near(loss, expected, 2e-6 * size);
}

static void check_categorical(const sgmc_loss_kernels *kernels, size_t count) {
    const size_t classes = random_size(2, MOST_CLASSES);
    const double reach = count % 3 ? 3 : 300;
    const float *logits = random_floats(classes * STRIDE, -reach, reach);
    const float *weights = random_weights(count);
    float *slopes = copy_floats(logits, classes * STRIDE), labels[STRIDE];
    for (size_t i = 0; i < STRIDE; i++)
        labels[i] = (float)random_size(0, classes - 1);
    const double loss = kernels->categorical(classes, count, slopes, STRIDE, labels, weights);
    double expected = 0;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t k = 0; k < classes; k++)
            sum += exp((double)logits[k * STRIDE + i]);
        expected += weights[i] * (log(sum) - logits[(size_t)labels[i] * STRIDE + i]);
        for (size_t k = 0; k < classes; k++) {
            const double p = exp((double)logits[k * STRIDE + i]) / sum;
            assert_near(slopes[k * STRIDE + i], weights[i] * (p - (labels[i] == (float)k)), 3e-6);
        }
    }
    assert_near(loss, expected, 2e-6 * (1 + expected));
}

static void check_cumulants(const sgmc_loss_kernels *kernels, size_t count) {
    const size_t outputs = count % 2 ? 1 : random_size(2, MOST_CLASSES);
    const double reach = count % 3 ? 5 : 2000;
    double eta[MOST_CLASSES * STRIDE], means[MOST_CLASSES * STRIDE], cumulants[STRIDE];
    for (size_t i = 0; i < SGMC_COUNT(eta); i++)
        eta[i] = random_between(-reach, reach);
    kernels->softmax_cumulant(outputs, count, eta, STRIDE, cumulants, means);
    for (size_t i = 0; i < count; i++) {
        long double sum = 1;
        for (size_t k = 0; k < outputs; k++)
            sum += expl(eta[k * STRIDE + i]);
        assert_near(cumulants[i], logl(sum), 1e-15 * (1 + logl(sum)));
        for (size_t k = 0; k < outputs; k++) {
            const double p = (double)(expl(eta[k * STRIDE + i]) / sum);
            assert_near(means[k * STRIDE + i], p, 1e-12 * p + 1e-300);
        }
    }
    for (size_t i = 0; i < STRIDE; i++)
        eta[i] /= 3;
    kernels->poisson_cumulant(count, eta, cumulants, means);
    for (size_t i = 0; i < count; i++) {
        assert_near(means[i], exp(eta[i]), 1e-15 * exp(eta[i]));
        assert_that(cumulants[i] == means[i]);
    }
}

static void (*const checks[])(const sgmc_loss_kernels *,
                              size_t) = {check_gaussian, check_categorical, check_cumulants};

START_TEST(each_set_matches_the_reference) {
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (size_t count = 1; count <= STRIDE; count++)
            checks[_i](sgmc_kernels_at(set)->losses, count);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_set_matches_the_reference, 0, SGMC_COUNT(checks));
}
