/* Stochastic variance-reduced gradients (Dubey et al., 2016), for any model: the batch's gradient,
 * less the same batch's at an anchor, plus the anchor's gradient on every row. */
#ifndef SGMC_GRADIENTS_SVRG_H
#define SGMC_GRADIENTS_SVRG_H

#include "gradients/target.h"

/* The problem's own target, with its estimates replaced. Null when out of memory. */
sgmc_target *sgmc_svrg_create(const sgmc_problem *problem, sgmc_pool *pool);

/* Call it before each step, counted from 0. Once an epoch, or as --svrg-every says, it moves the
 * anchor to `position`. */
void sgmc_svrg_follow(sgmc_target *target, uint64_t step, sgmc_random *random,
                      const float *position, double temperature);

#endif
