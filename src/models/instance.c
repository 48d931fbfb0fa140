#include "models/instance.h"

#include "data/shards.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* Enough rows to hide a call's fixed costs, and few enough for a gradient of each to stay in cache.
 */
enum { LEAST_CHUNK = 4096, CHUNK_PER_PARAMETER = 16, BY_ROW_VALUES = 1 << 14 };

static void write_message(sgmc_instance *instance, const char *text) {
    sgmc_error_format(&instance->error, "model '%s': %s", instance->plugin->name, text);
}

void sgmc_instance_fail(sgmc_instance *instance, sgmc_status status, const char *format, ...) {
    if (instance->status != SGMC_OK)
        return;
    char text[sizeof instance->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    instance->status = status;
    write_message(instance, text);
}

sgmc_status sgmc_instance_check(const sgmc_instance *instance, sgmc_error *error) {
    if (instance->status != SGMC_OK)
        *error = instance->error;
    return instance->status;
}

static sgmc_plugin_column *view(sgmc_plugin_column *views, const sgmc_column *columns, size_t count,
                                const void *cells, sgmc_cell_type type) {
    static const size_t bytes[] = {sizeof(double), sizeof(float), 1, sizeof(uint32_t)};
    static const double zero = 0;
    for (size_t i = 0; i < count; i++) {
        const sgmc_column *column = &columns[i];
        views[i] = (sgmc_plugin_column){
            column->name,
            cells ? (const char *)cells + i * bytes[type] : (const char *)&zero,
            cells ? count : 0,
            type,
            column->level_count,
            column->levels,
            column->mean,
            column->sd};
    }
    return views + count;
}

static void show_columns(sgmc_instance *instance, const sgmc_schema *schema,
                         sgmc_plugin_column *views) {
    sgmc_plugin_context *context = &instance->context;
    const sgmc_data *data = instance->data;
    const sgmc_cell_type type = data->element == SGMC_FLOAT  ? SGMC_CELLS_FLOAT
                                : data->element == SGMC_BYTE ? SGMC_CELLS_BYTE
                                                             : SGMC_CELLS_DOUBLE;
    context->rows = (int64_t)sgmc_data_held(data);
    context->training_rows = (int64_t)schema->rows;
    context->numeric_count = schema->numeric_count;
    context->feature_count = schema->numeric_count + schema->factor_count;
    context->target_count = schema->target_count;
    context->features = views;
    views = view(views, schema->numeric, schema->numeric_count, data->numeric, type);
    views = view(views, schema->factors, schema->factor_count, data->codes, SGMC_CELLS_CODE);
    context->targets = views;
    view(views, schema->targets, schema->target_count, data->targets, SGMC_CELLS_DOUBLE);
}

static size_t rows_with_gradients(const sgmc_instance *instance) {
    return SGMC_MAX(BY_ROW_VALUES / SGMC_MAX(instance->context.parameter_count, 1), 1);
}

sgmc_instance *sgmc_instance_create(const sgmc_plugin *plugin, const json_t *description,
                                    const sgmc_schema *schema, const sgmc_data *data,
                                    bool training) {
    sgmc_pool pool = {0};
    sgmc_instance *instance = SGMC_TAKE(&pool, sgmc_instance, 1);
    void *state = sgmc_pool_take(&pool, 1, plugin->state_size);
    sgmc_plugin_column *views =
        SGMC_TAKE(&pool, sgmc_plugin_column,
                  schema->numeric_count + schema->factor_count + schema->target_count);
    if (pool.failed) {
        sgmc_pool_release(&pool);
        return NULL;
    }
    *instance =
        (sgmc_instance){.context = {.state = state, .user = plugin->user, .training = training},
                        .plugin = plugin,
                        .data = data,
                        .description = description,
                        .blocks = json_object(),
                        .asked = json_object(),
                        .remembered = json_object(),
                        .pool = pool};
    sgmc_context_serve(&instance->context);
    instance->schema = schema;
    show_columns(instance, schema, views);
    plugin->create(&instance->context);
    const size_t count = instance->context.parameter_count;
    instance->chunk = SGMC_MAX(LEAST_CHUNK, CHUNK_PER_PARAMETER * count);
    instance->part = SGMC_TAKE(&instance->pool, double, count);
    if (!plugin->log_likelihood && plugin->row_log_likelihoods) {
        instance->values = SGMC_TAKE(&instance->pool, double, rows_with_gradients(instance));
        instance->by_row =
            SGMC_TAKE(&instance->pool, double, rows_with_gradients(instance) * count);
    }
    sgmc_context_conclude(instance);
    return instance;
}

void sgmc_instance_destroy(sgmc_instance *instance) {
    if (!instance)
        return;
    if (instance->plugin->destroy)
        instance->plugin->destroy(&instance->context);
    json_decref(instance->blocks);
    json_decref(instance->asked);
    json_decref(instance->remembered);
    sgmc_pool_release(&instance->pool);
}

/* The first few parameters and their values. */
static sgmc_error show_point(const sgmc_instance *instance, const double *theta) {
    enum { SHOWN = 8 };
    sgmc_error text = {""};
    const size_t count = instance->context.parameter_count, room = sizeof text.message;
    for (size_t i = 0, used = 0; i < SGMC_MIN(count, SHOWN) && used < room; i++)
        used += (size_t)snprintf(text.message + used, room - used, "%s%s = %.6g%s", i ? ", " : "",
                                 sgmc_layout_name(instance->layout, i).text, theta[i],
                                 i + 1 == SHOWN && count > SHOWN ? ", ..." : "");
    return text;
}

static size_t first_not_finite(size_t count, const double *values) {
    size_t i = 0;
    while (i < count && isfinite(values[i]))
        i++;
    return i;
}

/* What a call that gave something other than finite numbers amounts to. */
static double judge(sgmc_instance *instance, const char *function, const double *theta,
                    double value) {
    const size_t count = instance->context.parameter_count;
    if (instance->status != SGMC_OK)
        return NAN;
    if (value == -INFINITY || first_not_finite(count, theta) < count)
        return -INFINITY;
    const size_t bad = first_not_finite(count, instance->part);
    sgmc_error text;
    if (isfinite(value))
        sgmc_error_format(&text, "%s gave %s as the gradient of %s, at %s", function,
                          isnan(instance->part[bad]) ? "NaN" : "an infinity",
                          sgmc_layout_name(instance->layout, bad).text,
                          show_point(instance, theta).message);
    else
        sgmc_error_format(&text, "%s returned %s at %s", function,
                          isnan(value) ? "NaN" : "+infinity", show_point(instance, theta).message);
    write_message(instance, text.message);

    return NAN;
}

/* Adds the gradient that a call has left in `part`. */
static double take(sgmc_instance *instance, const char *function, const double *theta, double value,
                   double weight, double *restrict gradient) {
    const size_t count = instance->context.parameter_count;
    const double *restrict part = instance->part;
    /* An exponent of all ones carries into the sign bit. Unlike isfinite, this vectorises. */
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &part[i], sizeof bits);
        carries |= (bits & 0x7ff0000000000000U) + 0x0010000000000000U;
        gradient[i] += weight * part[i];
    }
    if (carries >> 63 || !isfinite(value) || instance->status != SGMC_OK)
        return judge(instance, function, theta, value);
    return value;
}

