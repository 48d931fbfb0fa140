#include "kernels/losses.h"
#include "kernels/vector/doubles.h"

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

/* log(x) to 3e-16, for finite x from 1 on; NaN stays NaN. It is inlined for the reason that decay
 * is. */
INLINE doubles log_of_sum(doubles x) {
    typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
    const uint64_t root_half = 0x3fe6a09e667f3bcd, shifter = 0x4330000000000000;
    const bits exponent = ((bits)x - root_half) >> 52;
    const doubles m = (doubles)((bits)x - (exponent << 52)) + 0 * x;
    const doubles s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
    const doubles low = (2.0 / 3 + s2 * (2.0 / 5)) + s4 * (2.0 / 7 + s2 * (2.0 / 9));
    const doubles high = (2.0 / 11 + s2 * (2.0 / 13)) + s4 * (2.0 / 15 + s2 * (2.0 / 17));
    return ((doubles)(exponent | shifter) - 0x1p52) * M_LN2 +
           s * (2 + s2 * (low + s8 * (high + s8 * (2.0 / 19))));
}

/* With two classes one exponential serves both. */
static void logistic_cumulant(size_t count, const double *eta, double *cumulant, double *mean) {
    const doubles zero = {0};
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles x = load_doubles(eta + i);
        store_doubles(mean + i, decay_to_zero(choose_doubles(x > 0, -x, x)));
    }
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles x = load_doubles(eta + i), odds = load_doubles(mean + i);
        store_doubles(mean + i, choose_doubles(x > 0, zero + 1, odds) / (1 + odds));
        store_doubles(cumulant + i, choose_doubles(x < 0, zero, x) + log_of_sum(1 + odds));
    }
}

static void softmax_cumulant(size_t outputs, size_t count, const double *eta, size_t stride,
                             double *cumulant, double *mean) {
    if (outputs == 1) {
        logistic_cumulant(count, eta, cumulant, mean);
        return;
    }
    /* Short loops let the processor overlap the long chains of the polynomials. */
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles top = {0};
        for (size_t k = 0; k < outputs; k++)
            top = larger(top, load_doubles(eta + k * stride + i));
        store_doubles(cumulant + i, top);
    }
    for (size_t k = 0; k < outputs * stride; k += stride)
        for (size_t i = 0; i < count; i += DOUBLE_LANES)
            store_doubles(mean + k + i,
                          decay_to_zero(load_doubles(eta + k + i) - load_doubles(cumulant + i)));
    enum { RUN = 256 };
    double sums[RUN];
    for (size_t first = 0; first < count; first += RUN) {
        const size_t length = count - first < RUN ? count - first : RUN;
        for (size_t i = 0; i < length; i += DOUBLE_LANES) {
            doubles sum = decay_to_zero(-load_doubles(cumulant + first + i));
            for (size_t k = 0; k < outputs * stride; k += stride)
                sum += load_doubles(mean + k + first + i);
            store_doubles(sums + i, sum);
            const doubles share = 1 / sum;
            for (size_t k = 0; k < outputs * stride; k += stride)
                store_doubles(mean + k + first + i, load_doubles(mean + k + first + i) * share);
        }
        for (size_t i = 0; i < length; i += DOUBLE_LANES)
            store_doubles(cumulant + first + i,
                          load_doubles(cumulant + first + i) + log_of_sum(load_doubles(sums + i)));
    }
}

static double canonical(const sgmc_canonical *given) {
    const sgmc_canonical at = *given;
    doubles loss = {0};
    for (size_t i = 0; i < at.count; i += DOUBLE_LANES) {
        const doubles weight = fetch(at.weights, i, at.count, 0);
        doubles y = fetch(at.targets, i, at.count, 0);
        if (at.label > 0)
            y = choose_doubles(y == at.label, all(1), all(0));
        const doubles row =
            (at.cumulant ? load_doubles(at.cumulant + i) : all(0)) - y * load_doubles(at.eta + i);
        /* Not a product with 0, which an infinite rate would turn into NaN. */
        store_doubles(at.slopes + i,
                      choose_doubles(weight > 0, weight * (load_doubles(at.mean + i) - y), all(0)));
        loss += choose_doubles(weight > 0, weight * row, all(0));
    }
    return total(loss);
}

const sgmc_loss_kernels SGMC_FOR_SET(sgmc_losses) = {
    .gaussian = gaussian,
    .categorical = categorical,
    .canonical = canonical,
    .poisson_cumulant = poisson_cumulant,
    .softmax_cumulant = softmax_cumulant,
};
