#include "support/numbers.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

sgmc_random test_random;
sgmc_pool test_pool;

double random_between(double low, double high) {
    return low + (high - low) * sgmc_random_uniform(&test_random);
}

size_t random_size(size_t low, size_t high) {
    return low + sgmc_random_bits(&test_random) % (high - low + 1);
}

double *random_doubles(size_t count, double low, double high) {
    double *values = SGMC_TAKE(&test_pool, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(low, high);
    return values;
}

float *random_floats(size_t count, double low, double high) {
    enum { GUARD = 64 };
    float *values = SGMC_TAKE(&test_pool, float, count + GUARD);
    ASAN_POISON_MEMORY_REGION(values + count, GUARD * sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_between(low, high);
    return values;
}

float *copy_floats(const float *values, size_t count) {
    return memcpy(random_floats(count, 0, 0), values, count * sizeof(float));
}
