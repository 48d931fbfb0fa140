/* Vectors of random numbers. */
#ifndef SGMC_KERNELS_VECTOR_NOISE_H
#define SGMC_KERNELS_VECTOR_NOISE_H

#include "core/random.h"
#include "kernels/vector/vector.h"

/* Noise is made a strip at a time, in the first-level cache, just before it is used. Short loops
 * let the processor overlap the long chains of the logarithm and the root. */
enum { STRIP = 512 };

INLINE words rotate(words x, int bits) {
    return (x << bits) | (x >> (32 - bits));
}

INLINE words next_words(words s[4]) {
    words result = rotate(s[0] + s[3], 7) + s[0];
    words shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 11);
    return result;
}

/* Fills pairs of vectors: odd whole numbers below 2^31, as floats, and then raw words. */
INLINE void fill_words(sgmc_random *random, size_t count, float *strip) {
    words s[4];
    for (int i = 0; i < 4; i++)
        memcpy(&s[i], random->lanes[i], sizeof s[i]);
    for (size_t i = 0; i < count; i += (size_t)2 * LANES) {
        store(strip + i, __builtin_convertvector((ints)((next_words(s) >> 1) | 1), floats));
        store(strip + i + LANES, (floats)next_words(s));
    }
    for (int i = 0; i < 4; i++)
        memcpy(random->lanes[i], &s[i], sizeof s[i]);
}

/* Within pi/2 of 0. */
INLINE floats sine(floats x) {
    floats x2 = x * x;
    return x * (0.999996616F + x2 * (-0.166648284F + x2 * (0.00830632526F - x2 * 0.000183636548F)));
}

/* Box and Muller's transform. Each pair of vectors takes a vector of words for the radius, whose
 * 31 bits reach 6.5 sd, then one for an angle in (-pi/2, pi/2) and the sign of its cosine. */
INLINE void fill_normals(sgmc_random *random, size_t count, float strip[STRIP]) {
    fill_words(random, count, strip);
    for (size_t i = 0; i < count; i += (size_t)2 * LANES)
        store(strip + i, -2.0F * scaled_logarithm(load(strip + i), 31));
    for (size_t i = 0; i < count; i += (size_t)2 * LANES) {
        floats radius = square_root(load(strip + i));
        words bits = (words)load(strip + i + LANES);
        floats x = __builtin_convertvector((ints)bits, floats) * (float)(M_PI * 0x1p-32);
        floats x2 = x * x;
        floats cosine =
            0.999993303F + x2 * (-0.499912464F + x2 * (0.0414877678F - x2 * 0.00127121406F));
        store(strip + i, radius * sine(x));
        store(strip + i + LANES, radius * (floats)((words)cosine ^ (bits << 31)));
    }
}

/* The method of Chambers, Mallows and Stuck (1976). With an exponential w and a uniform angle a,
 * the number is sin(index a) cos(a)^(-1 / index) (w / cos((index - 1) a))^(1 - 1 / index).
 * The tails come from a near pi/2, so the angle is measured from there. */
INLINE void fill_stables(sgmc_random *random, float index, size_t count, float strip[STRIP]) {
    const float right = (float)M_PI_2, inverse = 1 / index;
    _Alignas(VECTOR_BYTES) float pairs[2 * STRIP];
    fill_words(random, 2 * count, pairs);
    for (size_t i = 0; i < count; i += LANES) {
        floats w = at_least(splat(1e-8F), -scaled_logarithm(load(pairs + 2 * i), 31));
        words bits = (words)load(pairs + 2 * i + LANES);
        floats rest = __builtin_convertvector((ints)((bits >> 1) | 1), floats) * (right * 0x1p-31F);
        floats turned = (2 - index) * right + index * rest; /* pi - index a */
        store(pairs + 2 * i, w / sine(turned - rest));
        store(pairs + 2 * i + LANES, sine(rest));
        store(strip + i, (floats)((words)sine(at_most(2 * right - turned, turned)) ^ (bits << 31)));
    }
    for (size_t i = 0; i < count; i += LANES)
        store(pairs + 2 * i, (1 - inverse) * logarithm(load(pairs + 2 * i)) -
                                 inverse * logarithm(load(pairs + 2 * i + LANES)));
    for (size_t i = 0; i < count; i += LANES)
        store(strip + i, load(strip + i) * exponential(load(pairs + 2 * i)));
}

/* Standard normals where `index` is 0. */
INLINE void fill_strip(sgmc_random *random, float index, size_t count, float strip[STRIP]) {
    if (index > 0)
        fill_stables(random, index, count, strip);
    else
        fill_normals(random, count, strip);
}

#endif
