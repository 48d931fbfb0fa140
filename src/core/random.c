#include "core/random.h"

#include <math.h>

uint64_t sgmc_random_chain_seed(uint64_t seed, uint64_t chain) {
    sgmc_random random = {.counter = seed};
    return sgmc_random_mix(sgmc_random_bits(&random) + chain);
}

void sgmc_random_start(sgmc_random *random, uint64_t seed) {
    random->counter = seed;
    for (int word = 0; word < 4; word++)
        for (int lane = 0; lane < SGMC_RANDOM_LANES; lane++)
            random->lanes[word][lane] = (uint32_t)(sgmc_random_bits(random) >> 32);
}

double sgmc_random_normal(sgmc_random *random) {
    double radius = sqrt(-2 * log(sgmc_random_uniform(random)));
    return radius * cos(2 * M_PI * sgmc_random_uniform(random));
}

/* Marsaglia and Tsang, 2000. */
double sgmc_random_gamma(sgmc_random *random, double shape) {
    double d = shape - 1.0 / 3;
    for (;;) {
        double x = sgmc_random_normal(random);
        double root = 1 + x / sqrt(9 * d);
        double v = root * root * root;
        if (v > 0 && log(sgmc_random_uniform(random)) < 0.5 * x * x + d - d * v + d * log(v))
            return d * v;
    }
}
