/* Unbiased estimates of a density's energy, and of its gradient in the free coordinates. */
#ifndef SGMC_GRADIENTS_DENSITY_ESTIMATOR_H
#define SGMC_GRADIENTS_DENSITY_ESTIMATOR_H

#include "gradients/approximation.h"
#include "gradients/shuffle.h"

typedef struct sgmc_density_estimator sgmc_density_estimator;

/* `method` is an SGMC_GRADIENT_ value, or 0 for the prior alone. `batch` counts the rows that are
 * drawn, not the heavy ones. Null when out of memory. */
sgmc_density_estimator *sgmc_density_estimator_create(sgmc_landscape *landscape,
                                                      const sgmc_approximation *fit, int method,
                                                      size_t batch, sgmc_pool *pool);

/* Draws a new batch. False if the estimate is exact, and so has not changed. */
bool sgmc_density_estimator_next_batch(sgmc_density_estimator *estimator, sgmc_random *random);

/* Multiplies a control variate's batch, or turns to all rows once that is no dearer. */
void sgmc_density_estimator_grow(sgmc_density_estimator *estimator, double factor);

/* What deals plain batches, or null. */
sgmc_shuffle *sgmc_density_estimator_shuffle(sgmc_density_estimator *estimator);

/* The rows that an estimate stands on. */
size_t sgmc_density_estimator_rows(const sgmc_density_estimator *estimator);

/* As sgmc_landscape_evaluate, on the current batch. */
double sgmc_density_estimator_evaluate(sgmc_density_estimator *estimator, const double *x,
                                       double temperature, double *gradient);

#endif
