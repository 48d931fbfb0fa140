/* Prints the single-precision multiply-add peak of this core, in GFLOP/s. Build it for this CPU. */
#include <stdio.h>
#include <time.h>

#ifdef __AVX512F__
enum { BYTES = 64 };
#elif defined(__AVX__)
enum { BYTES = 32 };
#else
enum { BYTES = 16 };
#endif
enum { SUMS = 12, STEPS = 5000000, ROUNDS = 20 };
typedef float floats __attribute__((vector_size(BYTES)));

int main(void) {
    static volatile float source = 0.5F;
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const floats factor = source + (floats){0};
        floats sums[SUMS];
        for (int i = 0; i < SUMS; i++)
            sums[i] = factor + (float)i;
        const clock_t start = clock();
        for (int step = 0; step < STEPS; step++)
            for (int i = 0; i < SUMS; i++)
                sums[i] = sums[i] * factor + factor;
        for (int i = 1; i < SUMS; i++)
            sums[0] += sums[i];
        for (int i = 0; i < BYTES / 4; i++)
            source = sums[0][i] / (2 * SUMS);
        const double rate =
            0.5e-9 * BYTES * SUMS * STEPS * CLOCKS_PER_SEC / (double)(clock() - start);
        best = rate > best ? rate : best;
    }
    printf("%.1f\n", best);
    return 0;
}
