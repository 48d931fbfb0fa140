#include "models/network_weights.h"

#include <math.h>
#include <string.h>

/* An input is (feature - center) / scale. An output is center + scale times the network's own. */
typedef struct {
    double center, scale;
} units;

static units input_units(const sgmc_model *model, size_t j) {
    const sgmc_schema *schema = model->schema;
    return j < schema->numeric_count ? (units){schema->numeric[j].center, schema->numeric[j].scale}
                                     : (units){0, 1};
}

static units output_units(const sgmc_model *model, size_t i) {
    const size_t targets = model->schema->target_count;
    if (model->family == SGMC_CATEGORICAL)
        return (units){0, 1};
    const sgmc_column *target = &model->schema->targets[i % targets];
    return i < targets ? (units){target->center, target->scale}
                       : (units){2 * log(target->scale), 1};
}

sgmc_status sgmc_weights_from_draw(const sgmc_model *model, const float *draw, sgmc_weights *w,
                                   sgmc_error *error) {
    const sgmc_network *net = model->network;
    const sgmc_block *blocks = model->layout.blocks;
    *w = (sgmc_weights){.depth = net->depth,
                        .activation = net->activation,
                        .features = blocks[0].axes[1].labels,
                        .classes = model->schema->targets[0].levels};
    double *all = SGMC_TAKE(&w->pool, double, model->layout.size);
    w->layers = SGMC_TAKE(&w->pool, sgmc_weights_layer, net->depth);
    if (w->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < model->layout.size; i++)
        all[i] = draw[i];
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_layer *layer = &net->layers[l];
        w->layers[l] = (sgmc_weights_layer){layer->in, layer->out, all + layer->weights,
                                            .biases = all + layer->biases};
        for (size_t k = 0; k < SGMC_NORM_BLOCKS && layer->norm; k++)
            w->layers[l].norm[k] = all + layer->norm + k * layer->out;
    }
    w->sigmas = net->noise < model->layout.size ? all + net->noise : NULL;
    const sgmc_weights_layer *first = w->layers, *last = first + net->depth - 1;
    for (size_t i = 0; i < first->out; i++)
        for (size_t j = 0; j < first->in; j++) {
            const units unit = input_units(model, j);
            first->weights[i * first->in + j] /= unit.scale;
            first->biases[i] -= first->weights[i * first->in + j] * unit.center;
        }
    for (size_t i = 0; i < last->out; i++) {
        const units unit = output_units(model, i);
        for (size_t j = 0; j < last->in; j++)
            last->weights[i * last->in + j] *= unit.scale;
        last->biases[i] = unit.center + unit.scale * last->biases[i];
    }
    return SGMC_OK;
}

/* One output may stand for two: a mean without its log variance, or the second class's log-odds. */
static bool outputs_fit(const sgmc_model *model, size_t given, size_t needed) {
    const int likelihood = model->network->likelihood;
    return given == needed ||
           (likelihood == SGMC_LIKELIHOOD_HETEROSCEDASTIC && 2 * given == needed) ||
           (likelihood == SGMC_LIKELIHOOD_CATEGORICAL && given == 1 && needed == 2);
}

static sgmc_status check_shape(const sgmc_weights *w, const char *path, const sgmc_model *model,
                               sgmc_error *error) {
    const sgmc_network *net = model->network;
    if (w->depth != net->depth)
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "%s has %zu layers of weights, and this network has %zu; match --model to it", path,
            w->depth, net->depth);
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_weights_layer *given = &w->layers[l];
        const sgmc_layer *layer = &net->layers[l];
        const bool last = l + 1 == net->depth;
        if (given->in != layer->in ||
            !(last ? outputs_fit(model, given->out, layer->out) : given->out == layer->out))
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s: layer %zu has %zu inputs and %zu outputs, and this network's has "
                             "%zu and %zu; match %s to it",
                             path, l + 1, given->in, given->out, layer->in, layer->out,
                             given->in != layer->in ? "the features"
                             : last                 ? "--target and --likelihood"
                                                    : "--model");
    }
    if (w->activation && w->activation != net->activation)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS, "%s is a network of %s units; add --activation %s", path,
            sgmc_activation_names[w->activation - 1], sgmc_activation_names[w->activation - 1]);
    if (net->batch_norm && !w->layers[0].norm[0])
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s has no batch normalisation; drop --batch-norm", path);
    return SGMC_OK;
}

static sgmc_status check_classes(const sgmc_weights *w, const char *path, const sgmc_model *model,
                                 sgmc_error *error) {
    const sgmc_column *target = &model->schema->targets[0];
    for (size_t k = 0; w->classes && k < w->layers[w->depth - 1].out; k++)
        if (k >= target->level_count || strcmp(w->classes[k], target->levels[k]) != 0)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s: its class %zu is '%s', and that of '%s' is not; start from a "
                             "network of the same classes",
                             path, k + 1, w->classes[k], target->name);
    return SGMC_OK;
}

