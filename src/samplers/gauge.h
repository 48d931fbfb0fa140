/* Measures what bounds a step size: the target's sharpest curvature, and its gradient's noise. */
#ifndef SGMC_SAMPLERS_GAUGE_H
#define SGMC_SAMPLERS_GAUGE_H

#include "samplers/sampler.h"

enum { SGMC_GAUGE_VECTORS = 4 };

typedef struct {
    double curvature; /* the Hessian's largest eigenvalue */
    /* On a checked problem, the variance between batches of the gradient's noisiest coordinate.
     * Elsewhere the mean squared gradient, which is nearly all noise once the chain has settled. */
    double noise;
    double squares; /* checked: the mean squared gradient over the temperature */
    uint64_t probes;
} sgmc_gauge;

/* Whether the step about to be taken is one before which to probe. */
bool sgmc_gauge_due(const sgmc_walker *walker);

/* Takes a few gradients, and spoils the current batch. `vectors` [SGMC_GAUGE_VECTORS] are the
 * gauge's own. With `scales`, the figures are for the coordinates position / scales. */
void sgmc_gauge_probe(sgmc_gauge *gauge, sgmc_walker *walker, float *const *vectors,
                      const float *scales);

/* Learns from the sums of squares of the step just taken. */
void sgmc_gauge_follow(sgmc_gauge *gauge, const sgmc_walker *walker);

#endif
