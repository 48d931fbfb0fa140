#include "models/density.h"

#include "models/library.h"

#include <string.h>

static sgmc_status name_the_library(sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                     "this needs the code of the run's plug-in, which a run file never holds or "
                     "names; give its library with --model PLUGIN.so");
}

static sgmc_status find_code(const char *path, const sgmc_plugin *descriptor, sgmc_plugin *plugin,
                             sgmc_error *error) {
    if (descriptor)
        return sgmc_plugin_adopt(descriptor, "the model", plugin, error);
    return path && sgmc_model_is_path(path) ? sgmc_library_open(path, plugin, error)
                                            : name_the_library(error);
}

static sgmc_status find_options_code(const sgmc_model_kind *kind, const sgmc_options *options,
                                     sgmc_plugin *plugin, sgmc_error *error) {
    return find_code(options->model, kind->plugin ? kind->plugin : options->plugin, plugin, error);
}

static bool predicts_classes(sgmc_prediction predicts) {
    return predicts == SGMC_PREDICTS_BINARY || predicts == SGMC_PREDICTS_CLASSES;
}

sgmc_status sgmc_density_request(const sgmc_model_kind *kind, const sgmc_options *options,
                                 sgmc_data_request *request, sgmc_error *error) {
    sgmc_plugin plugin;
    SGMC_TRY(find_options_code(kind, options, &plugin, error));
    if (request->peers && !plugin.divisible)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "model '%s' does not say that its rows can be divided among ranks; drop "
                         "--ranks-per-chain, or set 'divisible' in its descriptor",
                         plugin.name);
    if (!request->target && !request->labels)
        request->target = plugin.target;
    if (!request->features && !request->drop)
        request->features = plugin.features;
    if (!request->categorical)
        request->categorical = plugin.categorical;
    request->target_rule = plugin.predicts == SGMC_PREDICTS_BINARY    ? SGMC_TARGET_BINARY
                           : plugin.predicts == SGMC_PREDICTS_CLASSES ? SGMC_TARGET_CLASSES
                           : plugin.predicts == SGMC_PREDICTS_POISSON ? SGMC_TARGET_COUNT
                                                                      : SGMC_TARGET_REAL;
    request->several_targets = plugin.predicts != SGMC_PREDICTS_POISSON;
    request->target_optional = !plugin.predicts;
    return SGMC_OK;
}

/* The lines KEY=VALUE of --model-arg, as an object. */
static sgmc_status add_arguments(const char *text, json_t *description, sgmc_error *error) {
    json_t *arguments = json_object();
    if (json_object_set_new(description, "arguments", arguments))
        return SGMC_OUT_OF_MEMORY(error);
    while (text && *text) {
        const size_t length = strcspn(text, "\n"), key = strcspn(text, "=\n");
        if (key == 0 || key == length ||
            json_object_setn_new(arguments, text, key,
                                 json_stringn(text + key + 1, length - key - 1)))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "--model-arg takes KEY=VALUE, in UTF-8, not '%.*s'", (int)length,
                             text);
        text += length + (text[length] == '\n');
    }
    return SGMC_OK;
}

/* A list, since an object's order is not kept everywhere. */
static json_t *list_blocks(json_t *declared) {
    json_t *list = json_array(), *block = NULL;
    const char *name = NULL;
    for (int derived = 0; derived < 2; derived++)
        json_object_foreach(declared, name, block) {
            if (json_is_true(json_object_get(block, "derived")) == derived)
                json_array_append_new(list,
                                      json_pack("{ss sb sO}", "name", name, "derived", derived,
                                                "axes", json_object_get(block, "axes")));
        }
    return list;
}

