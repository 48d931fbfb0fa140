/* --init-from: a chain's first position, from a run file or from PyTorch's weights. */
#ifndef SGMC_RUN_START_H
#define SGMC_RUN_START_H

#include "samplers/sampler.h"

/* Refuses a file that does not fit the model. Both do nothing without --init-from. */
sgmc_status sgmc_start_check(const sgmc_problem *problem, const sgmc_listener *listener,
                             sgmc_error *error);

/* Moves the walker to the last draw of the file's chain of that index, counting round. */
sgmc_status sgmc_start_walker(sgmc_walker *walker, size_t chain, sgmc_error *error);

#endif
