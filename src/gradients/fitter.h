/* The stages of a fit, and the working memory that they share. */
#ifndef SGMC_GRADIENTS_FITTER_H
#define SGMC_GRADIENTS_FITTER_H

#include "data/shards.h"
#include "gradients/fit.h"

/* A pivot this small, relative to its diagonal entry, is rounding error. */
#define SGMC_LEAST_PIVOT 1e-13

typedef struct {
    const sgmc_model *model;
    const sgmc_priors *priors;
    sgmc_fit *fit;
    size_t n, rows; /* coefficients, and the rows that this process holds */
    sgmc_peers *peers;
    sgmc_design design;
    sgmc_slab slab;
    sgmc_slab_values values;
    double *precisions; /* [n] of the normal priors that stand in for the real ones */
    sgmc_pool pool;
} sgmc_fitter;

/* The shape of an arrow about the factor with the most levels. */
sgmc_arrow sgmc_fitter_largest_factor(const sgmc_fitter *fitter);

/* The size of each loaded row's second derivative in outputs k and l, at sigma = 1. */
void sgmc_fitter_curvatures(const sgmc_fitter *fitter, size_t k, size_t l, double *curvatures);

/* The likelihood's energy and gradient[size] from every `step`-th row, scaled up to all rows, and
 * its Hessian unless that is null. */
double sgmc_fitter_sweep(sgmc_fitter *fitter, const double *theta, size_t step, double *gradient,
                         double *hessian);

/* Sets the stand-in priors at the center. `wary` weakens the ones that are not normal, so that a
 * heavy-tailed prior far from the data does not hold the first step back. */
void sgmc_fitter_match_priors(sgmc_fitter *fitter, bool wary);
/* Returns their energy, and adds their gradient and Hessian to whichever is not null. */
double sgmc_fitter_add_priors(const sgmc_fitter *fitter, const double *theta, double *gradient,
                              double *hessian);

/* Puts in `factor` the Cholesky factor U'U of `scale` times the fit's Hessian plus the priors' plus
 * `ridge` on all but the intercepts, and sets the fit's units. Fails if that is singular. */
sgmc_status sgmc_fitter_factor(sgmc_fitter *fitter, double scale, double ridge, double *factor,
                               sgmc_error *error);
/* Inverts such a factor in place, into a basis that whitens. */
void sgmc_fitter_invert(const sgmc_fitter *fitter, double *factor);
/* The error for a posterior that does not fall off along direction[n]. */
sgmc_status sgmc_fitter_refuse(const sgmc_fitter *fitter, const double *direction, bool separated,
                               sgmc_error *error);
/* Refuses a sigma that is only rounding error. */
sgmc_status sgmc_fitter_check_sigma(const sgmc_fitter *fitter, double log_sigma, sgmc_error *error);

/* Copies the lower triangle of a row-major square into the upper. */
void sgmc_mirror(double *matrix, size_t size, size_t stride);

sgmc_status sgmc_fit_linear(sgmc_fitter *fitter, sgmc_error *error);
sgmc_status sgmc_fit_mode(sgmc_fitter *fitter, sgmc_error *error);
/* Replaces the basis by a sparse one, where a large factor allows. False when out of memory. */
bool sgmc_fit_levels(sgmc_fitter *fitter);
/* The whole fit, for a model too large for a square Hessian, if it suits. */
bool sgmc_fit_suits_arrow(const sgmc_fitter *fitter);
sgmc_status sgmc_fit_arrow(sgmc_fitter *fitter, sgmc_error *error);

/* A row whose likelihood may be a wall: the log-odds of `class_index`, or the log rate, has a
 * posterior sd of `spread`, within which the loss turns from flat to steep. */
typedef struct {
    size_t row, class_index; /* the row among all */
    double spread;
} sgmc_wall;

/* Chooses the heavy rows, the probabilities and the batch, then straightens the walls. */
sgmc_status sgmc_fit_rows(sgmc_fitter *fitter, sgmc_error *error);
/* `walls` are those of all peers. */
sgmc_status sgmc_fit_walls(sgmc_fitter *fitter, sgmc_wall *walls, size_t count, sgmc_error *error);

#endif
