/* One transition of the no-U-turn sampler (Hoffman and Gelman, 2014), in its multinomial form, for
 * posteriors of unknown shape. A step whose energy error is large is split into 2, 4, 8, ... equal
 * parts, and stands only if the way back would be split alike (Bou-Rabee, Carpenter, Kleppe and
 * Liu, 2025). So one chain serves both a funnel's neck and its mouth. */
#ifndef SGMC_SAMPLERS_ORBIT_H
#define SGMC_SAMPLERS_ORBIT_H

#include "samplers/sampler.h"

enum { SGMC_ORBIT_DEPTH = 10, SGMC_ORBIT_VECTORS = 14 + 3 * (SGMC_ORBIT_DEPTH + 1) };

typedef struct {
    /* [size] each. Where `turning` is 1 the Gaussian of that center and scale is integrated
     * exactly, as a rotation; where it is 0 the step is the plain leapfrog. */
    const float *center, *scale, *turning;
    float **scratch; /* [SGMC_ORBIT_VECTORS] */
    double step;
    double floor; /* an energy below this is not believed, and ends the orbit as divergent */
    /* These hold the present point, and receive the next. */
    float *position, *gradient;
    double energy;

    double acceptance; /* the mean, over the orbit, of what a Metropolis test would give */
    double smoothness; /* the mean of exp(-|error|) of the steps, before any was split */
    bool divergent;    /* a step could not be split finely enough */
    bool undefined;    /* because the target is NaN just beside where the orbit went */
} sgmc_orbit;

void sgmc_orbit_run(sgmc_walker *walker, sgmc_orbit *orbit);

#endif
