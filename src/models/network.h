/* Multilayer perceptrons.
 *
 * The parameters are w1, b1, w2, b2, ..., with weights (out, in), acting on scaled data. A gaussian
 * likelihood adds each target's log variance, which a draw shows as `sigma`. A heteroscedastic
 * network outputs every target's mean, then every target's log variance. With batch normalisation,
 * each hidden layer has four more blocks, which lie between the last biases and `sigma`. */
#ifndef SGMC_MODELS_NETWORK_H
#define SGMC_MODELS_NETWORK_H

#include "models/model.h"

typedef struct {
    size_t in, out;
    size_t weights, biases; /* offsets into the parameters */
    size_t norm;            /* likewise, of the blocks of batch normalisation, or 0 */
} sgmc_layer;

enum {
    SGMC_NORM_WEIGHTS,
    SGMC_NORM_BIASES,
    SGMC_NORM_MEANS,
    SGMC_NORM_VARIANCES,
    SGMC_NORM_BLOCKS
};

static inline sgmc_norm sgmc_layer_norm(const sgmc_layer *layer, const float *parameters) {
    const float *first = parameters + layer->norm;
    return (sgmc_norm){first, first + layer->out, first + 2 * layer->out, first + 3 * layer->out};
}

typedef struct sgmc_network {
    size_t depth; /* layers of weights, the output layer included */
    sgmc_layer *layers;
    sgmc_activation activation;
    int likelihood;
    bool batch_norm;
    bool images;            /* wide and tall enough for the recipe that explores modes */
    size_t noise;           /* where the log variances start; the layout's size if there are none */
    float *variance_floors; /* [target_count], scaled: the noise of rounding */
} sgmc_network;

/* Converts parameters to a draw, in place. */
void sgmc_network_export(const sgmc_model *model, float *parameters);
/* The inverse. */
void sgmc_network_import(const sgmc_model *model, float *draw);

/* The step of the grid that the values lie on, even if a few lie off it. Overwrites them. */
double sgmc_grid_step(double *values, size_t count);

/* Takes one run of a gradient. The parameters that it covers are not read again in that pass, so
 * the sink may update them while both are in cache. */
typedef void sgmc_sink(void *context, const sgmc_piece *piece);

/* The working memory for batches of up to `capacity` rows. Null when out of memory. */
typedef struct sgmc_pass sgmc_pass;
sgmc_pass *sgmc_pass_create(const sgmc_model *model, const sgmc_data *data, size_t capacity,
                            sgmc_pool *pool);

/* Loads the rows. Their losses are multiplied by `scale`. */
void sgmc_pass_load(sgmc_pass *pass, size_t count, const size_t *rows, double scale);
/* The same for a batch that peers share, of whose rows this loads its own. Overwrites `rows`. */
void sgmc_pass_load_batch(sgmc_pass *pass, size_t count, size_t *rows, double scale);
/* Adds Gaussian noise to the loaded rows' scaled features. */
void sgmc_pass_blur(sgmc_pass *pass, float sd, sgmc_random *random);
/* Returns the outputs, [out][*stride]. */
const float *sgmc_pass_forward(sgmc_pass *pass, const float *parameters, size_t *stride);
/* Returns the loss, and hands its gradient to `sink`. A piece's part is its block in the layout. */
double sgmc_pass_gradient(sgmc_pass *pass, const float *parameters, sgmc_sink *sink, void *context);

void *sgmc_network_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                    sgmc_pool *pool);
void sgmc_network_predict(void *state, const void *draw, size_t first, size_t count,
                          double *outputs);

#endif
