/* Describes the noise that batches put into a target's gradient, in the position's coordinates. */
#ifndef SGMC_GRADIENTS_NOISE_H
#define SGMC_GRADIENTS_NOISE_H

#include "gradients/target.h"

typedef struct sgmc_noise sgmc_noise;

/* With C the covariance of the gradient between batches. A figure that was not had is NaN. */
typedef struct {
    double sd;         /* sqrt(tr C / size); 0 if the gradient is exact */
    double anisotropy; /* size tr C^2 / (tr C)^2: from 1, if all directions are alike, to size */
    double tail_index; /* of a stable law; an estimate for Gaussian noise may pass 2 */
} sgmc_noise_figures;

/* For a position of `size` coordinates. Null when out of memory. */
sgmc_noise *sgmc_noise_create(size_t size, sgmc_pool *pool);

/* Compares a few batches' gradients at `position`, unless that would be more than 2% of the
 * target's work so far and more than a few milliseconds' worth. The first call always does. False
 * if it did not. It spoils the current batch, and leaves the target's count of gradients alone. */
bool sgmc_noise_sample(sgmc_noise *noise, sgmc_target *target, sgmc_random *random,
                       const float *position, double temperature);

sgmc_noise_figures sgmc_noise_describe(const sgmc_noise *noise);

#endif
