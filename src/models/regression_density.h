/* A regression's negative log prior and likelihood, as functions of theta. */
#ifndef SGMC_MODELS_REGRESSION_DENSITY_H
#define SGMC_MODELS_REGRESSION_DENSITY_H

#include "models/design.h"
#include "models/prior.h"

/* Each output has the same priors, one for each column, on scaled coefficients. The anchor's
 * applies to a combination of the output's coefficients: the intercept at the features' mean. */
typedef struct {
    sgmc_prior *columns; /* [width] */
    double *anchor_row;  /* [width]; 1 at the anchor */
    sgmc_prior sigma;
    bool flat, normal; /* among the columns: some are flat; all are normal or flat */
} sgmc_priors;

sgmc_status sgmc_priors_create(const sgmc_model *model, const sgmc_data *data,
                               const sgmc_options *options, sgmc_pool *pool, sgmc_priors *priors,
                               sgmc_error *error);

/* The number that the prior of coefficient `index` of theta applies to. */
double sgmc_priors_argument(const sgmc_model *model, const sgmc_priors *priors, const double *theta,
                            size_t index);
/* Adds to `gradient` a slope along that number. */
void sgmc_priors_push(const sgmc_model *model, const sgmc_priors *priors, size_t index,
                      double slope, double *gradient);
/* Sigma's prior as a density of log sigma. */
double sgmc_priors_sigma_energy(const sgmc_priors *priors, double log_sigma, double *slope);
/* Returns the energy of all priors, and adds its gradient. */
double sgmc_priors_energy(const sgmc_model *model, const sgmc_priors *priors, const double *theta,
                          double *gradient);

/* What the loss of a slab leaves behind. Arrays are [outputs][SGMC_SLAB]. */
typedef struct {
    double *eta, *means, *slopes;
    double *cumulants; /* [SGMC_SLAB] */
} sgmc_slab_values;

sgmc_slab_values sgmc_slab_values_create(const sgmc_model *model, sgmc_pool *pool);

/* Returns the slab's negative log-likelihood, up to a constant, and adds its gradient. */
double sgmc_slab_loss(const sgmc_design *design, const sgmc_slab *slab, const double *theta,
                      const sgmc_slab_values *values, double *gradient);

#endif
