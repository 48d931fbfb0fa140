/* A network's shape and scaling, and what its draws are called. */
#include "models/network.h"

#include "data/shards.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LAYERS = 256, MOST_UNITS = 1000000, MOST_WEIGHTS = 1000000000 };
/* A classification at least this wide and tall is treated as images, whatever its format. */
enum { IMAGE_FEATURES = 256, IMAGE_ROWS = 5000 };
enum { GRID_SAMPLE = 1 << 16 };

static sgmc_status parse_widths(const char *model, json_t *hidden, sgmc_error *error) {
    const char *text = strchr(model, ':');
    while (text && json_array_size(hidden) < MOST_LAYERS) {
        char *end = NULL;
        long width = strtol(text + 1, &end, 10);
        if (width < 1 || width > MOST_UNITS || (*end && *end != ','))
            break;
        if (json_array_append_new(hidden, json_integer(width)))
            return SGMC_OUT_OF_MEMORY(error);
        if (!*end)
            return SGMC_OK;
        text = end;
    }
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                     "--model '%s' needs its hidden widths, as in mlp:50 or mlp:400,400: up to %d "
                     "layers of 1 to %d units",
                     model, MOST_LAYERS, MOST_UNITS);
}

static void standardize(sgmc_column *columns, size_t count) {
    for (size_t j = 0; j < count; j++)
        if (columns[j].sd > 0) {
            columns[j].center = columns[j].mean;
            columns[j].scale = columns[j].sd;
        }
}

/* One scale for all, so that a pixel that is nearly always dark stays small. */
static void standardize_together(sgmc_column *columns, size_t count) {
    double mean = 0, variance = 0;
    for (size_t j = 0; j < count; j++)
        mean += columns[j].mean / (double)count;
    for (size_t j = 0; j < count; j++)
        variance += (pow(columns[j].sd, 2) + pow(columns[j].mean - mean, 2)) / (double)count;
    for (size_t j = 0; j < count && variance > 0; j++) {
        columns[j].center = columns[j].mean;
        columns[j].scale = sqrt(variance);
    }
}

