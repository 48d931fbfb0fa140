/* The statistics of batch normalisation, recomputed from the training rows for given weights. */
#ifndef SGMC_GRADIENTS_CALIBRATION_H
#define SGMC_GRADIENTS_CALIBRATION_H

#include "gradients/target.h"
#include "models/network_training.h"

typedef struct sgmc_calibration sgmc_calibration;

/* Lives in `pool`; check that afterwards. Running it spoils the pass's batch, and takes nothing
 * from a chain's random stream. */
sgmc_calibration *sgmc_calibration_create(const sgmc_problem *problem, sgmc_pass *pass,
                                          sgmc_training *training, sgmc_pool *pool);

void sgmc_calibration_run(sgmc_calibration *calibration, float *parameters);
/* The same for an average of draws. */
void sgmc_calibration_settle(sgmc_calibration *calibration, double *mean);

#endif
