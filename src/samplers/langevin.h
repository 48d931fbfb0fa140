/* The Langevin step and its tuning, for the samplers that are built on it. */
#ifndef SGMC_SAMPLERS_LANGEVIN_H
#define SGMC_SAMPLERS_LANGEVIN_H

#include "samplers/sampler.h"

/* The tuner's working vectors, which are the walker's first. */
enum { SGMC_LANGEVIN_VECTORS = 3 };

typedef struct {
    double step_size;
    double squares;   /* running mean of the squared gradient, per coordinate */
    double curvature; /* running estimate of the Hessian's largest eigenvalue */
    uint64_t probes;
} sgmc_langevin_tuner;

/* Takes a step of `step_size` times the schedule's factor, on a new batch. */
void sgmc_langevin_step(sgmc_walker *walker, double step_size);

/* The same with the tuner's step size, which it adjusts while `tuning`. */
void sgmc_langevin_step_tuned(sgmc_walker *walker, sgmc_langevin_tuner *tuner, bool tuning);

#endif
