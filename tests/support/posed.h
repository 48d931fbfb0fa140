/* Options written as one string, and the problems that they pose on a generated table. */
#ifndef SGMC_TESTS_POSED_H
#define SGMC_TESTS_POSED_H

#include "gradients/target.h"
#include "support/numbers.h"

/* From blank-separated words: NAME=VALUE, or a switch's name. They last until the next call. */
sgmc_options *read_options(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes a table of `rows` rows and poses the problem, with its fit. It lasts until the next call.
 * Features: a, b; one (a constant); g (three levels), h (two). Also offset and weight (some 0).
 * Targets: real, other, count, binary, class (three), many (six). */
sgmc_problem *pose(size_t rows, const sgmc_options *options);

/* The gradient on the current batch must agree with central differences of the energy, to within
 * `tolerance` of its own root mean square. It checks up to 60 coordinates, spread over all. */
void assert_gradient(sgmc_target *target, float *position, double temperature, double step,
                     double tolerance);

#endif
