/* The vector types of the instruction set being compiled, and the operations that GCC's vector
 * extensions lack. Intrinsics appear here and nowhere else. */
#ifndef SGMC_KERNELS_VECTOR_VECTOR_H
#define SGMC_KERNELS_VECTOR_VECTOR_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SGMC_PASTE(name, set) name##_##set
#define SGMC_EXPAND(name, set) SGMC_PASTE(name, set)
/* The name under which this compilation exports a table. */
#define SGMC_FOR_SET(name) SGMC_EXPAND(name, SGMC_INSTRUCTION_SET)

#define INLINE static inline __attribute__((always_inline))

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define SLEEF_EXP Sleef_expd8_u10avx512f
#define SLEEF_LOG Sleef_logd8_u35avx512f
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define SLEEF_EXP Sleef_expd4_u10avx2
#define SLEEF_LOG Sleef_logd4_u35avx2
#else
#define VECTOR_BYTES 16
#define SLEEF_EXP Sleef_expd2_u10
#define SLEEF_LOG Sleef_logd2_u35
#endif

enum { LANES = VECTOR_BYTES / 4, DOUBLE_LANES = VECTOR_BYTES / 8 };

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES)));

/* Declared here because sleef.h is specific to the machine that it was installed for. */
doubles SLEEF_EXP(doubles x);
doubles SLEEF_LOG(doubles x);

INLINE floats splat(float x) {
    return x - (floats){0};
}

INLINE floats load(const float *from) {
    floats x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(float *to, floats x) {
    memcpy(to, &x, sizeof x);
}

INLINE doubles load_doubles(const double *from) {
    doubles x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store_doubles(double *to, doubles x) {
    memcpy(to, &x, sizeof x);
}

INLINE floats choose(ints mask, floats yes, floats no) {
    return (floats)((mask & (ints)yes) | (~mask & (ints)no));
}

INLINE doubles choose_doubles(longs mask, doubles yes, doubles no) {
    return (doubles)((mask & (longs)yes) | (~mask & (longs)no));
}

INLINE ints lane_numbers(void) {
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ints lane;
    memcpy(&lane, numbers, sizeof lane);
    return lane;
}

/* The first `count` lanes, of at most LANES; the others read as zero and are not touched. */
INLINE floats load_first(const float *from, size_t count) {
    if (count == LANES)
        return load(from);
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < (int32_t)count));
#else
    floats x = {0};
    memcpy(&x, from, count * sizeof(float));
    return x;
#endif
}

INLINE void store_first(float *to, size_t count, floats x) {
    if (count == LANES) {
        store(to, x);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), x);
#elif defined(__AVX2__)
    _mm256_maskstore_ps(to, (__m256i)(lane_numbers() < (int32_t)count), x);
#else
    memcpy(to, &x, count * sizeof(float));
#endif
}

/* Both return `x` if it is NaN, so that a NaN is never lost. */
INLINE floats at_least(floats bound, floats x) {
#if defined(__AVX512F__)
    return _mm512_max_ps(bound, x);
#elif defined(__AVX2__)
    return _mm256_max_ps(bound, x);
#else
    return choose(bound > x, bound, x);
#endif
}

INLINE floats at_most(floats bound, floats x) {
#if defined(__AVX512F__)
    return _mm512_min_ps(bound, x);
#elif defined(__AVX2__)
    return _mm256_min_ps(bound, x);
#else
    return choose(bound < x, bound, x);
#endif
}

INLINE floats clamp(floats x, float bound) {
    return at_most(splat(bound), at_least(splat(-bound), x));
}

