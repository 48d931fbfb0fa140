/* What the run of a Gaussian process needs beyond any other's. */
#ifndef SGMC_POSTERIOR_GP_RUN_H
#define SGMC_POSTERIOR_GP_RUN_H

#include "posterior/sweep.h"

/* Follows the choice of draws. Reads the training rows, and lowers the draws: to one if all are the
 * same, and otherwise, unless the user chose, to as many as are worth a factorisation each. */
sgmc_status sgmc_gp_run_open(sgmc_predictive *predictive, const sgmc_listener *listener,
                             sgmc_error *error);

/* Stands in for the sweep of `predict --functions`: draws a function for each figure, over all rows
 * at once, and then visits the rows. */
sgmc_status sgmc_gp_run_functions(const sgmc_sweep *sweep, sgmc_predictive *predictive,
                                  sgmc_error *error);

#endif
