/* Replaces the thousands of similar components of a mixture by a few dozen weighted ones.
 *
 * A component's distribution function is smooth in its parameters, so over their range it equals
 * its Chebyshev interpolant, and its mean over the draws is a weighted sum over the interpolation
 * nodes. The weights come from one pass over the draws; they add up to 1 and may be negative. */
#ifndef SGMC_POSTERIOR_CONDENSE_H
#define SGMC_POSTERIOR_CONDENSE_H

#include "kernels/kernels.h"

/* These give the nodes that an axis needs for an error near 1e-6 in any one component, or more
 * than SGMC_MAX_ORDER where the range is too wide for that. */

/* For a normal distribution function whose mean moves `radius` sds either way. */
size_t sgmc_order_for_shift(double radius);
/* For a function that stays bounded up to `height` half-ranges from the real line. */
size_t sgmc_order_for_strip(double height);

/* Fills the three arrays, each [axes[0].order][axes[1].order], from `count` draws. */
void sgmc_condense(const sgmc_kernels *kernels, const sgmc_chebyshev_axis axes[2], size_t count,
                   double *first_nodes, double *second_nodes, double *weights);

#endif
