/* The local reparameterisation. A layer's output has the mean W x + b and the variance V x^2 + c,
 * where V and c are the variances of W and b: the same layer twice, the second time on squares. */
#include "models/network_training.h"

#include "models/network_pass.h"

#include <math.h>

struct sgmc_spread {
    sgmc_pass *pass;
    /* [depth + 1], as the pass's units. Until it is activated, a layer's noise lies in `slopes`. */
    float **slopes, **squares, **square_slopes, **variances;
    float *square_rows; /* shaped as the pass's input */
    /* [targets] each: drawn log variances; their derivatives in their variances, then gradients */
    float *noise, *noise_slopes;
    sgmc_sink *sink;
    void *context;
};

sgmc_spread *sgmc_spread_create(sgmc_pass *pass, sgmc_pool *pool) {
    const sgmc_network *net = pass->model->network;
    const size_t targets = pass->model->layout.size - net->noise;
    sgmc_spread *s = SGMC_TAKE(pool, sgmc_spread, 1);
    if (!s)
        return NULL;
    *s = (sgmc_spread){.pass = pass,
                       .slopes = sgmc_pass_take_units(pass, 1, net->depth, pool),
                       .squares = sgmc_pass_take_units(pass, 0, net->depth - 1, pool),
                       .square_slopes = sgmc_pass_take_units(pass, 1, net->depth - 1, pool),
                       .variances = sgmc_pass_take_units(pass, 1, net->depth, pool),
                       .square_rows =
                           SGMC_TAKE(pool, float, sgmc_padded(net->layers[0].in) * pass->stride),
                       .noise = SGMC_TAKE(pool, float, targets),
                       .noise_slopes = SGMC_TAKE(pool, float, targets)};
    return pool->failed ? NULL : s;
}

static void run_forward(sgmc_spread *s, size_t l, const float *means, const float *variances,
                        sgmc_random *random) {
    sgmc_pass *pass = s->pass;
    const sgmc_network *net = pass->model->network;
    const sgmc_kernels *kernels = pass->model->kernels;
    const sgmc_units input = {net->layers[l].in, pass->count, pass->stride, pass->units[l]};
    const sgmc_units output = sgmc_pass_units(pass, l, pass->units[l + 1]);
    sgmc_pass_layer_forward(pass, l,
                            &(sgmc_layer_work){means, input.values, output.values, .slopes = NULL});
    kernels->hidden->square(input, s->squares[l], s->slopes[l], s->square_slopes[l]);
    sgmc_pass_layer_forward(
        pass, l, &(sgmc_layer_work){variances, s->squares[l], s->variances[l + 1], .slopes = NULL});
    kernels->updates->normals(random, output.units * sgmc_round_up(pass->count, SGMC_PADDING),
                              s->slopes[l + 1]);
    kernels->hidden->perturb(output, s->slopes[l + 1], s->variances[l + 1]);
    if (l + 1 < net->depth)
        kernels->hidden->activate(output, net->activation, 0, 0, s->slopes[l + 1]);
}

static void sink_variances(void *context, const sgmc_piece *piece) {
    const sgmc_spread *s = context;
    sgmc_piece shifted = *piece;
    shifted.offset += s->pass->model->layout.size;
    s->sink(s->context, &shifted);
}

static void run_backward(sgmc_spread *s, size_t l, const float *means, const float *variances) {
    sgmc_pass *pass = s->pass;
    const sgmc_network *net = pass->model->network;
    const sgmc_hidden_kernels *kernels = pass->model->kernels->hidden;
    /* The output reaches the loss as it is, and through the next layer's squares. */
    kernels->perturb_back(sgmc_pass_units(pass, l, pass->units[l + 1]), s->squares[l + 1],
                          s->variances[l + 1]);
    sgmc_pass_layer_backward(pass, l,
                             &(sgmc_layer_work){means, pass->units[l], pass->units[l + 1],
                                                pass->input, SGMC_GIVEN_SLOPES, s->slopes[l]},
                             s->sink, s->context);
    const size_t features = net->layers[0].in;
    if (l == 0)
        kernels->square((sgmc_units){pass->count, features, sgmc_padded(features), pass->input},
                        s->square_rows, NULL, NULL);
    sgmc_pass_layer_backward(pass, l,
                             &(sgmc_layer_work){variances, s->squares[l], s->variances[l + 1],
                                                s->square_rows, SGMC_GIVEN_SLOPES,
                                                s->square_slopes[l]},
                             sink_variances, s);
}

static void sink_noise(void *context, const sgmc_piece *piece) {
    sgmc_spread *s = context;
    sgmc_piece spread = *piece;
    for (size_t t = 0; t < piece->count; t++)
        s->noise_slopes[t] *= piece->gradient[t];
    spread.gradient = s->noise_slopes;
    s->sink(s->context, piece);
    sink_variances(s, &spread);
}

double sgmc_spread_gradient(sgmc_spread *s, const float *means, const float *variances,
                            uint64_t key, sgmc_sink *sink, void *context) {
    const sgmc_model *model = s->pass->model;
    const sgmc_network *net = model->network;
    sgmc_random random;
    sgmc_random_start(&random, key);
    s->sink = sink;
    s->context = context;
    for (size_t l = 0; l < net->depth; l++)
        run_forward(s, l, means, variances, &random);
    for (size_t i = net->noise; i < model->layout.size; i++) {
        const float z = (float)sgmc_random_normal(&random), sd = sqrtf(variances[i]);
        s->noise[i - net->noise] = means[i] + sd * z;
        s->noise_slopes[i - net->noise] = 0.5F * z / sd;
    }
    const double loss = sgmc_pass_loss(s->pass, s->noise, sink_noise, s);
    for (size_t l = net->depth; l-- > 0;)
        run_backward(s, l, means, variances);
    return loss;
}
