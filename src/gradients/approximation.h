/* What is learnt about a density before any chain starts: a Gaussian at each mode that matters, and
 * the expansion of its likelihood that control variates need.
 *
 * A Gaussian is not put at a peak, which in a hierarchical model is far from the mass, if there is
 * one at all. It is the variational one: the energy's gradient, averaged over a few of its own
 * points, is zero, and the Hessian, averaged likewise, is its precision. */
#ifndef SGMC_GRADIENTS_APPROXIMATION_H
#define SGMC_GRADIENTS_APPROXIMATION_H

#include "gradients/band.h"
#include "gradients/landscape.h"

enum { SGMC_MOST_MODES = 8 };

typedef struct {
    sgmc_band band;
    size_t mode_count; /* the heaviest is first */
    double *centers;   /* [mode_count][size] */
    double *factors;   /* [mode_count][entries]: x = center + C'^-1 z */
    double log_determinants[SGMC_MOST_MODES];
    /* Of the first mode. */
    double *unit;                   /* [size] each coordinate's sd, given the others */
    double widest, widest_in_units; /* the largest marginal sd */
    double sharpest_in_units;       /* the precision's largest eigenvalue */
    double work;                    /* multiply-adds in a gradient on all rows */

    /* Without `gradient` there are no control variates, and without `hessian` they are of the first
     * order. These are the likelihood's, at the first center. */
    double energy, *gradient, *hessian;
    size_t heavy_count, *heavy; /* the rows that are in every batch */
    uint8_t *heavy_marks;       /* the same, as a set */
    size_t batch;               /* how many others to draw */
    bool few_rows;              /* batches would save too little */
    sgmc_pool pool;
} sgmc_approximation;

/* Peers call it together. Release the pool even on failure. */
sgmc_status sgmc_approximation_create(sgmc_instance *instance, const sgmc_options *options,
                                      const sgmc_listener *listener, sgmc_approximation *result,
                                      sgmc_error *error);

#endif
