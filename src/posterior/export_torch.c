#include "posterior/export_torch.h"

#include "models/network_weights.h"
#include "posterior/predictive.h"
#include "posterior/tensors.h"

#include <math.h>
#include <stdio.h>

/* A feature further than this many sds from zero leaves too few of a float's digits. */
static const double most_offset = 1000;

typedef struct {
    char name[40];
    size_t rank, shape[2];
    const double *values;
} tensor;

/* Modules are numbered as in Sequential(Linear, [BatchNorm1d,] activation, ..., Linear). */
static size_t list_tensors(const sgmc_weights *w, tensor *tensors) {
    size_t count = 0;
    for (size_t l = 0, module = 0; l < w->depth; l++, module += 2) {
        const sgmc_weights_layer *layer = &w->layers[l];
        tensors[count] = (tensor){.rank = 2, {layer->out, layer->in}, layer->weights};
        snprintf(tensors[count++].name, sizeof tensors->name, "%zu.weight", module);
        tensors[count] = (tensor){.rank = 1, {layer->out}, layer->biases};
        snprintf(tensors[count++].name, sizeof tensors->name, "%zu.bias", module);
        module += layer->norm[0] != NULL;
        for (size_t k = 0; k < SGMC_NORM_BLOCKS && layer->norm[0]; k++) {
            tensors[count] = (tensor){.rank = 1, {layer->out}, layer->norm[k]};
            snprintf(tensors[count++].name, sizeof tensors->name, "%zu.%s", module,
                     sgmc_torch_norm_names[k]);
        }
    }
    return count;
}

static void note_names(sgmc_tensor_list *list, const char *key, const char **names, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        list->failed |= json_array_append_new(array, json_string(names[i]));
    sgmc_tensor_list_note(list, key, array);
}

/* A strict load takes no tensors but the modules', so the rest are metadata. */
static void add_notes(sgmc_tensor_list *list, const sgmc_weights *w, const sgmc_model *model) {
    const sgmc_schema *schema = model->schema;
    const sgmc_axis *outputs = &model->layout.blocks[2 * w->depth - 1].axes[0];
    sgmc_tensor_list_note(list, "format", json_string("pt"));
    sgmc_tensor_list_note(list, "activation",
                          json_string(sgmc_activation_names[w->activation - 1]));
    note_names(list, "features", w->features, w->layers[0].in);
    note_names(list, w->classes ? "classes" : "outputs", outputs->labels, outputs->length);
    if (w->classes)
        return;
    json_t *noise = json_array();
    for (size_t t = 0; t < schema->target_count; t++) {
        const double floor = model->network->variance_floors[t] * pow(schema->targets[t].scale, 2);
        list->failed |= json_array_append_new(noise, json_real(w->sigmas ? w->sigmas[t] : floor));
    }
    sgmc_tensor_list_note(list, w->sigmas ? "sigma" : "variance_floor", noise);
}

static sgmc_element choose_element(const sgmc_schema *schema, const sgmc_listener *listener) {
    for (size_t j = 0; j < schema->numeric_count + schema->target_count; j++) {
        const sgmc_column *column = j < schema->numeric_count
                                        ? &schema->numeric[j]
                                        : &schema->targets[j - schema->numeric_count];
        if (fabs(column->center) <= most_offset * column->scale)
            continue;
        sgmc_note(listener,
                  "'%s' lies too far from zero for single precision, so the weights are double; "
                  "load them into model.double()",
                  column->name);
        return SGMC_DOUBLE;
    }
    return SGMC_FLOAT;
}

static sgmc_status write_weights(sgmc_weights *w, const sgmc_model *model,
                                 const sgmc_listener *listener, sgmc_output *output,
                                 sgmc_error *error) {
    tensor *tensors = SGMC_TAKE(&w->pool, tensor, model->layout.block_count);
    if (!tensors)
        return SGMC_OUT_OF_MEMORY(error);
    const size_t count = list_tensors(w, tensors);
    sgmc_tensor_list list = sgmc_tensor_list_create(choose_element(model->schema, listener));
    add_notes(&list, w, model);
    for (size_t i = 0; i < count; i++)
        sgmc_tensor_list_add(&list, tensors[i].name, tensors[i].rank, tensors[i].shape);
    SGMC_TRY(sgmc_tensor_list_write(&list, output, error));
    for (const tensor *t = tensors; t < tensors + count; t++)
        for (size_t i = 0; i < t->shape[0] * (t->rank == 2 ? t->shape[1] : 1); i++) {
            const float single = (float)t->values[i];
            sgmc_output_bytes(output,
                              list.element == SGMC_FLOAT ? (const void *)&single : &t->values[i],
                              list.element);
        }
    return SGMC_OK;
}

static sgmc_status read_weights(const sgmc_export_request *request, const sgmc_listener *listener,
                                sgmc_predictive *run, sgmc_weights *weights, sgmc_error *error) {
    const size_t chain = request->chain ? request->chain : 1;
    const size_t draw = request->draw ? request->draw : run->draws_per_chain;
    if (!run->model->network)
        return SGMC_BAD_DESCRIPTION(error);
    if (chain > run->chains || draw > run->draws_per_chain)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s has chains 1 to %zu and draws 1 to %zu; lower --chain or --draw",
                         request->run, run->chains, run->draws_per_chain);
    if (run->draws > 1 && !request->chain && !request->draw)
        sgmc_note(listener,
                  "writing the %s of chain 1 only; --chain and --draw choose another, and "
                  "--all-draws writes them all",
                  request->mean_weights ? "mean" : "last draw");
    float *values = sgmc_pool_take(&run->pool, 1, run->draw_bytes);
    if (!values)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(sgmc_predictive_get_draws(run, (chain - 1) * run->draws_per_chain + draw - 1, 1,
                                       values, error));
    return sgmc_weights_from_draw(run->model, values, weights, error);
}

sgmc_status sgmc_export_torch(const sgmc_export_request *request, const sgmc_listener *listener,
                              sgmc_output *output, sgmc_error *error) {
    const sgmc_predict_inputs inputs = {
        .run = request->run, .data = "", .mean_weights = request->mean_weights};
    sgmc_predictive run;
    sgmc_weights weights = {0};
    sgmc_status status = sgmc_predictive_open(&run, &inputs, listener, error);
    if (status == SGMC_OK)
        status = read_weights(request, listener, &run, &weights, error);
    if (status == SGMC_OK)
        status = write_weights(&weights, run.model, listener, output, error);
    sgmc_pool_release(&weights.pool);
    sgmc_predictive_close(&run);
    return status;
}
