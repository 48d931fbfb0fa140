/* The KL between two runs' predictions, averaged over rows. */
#ifndef SGMC_POSTERIOR_PREDICTIVE_KL_H
#define SGMC_POSTERIOR_PREDICTIVE_KL_H

#include "posterior/predictive.h"

#include <sgmc/compare.h>

/* A reason lives in `texts`, which the caller checks. */
sgmc_status sgmc_predictive_kl(const sgmc_compare_inputs *inputs, const sgmc_listener *listener,
                               sgmc_pool *texts, sgmc_divergence *kl, sgmc_error *error);

#endif
