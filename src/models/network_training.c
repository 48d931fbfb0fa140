/* A pass with dropout or batch normalisation. Each hidden layer is a product, the normalisation,
 * the activation and the mask, in that order. */
#include "models/network_training.h"

#include "models/network_pass.h"

#include <math.h>
#include <string.h>

struct sgmc_training {
    sgmc_pass *pass;
    float rate;
    /* [depth + 1], as the pass's units: of activation and mask together; the standardised units. */
    float **slopes, **normal;
    float **moments; /* [depth]: each unit's mean in the batch, then each one's variance */
};

sgmc_training *sgmc_training_create(sgmc_pass *pass, float rate, sgmc_pool *pool) {
    const sgmc_network *net = pass->model->network;
    const size_t hidden = net->depth - 1;
    sgmc_training *t = SGMC_TAKE(pool, sgmc_training, 1);
    float **moments = SGMC_TAKE(pool, float *, net->depth);
    if (pool->failed)
        return NULL;
    *t =
        (sgmc_training){pass, rate, sgmc_pass_take_units(pass, 1, hidden, pool),
                        sgmc_pass_take_units(pass, 1, net->batch_norm ? hidden : 0, pool), moments};
    for (size_t l = 0; l < hidden && net->batch_norm; l++)
        moments[l] = SGMC_TAKE(pool, float, 2 * net->layers[l].out);
    return pool->failed ? NULL : t;
}

static sgmc_norm batch_norm_of(const sgmc_training *t, size_t l, const float *parameters) {
    const sgmc_layer *layer = &t->pass->model->network->layers[l];
    sgmc_norm norm = sgmc_layer_norm(layer, parameters);
    norm.means = t->moments[l];
    norm.variances = t->moments[l] + layer->out;
    return norm;
}

/* Turns the moments of this peer's rows into those of the whole batch. */
static void pool_moments(const sgmc_pass *pass, size_t units, float *moments) {
    const float share = (float)pass->own / (float)pass->batch;
    float *means = moments, *variances = moments + units, *own_means = pass->piece;
    for (size_t i = 0; i < units; i++) {
        own_means[i] = means[i];
        means[i] *= share;
    }
    sgmc_peers_sum(pass->data->peers, SGMC_FLOAT, means, units);
    for (size_t i = 0; i < units; i++)
        variances[i] =
            share * (variances[i] + (own_means[i] - means[i]) * (own_means[i] - means[i]));
    sgmc_peers_sum(pass->data->peers, SGMC_FLOAT, variances, units);
}

/* The kernel took out of the gradient its mean and tilt over this peer's rows, whose sums are in
 * the piece. This puts those back, and takes out the whole batch's. */
static void pool_slopes(const sgmc_pass *pass, sgmc_units delta, const sgmc_norm *norm,
                        const float *normal) {
    const float *own = pass->piece;
    float *all = memcpy(pass->piece + 2 * delta.units, own, 2 * delta.units * sizeof(float));
    sgmc_peers_sum(pass->data->peers, SGMC_FLOAT, all, 2 * delta.units);
    for (size_t i = 0; i < 2 * delta.units; i++)
        all[i] = own[i] / (float)delta.count - all[i] / (float)pass->batch;
    for (size_t unit = 0; unit < delta.units; unit++) {
        const float factor = norm->weights[unit] / sqrtf(norm->variances[unit] + SGMC_NORM_EPSILON);
        const float tilt = factor * all[unit], mean = factor * all[delta.units + unit];
        for (size_t i = unit * delta.stride, end = i + pass->own; i < end; i++)
            delta.values[i] += mean + tilt * normal[i];
    }
}

/* Leaves layer l's output as it is before the activation. */
static sgmc_units run_layer(sgmc_training *t, size_t l, const float *parameters) {
    sgmc_pass *pass = t->pass;
    const sgmc_hidden_kernels *kernels = pass->model->kernels->hidden;
    const sgmc_units units = sgmc_pass_units(pass, l, pass->units[l + 1]);
    sgmc_pass_layer_forward(
        pass, l, &(sgmc_layer_work){parameters, pass->units[l], units.values, .slopes = NULL});
    if (pass->model->network->layers[l].norm) {
        const sgmc_norm norm = batch_norm_of(t, l, parameters);
        kernels->measure(units, t->moments[l], t->moments[l] + units.units);
        if (pass->data->peers)
            pool_moments(pass, units.units, t->moments[l]);
        kernels->normalise(units, &norm, t->normal[l + 1]);
    }
    return units;
}

static void run_norm_backward(sgmc_training *t, size_t l, const float *parameters, sgmc_sink *sink,
                              void *context) {
    sgmc_pass *pass = t->pass;
    const sgmc_network *net = pass->model->network;
    const sgmc_layer *layer = &net->layers[l];
    const sgmc_norm norm = batch_norm_of(t, l, parameters);
    const sgmc_units delta = sgmc_pass_units(pass, l, pass->units[l + 1]);
    pass->model->kernels->hidden->normalise_back(delta, &norm, t->normal[l + 1], pass->piece);
    if (pass->data->peers)
        pool_slopes(pass, delta, &norm, t->normal[l + 1]);
    for (size_t i = SGMC_NORM_WEIGHTS; i <= SGMC_NORM_BIASES; i++)
        sink(context,
             &(sgmc_piece){layer->norm + i * layer->out, layer->out, pass->piece + i * layer->out,
                           .part = 2 * net->depth + SGMC_NORM_BLOCKS * l + i});
}

double sgmc_training_gradient(sgmc_training *t, const float *parameters, uint64_t key,
                              sgmc_sink *sink, void *context) {
    sgmc_pass *pass = t->pass;
    const sgmc_network *net = pass->model->network;
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_units units = run_layer(t, l, parameters);
        if (l + 1 < net->depth)
            pass->model->kernels->hidden->activate(units, net->activation, t->rate,
                                                   sgmc_random_mix(key + l), t->slopes[l + 1]);
    }
    const double loss = sgmc_pass_loss(pass, parameters + net->noise, sink, context);
    for (size_t l = net->depth; l-- > 0;) {
        if (net->layers[l].norm)
            run_norm_backward(t, l, parameters, sink, context);
        sgmc_pass_layer_backward(pass, l,
                                 &(sgmc_layer_work){parameters, pass->units[l], pass->units[l + 1],
                                                    pass->input, SGMC_GIVEN_SLOPES, t->slopes[l]},
                                 sink, context);
    }
    return loss;
}

void sgmc_training_measure(sgmc_training *t, size_t earlier, float *parameters) {
    const sgmc_model *model = t->pass->model;
    const float share = (float)t->pass->batch / (float)(earlier + t->pass->batch);
    for (size_t l = 0; l + 1 < model->network->depth; l++) {
        const sgmc_units units = run_layer(t, l, parameters);
        model->kernels->hidden->activate(units, model->network->activation, 0, 0, NULL);
        const float *batch_means = t->moments[l], *batch_variances = batch_means + units.units;
        float *means = parameters + model->network->layers[l].norm + SGMC_NORM_MEANS * units.units;
        float *variances = means + units.units;
        if (!earlier)
            memcpy(means, batch_means, 2 * units.units * sizeof(float));
        for (size_t i = 0; i < units.units; i++) {
            const float gap = batch_means[i] - means[i];
            means[i] += share * gap;
            variances[i] += share * (batch_variances[i] + (1 - share) * gap * gap - variances[i]);
        }
    }
}
