/* Priors on one number. */
#ifndef SGMC_MODELS_PRIOR_H
#define SGMC_MODELS_PRIOR_H

#include "core/error.h"

#include <stdbool.h>

typedef struct {
    /* Cauchy is Student's t with df 1; the exponential is a Laplace prior cut at zero. */
    enum { SGMC_FLAT, SGMC_NORMAL, SGMC_STUDENT, SGMC_LAPLACE } kind;
    double df, location, scale;
} sgmc_prior;

static inline sgmc_prior sgmc_prior_normal(double location, double scale) {
    return (sgmc_prior){.kind = SGMC_NORMAL, .location = location, .scale = scale};
}

/* Leaves `prior` alone if `text` is null. `option` is for the message. */
sgmc_status sgmc_prior_parse(const char *option, const char *text, bool positive, sgmc_prior *prior,
                             sgmc_error *error);

/* Whether `text` is dirichlet(a), or flat, for which a is 1. */
bool sgmc_prior_parse_dirichlet(const char *text, double *concentration);

/* The prior of (x - shift) factor. */
sgmc_prior sgmc_prior_rescale(sgmc_prior prior, double shift, double factor);

/* The negative log density up to a constant, and its derivative. */
double sgmc_prior_energy(const sgmc_prior *prior, double x, double *slope);

/* The precision of a normal prior, at the same location, that stands in for this one around x:
 * it pulls as hard far out, and is as wide where the data say nothing. */
double sgmc_prior_precision(const sgmc_prior *prior, double x);

#endif
