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

/* Stable numbers take three logarithms and three sines each. These are good to 0.3%, 0.01% and
 * 0.01%, which no sample could tell from exact, at half the work. */

/* log2(x 2^-shift), for positive, finite, normal x. */
INLINE floats rough_log2(floats x, int shift) {
    floats power, f = split_binary(x, shift, &power);
    return power + f * (1.4441772F + f * (-0.7511406F + f * 0.4496174F));
}

/* Within +-126. */
INLINE floats rough_exp2(floats x) {
    const float shifter = 0x1.8p23F;
    floats shifted = x + shifter, r = x - (shifted - shifter);
    floats near = 0.9999280F + r * (0.6932610F + r * (0.2426116F + r * 0.0551716F));
    return (floats)((words)near + ((words)shifted << 23));
}

/* From 0 to pi/2. */
INLINE floats rough_sine(floats x) {
    floats x2 = x * x;
    return x * (0.9998918F + x2 * (-0.1659600F + x2 * 0.0076028F));
}

/* The method of Chambers, Mallows and Stuck (1976). With an exponential w and a uniform angle a,
 * the number is sin(index a) cos(a)^(-1 / index) (w / cos((index - 1) a))^(1 - 1 / index).
 * The tails come from a near pi/2, so the angle is measured from there. */
INLINE void fill_stables(sgmc_random *random, float index, size_t count, float strip[STRIP]) {
    const float right = (float)M_PI_2, inverse = 1 / index;
    _Alignas(VECTOR_BYTES) float pairs[2 * STRIP];
    fill_words(random, 2 * count, pairs);
    for (size_t i = 0; i < count; i += LANES) {
        words bits = (words)load(pairs + 2 * i + LANES);
        floats rest = __builtin_convertvector((ints)((bits >> 1) | 1), floats) * (right * 0x1p-31F);
        floats turned = (2 - index) * right + index * rest; /* pi - index a */
        store(pairs + 2 * i + LANES, rest);
        store(strip + i,
              (floats)((words)rough_sine(at_most(2 * right - turned, turned)) ^ (bits << 31)));
    }
    for (size_t i = 0; i < 2 * count; i += (size_t)2 * LANES) {
        floats w = 1e-8F - (float)M_LN2 * rough_log2(load(pairs + i), 31);
        store(pairs + i,
              w / rough_sine((2 - index) * right + (index - 1) * load(pairs + i + LANES)));
    }
    for (size_t i = 0; i < 2 * count; i += (size_t)2 * LANES)
        store(pairs + i, (1 - inverse) * rough_log2(load(pairs + i), 0) -
                             inverse * rough_log2(rough_sine(load(pairs + i + LANES)), 0));
    for (size_t i = 0; i < count; i += LANES)
        store(strip + i, load(strip + i) * rough_exp2(load(pairs + 2 * i)));
}

/* Standard normals where `index` is 0. */
INLINE void fill_strip(sgmc_random *random, float index, size_t count, float strip[STRIP]) {
    if (index > 0)
        fill_stables(random, index, count, strip);
    else
        fill_normals(random, count, strip);
}

#endif
