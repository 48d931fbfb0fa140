/* The state of a PyTorch module as a network's weights. Modules are known by their tensors, and put
 * in the order of their names, numbers by value: 0, 2, 10, or fc1, fc2. */
#include "models/network_weights.h"

#include "data/safetensors.h"

#include <stdlib.h>
#include <string.h>

const char *const sgmc_torch_norm_names[] = {"weight", "bias", "running_mean", "running_var"};

typedef struct {
    sgmc_tensors tensors;
    sgmc_weights *weights;
    /* Names up to the tensor's own, as in "2." */
    const char **linears, **norms;
    size_t linear_count, norm_count;
} state_reader;

static int by_name(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *tensor_name(const state_reader *r, const char *module, const char *own) {
    const char *name = sgmc_pool_format(&r->weights->pool, "%s%s", module, own);
    return name ? name : "";
}

static bool has_tensor(const state_reader *r, const char *module, const char *own) {
    return json_object_get(r->tensors.header, tensor_name(r, module, own));
}

static sgmc_status find_modules(state_reader *r, sgmc_error *error) {
    sgmc_pool *pool = &r->weights->pool;
    r->linears = SGMC_TAKE(pool, const char *, json_object_size(r->tensors.header));
    r->norms = SGMC_TAKE(pool, const char *, json_object_size(r->tensors.header));
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(r->tensors.header, name, entry) {
        const char *dot = strrchr(name, '.'), *own = dot ? dot + 1 : name;
        const char *module = sgmc_pool_format(pool, "%.*s", (int)(own - name), name);
        if (pool->failed)
            return SGMC_OUT_OF_MEMORY(error);
        const bool linear = sgmc_tensors_rank(&r->tensors, tensor_name(r, module, "weight")) == 2;
        const bool norm = has_tensor(r, module, sgmc_torch_norm_names[SGMC_NORM_MEANS]);
        if (!linear && !norm && strcmp(name, "__metadata__") != 0)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s: the tensor '%s' belongs to no Linear or BatchNorm1d; save the "
                             "state of an nn.Sequential of those, or one draw from 'sgmc export'",
                             r->tensors.path, name);
        if (linear && strcmp(own, "weight") == 0)
            r->linears[r->linear_count++] = module;
        else if (strcmp(own, sgmc_torch_norm_names[SGMC_NORM_MEANS]) == 0)
            r->norms[r->norm_count++] = module;
    }
    qsort((void *)r->linears, r->linear_count, sizeof(char *), by_name);
    qsort((void *)r->norms, r->norm_count, sizeof(char *), by_name);
    return SGMC_OK;
}

/* Where both have a number in one nn.Sequential, they must be neighbours. */
static bool follows(const char *norm, const char *linear) {
    size_t stem = strlen(linear) - (*linear != '\0');
    while (stem && linear[stem - 1] != '.')
        stem--;
    char *linear_end = NULL, *norm_end = NULL;
    if (strncmp(norm, linear, stem) != 0)
        return true;
    const unsigned long before = strtoul(linear + stem, &linear_end, 10);
    const unsigned long after = strtoul(norm + stem, &norm_end, 10);
    return *linear_end != '.' || *norm_end != '.' || after == before + 1;
}

static sgmc_status read_tensor(const state_reader *r, const char *module, const char *own,
                               size_t count, double **values, sgmc_error *error) {
    return sgmc_tensors_read(&r->tensors, tensor_name(r, module, own), count, &r->weights->pool,
                             values, error);
}