static double *fresh_part(sgmc_instance *instance) {
    return memset(instance->part, 0, instance->context.parameter_count * sizeof(double));
}

double sgmc_instance_prior(sgmc_instance *instance, const double *theta, double weight,
                           double *gradient) {
    if (instance->status != SGMC_OK || !instance->plugin->log_prior)
        return instance->status == SGMC_OK ? 0 : NAN;
    const double value =
        instance->plugin->log_prior(&instance->context, theta, fresh_part(instance));
    return take(instance, "log_prior", theta, value, weight, gradient);
}

double sgmc_instance_total(sgmc_instance *instance, const double *theta, double weight,
                           double *gradient) {
    if (instance->status != SGMC_OK)
        return NAN;
    const double value =
        instance->plugin->total_log_likelihood(&instance->context, theta, fresh_part(instance));
    return take(instance, "total_log_likelihood", theta, value, weight, gradient);
}

static double sum_by_row(sgmc_instance *instance, const double *theta, size_t count,
                         const int64_t *rows, double *gradient) {
    const size_t width = instance->context.parameter_count, most = rows_with_gradients(instance);
    double sum = 0;
    for (size_t done = 0; done < count && instance->status == SGMC_OK; done += most) {
        const size_t piece = SGMC_MIN(most, count - done);
        memset(instance->by_row, 0, piece * width * sizeof(double));
        instance->plugin->row_log_likelihoods(&instance->context, theta, piece, rows + done,
                                              instance->values, instance->by_row);
        for (size_t i = 0; i < piece; i++) {
            sum += instance->values[i];
            for (size_t j = 0; j < width; j++)
                gradient[j] += instance->by_row[i * width + j];
        }
    }
    return sum;
}

