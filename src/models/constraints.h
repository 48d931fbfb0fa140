/* The map from free coordinates x, which may be any numbers, to constrained parameters theta. */
#ifndef SGMC_MODELS_CONSTRAINTS_H
#define SGMC_MODELS_CONSTRAINTS_H

#include <sgmc/plugin.h>
#include <stdbool.h>

/* Parameters under one constraint: a block, or one row of an ordered or simplex block. */
typedef struct {
    sgmc_constraint constraint;
    double lower, upper;
    size_t length;      /* in theta */
    size_t first, free; /* where it starts in theta, and in x */
} sgmc_span;

typedef struct {
    size_t span_count;
    sgmc_span *spans;
    size_t count, size; /* of theta, and of x */
} sgmc_constraints;

static inline size_t sgmc_span_size(const sgmc_span *span) {
    return span->length - (span->constraint == SGMC_SIMPLEX);
}

/* Fills theta, strictly within its bounds, and notes[2 count] for the next function. Returns the
 * log of the Jacobian, up to a constant. */
double sgmc_constraints_apply(const sgmc_constraints *constraints, const double *x, double *theta,
                              double *notes);

/* From the gradient of U in theta, that of U - temperature log Jacobian in x. */
void sgmc_constraints_pull_back(const sgmc_constraints *constraints, const double *theta,
                                const double *notes, const double *gradient, double temperature,
                                double *pulled);

/* The inverse of the map. Returns the index of a parameter that breaks its constraint, or `count`.
 */
size_t sgmc_constraints_invert(const sgmc_constraints *constraints, const double *theta, double *x);

/* The index in theta of the parameter that a free coordinate moves first. */
size_t sgmc_constraints_parameter(const sgmc_constraints *constraints, size_t coordinate);

#endif