/* Finds, for each of the model's inputs, the weights' input of that name. */
static sgmc_status match_features(const sgmc_weights *w, const char *path, const sgmc_axis *inputs,
                                  size_t *columns, sgmc_error *error) {
    json_t *places = json_object();
    bool failed = !places;
    for (size_t j = 0; w->features && j < inputs->length; j++)
        failed |= json_object_set_new(places, w->features[j], json_integer((json_int_t)j));
    const char *missing = NULL;
    for (size_t j = 0; j < inputs->length; j++) {
        const json_t *place = json_object_get(places, inputs->labels[j]);
        columns[j] = place ? (size_t)json_integer_value(place) : j;
        missing = w->features && !place ? inputs->labels[j] : missing;
    }
    json_decref(places);
    if (failed)
        return SGMC_OUT_OF_MEMORY(error);
    return missing ? SGMC_FAIL(error, SGMC_BAD_DATA,
                               "%s has no feature '%s'; start from a network of the same features",
                               path, missing)
                   : SGMC_OK;
}

/* With fixed statistics, batch normalisation is a scaling of each unit's weights. */
static void fold_norm(const sgmc_weights_layer *layer) {
    double *const *norm = layer->norm;
    for (size_t i = 0; i < layer->out; i++) {
        const double factor =
            norm[SGMC_NORM_WEIGHTS][i] / sqrt(norm[SGMC_NORM_VARIANCES][i] + SGMC_NORM_EPSILON);
        for (size_t j = 0; j < layer->in; j++)
            layer->weights[i * layer->in + j] *= factor;
        layer->biases[i] =
            (layer->biases[i] - norm[SGMC_NORM_MEANS][i]) * factor + norm[SGMC_NORM_BIASES][i];
    }
}

static void take_layer(const sgmc_weights_layer *given, const sgmc_model *model, size_t l,
                       const size_t *columns, float *draw) {
    const sgmc_layer *layer = &model->network->layers[l];
    const size_t skipped = model->family == SGMC_CATEGORICAL ? layer->out - given->out : 0;
    if (given->norm[0] && !layer->norm)
        fold_norm(given);
    for (size_t i = 0; i < given->out; i++) {
        const units out = l + 1 == model->network->depth ? output_units(model, i) : (units){0, 1};
        float *row = draw + layer->weights + (skipped + i) * layer->in;
        double bias = given->biases[i] - out.center;
        for (size_t j = 0; j < layer->in; j++) {
            const units in = l ? (units){0, 1} : input_units(model, j);
            const double weight = given->weights[i * layer->in + (l ? j : columns[j])];
            row[j] = (float)(weight * in.scale / out.scale);
            bias += weight * in.center;
        }
        draw[layer->biases + skipped + i] = (float)(bias / out.scale);
        for (size_t k = 0; k < SGMC_NORM_BLOCKS && layer->norm; k++)
            draw[layer->norm + k * layer->out + i] = (float)given->norm[k][i];
    }
}

/* Where the weights say nothing of the noise, it starts as wide as the target. */
static void take_noise(const sgmc_weights *w, const sgmc_model *model, float *draw) {
    const sgmc_network *net = model->network;
    const sgmc_layer *last = &net->layers[net->depth - 1];
    const size_t targets = model->schema->target_count;
    for (size_t t = 0; t < targets && w->layers[w->depth - 1].out == targets; t++) {
        const double scale = model->schema->targets[t].scale;
        const double sigma = w->sigmas ? w->sigmas[t] : scale;
        if (net->likelihood == SGMC_LIKELIHOOD_GAUSSIAN)
            draw[net->noise + t] = (float)sigma;
        if (net->likelihood == SGMC_LIKELIHOOD_HETEROSCEDASTIC)
            draw[last->biases + targets + t] = (float)(2 * log(sigma / scale));
    }
}

sgmc_status sgmc_weights_to_draw(sgmc_weights *w, const char *path, const sgmc_model *model,
                                 float *draw, sgmc_error *error) {
    const sgmc_axis *inputs = &model->layout.blocks[0].axes[1];
    size_t *columns = SGMC_TAKE(&w->pool, size_t, inputs->length);
    if (!columns)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(check_shape(w, path, model, error));
    SGMC_TRY(check_classes(w, path, model, error));
    SGMC_TRY(match_features(w, path, inputs, columns, error));
    memset(draw, 0, model->layout.size * sizeof(float));
    for (size_t l = 0; l < w->depth; l++)
        take_layer(&w->layers[l], model, l, columns, draw);
    take_noise(w, model, draw);
    return SGMC_OK;
}
