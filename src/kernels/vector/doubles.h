/* Operations on vectors of doubles, for arrays that are not padded. */
#ifndef SGMC_KERNELS_VECTOR_DOUBLES_H
#define SGMC_KERNELS_VECTOR_DOUBLES_H

#include "kernels/vector/vector.h"

/* Exponentials below this count as 0, which keeps slow denormals out of the sums. */
static const double NEGLIGIBLE_LOG = -690;

INLINE doubles all(double x) {
    return x - (doubles){0};
}

/* The vector at index `i` of `count` values, filled up with `padding`. */
INLINE doubles fetch(const double *values, size_t i, size_t count, double padding) {
    if (__builtin_expect(i + DOUBLE_LANES <= count, 1))
        return load_doubles(values + i);
    double lanes[DOUBLE_LANES];
    for (size_t lane = 0; lane < DOUBLE_LANES; lane++)
        lanes[lane] = i + lane < count ? values[i + lane] : padding;
    return load_doubles(lanes);
}

INLINE void put(double *values, size_t i, size_t count, doubles x) {
    if (__builtin_expect(i + DOUBLE_LANES <= count, 1)) {
        store_doubles(values + i, x);
        return;
    }
    double lanes[DOUBLE_LANES];
    store_doubles(lanes, x);
    memcpy(values + i, lanes, (count - i) * sizeof(double));
}

INLINE double total(doubles x) {
    double sum = 0;
    for (int lane = 0; lane < DOUBLE_LANES; lane++)
        sum += x[lane];
    return sum;
}

/* Both return `x` if it is NaN. */
INLINE doubles larger(doubles bound, doubles x) {
    return choose_doubles(bound > x, bound, x);
}

INLINE doubles smaller(doubles bound, doubles x) {
    return choose_doubles(bound < x, bound, x);
}

INLINE double largest(doubles x) {
    double most = x[0];
    for (int lane = 1; lane < DOUBLE_LANES; lane++)
        most = x[lane] > most ? x[lane] : most;
    return most;
}

/* exp(x) to 4e-16, for x from NEGLIGIBLE_LOG to about 0. With no special cases and no call, it
 * takes a third of SLEEF's time. */
INLINE doubles decay(doubles x) {
    const double shifter = 0x1.8p52 + 1023; /* adding it leaves a biased exponent in the low bits */
    doubles shifted = x * M_LOG2E + shifter, power = shifted - shifter;
    doubles r = x - power * 0x1.62e42fefa3800p-1 - power * 0x1.ef35793c76730p-45;
    doubles r2 = r * r, r4 = r2 * r2;
    doubles low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    doubles middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    doubles high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * (doubles)((bits)shifted << 52);
}

/* exp(x) for any x up to about 0. */
INLINE doubles decay_to_zero(doubles x) {
    return choose_doubles(x < NEGLIGIBLE_LOG, all(0), decay(x));
}

#endif