sgmc_status sgmc_density_describe(const sgmc_model_kind *kind, const sgmc_options *options,
                                  const sgmc_data *data, sgmc_schema *schema,
                                  const sgmc_listener *listener, json_t *description,
                                  sgmc_error *error) {
    (void)listener;
    sgmc_plugin plugin;
    sgmc_library_hash hash = {""};
    SGMC_TRY(find_options_code(kind, options, &plugin, error));
    if (!kind->plugin && !options->plugin)
        SGMC_TRY(sgmc_library_find_hash(options->model, &hash, error));
    SGMC_TRY(add_arguments(options->model_arguments, description, error));
    sgmc_instance *trial = sgmc_instance_create(&plugin, description, schema, data, true);
    if (!trial)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_status status = sgmc_instance_check(trial, error);
    if (status == SGMC_OK &&
        json_object_update_missing_new(
            description, json_pack("{so ss si so sO}", "name", sgmc_json_text(plugin.name), "hash",
                                   hash.text, "predicts", (int)plugin.predicts, "blocks",
                                   list_blocks(trial->blocks), "remembered", trial->remembered)))
        status = SGMC_OUT_OF_MEMORY(error);
    sgmc_instance_destroy(trial);
    return status;
}

static bool read_axis(const json_t *json, const char *block, size_t index, sgmc_pool *pool,
                      sgmc_axis *axis) {
    const size_t labelled = json_array_size(json);
    *axis = (sgmc_axis){sgmc_pool_format(pool, "%s_dim_%zu", block, index),
                        labelled ? labelled : (size_t)json_integer_value(json),
                        labelled ? SGMC_TAKE(pool, const char *, labelled) : NULL};
    bool whole = axis->length >= 1 && axis->length <= SGMC_MOST_PLUGIN_VALUES;
    for (size_t i = 0; i < labelled && axis->labels && whole; i++)
        whole = (axis->labels[i] = json_string_value(json_array_get(json, i))) != NULL;
    return whole;
}

static bool read_block(const json_t *json, sgmc_model *model) {
    const char *name = json_string_value(json_object_get(json, "name"));
    const json_t *listed = json_object_get(json, "axes");
    const size_t rank = json_array_size(listed);
    sgmc_axis axes[2];
    if (!name || rank > SGMC_COUNT(axes))
        return false;
    for (size_t i = 0; i < rank; i++)
        if (!read_axis(json_array_get(listed, i), name, i, &model->pool, &axes[i]))
            return false;
    sgmc_layout_add(&model->layout, name, rank > 0 ? axes : NULL, rank > 1 ? axes + 1 : NULL);
    return model->layout.size <= SGMC_MOST_PLUGIN_VALUES;
}

static bool read_family(sgmc_model *model) {
    static const sgmc_family families[] = {SGMC_UNPREDICTED, SGMC_GAUSSIAN,    SGMC_POISSON,
                                           SGMC_CATEGORICAL, SGMC_CATEGORICAL, SGMC_SIMULATED};
    const sgmc_schema *schema = model->schema;
    const size_t predicts =
        (size_t)json_integer_value(json_object_get(model->description, "predicts"));
    if (predicts >= SGMC_COUNT(families))
        return false;
    model->family = families[predicts];
    if (!predicts || !schema->target_count)
        return !predicts;
    const size_t classes = schema->targets[0].level_count;
    return predicts == SGMC_PREDICTS_BINARY
               ? classes == 2
               : predicts_classes((sgmc_prediction)predicts) == (classes > 0);
}

sgmc_status sgmc_density_build(sgmc_model *model, sgmc_error *error) {
    const json_t *blocks = json_object_get(model->description, "blocks");
    model->density = SGMC_TAKE(&model->pool, sgmc_density, 1);
    model->layout = (sgmc_layout){
        SGMC_DOUBLE, .blocks = SGMC_TAKE(&model->pool, sgmc_block, json_array_size(blocks))};
    if (model->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < json_array_size(blocks); i++)
        if (!read_block(json_array_get(blocks, i), model))
            return SGMC_BAD_DESCRIPTION(error);
    if (!model->layout.size || !read_family(model))
        return SGMC_BAD_DESCRIPTION(error);
    if (model->kind->plugin)
        model->density->plugin = *model->kind->plugin;
    return SGMC_OK;
}

