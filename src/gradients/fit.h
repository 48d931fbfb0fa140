/* What is learnt about a regression's posterior before any chain starts: its mode, coordinates in
 * which it is close to a standard normal, and the rows that make it differ from one. */
#ifndef SGMC_GRADIENTS_FIT_H
#define SGMC_GRADIENTS_FIT_H

#include "gradients/arrow.h"
#include "gradients/outline.h"
#include "gradients/warp.h"
#include "models/regression_density.h"

/* Above this many coefficients no square matrix is formed. */
enum { SGMC_MOST_DENSE = 3000 };
_Static_assert(SGMC_MOST_DENSE <= SGMC_STRIP * SGMC_MOST_STRIPS, "an outline must cover it");

/* With n coefficients. Matrices are column-major. Arrays that do not apply are null. */
typedef struct {
    double *center; /* [size] */
    double *unit;   /* [size] each parameter's sd, given the others */
    double rows;    /* of positive weight */

    /* The likelihood's energy, gradient and Hessian at the center; for `linear`, at sigma = 1. */
    double energy, *gradient, *hessian;
    double *basis; /* [n][n]: theta = center + basis y */
    sgmc_outline hessian_outline, basis_outline;
    sgmc_arrow arrow; /* stands in for the basis, if it has levels */
    size_t warp_count;
    sgmc_warp *warps; /* of the first y; for `linear`, of log sigma; for a prior, see frame.c */
    size_t *warped;   /* with an arrow: the y of each warp */

    /* `linear`, [n] each. With r = (center's sigma / sigma)^2, y_j given sigma has the precision
     * (1 - prior_share) r + prior_share, and the mean (data_pull r + prior_pull) / precision. */
    double *prior_share, *data_pull, *prior_pull;

    /* Rows that are in every batch: their number, then those that this process holds, by place. */
    size_t all_heavy, heavy_count, *heavy;
    /* The other rows' probabilities, laid end to end, one peer's after another's. */
    double *cumulative; /* [held rows] summed from this peer's first up to each */
    double light_from, light_to, light_total; /* where this peer's lie, and where all end */
    size_t batch;                             /* how many of those to draw */
    bool few_rows;                            /* batches would save too little: use every row */
    sgmc_pool pool;
} sgmc_fit;

static inline bool sgmc_fit_has_basis(const sgmc_fit *fit) {
    return fit->basis || fit->arrow.levels;
}

/* The y that a warp of a logistic, Poisson or softmax fit belongs to. */
static inline size_t sgmc_fit_warped(const sgmc_fit *fit, size_t warp) {
    return fit->warped ? fit->warped[warp] : warp;
}

/* An improper posterior is an error that names the columns. Release the pool even on failure.
 * The data's peers fit together. */
sgmc_status sgmc_fit_create(const sgmc_model *model, const sgmc_data *data,
                            const sgmc_priors *priors, bool prior_only, sgmc_fit *fit,
                            sgmc_error *error);

/* Lists the fit's arrays, so that other processes can share them. Returns their number. */
enum { SGMC_FIT_ARRAYS = 14 };
size_t sgmc_fit_arrays(sgmc_fit *fit, const sgmc_model *model, const sgmc_data *data,
                       sgmc_movable arrays[SGMC_FIT_ARRAYS]);

#endif
