#include "data/schema.h"

#include "data/cell.h"

#include <stdint.h>

static json_t *encode_column(const sgmc_column *column) {
    json_t *json =
        json_pack("{s:s, s:f, s:f, s:f, s:f}", "name", column->name, "mean", column->mean, "sd",
                  column->sd, "center", column->center, "scale", column->scale);
    if (!json || column->level_count == 0)
        return json;
    json_t *levels = json_array();
    json_t *rows = json_array();
    int failed = 0;
    for (size_t i = 0; i < column->level_count; i++) {
        failed |= json_array_append_new(levels, json_string(column->levels[i]));
        failed |= json_array_append_new(rows, json_integer((json_int_t)column->level_rows[i]));
    }
    failed |= json_object_set_new(json, "levels", levels);
    failed |= json_object_set_new(json, "level_rows", rows);
    if (!failed)
        return json;
    json_decref(json);
    return NULL;
}

static json_t *encode_columns(const sgmc_column *columns, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(array, encode_column(&columns[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

json_t *sgmc_schema_encode(const sgmc_schema *schema) {
    return json_pack("{s:I, s:o, s:o, s:o, s:s?, s:s?, s:b, s:b, s:O?}", "rows",
                     (json_int_t)schema->rows, "numeric",
                     encode_columns(schema->numeric, schema->numeric_count), "factors",
                     encode_columns(schema->factors, schema->factor_count), "targets",
                     encode_columns(schema->targets, schema->target_count), "offset",
                     schema->offset, "weights", schema->weights, "counts", schema->counts, "pixels",
                     schema->pixels, "source", schema->source);
}

static bool decode_levels(const json_t *json, sgmc_pool *pool, sgmc_column *column) {
    const json_t *levels = json_object_get(json, "levels");
    const json_t *rows = json_object_get(json, "level_rows");
    size_t count = json_array_size(levels);
    if (count == 0)
        return !levels && !rows;
    column->level_count = count;
    column->levels = SGMC_TAKE(pool, const char *, count);
    column->level_rows = SGMC_TAKE(pool, size_t, count);
    if (pool->failed || count > UINT32_MAX || json_array_size(rows) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *level = json_string_value(json_array_get(levels, i));
        const json_t *level_rows = json_array_get(rows, i);
        if (!level || !json_is_integer(level_rows) || json_integer_value(level_rows) < 0)
            return false;
        column->levels[i] = sgmc_pool_format(pool, "%s", level);
        column->level_rows[i] = (size_t)json_integer_value(level_rows);
    }
    return true;
}

static bool decode_columns(const json_t *array, sgmc_pool *pool, sgmc_column **columns,
                           size_t *count) {
    *count = json_array_size(array);
    *columns = SGMC_TAKE(pool, sgmc_column, *count);
    if (!json_is_array(array) || !*columns)
        return false;
    for (size_t i = 0; i < *count; i++) {
        json_t *json = json_array_get(array, i);
        sgmc_column *column = &(*columns)[i];
        const char *name = NULL;
        if (json_unpack(json, "{s:s, s:F, s:F, s:F, s:F}", "name", &name, "mean", &column->mean,
                        "sd", &column->sd, "center", &column->center, "scale", &column->scale) != 0)
            return false;
        column->name = sgmc_pool_format(pool, "%s", name);
        if (column->sd < 0 || column->scale <= 0 || !decode_levels(json, pool, column))
            return false;
    }
    return true;
}

static bool decode_optional_name(const json_t *json, sgmc_pool *pool, const char **name) {
    if (json_is_string(json))
        *name = sgmc_pool_format(pool, "%s", json_string_value(json));
    return json_is_string(json) || json_is_null(json);
}

static size_t count_categorical(const sgmc_column *columns, size_t count) {
    size_t categorical = 0;
    for (size_t i = 0; i < count; i++)
        categorical += columns[i].level_count > 0;
    return categorical;
}

static bool kinds_agree(const sgmc_schema *schema) {
    return count_categorical(schema->numeric, schema->numeric_count) == 0 &&
           count_categorical(schema->factors, schema->factor_count) == schema->factor_count &&
           (schema->target_count == 1 ||
            count_categorical(schema->targets, schema->target_count) == 0);
}

static bool decode(const json_t *json, sgmc_schema *schema) {
    json_int_t rows = 0;
    json_t *numeric = NULL, *factors = NULL, *targets = NULL;
    json_t *offset = NULL, *weights = NULL, *source = NULL;
    int counts = 0, pixels = 0;
    if (json_unpack((json_t *)json, "{s:I, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:o}", "rows", &rows,
                    "numeric", &numeric, "factors", &factors, "targets", &targets, "offset",
                    &offset, "weights", &weights, "counts", &counts, "pixels", &pixels, "source",
                    &source) != 0)
        return false;
    schema->rows = (size_t)rows;
    schema->counts = counts;
    schema->pixels = pixels;
    schema->source = json_is_object(source) ? json_incref(source) : NULL;
    sgmc_pool *pool = &schema->pool;
    return rows >= 0 && (schema->source || json_is_null(source)) &&
           decode_columns(numeric, pool, &schema->numeric, &schema->numeric_count) &&
           decode_columns(factors, pool, &schema->factors, &schema->factor_count) &&
           decode_columns(targets, pool, &schema->targets, &schema->target_count) &&
           decode_optional_name(offset, pool, &schema->offset) &&
           decode_optional_name(weights, pool, &schema->weights) && kinds_agree(schema);
}

sgmc_schema *sgmc_schema_create(void) {
    sgmc_pool pool = {0};
    sgmc_schema *schema = SGMC_TAKE(&pool, sgmc_schema, 1);
    if (schema)
        schema->pool = pool;
    return schema;
}

sgmc_status sgmc_schema_decode(const json_t *json, sgmc_schema **schema, sgmc_error *error) {
    *schema = sgmc_schema_create();
    if (!*schema)
        return SGMC_OUT_OF_MEMORY(error);
    bool valid = decode(json, *schema);
    bool exhausted = (*schema)->pool.failed;
    if (valid && !exhausted)
        return SGMC_OK;
    sgmc_schema_destroy(*schema);
    *schema = NULL;
    if (exhausted)
        return SGMC_OUT_OF_MEMORY(error);
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "the run file's description of its columns is damaged; sample again");
}

sgmc_status sgmc_schema_check_targets_vary(const sgmc_schema *schema, const char *path,
                                           sgmc_error *error) {
    for (size_t t = 0; t < schema->target_count; t++) {
        const sgmc_column *target = &schema->targets[t];
        const bool classes = target->level_count > 0;
        if (classes ? target->level_rows[0] % schema->rows != 0 : target->sd > 0)
            continue;
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "%s, column '%s': the target is constant, %s in every row, so there is nothing to fit; "
            "choose another --target, or add rows with other values",
            path, target->name,
            classes ? target->levels[target->level_rows[0] == 0]
                    : sgmc_number_show(target->mean).text);
    }
    return SGMC_OK;
}

void sgmc_schema_destroy(sgmc_schema *schema) {
    if (!schema)
        return;
    json_decref(schema->source);
    sgmc_pool_release(&schema->pool);
}
