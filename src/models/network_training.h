/* Passes through a network that differ from the one that predicts. Each works on the rows that its
 * sgmc_pass has loaded, lives in `pool`, and is null when out of memory. `key` decides their random
 * numbers, so a loss can be evaluated again. */
#ifndef SGMC_MODELS_NETWORK_TRAINING_H
#define SGMC_MODELS_NETWORK_TRAINING_H

#include "models/network.h"

/* With dropout at `rate`, a mask for each row; and if the network has batch normalisation, with
 * the batch's own statistics, over all peers. */
typedef struct sgmc_training sgmc_training;
sgmc_training *sgmc_training_create(sgmc_pass *pass, float rate, sgmc_pool *pool);
/* As sgmc_pass_gradient. The stored statistics get no gradient. */
double sgmc_training_gradient(sgmc_training *training, const float *parameters, uint64_t key,
                              sgmc_sink *sink, void *context);
/* Pools the loaded rows' statistics, without dropout, with those in `parameters`, which stand for
 * `earlier` rows. */
void sgmc_training_measure(sgmc_training *training, size_t earlier, float *parameters);

/* With independent normal parameters, by the local reparameterisation (Kingma et al., 2015): each
 * row draws its units' inputs, which are normal too, and not the weights. */
typedef struct sgmc_spread sgmc_spread;
sgmc_spread *sgmc_spread_create(sgmc_pass *pass, sgmc_pool *pool);
/* Returns an unbiased estimate of the mean loss. Its gradient in the variances comes in pieces
 * whose offsets run from the layout's size on. */
double sgmc_spread_gradient(sgmc_spread *spread, const float *means, const float *variances,
                            uint64_t key, sgmc_sink *sink, void *context);

#endif