/* Where a target is rounded, a variance that could fall to zero would collapse on the ties. */
static sgmc_status add_floors(const sgmc_data *data, const sgmc_schema *schema, json_t *floors,
                              sgmc_error *error) {
    const size_t step = (data->rows + GRID_SAMPLE - 1) / GRID_SAMPLE;
    double *values = malloc(GRID_SAMPLE * sizeof(double));
    bool failed = !values;
    for (size_t t = 0; t < schema->target_count && !failed; t++) {
        const sgmc_column *target = &schema->targets[t];
        size_t count = 0;
        for (size_t row = 0; row < data->rows; row += step)
            values[count++] =
                sgmc_data_holds(data, row)
                    ? data->targets[sgmc_data_place(data, row) * schema->target_count + t]
                    : 0;
        sgmc_peers_sum(data->peers, SGMC_DOUBLE, values, count);
        double gap = fmax(sgmc_grid_step(values, count), 1e-3 * target->sd) / target->scale;
        failed = json_array_append_new(floors, json_real(gap * gap / 12));
    }
    free(values);
    return failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

static sgmc_status describe(const sgmc_model_kind *kind, const sgmc_options *options,
                            const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, json_t *description, sgmc_error *error) {
    (void)kind, (void)listener;
    const bool classes = schema->targets[0].level_count > 0;
    const bool images = schema->numeric_count >= IMAGE_FEATURES && classes &&
                        (schema->pixels || schema->rows >= IMAGE_ROWS);
    if (!schema->numeric_count && !schema->factor_count)
        return SGMC_FAIL(error, SGMC_BAD_DATA, "%s: a network needs at least one feature",
                         options->data);
    SGMC_TRY(sgmc_schema_check_targets_vary(schema, options->data, error));
    if (!options->no_standardize) {
        (schema->pixels ? standardize_together : standardize)(schema->numeric,
                                                              schema->numeric_count);
        standardize(schema->targets, classes ? 0 : schema->target_count);
    }
    int likelihood = classes               ? SGMC_LIKELIHOOD_CATEGORICAL
                     : options->likelihood ? options->likelihood
                                           : SGMC_LIKELIHOOD_HETEROSCEDASTIC;
    int activation = options->activation ? options->activation : images ? SGMC_RELU : SGMC_TANH;
    if (json_object_update_new(description,
                               json_pack("{s[] ss ss sb sb s[]}", "hidden", "activation",
                                         sgmc_activation_names[activation - 1], "likelihood",
                                         sgmc_likelihood_names[likelihood - 1], "images", images,
                                         "batch_norm", options->batch_norm, "variance_floors")))
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(parse_widths(options->model, json_object_get(description, "hidden"), error));
    return classes
               ? SGMC_OK
               : add_floors(data, schema, json_object_get(description, "variance_floors"), error);
}

/* Numeric features, then an indicator for every level of each factor. */
static sgmc_axis input_axis(sgmc_model *model) {
    const sgmc_schema *schema = model->schema;
    sgmc_axis axis = {"feature", schema->numeric_count, NULL};
    for (size_t f = 0; f < schema->factor_count; f++)
        axis.length += schema->factors[f].level_count;
    const char **label = axis.labels = SGMC_TAKE(&model->pool, const char *, axis.length);
    for (size_t j = 0; j < schema->numeric_count && label; j++)
        *label++ = schema->numeric[j].name;
    for (size_t f = 0; f < schema->factor_count && label; f++)
        for (size_t level = 0; level < schema->factors[f].level_count; level++)
            *label++ = sgmc_pool_format(&model->pool, "%s=%s", schema->factors[f].name,
                                        schema->factors[f].levels[level]);
    return axis;
}

static sgmc_axis output_axis(sgmc_model *model, int likelihood) {
    const sgmc_column *targets = model->schema->targets;
    const size_t count = model->schema->target_count;
    if (likelihood == SGMC_LIKELIHOOD_CATEGORICAL)
        return (sgmc_axis){"output", targets->level_count, targets->levels};
    sgmc_axis axis = {"output", likelihood == SGMC_LIKELIHOOD_GAUSSIAN ? count : 2 * count, NULL};
    axis.labels = SGMC_TAKE(&model->pool, const char *, axis.length);
    for (size_t i = 0; i < axis.length && axis.labels; i++)
        axis.labels[i] =
            i < count ? targets[i].name
                      : sgmc_pool_format(&model->pool, "log_variance(%s)", targets[i - count].name);
    return axis;
}

static void lay_out_norms(sgmc_model *model) {
    static const char *const names[SGMC_NORM_BLOCKS] = {"weight", "bias", "mean", "variance"};
    sgmc_layout *layout = &model->layout;
    for (size_t l = 0; l + 1 < model->network->depth; l++) {
        model->network->layers[l].norm = layout->size;
        for (size_t i = 0; i < SGMC_NORM_BLOCKS; i++)
            sgmc_layout_add(layout, sgmc_pool_format(&model->pool, "bn%zu_%s", l + 1, names[i]),
                            &layout->blocks[2 * l].axes[0], NULL);
    }
}

static sgmc_status lay_out(sgmc_model *model, const json_t *hidden, sgmc_error *error) {
    sgmc_network *net = model->network;
    sgmc_layout *layout = &model->layout;
    sgmc_axis in = input_axis(model), last = output_axis(model, net->likelihood);
    for (size_t l = 0; l < net->depth; l++) {
        sgmc_axis out = last;
        if (l + 1 < net->depth)
            out = (sgmc_axis){sgmc_pool_format(&model->pool, "hidden%zu", l + 1),
                              (size_t)json_integer_value(json_array_get(hidden, l)), NULL};
        if (!in.length || !out.length || out.length > MOST_UNITS)
            return SGMC_BAD_DESCRIPTION(error);
        net->layers[l] = (sgmc_layer){in.length, out.length, layout->size,
                                      layout->size + in.length * out.length, .norm = 0};
        sgmc_layout_add(layout, sgmc_pool_format(&model->pool, "w%zu", l + 1), &out, &in);
        sgmc_layout_add(layout, sgmc_pool_format(&model->pool, "b%zu", l + 1), &out, NULL);
        in = out;
    }
    if (net->batch_norm)
        lay_out_norms(model);
    net->noise = layout->size;
    if (net->likelihood == SGMC_LIKELIHOOD_GAUSSIAN)
        sgmc_layout_add(layout, "sigma", last.length > 1 ? &last : NULL, NULL);
    if (layout->size > MOST_WEIGHTS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "the network would have %zu weights, and the limit is %d; narrow it",
                         layout->size, MOST_WEIGHTS);
    return SGMC_OK;
}

static sgmc_status build(sgmc_model *model, sgmc_error *error) {
    const size_t targets = model->schema->target_count;
    const char *activation = NULL, *likelihood = NULL;
    json_t *hidden = NULL, *floors = NULL;
    int images = 0;
    if (json_unpack(model->description, "{so ss ss sb so}", "hidden", &hidden, "activation",
                    &activation, "likelihood", &likelihood, "images", &images, "variance_floors",
                    &floors))
        return SGMC_BAD_DESCRIPTION(error);
    sgmc_network *net = model->network = SGMC_TAKE(&model->pool, sgmc_network, 1);
    const size_t depth = json_array_size(hidden) + 1;
    sgmc_layer *layers = SGMC_TAKE(&model->pool, sgmc_layer, depth);
    float *variance_floors = SGMC_TAKE(&model->pool, float, targets);
    model->layout = (sgmc_layout){
        SGMC_FLOAT, .blocks = SGMC_TAKE(&model->pool, sgmc_block, (2 + SGMC_NORM_BLOCKS) * depth)};
    if (model->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    *net = (sgmc_network){.depth = depth,
                          .layers = layers,
                          .activation = sgmc_choice_find(sgmc_activation_names, activation),
                          .likelihood = sgmc_choice_find(sgmc_likelihood_names, likelihood),
                          .batch_norm =
                              json_is_true(json_object_get(model->description, "batch_norm")),
                          .images = images,
                          .variance_floors = variance_floors};
    if (!net->activation || !net->likelihood)
        return SGMC_BAD_DESCRIPTION(error);
    for (size_t t = 0; t < targets; t++)
        variance_floors[t] = (float)json_number_value(json_array_get(floors, t));
    model->family =
        net->likelihood == SGMC_LIKELIHOOD_CATEGORICAL ? SGMC_CATEGORICAL : SGMC_GAUSSIAN;
    return lay_out(model, hidden, error);
}

void sgmc_network_export(const sgmc_model *model, float *parameters) {
    const sgmc_network *net = model->network;
    for (size_t t = 0; net->noise + t < model->layout.size; t++) {
        double variance = exp((double)parameters[net->noise + t]) + net->variance_floors[t];
        parameters[net->noise + t] = (float)(sqrt(variance) * model->schema->targets[t].scale);
    }
}

void sgmc_network_import(const sgmc_model *model, float *draw) {
    const sgmc_network *net = model->network;
    for (size_t t = 0; net->noise + t < model->layout.size; t++) {
        const double variance = pow(draw[net->noise + t] / model->schema->targets[t].scale, 2);
        draw[net->noise + t] =
            (float)log(fmax(variance - net->variance_floors[t], 1e-3 * variance));
    }
}

static const sgmc_model_methods methods = {describe, build, sgmc_network_create_predictor,
                                           sgmc_network_predict};

const sgmc_model_kind sgmc_mlp = {
    .name = "mlp",
    .summary = "a neural network, with its hidden widths: mlp:50, mlp:400,400",
    .form = SGMC_FORM_NETWORK,
    .traits = SGMC_HAS_LAYERS,
    .target_rule = SGMC_TARGET_GUESS,
    .methods = &methods,
};
