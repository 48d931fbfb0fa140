/* Seeded numbers, and comparisons that are cheap enough for inner loops. */
#ifndef SGMC_TESTS_NUMBERS_H
#define SGMC_TESTS_NUMBERS_H

#include "core/memory.h"
#include "core/random.h"
#include "support/suite.h"

#include <math.h>

/* Check's own assertions write to a file even when they pass. */
#define assert_that(condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("%s is false", #condition);                                               \
    } while (0)

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        const double got = (actual), wanted = (expected), allowed = (tolerance);                   \
        if (!(fabs(got - wanted) <= allowed))                                                      \
            ck_abort_msg("%s is %.9g, not %.9g +- %.2g", #actual, got, wanted, allowed);           \
    } while (0)

/* Both start afresh in each test, which is a process of its own. */
extern sgmc_random test_random;
extern sgmc_pool test_pool;

double random_between(double low, double high);
/* From `low` to `high`, both included. */
size_t random_size(size_t low, size_t high);
/* In the test's pool. */
double *random_doubles(size_t count, double low, double high);
/* In the test's pool, and exactly as long as asked, so that the sanitizer sees any overrun. */
float *random_floats(size_t count, double low, double high);
float *copy_floats(const float *values, size_t count);

#endif
