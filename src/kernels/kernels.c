#include "kernels/kernels.h"

extern const sgmc_kernels sgmc_kernels_baseline;

#if defined(__x86_64__)
#include <xmmintrin.h>

extern const sgmc_kernels sgmc_kernels_avx2, sgmc_kernels_avx512;

const sgmc_kernels *sgmc_kernels_at(size_t index) {
    static const sgmc_kernels *const sets[] = {&sgmc_kernels_avx512, &sgmc_kernels_avx2,
                                               &sgmc_kernels_baseline};
    size_t first = 2;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        first = 1;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        first = 0;
    return first + index < 3 ? sets[first + index] : NULL;
}

uint64_t sgmc_denormals_flush(void) {
    enum { FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_INPUTS);
    return mode;
}

void sgmc_denormals_restore(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}

#else

const sgmc_kernels *sgmc_kernels_at(size_t index) {
    return index == 0 ? &sgmc_kernels_baseline : NULL;
}

/* Arm cores handle denormals at full speed. */
uint64_t sgmc_denormals_flush(void) {
    return 0;
}

void sgmc_denormals_restore(uint64_t mode) {
    (void)mode;
}

#endif
