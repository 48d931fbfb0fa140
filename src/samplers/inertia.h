/* The step with momentum and friction, and its bounds, for the samplers that are built on it. */
#ifndef SGMC_SAMPLERS_INERTIA_H
#define SGMC_SAMPLERS_INERTIA_H

#include "samplers/dynamics.h"

/* As in sgmc_dynamics. */
double sgmc_inertia_bound(const sgmc_walker *walker, const sgmc_course *course);
double sgmc_inertia_memory(const sgmc_options *options, double width);

/* The friction that suits the problem, and the one to use, which --friction may replace. */
double sgmc_inertia_natural_friction(const sgmc_walker *walker);
double sgmc_inertia_friction(const sgmc_walker *walker);

/* One BAOAB step, which keeps `memory` of the momentum and adds `noise` times a normal number, or
 * times one from `law` if that is not null. */
void sgmc_inertia_move(sgmc_walker *walker, const sgmc_rescaling *rescaling, double memory,
                       double noise, const sgmc_stable_law *law);

#endif
