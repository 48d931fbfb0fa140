/* One network's weights in the data's own units: they take unscaled features, and give means and
 * log variances in the targets' units. In this form they pass between runs, and to and from
 * PyTorch.
 */
#ifndef SGMC_MODELS_NETWORK_WEIGHTS_H
#define SGMC_MODELS_NETWORK_WEIGHTS_H

#include "models/network.h"

/* What PyTorch calls the blocks of a BatchNorm1d, in the order of SGMC_NORM_WEIGHTS and the rest.
 */
extern const char *const sgmc_torch_norm_names[SGMC_NORM_BLOCKS];

typedef struct {
    size_t in, out;
    double *weights, *biases;
    double *norm[SGMC_NORM_BLOCKS]; /* null without batch normalisation */
} sgmc_weights_layer;

typedef struct {
    size_t depth;
    sgmc_weights_layer *layers;
    /* Each of these is null, or 0, if it is not known. */
    sgmc_activation activation;
    const char **features, **classes; /* of the first layer's inputs and the last one's outputs */
    double *sigmas;                   /* of a gaussian likelihood: one for each output */
    sgmc_pool pool;                   /* release it even on failure */
} sgmc_weights;

/* The names are the model's, which must outlive them. */
sgmc_status sgmc_weights_from_draw(const sgmc_model *model, const float *draw,
                                   sgmc_weights *weights, sgmc_error *error);

/* Reads the state of a PyTorch nn.Sequential of Linear and BatchNorm1d modules. */
sgmc_status sgmc_weights_from_torch(const char *path, sgmc_weights *weights, sgmc_error *error);

/* Makes the draw of `model` that predicts as the weights do, and spoils them. Features are matched
 * by name where that is known. `path` is for the messages. */
sgmc_status sgmc_weights_to_draw(sgmc_weights *weights, const char *path, const sgmc_model *model,
                                 float *draw, sgmc_error *error);

#endif
