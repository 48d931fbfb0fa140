#include "models/model.h"

#include "data/copies.h"
#include "models/density.h"

#include <string.h>

#define SGMC_MODEL(kind) extern const sgmc_model_kind kind;
#include "models/list.h"
#undef SGMC_MODEL

static const sgmc_model_kind *const kinds[] = {
#define SGMC_MODEL(kind) &(kind),
#include "models/list.h"
#undef SGMC_MODEL
};

const char *sgmc_model_at(size_t index, const char **summary) {
    if (index >= SGMC_COUNT(kinds))
        return NULL;
    *summary = kinds[index]->summary;
    return kinds[index]->name;
}

bool sgmc_model_is_path(const char *text) {
    const char *ending = strrchr(text, '.');
    return strchr(text, '/') || (ending && !strcmp(ending, ".so"));
}

sgmc_status sgmc_model_kind_find(const char *text, const sgmc_model_kind **kind,
                                 sgmc_error *error) {
    *kind = &sgmc_plugin_kind;
    if (sgmc_model_is_path(text) || !strcmp(text, sgmc_plugin_kind.name))
        return SGMC_OK;
    for (size_t i = 0; i < SGMC_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i]->name);
        if (strncasecmp(text, kinds[i]->name, length) != 0)
            continue;
        if (!text[length] || (text[length] == ':' && kinds[i]->traits & SGMC_HAS_LAYERS)) {
            *kind = kinds[i];
            return SGMC_OK;
        }
    }
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                     "there is no model '%s'; 'sgmc sample --help' lists them", text);
}

sgmc_status sgmc_model_load(const sgmc_model_kind *kind, const sgmc_options *options,
                            sgmc_peers *peers, const sgmc_listener *listener, sgmc_data *data,
                            sgmc_schema **schema, sgmc_error *error) {
    sgmc_data_request request = {.path = options->data,
                                 .labels = options->labels,
                                 .given = options->columns,
                                 .drop_missing = options->drop_missing,
                                 .target = options->target,
                                 .features = options->features,
                                 .drop = options->drop,
                                 .categorical = options->categorical,
                                 .offset = options->offset,
                                 .weights = options->weights,
                                 .target_rule = kind->target_rule,
                                 .peers = peers,
                                 .several_targets = kind->traits & SGMC_HAS_LAYERS};
    if (options->header || options->no_header)
        request.header = options->header ? SGMC_HEADER_PRESENT : SGMC_HEADER_ABSENT;
    if (options->likelihood)
        request.target_rule = options->likelihood == SGMC_LIKELIHOOD_CATEGORICAL
                                  ? SGMC_TARGET_CLASSES
                                  : SGMC_TARGET_REAL;
    for (const char *const *name = kind->ignores; name && *name; name++)
        if (json_object_get(options->given, *name))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s has no effect on --model %s; drop it",
                             *name, options->model);
    if (kind->request)
        SGMC_TRY(kind->request(kind, options, &request, error));
    SGMC_TRY(sgmc_data_load(&request, listener, data, schema, error));
    const bool fits_noise =
        kind->fits_noise ? kind->fits_noise(options)
                         : kind->traits & SGMC_HAS_LAYERS && !(*schema)->targets[0].level_count;
    return fits_noise && !data->weights ? sgmc_data_drop_copies(data, *schema, listener, error)
                                        : SGMC_OK;
}

sgmc_status sgmc_model_restore(const json_t *description, const sgmc_schema *schema,
                               sgmc_model **model, sgmc_error *error) {
    const char *name = json_string_value(json_object_get(description, "kind"));
    const sgmc_model_kind *kind = NULL;
    if (!name || sgmc_model_kind_find(name, &kind, error) != SGMC_OK ||
        (!schema->target_count && kind->form != SGMC_FORM_DENSITY))
        return SGMC_BAD_DESCRIPTION(error);
    sgmc_pool pool = {0};
    sgmc_model *made = SGMC_TAKE(&pool, sgmc_model, 1);
    if (!made)
        return SGMC_OUT_OF_MEMORY(error);
    *made = (sgmc_model){.kind = kind,
                         .kernels = sgmc_kernels_best(),
                         .schema = schema,
                         .description = json_deep_copy(description),
                         .family = kind->family,
                         .pool = pool};
    sgmc_status status = kind->methods->build(made, error);
    if (status == SGMC_OK && made->pool.failed)
        status = SGMC_OUT_OF_MEMORY(error);
    if (status != SGMC_OK) {
        sgmc_model_destroy(made);
        return status;
    }
    made->output_count = made->family == SGMC_CATEGORICAL ? schema->targets[0].level_count
                         : made->family == SGMC_GAUSSIAN  ? 2 * schema->target_count
                         : made->family == SGMC_SIMULATED ? 2 * schema->target_count + 1
                                                          : 1;
    made->output_count += made->gp != NULL;
    *model = made;
    return SGMC_OK;
}

sgmc_status sgmc_model_create(const sgmc_options *options, const sgmc_data *data,
                              sgmc_schema *schema, const sgmc_listener *listener,
                              sgmc_model **model, sgmc_error *error) {
    const sgmc_model_kind *kind = NULL;
    SGMC_TRY(sgmc_model_kind_find(options->model, &kind, error));
    json_t *description = json_pack("{ss}", "kind", kind->name);
    if (!description)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_status status =
        kind->methods->describe(kind, options, data, schema, listener, description, error);
    if (status == SGMC_OK)
        status = sgmc_model_restore(description, schema, model, error);
    if (status == SGMC_OK && kind->keep_inputs)
        kind->keep_inputs(*model, data);
    json_decref(description);
    return status;
}

void sgmc_model_destroy(sgmc_model *model) {
    if (!model)
        return;
    sgmc_density_release(model->density);
    json_decref(model->description);
    sgmc_pool_release(&model->pool);
}

const sgmc_layout *sgmc_model_layout(const sgmc_model *model) {
    return &model->layout;
}

sgmc_family sgmc_model_family(const sgmc_model *model) {
    return model->family;
}

size_t sgmc_model_output_count(const sgmc_model *model) {
    return model->output_count;
}

sgmc_scaling sgmc_model_scaling(const sgmc_schema *schema, const sgmc_data *data, bool raw,
                                sgmc_pool *pool) {
    size_t width = schema->numeric_count;
    double *center = SGMC_TAKE(pool, double, width), *factor = SGMC_TAKE(pool, double, width);
    sgmc_scaling scaling = {data->element, data->numeric, width, center, factor};
    for (size_t j = 0; j < width && !pool->failed; j++) {
        center[j] = raw ? 0 : schema->numeric[j].center;
        factor[j] = raw ? 1 : 1 / schema->numeric[j].scale;
    }
    return scaling;
}

struct sgmc_predictor {
    const sgmc_model *model;
    void *state;
};

sgmc_predictor *sgmc_predictor_create(const sgmc_model *model, const sgmc_data *data,
                                      sgmc_pool *pool) {
    sgmc_predictor *predictor = SGMC_TAKE(pool, sgmc_predictor, 1);
    void *state = model->kind->methods->create_predictor(model, data, pool);
    if (pool->failed)
        return NULL;
    *predictor = (sgmc_predictor){model, state};
    return predictor;
}

void sgmc_predictor_run(sgmc_predictor *predictor, const void *draw, size_t first, size_t count,
                        double *outputs) {
    predictor->model->kind->methods->predict(predictor->state, draw, first, count, outputs);
}