static sgmc_status read_layer(const state_reader *r, size_t l, sgmc_error *error) {
    sgmc_weights_layer *layer = &r->weights->layers[l];
    const char *module = r->linears[l], *matrix = tensor_name(r, module, "weight");
    layer->out = sgmc_tensors_length(&r->tensors, matrix, 0);
    layer->in = sgmc_tensors_length(&r->tensors, matrix, 1);
    size_t count = 0;
    if (__builtin_mul_overflow(layer->in, layer->out, &count) || !count)
        count = SIZE_MAX; /* which no tensor has */
    SGMC_TRY(read_tensor(r, module, "weight", count, &layer->weights, error));
    if (has_tensor(r, module, "bias"))
        SGMC_TRY(read_tensor(r, module, "bias", layer->out, &layer->biases, error));
    else if (!(layer->biases = SGMC_TAKE(&r->weights->pool, double, layer->out)))
        return SGMC_OUT_OF_MEMORY(error);
    if (!r->norm_count)
        return SGMC_OK;
    if (r->norm_count + 1 != r->linear_count ||
        (l < r->norm_count && !follows(r->norms[l], module)))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s: a BatchNorm1d must come straight after every hidden Linear, or after "
                         "none",
                         r->tensors.path);
    for (size_t k = 0; k < SGMC_NORM_BLOCKS && l < r->norm_count; k++)
        SGMC_TRY(read_tensor(r, r->norms[l], sgmc_torch_norm_names[k], layer->out, &layer->norm[k],
                             error));
    return SGMC_OK;
}

static const char *note_of(const state_reader *r, const char *key) {
    return json_string_value(
        json_object_get(json_object_get(r->tensors.header, "__metadata__"), key));
}

/* A note that is a JSON list of `count` items, or null. */
static json_t *load_list(const state_reader *r, const char *key, size_t count) {
    const char *text = note_of(r, key);
    json_t *list = text ? json_loads(text, 0, NULL) : NULL;
    if (json_array_size(list) == count)
        return list;
    json_decref(list);
    return NULL;
}

static const char **read_names(const state_reader *r, const char *key, size_t count) {
    json_t *list = load_list(r, key, count);
    const char **names = list ? SGMC_TAKE(&r->weights->pool, const char *, count) : NULL;
    for (size_t i = 0; names && i < count; i++) {
        const char *name = json_string_value(json_array_get(list, i));
        names[i] = sgmc_pool_format(&r->weights->pool, "%s", name ? name : "");
    }
    json_decref(list);
    return names;
}

/* What `export` records beside the tensors. PyTorch's own files have none of it. */
static void read_notes(const state_reader *r) {
    sgmc_weights *w = r->weights;
    const size_t outputs = w->layers[w->depth - 1].out;
    const char *activation = note_of(r, "activation");
    w->activation = activation ? sgmc_choice_find(sgmc_activation_names, activation) : 0;
    w->features = read_names(r, "features", w->layers[0].in);
    w->classes = read_names(r, "classes", outputs);
    json_t *sigmas = load_list(r, "sigma", outputs);
    w->sigmas = sigmas ? SGMC_TAKE(&w->pool, double, outputs) : NULL;
    for (size_t i = 0; w->sigmas && i < outputs; i++)
        w->sigmas[i] = json_number_value(json_array_get(sigmas, i));
    json_decref(sigmas);
}

static sgmc_status read_state(state_reader *r, const char *path, sgmc_error *error) {
    sgmc_weights *w = r->weights;
    SGMC_TRY(sgmc_tensors_open(path, &r->tensors, error));
    SGMC_TRY(find_modules(r, error));
    if (!(w->depth = r->linear_count))
        return SGMC_FAIL(error, SGMC_BAD_DATA, "%s holds no Linear module's weights", path);
    if (!(w->layers = SGMC_TAKE(&w->pool, sgmc_weights_layer, w->depth)))
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t l = 0; l < w->depth; l++)
        SGMC_TRY(read_layer(r, l, error));
    read_notes(r);
    return w->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_weights_from_torch(const char *path, sgmc_weights *weights, sgmc_error *error) {
    *weights = (sgmc_weights){0};
    state_reader reader = {.weights = weights};
    const sgmc_status status = read_state(&reader, path, error);
    sgmc_tensors_close(&reader.tensors);
    return status;
}
