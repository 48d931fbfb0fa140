#include "run/stein.h"

#include "store/contents.h"

#include <math.h>

enum { BATCHES = 25, LEAST_BATCHES = 10 };

sgmc_stein sgmc_stein_create(size_t size, size_t draws, sgmc_pool *pool) {
    return (sgmc_stein){.size = size,
                        .batch_length = SGMC_MAX(draws / BATCHES, 1),
                        .z = SGMC_TAKE_KEPT(pool, double, size),
                        .gradient = SGMC_TAKE_KEPT(pool, double, size),
                        .batch = SGMC_TAKE(pool, double, 2 * size),
                        .sums = SGMC_TAKE(pool, double, SGMC_STEIN_COUNT *size)};
}

/* Where entry `i` of a batch is summed. Its squares are summed `size` further on. */
static double *sum_of(const sgmc_stein *stein, size_t i) {
    return i < stein->size ? stein->sums + SGMC_STEIN_GRADIENT * stein->size + i
                           : stein->sums + (SGMC_STEIN_SPREAD - 1) * stein->size + i;
}

void sgmc_stein_add(sgmc_stein *stein, double temperature) {
    const size_t size = stein->size;
    for (size_t i = 0; i < size; i++) {
        stein->batch[i] += stein->gradient[i] / temperature;
        stein->batch[size + i] += stein->z[i] * stein->gradient[i] / temperature;
    }
    if (++stein->count % stein->batch_length)
        return;
    for (size_t i = 0; i < 2 * size; i++) {
        double *sum = sum_of(stein, i);
        const double mean = stein->batch[i] / (double)stein->batch_length;
        sum[0] += mean;
        sum[size] += mean * mean;
        stein->batch[i] = 0;
    }
}

void sgmc_stein_finish(sgmc_stein *stein) {
    const size_t size = stein->size, count = stein->count / stein->batch_length;
    const double batches = (double)count;
    for (size_t i = 0; i < 2 * size; i++) {
        double *sum = sum_of(stein, i);
        sum[0] /= batches;
        sum[size] = count < LEAST_BATCHES
                        ? NAN
                        : sqrt(fabs(sum[size] / batches - sum[0] * sum[0]) / (batches - 1));
    }
}
