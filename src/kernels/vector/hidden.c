#include "kernels/hidden.h"
#include "core/memory.h"
#include "kernels/vector/activation.h"

/* A hash of the cell's number, so that a mask costs no state and can be made again. */
INLINE floats mask_of(words cell, uint64_t key, int32_t threshold, float kept) {
    words hash = (cell ^ (uint32_t)key) * 0x9e3779b1U;
    hash = ((hash ^ (hash >> 15)) + (uint32_t)(key >> 32)) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
    return choose((ints)(hash >> 8) >= threshold, splat(kept), splat(0));
}

/* `activation` is a constant after inlining. */
INLINE void activate_as(sgmc_activation activation, sgmc_units x, float rate, uint64_t key,
                        float *slopes) {
    const int32_t threshold = (int32_t)(rate * 0x1p24F);
    const float kept = 1 / (1 - rate);
    for (size_t row = 0; row < x.units * x.stride; row += x.stride)
        for (size_t i = row; i < row + x.count; i += LANES) {
            const floats mask =
                threshold ? mask_of((words)lane_numbers() + (uint32_t)i, key, threshold, kept)
                          : splat(1);
            floats slope;
            store(x.values + i, mask * activation_of(activation, load(x.values + i), &slope));
            if (slopes)
                store(slopes + i, mask * slope);
        }
}

static void activate(sgmc_units x, sgmc_activation activation, float rate, uint64_t key,
                     float *slopes) {
    if (activation == SGMC_RELU)
        activate_as(SGMC_RELU, x, rate, key, slopes);
    else if (activation == SGMC_TANH)
        activate_as(SGMC_TANH, x, rate, key, slopes);
    else
        activate_as(SGMC_SILU, x, rate, key, slopes);
}

/* A row's last vector, which may hold padding. The loops before it need no mask. */
typedef struct {
    size_t start;
    ints data;
} edge;

INLINE edge edge_of(sgmc_units x) {
    const size_t start = (SGMC_MAX(x.count, 1) - 1) / LANES * LANES;
    return (edge){start, lane_numbers() < (int32_t)(x.count - start)};
}

/* One pass, about the row's first value, which keeps the digits of a small variance. */
static void measure(sgmc_units x, float *means, float *variances) {
    const float share = 1 / (float)SGMC_MAX(x.count, 1);
    const edge last = edge_of(x);
    for (size_t unit = 0; unit < x.units; unit++) {
        const float *row = x.values + unit * x.stride, origin = row[0];
        floats sum = choose(last.data, load(row + last.start) - origin, splat(0)),
               squares = sum * sum;
#pragma GCC unroll 4
        for (size_t j = 0; j < last.start; j += LANES) {
            const floats gap = load(row + j) - origin;
            sum += gap;
            squares += gap * gap;
        }
        const float mean = share * sum_lanes(sum),
                    variance = share * sum_lanes(squares) - mean * mean;
        means[unit] = origin + mean;
        variances[unit] = variance < 0 ? 0 : variance;
    }
}

INLINE float inverse_sd(const sgmc_norm *norm, size_t unit) {
    return 1 / sqrtf(norm->variances[unit] + SGMC_NORM_EPSILON);
}

static void normalise(sgmc_units x, const sgmc_norm *norm, float *normal) {
    const edge last = edge_of(x);
    for (size_t unit = 0; unit < x.units; unit++) {
        const float mean = norm->means[unit], factor = inverse_sd(norm, unit);
        const float weight = norm->weights[unit], bias = norm->biases[unit];
        float *row = x.values + unit * x.stride, *n = normal ? normal + unit * x.stride : row;
        store(row + last.start, choose(last.data, load(row + last.start), splat(mean)));
#pragma GCC unroll 4
        for (size_t j = 0; j < x.count; j += LANES) {
            const floats standard = (load(row + j) - mean) * factor;
            store(n + j, standard);
            store(row + j, weight * standard + bias);
        }
    }
}

