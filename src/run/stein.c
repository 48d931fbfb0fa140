#include "run/stein.h"

#include "store/contents.h"

#include <math.h>

enum { BATCHES = 25, LEAST_BATCHES = 10 };

void sgmc_stein_create(size_t size, size_t draws, sgmc_pool *pool, sgmc_stein *stein) {
    *stein = (sgmc_stein){.size = size,
                          .batch_length = SGMC_MAX(draws / BATCHES, 1),
                          .z = SGMC_TAKE_KEPT(pool, double, size),
                          .gradient = SGMC_TAKE_KEPT(pool, double, size),
                          .batch = SGMC_TAKE_KEPT(pool, double, 2 * size),
                          .sums = SGMC_TAKE_KEPT(pool, double, SGMC_STEIN_COUNT *size)};
    SGMC_KEEP(pool, stein->batch_length);
    SGMC_KEEP(pool, stein->count);
}

/* Where entry `i` of a batch is summed. Its squares are summed `size` further on. */
static size_t place_of(size_t size, size_t i) {
    return (i < size ? SGMC_STEIN_GRADIENT : SGMC_STEIN_SPREAD - 1) * size + i;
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
        double *sum = stein->sums + place_of(size, i);
        const double mean = stein->batch[i] / (double)stein->batch_length;
        sum[0] += mean;
        sum[size] += mean * mean;
        stein->batch[i] = 0;
    }
}

void sgmc_stein_describe(const sgmc_stein *stein, double *results) {
    const size_t size = stein->size, count = stein->count / stein->batch_length;
    const double batches = (double)count;
    for (size_t i = 0; i < 2 * size; i++) {
        const double *sum = stein->sums + place_of(size, i);
        double *result = results + place_of(size, i);
        result[0] = sum[0] / batches;
        result[size] =
            count < LEAST_BATCHES
                ? NAN
                : sqrt(fabs(sum[size] / batches - result[0] * result[0]) / (batches - 1));
    }
}
