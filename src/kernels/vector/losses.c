#include "kernels/losses.h"
#include "kernels/vector/vector.h"

static double gaussian(size_t count, float *mean, float *log_variance, float floor,
                       const float *targets, const float *weights) {
    floats total = {0};
    for (size_t i = 0; i < count; i += LANES) {
        floats weight = load(weights + i);
        floats free_variance = exponential(load(log_variance + i));
        floats variance = free_variance + floor;
        floats precision = 1.0F / variance;
        floats residual = choose(weight > 0, load(mean + i) - load(targets + i), splat(0));
        floats square = residual * residual * precision;
        total += weight * (logarithm(variance) + square);
        store(mean + i, weight * residual * precision);
        store(log_variance + i, 0.5F * weight * (1.0F - square) * (free_variance * precision));
    }
    return 0.5 * sum_lanes(total);
}

static double categorical(size_t classes, size_t count, float *logits, size_t stride,
                          const float *labels, const float *weights) {
    floats total = {0};
    for (size_t i = 0; i < count; i += LANES) {
        float *column = logits + i;
        floats label = load(labels + i), weight = load(weights + i);
        floats largest = load(column), sum = {0}, chosen = {0};
        for (size_t k = 1; k < classes; k++)
            largest = at_least(largest, load(column + k * stride));
        for (size_t k = 0; k < classes; k++) {
            floats shifted = load(column + k * stride) - largest;
            floats odds = exponential(shifted);
            chosen = choose(label == (float)k, shifted, chosen);
            sum += odds;
            store(column + k * stride, odds);
        }
        total += weight * (logarithm(sum) - chosen);
        floats factor = weight / sum;
        for (size_t k = 0; k < classes; k++)
            store(column + k * stride,
                  load(column + k * stride) * factor - choose(label == (float)k, weight, splat(0)));
    }
    return sum_lanes(total);
}

static void poisson_cumulant(size_t count, const double *eta, double *cumulant, double *mean) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles rate = SLEEF_EXP(load_doubles(eta + i));
        store_doubles(cumulant + i, rate);
        store_doubles(mean + i, rate);
    }
}

/* With two classes one exponential serves both. */
static void logistic_cumulant(size_t count, const double *eta, double *cumulant, double *mean) {
    const doubles zero = {0};
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles x = load_doubles(eta + i);
        store_doubles(mean + i, SLEEF_EXP(choose_doubles(x > 0, -x, x)));
    }
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles x = load_doubles(eta + i), odds = load_doubles(mean + i);
        store_doubles(mean + i, choose_doubles(x > 0, zero + 1, odds) / (1 + odds));
        store_doubles(cumulant + i, choose_doubles(x < 0, zero, x) + SLEEF_LOG(1 + odds));
    }
}

static void softmax_cumulant(size_t outputs, size_t count, const double *eta, size_t stride,
                             double *cumulant, double *mean) {
    if (outputs == 1) {
        logistic_cumulant(count, eta, cumulant, mean);
        return;
    }
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles largest = {0};
        for (size_t k = 0; k < outputs; k++) {
            doubles x = load_doubles(eta + k * stride + i);
            largest = choose_doubles(x > largest, x, largest);
        }
        doubles sum = SLEEF_EXP(-largest);
        for (size_t k = 0; k < outputs; k++) {
            doubles odds = SLEEF_EXP(load_doubles(eta + k * stride + i) - largest);
            store_doubles(mean + k * stride + i, odds);
            sum += odds;
        }
        store_doubles(cumulant + i, largest + SLEEF_LOG(sum));
        doubles share = 1 / sum;
        for (size_t k = 0; k < outputs; k++)
            store_doubles(mean + k * stride + i, load_doubles(mean + k * stride + i) * share);
    }
}

const sgmc_loss_kernels SGMC_FOR_SET(sgmc_losses) = {
    .gaussian = gaussian,
    .categorical = categorical,
    .poisson_cumulant = poisson_cumulant,
    .softmax_cumulant = softmax_cumulant,
};
