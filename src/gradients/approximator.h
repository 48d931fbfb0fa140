/* An approximation under way: what its stages share. */
#ifndef SGMC_GRADIENTS_APPROXIMATOR_H
#define SGMC_GRADIENTS_APPROXIMATOR_H

#include "gradients/approximation.h"

enum { SGMC_MANY_PAIRS = 6 };

typedef struct {
    double *center, *precision, *factor;
    double log_determinant; /* of the factor */
    double cost;            /* mean energy less entropy: about minus the log of the mode's mass */
} sgmc_gaussian;

typedef struct {
    sgmc_landscape landscape;
    sgmc_terms terms;
    size_t size;
    double work; /* of an evaluation of those terms */
    sgmc_band band;
    bool probed; /* the band is a diagonal that does not cover the Hessian */
    sgmc_random random;

    /* A Gaussian's points are its center plus and minus each offset: signs, unwhitened. */
    size_t pairs;            /* 1, or SGMC_MANY_PAIRS where they cost little */
    double *signs, *offsets; /* [pairs][size] */

    double *unit, *steps, *x, *gradient, *change; /* [size] */
    double *bases, *scratch;                      /* [2][size] */
    double *hessian;                              /* [entries] */
    sgmc_gaussian trial;
    sgmc_pool pool;
} sgmc_approximator;

static inline double sgmc_random_sign(sgmc_random *random) {
    return sgmc_random_bits(random) >> 63 ? 1 : -1;
}

/* curvature.c. The Hessian is averaged over the points that the offsets give. */

/* Fills a->unit from a precision. */
void sgmc_curvature_units(sgmc_approximator *a, const double *precision);
/* The number of groups of coordinates that one difference of gradients each measures. */
size_t sgmc_curvature_colours(const sgmc_approximator *a);
/* Fills `hessian` by differences over `reach` units. False if it is not finite. `secant` receives
 * the mean of offset' H offset as the gradients at the points themselves give it. */
bool sgmc_curvature_measure(sgmc_approximator *a, const double *center, double reach,
                            double *hessian, double *secant);
/* Fills a->unit with scales, of at most 1, that suit the energy at x. */
void sgmc_curvature_scale(sgmc_approximator *a, const double *x);
/* A band that covers the Hessian on one row in `stride`, near x and on the scale of a->unit. */
sgmc_band sgmc_curvature_pattern(sgmc_approximator *a, const double *x, size_t stride);

/* refinement.c */

/* Check the pool afterwards. */
sgmc_gaussian sgmc_gaussian_create(sgmc_approximator *a);
/* Gives a Gaussian the sds a->unit, or less if need be. False if its energy is never finite. */
bool sgmc_gaussian_begin(sgmc_approximator *a, sgmc_gaussian *gaussian);
/* Readies it for terms with `growth` times the rows. False likewise. */
bool sgmc_gaussian_carry(sgmc_approximator *a, sgmc_gaussian *gaussian, double growth);
/* Stops early if its cost shows no sign of falling below `rival`. */
void sgmc_gaussian_refine(sgmc_approximator *a, sgmc_gaussian *gaussian, size_t most_rounds,
                          double rival);

/* The least energy that a descent finds on a plane between a Gaussian's center and `to`, which
 * every path from one to the other must cross. `share` says how far along it is. */
double sgmc_gaussian_find_pass(sgmc_approximator *a, const sgmc_gaussian *from, const double *to,
                               double share);

/* starts.c. Puts a point of finite energy in x, or returns false. Attempts count from 0, and some
 * vary `best`, the best Gaussian so far, if it is not null. */
bool sgmc_start_choose(sgmc_approximator *a, size_t attempt, const sgmc_gaussian *best, double *x);

/* expansion.c. Fills the fit from `energy` on, given the rest. */
void sgmc_expansion_create(sgmc_approximator *a, sgmc_approximation *fit);

#endif
