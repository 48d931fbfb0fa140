/* Random streams, one for each (seed, chain). Plain data, so a copy continues the same stream. */
#ifndef SGMC_CORE_RANDOM_H
#define SGMC_CORE_RANDOM_H

#include <stdint.h>

enum { SGMC_RANDOM_LANES = 16 };

typedef struct {
    /* xoshiro128++ (Blackman and Vigna, 2021), a generator per lane, for the vector kernels. */
    uint32_t lanes[4][SGMC_RANDOM_LANES];
    /* SplitMix64 (Steele, Lea and Flood, 2014), for single numbers. */
    uint64_t counter;
} sgmc_random;

/* SplitMix64's output function: a bijection in which every bit depends on every other. */
static inline uint64_t sgmc_random_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t sgmc_random_bits(sgmc_random *random) {
    random->counter += 0x9e3779b97f4a7c15U;
    return sgmc_random_mix(random->counter);
}

/* In (0, 1), both ends excluded. */
static inline double sgmc_random_uniform(sgmc_random *random) {
    return ((double)(sgmc_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

uint64_t sgmc_random_chain_seed(uint64_t seed, uint64_t chain);
void sgmc_random_start(sgmc_random *random, uint64_t seed);
double sgmc_random_normal(sgmc_random *random);
/* Unit rate; `shape` is at least 1. */
double sgmc_random_gamma(sgmc_random *random, double shape);

#endif