sgmc_status sgmc_model_check_library(const json_t *description, const char *path,
                                     sgmc_error *error) {
    const char *stored = json_string_value(json_object_get(description, "hash"));
    const char *kind = json_string_value(json_object_get(description, "kind"));
    if (!path || (kind && !strcasecmp(path, kind)))
        return SGMC_OK;
    if (!kind || strcmp(kind, sgmc_plugin_kind.name) != 0)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "this is a run of the built-in model %s; drop --model", kind ? kind : "?");
    if (!sgmc_model_is_path(path))
        return name_the_library(error);
    sgmc_library_hash hash;
    SGMC_TRY(sgmc_library_find_hash(path, &hash, error));
    if (stored && *stored && strcmp(stored, hash.text) != 0)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s is not the library that this run sampled: its hash is %s, not %.32s; "
                         "give the same build, or sample again",
                         path, hash.text, stored);
    return SGMC_OK;
}

size_t sgmc_model_count_sampled(const json_t *description, const sgmc_layout *layout) {
    const json_t *blocks = json_object_get(description, "blocks");
    for (size_t i = 0; i < SGMC_MIN(json_array_size(blocks), layout->block_count); i++)
        if (json_is_true(json_object_get(json_array_get(blocks, i), "derived")))
            return layout->blocks[i].offset;
    return layout->size;
}

sgmc_status sgmc_model_attach(const sgmc_model *model, const char *path,
                              const sgmc_plugin *descriptor, sgmc_error *error) {
    SGMC_TRY(sgmc_model_check_library(model->description, descriptor ? NULL : path, error));
    if (model->kind != &sgmc_plugin_kind)
        return SGMC_OK;
    sgmc_plugin *plugin = &model->density->plugin;
    SGMC_TRY(find_code(path, descriptor, plugin, error));
    json_t *name = sgmc_json_text(plugin->name);
    const bool same =
        json_equal(name, json_object_get(model->description, "name")) &&
        plugin->predicts == json_integer_value(json_object_get(model->description, "predicts"));
    json_decref(name);
    return same ? SGMC_OK
                : SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                            "model '%s' is not the one that this run sampled", plugin->name);
}

sgmc_instance *sgmc_density_instantiate(const sgmc_model *model, const sgmc_data *data,
                                        bool training) {
    sgmc_density *density = model->density;
    sgmc_instance *instance =
        sgmc_instance_create(&density->plugin, model->description, model->schema, data, training);
    if (!instance)
        return NULL;
    instance->layout = &model->layout;
    instance->older = density->instances;
    json_t *blocks = list_blocks(instance->blocks);
    if (!json_equal(blocks, json_object_get(model->description, "blocks")))
        sgmc_instance_fail(
            instance, SGMC_FAILED,
            "'create' declared other blocks than it did in training; take sizes "
            "from training_rows, a column's levels or 'remember', not from the rows");
    json_decref(blocks);
    return density->instances = instance;
}

sgmc_status sgmc_density_train(const sgmc_model *model, const sgmc_options *options,
                               const sgmc_data *data, sgmc_instance **instance, sgmc_error *error) {
    if (!model->kind->plugin)
        SGMC_TRY(find_options_code(model->kind, options, &model->density->plugin, error));
    *instance = sgmc_density_instantiate(model, data, true);
    return *instance ? sgmc_instance_check(*instance, error) : SGMC_OUT_OF_MEMORY(error);
}

sgmc_status sgmc_model_check(const sgmc_model *model, sgmc_error *error) {
    for (const sgmc_instance *i = model->density ? model->density->instances : NULL; i;
         i = i->older)
        SGMC_TRY(sgmc_instance_check(i, error));
    return SGMC_OK;
}

void sgmc_density_release(sgmc_density *density) {
    while (density && density->instances) {
        sgmc_instance *newest = density->instances;
        density->instances = newest->older;
        sgmc_instance_destroy(newest);
    }
}

static const sgmc_model_methods methods = {sgmc_density_describe, sgmc_density_build,
                                           sgmc_density_create_predictor, sgmc_density_predict};

const sgmc_model_kind sgmc_plugin_kind = {
    .name = "plugin",
    .form = SGMC_FORM_DENSITY,
    .traits = SGMC_HAS_ARGUMENTS,
    .ignores = (const char *const[]){"prior", "weights", "no-standardize", NULL},
    .methods = &methods,
    .request = sgmc_density_request,
};
