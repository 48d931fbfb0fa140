/* Holds the targets to what the model takes, and turns classes into indices. */
#ifndef SGMC_DATA_TARGETS_H
#define SGMC_DATA_TARGETS_H

#include "data/load.h"

/* Both need finite targets. */
sgmc_status sgmc_targets_learn(sgmc_load *load, sgmc_schema *schema);
sgmc_status sgmc_targets_apply(sgmc_load *load);

#endif
