/* A batch's way through a network and back.
 *
 * Activations are stored unit by unit, [units][rows], so that the forward and backward products
 * read the weights where they lie. The gradient of the weights needs a layer's input the other way
 * round, [rows][units]: the data arrive so, and hidden layers are transposed. */
#include "models/network_pass.h"

#include "data/shards.h"

#include <cblas.h>
#include <string.h>

/* A piece of gradient is at least this many rows of weights, or this many floats. */
enum { PIECE_ROWS = 48, PIECE_FLOATS = 4096 };

static size_t piece_rows(const sgmc_layer *layer) {
    return sgmc_round_up(PIECE_FLOATS / layer->in + 1, PIECE_ROWS);
}

float **sgmc_pass_take_units(const sgmc_pass *pass, size_t first, size_t last, sgmc_pool *pool) {
    const sgmc_network *net = pass->model->network;
    float **units = SGMC_TAKE(pool, float *, net->depth + 1);
    for (size_t l = first; l <= last && units; l++) {
        const size_t count = l ? net->layers[l - 1].out : net->layers[0].in;
        units[l] = SGMC_TAKE(pool, float, sgmc_padded(count) * pass->stride);
    }
    return units;
}

sgmc_pass *sgmc_pass_create(const sgmc_model *model, const sgmc_data *data, size_t capacity,
                            sgmc_pool *pool) {
    const sgmc_network *net = model->network;
    sgmc_pass *pass = SGMC_TAKE(pool, sgmc_pass, 1);
    if (!pass)
        return NULL;
    const size_t stride = sgmc_padded(capacity), features = net->layers[0].in;
    size_t widest = 0, piece = 0;
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_layer *layer = &net->layers[l];
        widest = SGMC_MAX(widest, l ? layer->in : 0);
        piece =
            SGMC_MAX(piece, SGMC_MAX(piece_rows(layer) * layer->in, SGMC_PACKED_ROWS * layer->out));
    }
    *pass = (sgmc_pass){.model = model,
                        .data = data,
                        .scaling = sgmc_model_scaling(model->schema, data, false, pool),
                        .stride = stride,
                        .input = SGMC_TAKE(pool, float, stride *sgmc_padded(features)),
                        .transposed = SGMC_TAKE(pool, float, stride *sgmc_padded(widest)),
                        .targets = SGMC_TAKE(pool, float, model->schema->target_count *stride),
                        .weights = SGMC_TAKE(pool, float, stride),
                        .log_variances = SGMC_TAKE(pool, float, stride),
                        .piece = SGMC_TAKE(pool, float, piece + SGMC_PADDING)};
    pass->units = sgmc_pass_take_units(pass, 0, net->depth, pool);
    pass->slopes =
        sgmc_pass_take_units(pass, 1, net->activation == SGMC_SILU ? net->depth - 1 : 0, pool);
    return pool->failed ? NULL : pass;
}

static void load_indicators(sgmc_pass *pass, const size_t *rows, size_t row_size) {
    const sgmc_schema *schema = pass->model->schema;
    for (size_t i = 0; i < pass->count; i++) {
        float *column = pass->input + i * row_size + schema->numeric_count;
        memset(column, 0, (row_size - schema->numeric_count) * sizeof(float));
        for (size_t f = 0; f < schema->factor_count; f++) {
            column[pass->data->codes[rows[i] * schema->factor_count + f]] = 1;
            column += schema->factors[f].level_count;
        }
    }
}

void sgmc_pass_load(sgmc_pass *pass, size_t count, const size_t *rows, double scale) {
    const sgmc_schema *schema = pass->model->schema;
    const sgmc_data *data = pass->data;
    const sgmc_kernels *kernels = pass->model->kernels;
    const size_t features = pass->model->network->layers[0].in, row_size = sgmc_padded(features);
    const bool same_weights = !data->weights && count == pass->count && scale == pass->scale;
    pass->batch = pass->own = pass->count = count;
    pass->scale = scale;
    for (size_t t = 0; t < schema->target_count && data->targets; t++) {
        const double center = schema->targets[t].center, factor = 1 / schema->targets[t].scale;
        for (size_t i = 0; i < count; i++)
            pass->targets[t * pass->stride + i] =
                (float)((data->targets[rows[i] * schema->target_count + t] - center) * factor);
    }
    for (size_t i = 0; i < pass->stride && !same_weights; i++)
        pass->weights[i] =
            i >= count ? 0 : (float)(data->weights ? scale * data->weights[rows[i]] : scale);
    kernels->batches->gather_floats(&pass->scaling, count, rows, pass->input, row_size);
    if (schema->factor_count)
        load_indicators(pass, rows, row_size);
    kernels->layers->transpose(count, features, pass->input, row_size, pass->units[0],
                               pass->stride);
}

void sgmc_pass_load_batch(sgmc_pass *pass, size_t count, size_t *rows, double scale) {
    const size_t own = sgmc_data_own(pass->data, count, rows);
    /* With none, a row of no weight stands in, so that the pieces of the gradient still come. */
    rows[0] = own ? rows[0] : 0;
    sgmc_pass_load(pass, SGMC_MAX(own, 1), rows, own ? scale : 0);
    pass->batch = count;
    pass->own = own;
}

void sgmc_pass_blur(sgmc_pass *pass, float sd, sgmc_random *random) {
    const sgmc_kernels *kernels = pass->model->kernels;
    const size_t features = pass->model->network->layers[0].in, row_size = sgmc_padded(features);
    for (size_t i = 0; i < pass->count; i++) {
        kernels->updates->normals(random, features, pass->piece);
        cblas_saxpy((int)features, sd, pass->piece, 1, pass->input + i * row_size, 1);
    }
    kernels->layers->transpose(pass->count, features, pass->input, row_size, pass->units[0],
                               pass->stride);
}

