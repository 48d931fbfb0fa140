/* The Langevin step and its bounds, for the samplers that are built on it. */
#ifndef SGMC_SAMPLERS_LANGEVIN_H
#define SGMC_SAMPLERS_LANGEVIN_H

#include "samplers/dynamics.h"

/* As in sgmc_dynamics. */
double sgmc_langevin_bound(const sgmc_walker *walker, const sgmc_course *course);
void sgmc_langevin_move(sgmc_walker *walker, const sgmc_rescaling *rescaling);
double sgmc_langevin_memory(const sgmc_options *options, double width);

/* For a method that plans its own run, and takes its iterates from Langevin steps. The gauge's
 * working vectors are the walker's first. */
enum { SGMC_LANGEVIN_VECTORS = SGMC_GAUGE_VECTORS };

/* Takes a step on a new batch, having adjusted its size if `tuning`. */
void sgmc_langevin_step_tuned(sgmc_walker *walker, sgmc_course *course, bool tuning);

#endif
