/* Stands in for AVX-512 on a processor with AVX2, so that the kernels' 16-lane tiles and tails can
 * be tested there. `tests/toolchain wide` includes it before each of that set's sources. */
#ifndef SGMC_TESTS_WIDE_H
#define SGMC_TESTS_WIDE_H

#include <immintrin.h>
#include <math.h>

#define __AVX512F__ 1

#define EACH_LANE(type, lanes, value)                                                              \
    ({                                                                                             \
        type each;                                                                                 \
        for (int lane = 0; lane < (lanes); lane++)                                                 \
            each[lane] = (value);                                                                  \
        each;                                                                                      \
    })

static inline __m512 wide_load(unsigned mask, const float *from) {
    return EACH_LANE(__m512, 16, mask >> lane & 1 ? from[lane] : 0);
}

static inline void wide_store(float *to, unsigned mask, __m512 x) {
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            to[lane] = x[lane];
}

static inline unsigned wide_unequal(__m512 a, __m512 b) {
    unsigned mask = 0;
    for (int lane = 0; lane < 16; lane++)
        mask |= (unsigned)(a[lane] != b[lane]) << lane;
    return mask;
}

static inline __m512d wide_exp(__m512d x) {
    return EACH_LANE(__m512d, 8, exp(x[lane]));
}

static inline __m512d wide_log(__m512d x) {
    return EACH_LANE(__m512d, 8, log(x[lane]));
}

#undef _mm512_cmp_ps_mask
#define _mm512_cmp_ps_mask(a, b, unequal) wide_unequal(a, b)
#define _mm512_maskz_loadu_ps wide_load
#define _mm512_mask_storeu_ps wide_store
#define _mm512_max_ps(a, b) EACH_LANE(__m512, 16, (a)[lane] > (b)[lane] ? (a)[lane] : (b)[lane])
#define _mm512_min_ps(a, b) EACH_LANE(__m512, 16, (a)[lane] < (b)[lane] ? (a)[lane] : (b)[lane])
#define _mm512_sqrt_ps(x) EACH_LANE(__m512, 16, sqrtf((x)[lane]))
#define _mm512_rsqrt14_ps(x) EACH_LANE(__m512, 16, 1 / sqrtf((x)[lane]))
#define Sleef_expd8_u10avx512f wide_exp
#define Sleef_logd8_u35avx512f wide_log

#endif