void sgmc_pass_layer_forward(sgmc_pass *pass, size_t l, const sgmc_layer_work *work) {
    const sgmc_layer *layer = &pass->model->network->layers[l];
    sgmc_product product = {.m = layer->out,
                            .n = pass->count,
                            .k = layer->in,
                            .a = work->parameters + layer->weights,
                            .a_row = layer->in,
                            .a_step = 1,
                            .b = work->input,
                            .b_row = pass->stride,
                            .c = work->output,
                            .c_row = pass->stride};
    pass->model->kernels->layers->forward(&product, work->parameters + layer->biases,
                                          work->activation, work->slopes);
}

const float *sgmc_pass_forward(sgmc_pass *pass, const float *parameters, size_t *stride) {
    const sgmc_network *net = pass->model->network;
    const sgmc_hidden_kernels *hidden = pass->model->kernels->hidden;
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_layer *layer = &net->layers[l];
        const bool bare = layer->norm || l + 1 == net->depth;
        sgmc_pass_layer_forward(
            pass, l,
            &(sgmc_layer_work){parameters, pass->units[l], pass->units[l + 1],
                               .activation = bare ? SGMC_IDENTITY : net->activation,
                               .slopes = pass->slopes[l + 1]});
        if (!layer->norm)
            continue;
        const sgmc_units units = sgmc_pass_units(pass, l, pass->units[l + 1]);
        const sgmc_norm norm = sgmc_layer_norm(layer, parameters);
        hidden->normalise(units, &norm, NULL);
        hidden->activate(units, net->activation, 0, 0, NULL);
    }
    *stride = pass->stride;
    return pass->units[net->depth];
}

double sgmc_pass_loss(sgmc_pass *pass, const float *log_variances, sgmc_sink *sink, void *context) {
    const sgmc_network *net = pass->model->network;
    const sgmc_kernels *kernels = pass->model->kernels;
    const size_t targets = pass->model->schema->target_count, stride = pass->stride;
    float *outputs = pass->units[net->depth];
    if (net->likelihood == SGMC_LIKELIHOOD_CATEGORICAL)
        return kernels->losses->categorical(net->layers[net->depth - 1].out, pass->count, outputs,
                                            stride, pass->targets, pass->weights);
    const bool shared = net->likelihood == SGMC_LIKELIHOOD_GAUSSIAN;
    double loss = 0;
    for (size_t t = 0; t < targets; t++) {
        float *each = shared ? pass->log_variances : outputs + (targets + t) * stride;
        const float common = shared ? log_variances[t] : 0;
        for (size_t i = 0, end = sgmc_round_up(pass->count, SGMC_PADDING); i < end && shared; i++)
            each[i] = common;
        loss += kernels->losses->gaussian(pass->count, outputs + t * stride, each,
                                          net->variance_floors[t], pass->targets + t * stride,
                                          pass->weights);
        if (shared)
            kernels->layers->sum_rows(1, pass->count, each, stride, pass->piece + t);
    }
    if (shared)
        sink(context, &(sgmc_piece){net->noise, targets, pass->piece,
                                    .part = pass->model->layout.block_count - 1});
    return loss;
}

void sgmc_pass_layer_backward(sgmc_pass *pass, size_t l, const sgmc_layer_work *work,
                              sgmc_sink *sink, void *context) {
    const sgmc_network *net = pass->model->network;
    const sgmc_layer_kernels *kernels = pass->model->kernels->layers;
    const sgmc_layer *layer = &net->layers[l];
    const float *delta = work->output;
    if (l > 0) {
        kernels->transpose(layer->in, pass->count, work->input, pass->stride, pass->transposed,
                           sgmc_padded(layer->in));
        sgmc_product product = {.m = layer->in,
                                .n = pass->count,
                                .k = layer->out,
                                .a = work->parameters + layer->weights,
                                .a_row = 1,
                                .a_step = layer->in,
                                .b = delta,
                                .b_row = pass->stride,
                                .c = work->input,
                                .c_row = pass->stride,
                                .packed = pass->piece};
        kernels->backward(&product, work->activation, work->slopes ? work->slopes : work->input);
    }
    for (size_t first = 0, rows = 0; first < layer->out; first += rows) {
        rows = SGMC_MIN(piece_rows(layer), layer->out - first);
        kernels->multiply(&(sgmc_product){.m = rows,
                                          .n = layer->in,
                                          .k = pass->count,
                                          .a = delta + first * pass->stride,
                                          .a_row = pass->stride,
                                          .a_step = 1,
                                          .b = l ? pass->transposed : work->rows,
                                          .b_row = sgmc_padded(layer->in),
                                          .c = pass->piece,
                                          .c_row = layer->in});
        sink(context, &(sgmc_piece){layer->weights + first * layer->in, rows * layer->in,
                                    pass->piece, .part = 2 * l});
    }
    kernels->sum_rows(layer->out, pass->count, delta, pass->stride, pass->piece);
    sink(context, &(sgmc_piece){layer->biases, layer->out, pass->piece, .part = 2 * l + 1});
}

double sgmc_pass_gradient(sgmc_pass *pass, const float *parameters, sgmc_sink *sink,
                          void *context) {
    const sgmc_network *net = pass->model->network;
    size_t stride = 0;
    sgmc_pass_forward(pass, parameters, &stride);
    const double loss = sgmc_pass_loss(pass, parameters + net->noise, sink, context);
    for (size_t l = net->depth; l-- > 0;)
        sgmc_pass_layer_backward(pass, l,
                                 &(sgmc_layer_work){parameters, pass->units[l], pass->units[l + 1],
                                                    pass->input, net->activation, pass->slopes[l]},
                                 sink, context);
    return loss;
}