static void normalise_back(sgmc_units delta, const sgmc_norm *norm, const float *normal,
                           float *gradient) {
    const float share = 1 / (float)SGMC_MAX(delta.count, 1);
    const edge last = edge_of(delta);
    float *tilts = gradient, *sums = gradient + delta.units;
    for (size_t unit = 0; unit < delta.units; unit++) {
        const float *row = delta.values + unit * delta.stride, *n = normal + unit * delta.stride;
        floats sum = {0}, products = {0};
#pragma GCC unroll 4
        for (size_t j = 0; j < delta.count; j += LANES) {
            sum += load(row + j);
            products += load(row + j) * load(n + j);
        }
        tilts[unit] = sum_lanes(products);
        sums[unit] = sum_lanes(sum);
    }
    for (size_t unit = 0; unit < delta.units; unit++) {
        float *row = delta.values + unit * delta.stride;
        const float *n = normal + unit * delta.stride;
        const float factor = norm->weights[unit] * inverse_sd(norm, unit);
        const float mean = factor * share * sums[unit], tilt = factor * share * tilts[unit];
#pragma GCC unroll 4
        for (size_t j = 0; j < delta.count; j += LANES)
            store(row + j, factor * load(row + j) - mean - tilt * load(n + j));
        store(row + last.start, choose(last.data, load(row + last.start), splat(0)));
    }
}

static void square(sgmc_units x, float *squares, const float *slopes, float *square_slopes) {
    for (size_t row = 0; row < x.units * x.stride; row += x.stride)
        for (size_t i = row; i < row + x.count; i += LANES) {
            const floats value = load(x.values + i);
            store(squares + i, value * value);
            if (slopes)
                store(square_slopes + i, 2.0F * value * load(slopes + i));
        }
}

static void perturb(sgmc_units x, const float *z, float *v) {
    const size_t z_row = sgmc_round_up(x.count, SGMC_PADDING);
    for (size_t unit = 0; unit < x.units; unit++, z += z_row)
        for (size_t j = 0, i = unit * x.stride; j < x.count; j += LANES, i += LANES) {
            const floats variance = load(v + i) + 1e-30F;
            const floats ratio = load(z + j) / square_root(variance);
            store(x.values + i, load(x.values + i) + variance * ratio);
            store(v + i, 0.5F * ratio);
        }
}

static void perturb_back(sgmc_units delta, const float *more, float *v) {
    for (size_t row = 0; row < delta.units * delta.stride; row += delta.stride)
        for (size_t i = row; i < row + delta.count; i += LANES) {
            const floats total = load(delta.values + i) + (more ? load(more + i) : splat(0));
            store(delta.values + i, total);
            store(v + i, total * load(v + i));
        }
}

static void variances(size_t count, float most, float *log_sds, float *to) {
    for (size_t i = 0; i < count; i += LANES) {
        const size_t lanes = SGMC_MIN(count - i, LANES);
        const floats log_sd = at_most(splat(most), load_first(log_sds + i, lanes));
        store_first(log_sds + i, lanes, log_sd);
        store_first(to + i, lanes, exponential(2.0F * log_sd));
    }
}

static double spread_gradient(const sgmc_piece *piece, const float *log_sds, float *to) {
    const float *gradient = piece->gradient, precision = piece->precision;
    const size_t count = piece->count;
    floats energy = {0};
    log_sds += piece->offset;
    to += piece->offset;
    for (size_t i = 0; i < count; i += LANES) {
        const size_t lanes = SGMC_MIN(count - i, LANES);
        const floats variance = load_first(to + i, lanes);
        energy += 0.5F * precision * variance - load_first(log_sds + i, lanes);
        store_first(to + i, lanes,
                    (2.0F * load_first(gradient + i, lanes) + precision) * variance - 1.0F);
    }
    return sum_lanes(energy);
}

const sgmc_hidden_kernels SGMC_FOR_SET(sgmc_hidden) = {
    .activate = activate,
    .measure = measure,
    .normalise = normalise,
    .normalise_back = normalise_back,
    .square = square,
    .perturb = perturb,
    .perturb_back = perturb_back,
    .variances = variances,
    .spread_gradient = spread_gradient,
};
