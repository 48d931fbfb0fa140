/* Unbiased estimates of a regression's negative log-likelihood, and of its gradient in theta. */
#ifndef SGMC_GRADIENTS_ESTIMATOR_H
#define SGMC_GRADIENTS_ESTIMATOR_H

#include "gradients/fit.h"
#include "gradients/shuffle.h"

typedef struct sgmc_estimator sgmc_estimator;

/* `method` is an SGMC_GRADIENT_ value. `batch` counts the rows that are drawn, not the heavy ones.
 * Null when out of memory. */
sgmc_estimator *sgmc_estimator_create(const sgmc_model *model, const sgmc_data *data,
                                      const sgmc_fit *fit, int method, size_t batch,
                                      sgmc_pool *pool);

/* Draws a new batch. False if the estimate is exact, and so has not changed. */
bool sgmc_estimator_next_batch(sgmc_estimator *estimator, sgmc_random *random);

/* Multiplies a control variate's batch, or turns to all rows once that is no dearer. */
void sgmc_estimator_grow(sgmc_estimator *estimator, double factor);

/* What deals the plain method's batches. */
sgmc_shuffle *sgmc_estimator_shuffle(sgmc_estimator *estimator);

/* The rows that an estimate stands on. */
size_t sgmc_estimator_rows(const sgmc_estimator *estimator);

/* Returns the estimate on the current batch, and fills gradient[size]. */
double sgmc_estimator_evaluate(sgmc_estimator *estimator, const double *theta, double *gradient);

#endif