double sgmc_instance_batch(sgmc_instance *instance, const double *theta, size_t count,
                           const int64_t *rows, double weight, double *gradient) {
    if (instance->status != SGMC_OK || !count)
        return instance->status == SGMC_OK ? 0 : NAN;
    if (!instance->plugin->log_likelihood)
        return take(instance, "row_log_likelihoods", theta,
                    sum_by_row(instance, theta, count, rows, fresh_part(instance)), weight,
                    gradient);
    const double value = instance->plugin->log_likelihood(&instance->context, theta, count, rows,
                                                          fresh_part(instance));
    return take(instance, "log_likelihood", theta, value, weight, gradient);
}

void sgmc_instance_rows(sgmc_instance *instance, const double *theta, size_t count,
                        const int64_t *rows, double *values) {
    const sgmc_plugin *plugin = instance->plugin;
    if (plugin->row_log_likelihoods && instance->status == SGMC_OK)
        plugin->row_log_likelihoods(&instance->context, theta, count, rows, values, NULL);
    for (size_t i = 0; i < count; i++) {
        if (instance->status != SGMC_OK)
            values[i] = NAN;
        else if (!plugin->row_log_likelihoods)
            values[i] = plugin->log_likelihood(&instance->context, theta, 1, rows + i,
                                               fresh_part(instance));
    }
}

void sgmc_instance_initialize(sgmc_instance *instance, uint64_t seed, double *x, double *theta,
                              double *notes) {
    const sgmc_constraints *constraints = &instance->constraints;
    if (!instance->plugin->initialize || instance->status != SGMC_OK)
        return;
    sgmc_constraints_apply(constraints, x, theta, notes);
    instance->random.counter = seed;
    instance->plugin->initialize(&instance->context, theta);
    const size_t bad = sgmc_constraints_invert(constraints, theta, x);
    if (bad < constraints->count)
        sgmc_instance_fail(instance, SGMC_FAILED,
                           "initialize set %s to %g, which is not strictly within its constraint",
                           sgmc_layout_name(instance->layout, bad).text, theta[bad]);
}

/* Random numbers that depend on the draw alone need no state, and no order of calls. */
static void seed_from(sgmc_instance *instance, const double *theta, uint64_t salt) {
    instance->random.counter =
        XXH3_64bits_withSeed(theta, instance->context.parameter_count * sizeof(double), salt);
}

bool sgmc_instance_derive(sgmc_instance *instance, double *draw) {
    const size_t count = instance->context.parameter_count;
    if (instance->derived_count && instance->status == SGMC_OK) {
        memset(draw + count, 0, instance->derived_count * sizeof(double));
        seed_from(instance, draw, 0);
        instance->plugin->derive(&instance->context, draw, draw + count);
        const size_t bad = count + first_not_finite(instance->derived_count, draw + count);
        if (bad < count + instance->derived_count)
            sgmc_instance_fail(instance, SGMC_FAILED, "derive gave %s for %s, at %s",
                               isnan(draw[bad]) ? "NaN" : "an infinity",
                               sgmc_layout_name(instance->layout, bad).text,
                               show_point(instance, draw).message);
    }
    return instance->status == SGMC_OK;
}

bool sgmc_instance_predict(sgmc_instance *instance, const double *theta, size_t count,
                           const int64_t *rows, size_t output_count, double *outputs) {
    if (instance->status != SGMC_OK)
        return false;
    if (instance->plugin->predicts == SGMC_PREDICTS_SIMULATION) {
        /* Row by row, each with numbers of its own, so that threads and tiles change nothing. */
        double *own = outputs + output_count * count;
        seed_from(instance, theta, 1);
        const uint64_t seed = instance->random.counter;
        for (size_t i = 0; i < count && instance->status == SGMC_OK; i++) {
            instance->random.counter = sgmc_random_mix(seed + (uint64_t)rows[i]);
            instance->plugin->predict(&instance->context, theta, 1, rows + i, own);
            for (size_t k = 0; k < output_count; k++)
                outputs[k * count + i] = own[k];
        }
    } else {
        instance->plugin->predict(&instance->context, theta, count, rows, outputs);
    }
    for (size_t i = 0; i < output_count * count; i++)
        if (isnan(outputs[i]))
            sgmc_instance_fail(instance, SGMC_FAILED, "predict gave NaN for data row %lld, at %s",
                               (long long)rows[i % count] + 1, show_point(instance, theta).message);
    return instance->status == SGMC_OK;
}
