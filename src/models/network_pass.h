/* The inside of a pass, for the other ways of going through a network: see network_training.h. */
#ifndef SGMC_MODELS_NETWORK_PASS_H
#define SGMC_MODELS_NETWORK_PASS_H

#include "models/network.h"

struct sgmc_pass {
    const sgmc_model *model;
    const sgmc_data *data;
    sgmc_scaling scaling;
    size_t count, stride;
    size_t batch, own; /* the rows of all peers, and this one's: `count`, or 0 beside a stand-in */
    double scale;
    float *input;         /* [rows][padded(features)] */
    float *transposed;    /* a hidden layer's input, [rows][padded(units)] */
    float **units;        /* [depth + 1]: the input, then each layer's output or its gradient */
    float **slopes;       /* [depth + 1], for SiLU */
    float *targets;       /* [target_count][stride] */
    float *weights;       /* [stride] */
    float *log_variances; /* [stride] */
    float *piece;         /* a piece of the gradient, or a block of weights being packed */
};

/* An odd number of cache lines, so that a walk down a column uses every set of the cache. */
static inline size_t sgmc_padded(size_t count) {
    return sgmc_round_up(count, SGMC_PADDING) | SGMC_PADDING;
}

/* `values` as the output of layer `l` on the loaded rows. */
static inline sgmc_units sgmc_pass_units(const sgmc_pass *pass, size_t l, float *values) {
    return (sgmc_units){pass->model->network->layers[l].out, pass->count, pass->stride, values};
}

/* [depth + 1] arrays shaped as `units`, of which only `first` to `last` exist. Check the pool. */
float **sgmc_pass_take_units(const sgmc_pass *pass, size_t first, size_t last, sgmc_pool *pool);

/* The backward kernel multiplies by SiLU's slopes as it finds them, whatever they are. */
#define SGMC_GIVEN_SLOPES SGMC_SILU

/* What one layer's products work on. */
typedef struct {
    const float *parameters;
    float *input, *output; /* going back, the first gets its gradient, and the second holds one */
    const float *rows;     /* going back through the first layer: its input, shaped as the pass's */
    /* Going forward, the output's; going back, the input's. See the kernels of the same names. */
    sgmc_activation activation;
    float *slopes;
} sgmc_layer_work;

void sgmc_pass_layer_forward(sgmc_pass *pass, size_t l, const sgmc_layer_work *work);
/* Hands the gradient of the layer's weights and biases to `sink`. */
void sgmc_pass_layer_backward(sgmc_pass *pass, size_t l, const sgmc_layer_work *work,
                              sgmc_sink *sink, void *context);

/* Returns the loss and replaces the outputs by its gradient. That of a gaussian likelihood's
 * log_variances[target_count] goes to `sink`. */
double sgmc_pass_loss(sgmc_pass *pass, const float *log_variances, sgmc_sink *sink, void *context);

#endif