INLINE floats square_root(floats x) {
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(x);
#elif defined(__AVX2__)
    return _mm256_sqrt_ps(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
#endif
}

/* To at least 11 bits. */
INLINE floats rough_inverse_root(floats x) {
#if defined(__AVX512F__)
    return _mm512_rsqrt14_ps(x);
#elif defined(__AVX2__)
    return _mm256_rsqrt_ps(x);
#else
    return 1.0F / square_root(x);
#endif
}

/* A bit for each lane that is not zero; NaN is not. */
INLINE unsigned nonzero_lanes(floats x) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(x, splat(0), _CMP_NEQ_UQ);
#elif defined(__AVX2__)
    return (unsigned)_mm256_movemask_ps((floats)(x != 0));
#else
    const ints bits = (x != 0) & (ints){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* to[j][i] = from[i][j], for 8 rows by 4 columns. */
INLINE void transpose_tile(const float *from, size_t from_row, float *to, size_t to_row) {
#if defined(__AVX2__)
    __m256 x[4];
    for (size_t i = 0; i < 4; i++)
        x[i] = _mm256_loadu2_m128(from + (i + 4) * from_row, from + i * from_row);
    __m256 low01 = _mm256_unpacklo_ps(x[0], x[1]), high01 = _mm256_unpackhi_ps(x[0], x[1]);
    __m256 low23 = _mm256_unpacklo_ps(x[2], x[3]), high23 = _mm256_unpackhi_ps(x[2], x[3]);
    _mm256_storeu_ps(to, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(to + to_row, _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps(to + 2 * to_row, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(to + 3 * to_row, _mm256_shuffle_ps(high01, high23, 0xee));
#else
    float tile[8][4];
    for (size_t i = 0; i < 8; i++)
        memcpy(tile[i], from + i * from_row, sizeof tile[i]);
    for (size_t j = 0; j < 4; j++)
        for (size_t i = 0; i < 8; i++)
            to[j * to_row + i] = tile[i][j];
#endif
}

typedef float quad __attribute__((vector_size(16)));

INLINE quad fold(floats x) {
    quad parts[LANES / 4];
    memcpy(parts, &x, sizeof x);
    for (int i = 1; i < LANES / 4; i++)
        parts[0] += parts[i];
    return parts[0];
}

INLINE float sum_lanes(floats x) {
    const quad q = fold(x);
    return (q[0] + q[2]) + (q[1] + q[3]);
}

INLINE quad sum_lanes_of_four(const floats x[4]) {
    const quad a = fold(x[0]), b = fold(x[1]), c = fold(x[2]), d = fold(x[3]);
    const quad ab = (quad){a[0], b[0], a[1], b[1]} + (quad){a[2], b[2], a[3], b[3]};
    const quad cd = (quad){c[0], d[0], c[1], d[1]} + (quad){c[2], d[2], c[3], d[3]};
    return (quad){ab[0], ab[1], cd[0], cd[1]} + (quad){ab[2], ab[3], cd[2], cd[3]};
}

/* Single-precision exp and log are minimax polynomials, good to 3e-7. Inlined, they leave the
 * caller's vectors in registers, which a call to SLEEF would spill. */

/* Saturates beyond +-87. */
INLINE floats exponential(floats x) {
    const float shifter = 0x1.8p23F; /* adding it leaves an integer in the low bits */
    x = clamp(x, 87);
    floats shifted = x * (float)M_LOG2E + shifter;
    floats power = shifted - shifter;
    floats r = x - power * 0.693359375F + power * 2.12194440e-4F;
    floats r2 = r * r;
    floats tail = (0.499992316F + 0.166671146F * r) + r2 * (0.0418901467F + 0.00831252145F * r);
    return (1.0F + r + r2 * tail) * (floats)(((words)shifted << 23) + 0x3f800000U);
}

/* Returns f, between sqrt(1/2) - 1 and sqrt(2) - 1, such that x 2^-shift = 2^power (1 + f). */
INLINE floats split_binary(floats x, int shift, floats *power) {
    const uint32_t root_half = 0x3f3504f3;
    words bits = (words)x - (root_half + ((uint32_t)shift << 23));
    *power = __builtin_convertvector((ints)bits >> 23, floats);
    return (floats)((bits & 0x7fffffU) + root_half) - 1.0F;
}

/* log(x 2^-shift), for positive, finite, normal x. */
INLINE floats scaled_logarithm(floats x, int shift) {
    floats power, f = split_binary(x, shift, &power);
    floats f2 = f * f;
    floats tail =
        (-0.500014859F + 0.333155446F * f) +
        f2 * ((-0.248977659F + 0.204925697F * f) + f2 * (-0.187617173F + 0.119864003F * f));
    return (power * (float)M_LN2 + f) + f2 * tail;
}

INLINE floats logarithm(floats x) {
    return scaled_logarithm(x, 0);
}

#endif
