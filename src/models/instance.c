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

static void write_message(sgmc_instance *self, const char *text) {
    sgmc_error_format(&self->error, "model '%s': %s", self->plugin->name, text);
}

void sgmc_instance_fail(sgmc_instance *self, sgmc_status status, const char *format, ...) {
    if (self->status != SGMC_OK)
        return;
    char text[sizeof self->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    self->status = status;
    write_message(self, text);
}

sgmc_status sgmc_instance_check(const sgmc_instance *self, sgmc_error *error) {
    if (self->status != SGMC_OK)
        *error = self->error;
    return self->status;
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

static void show_columns(sgmc_instance *self, const sgmc_schema *schema,
                         sgmc_plugin_column *views) {
    sgmc_plugin_context *context = &self->context;
    const sgmc_data *data = self->data;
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

static size_t rows_with_gradients(const sgmc_instance *self) {
    return SGMC_MAX(BY_ROW_VALUES / SGMC_MAX(self->context.parameter_count, 1), 1);
}

sgmc_instance *sgmc_instance_create(const sgmc_plugin *plugin, const json_t *description,
                                    const sgmc_schema *schema, const sgmc_data *data,
                                    bool training) {
    sgmc_pool pool = {0};
    sgmc_instance *self = SGMC_TAKE(&pool, sgmc_instance, 1);
    void *state = sgmc_pool_take(&pool, 1, plugin->state_size);
    sgmc_plugin_column *views =
        SGMC_TAKE(&pool, sgmc_plugin_column,
                  schema->numeric_count + schema->factor_count + schema->target_count);
    if (pool.failed) {
        sgmc_pool_release(&pool);
        return NULL;
    }
    *self = (sgmc_instance){.context = {.state = state, .user = plugin->user, .training = training},
                            .plugin = plugin,
                            .data = data,
                            .description = description,
                            .blocks = json_object(),
                            .asked = json_object(),
                            .remembered = json_object(),
                            .pool = pool};
    sgmc_context_serve(&self->context);
    self->schema = schema;
    show_columns(self, schema, views);
    plugin->create(&self->context);
    const size_t count = self->context.parameter_count;
    self->chunk = SGMC_MAX(LEAST_CHUNK, CHUNK_PER_PARAMETER * count);
    self->part = SGMC_TAKE(&self->pool, double, count);
    if (!plugin->log_likelihood && plugin->row_log_likelihoods) {
        self->values = SGMC_TAKE(&self->pool, double, rows_with_gradients(self));
        self->by_row = SGMC_TAKE(&self->pool, double, rows_with_gradients(self) * count);
    }
    sgmc_context_conclude(self);
    return self;
}

void sgmc_instance_destroy(sgmc_instance *self) {
    if (!self)
        return;
    if (self->plugin->destroy)
        self->plugin->destroy(&self->context);
    json_decref(self->blocks);
    json_decref(self->asked);
    json_decref(self->remembered);
    sgmc_pool_release(&self->pool);
}

/* The first few parameters and their values. */
static sgmc_error show_point(const sgmc_instance *self, const double *theta) {
    enum { SHOWN = 8 };
    sgmc_error text = {""};
    const size_t count = self->context.parameter_count, room = sizeof text.message;
    for (size_t i = 0, used = 0; i < SGMC_MIN(count, SHOWN) && used < room; i++)
        used += (size_t)snprintf(text.message + used, room - used, "%s%s = %.6g%s", i ? ", " : "",
                                 sgmc_layout_name(self->layout, i).text, theta[i],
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
static double judge(sgmc_instance *self, const char *function, const double *theta, double value) {
    const size_t count = self->context.parameter_count;
    if (self->status != SGMC_OK)
        return NAN;
    if (value == -INFINITY || first_not_finite(count, theta) < count)
        return -INFINITY;
    const size_t bad = first_not_finite(count, self->part);
    sgmc_error text;
    if (isfinite(value))
        sgmc_error_format(&text, "%s gave %s as the gradient of %s, at %s", function,
                          isnan(self->part[bad]) ? "NaN" : "an infinity",
                          sgmc_layout_name(self->layout, bad).text,
                          show_point(self, theta).message);
    else
        sgmc_error_format(&text, "%s returned %s at %s", function,
                          isnan(value) ? "NaN" : "+infinity", show_point(self, theta).message);
    write_message(self, text.message);
    
    return NAN;
}

/* Adds the gradient that a call has left in `part`. */
static double take(sgmc_instance *self, const char *function, const double *theta, double value,
                   double weight, double *restrict gradient) {
    const size_t count = self->context.parameter_count;
    const double *restrict part = self->part;
    /* An exponent of all ones carries into the sign bit. Unlike isfinite, this vectorises. */
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &part[i], sizeof bits);
        carries |= (bits & 0x7ff0000000000000U) + 0x0010000000000000U;
        gradient[i] += weight * part[i];
    }
    if (carries >> 63 || !isfinite(value) || self->status != SGMC_OK)
        return judge(self, function, theta, value);
    return value;
}

static double *fresh_part(sgmc_instance *self) {
    return memset(self->part, 0, self->context.parameter_count * sizeof(double));
}

double sgmc_instance_prior(sgmc_instance *self, const double *theta, double weight,
                           double *gradient) {
    if (self->status != SGMC_OK || !self->plugin->log_prior)
        return self->status == SGMC_OK ? 0 : NAN;
    const double value = self->plugin->log_prior(&self->context, theta, fresh_part(self));
    return take(self, "log_prior", theta, value, weight, gradient);
}

double sgmc_instance_total(sgmc_instance *self, const double *theta, double weight,
                           double *gradient) {
    if (self->status != SGMC_OK)
        return NAN;
    const double value =
        self->plugin->total_log_likelihood(&self->context, theta, fresh_part(self));
    return take(self, "total_log_likelihood", theta, value, weight, gradient);
}

static double sum_by_row(sgmc_instance *self, const double *theta, size_t count,
                         const int64_t *rows, double *gradient) {
    const size_t width = self->context.parameter_count, most = rows_with_gradients(self);
    double sum = 0;
    for (size_t done = 0; done < count && self->status == SGMC_OK; done += most) {
        const size_t piece = SGMC_MIN(most, count - done);
        memset(self->by_row, 0, piece * width * sizeof(double));
        self->plugin->row_log_likelihoods(&self->context, theta, piece, rows + done, self->values,
                                          self->by_row);
        for (size_t i = 0; i < piece; i++) {
            sum += self->values[i];
            for (size_t j = 0; j < width; j++)
                gradient[j] += self->by_row[i * width + j];
        }
    }
    return sum;
}

double sgmc_instance_batch(sgmc_instance *self, const double *theta, size_t count,
                           const int64_t *rows, double weight, double *gradient) {
    if (self->status != SGMC_OK || !count)
        return self->status == SGMC_OK ? 0 : NAN;
    if (!self->plugin->log_likelihood)
        return take(self, "row_log_likelihoods", theta,
                    sum_by_row(self, theta, count, rows, fresh_part(self)), weight, gradient);
    const double value =
        self->plugin->log_likelihood(&self->context, theta, count, rows, fresh_part(self));
    return take(self, "log_likelihood", theta, value, weight, gradient);
}

void sgmc_instance_rows(sgmc_instance *self, const double *theta, size_t count, const int64_t *rows,
                        double *values) {
    const sgmc_plugin *plugin = self->plugin;
    if (plugin->row_log_likelihoods && self->status == SGMC_OK)
        plugin->row_log_likelihoods(&self->context, theta, count, rows, values, NULL);
    for (size_t i = 0; i < count; i++) {
        if (self->status != SGMC_OK)
            values[i] = NAN;
        else if (!plugin->row_log_likelihoods)
            values[i] =
                plugin->log_likelihood(&self->context, theta, 1, rows + i, fresh_part(self));
    }
}

void sgmc_instance_initialize(sgmc_instance *self, uint64_t seed, double *x, double *theta, double *notes) {
    const sgmc_constraints *constraints = &self->constraints;
    if (!self->plugin->initialize || self->status != SGMC_OK)
        return;
    sgmc_constraints_apply(constraints, x, theta, notes);
    self->random.counter = seed;
    self->plugin->initialize(&self->context, theta);
    const size_t bad = sgmc_constraints_invert(constraints, theta, x);
    if (bad < constraints->count)
        sgmc_instance_fail(self, SGMC_FAILED,
                           "initialize set %s to %g, which is not strictly within its constraint",
                           sgmc_layout_name(self->layout, bad).text, theta[bad]);
}

/* Random numbers that depend on the draw alone need no state, and no order of calls. */
static void seed_from(sgmc_instance *self, const double *theta, uint64_t salt) {
    self->random.counter =
        XXH3_64bits_withSeed(theta, self->context.parameter_count * sizeof(double), salt);
}

bool sgmc_instance_derive(sgmc_instance *self, double *draw) {
    const size_t count = self->context.parameter_count;
    if (self->derived_count && self->status == SGMC_OK) {
        memset(draw + count, 0, self->derived_count * sizeof(double));
        seed_from(self, draw, 0);
        self->plugin->derive(&self->context, draw, draw + count);
        const size_t bad = count + first_not_finite(self->derived_count, draw + count);
        if (bad < count + self->derived_count)
            sgmc_instance_fail(self, SGMC_FAILED, "derive gave %s for %s, at %s",
                               isnan(draw[bad]) ? "NaN" : "an infinity",
                               sgmc_layout_name(self->layout, bad).text,
                               show_point(self, draw).message);
    }
    return self->status == SGMC_OK;
}

bool sgmc_instance_predict(sgmc_instance *self, const double *theta, size_t count,
                           const int64_t *rows, size_t output_count, double *outputs) {
    if (self->status != SGMC_OK)
        return false;
    if (self->plugin->predicts == SGMC_PREDICTS_SIMULATION) {
        /* Row by row, each with numbers of its own, so that threads and tiles change nothing. */
        double *own = outputs + output_count * count;
        seed_from(self, theta, 1);
        const uint64_t seed = self->random.counter;
        for (size_t i = 0; i < count && self->status == SGMC_OK; i++) {
            self->random.counter = sgmc_random_mix(seed + (uint64_t)rows[i]);
            self->plugin->predict(&self->context, theta, 1, rows + i, own);
            for (size_t k = 0; k < output_count; k++)
                outputs[k * count + i] = own[k];
        }
    } else {
        self->plugin->predict(&self->context, theta, count, rows, outputs);
    }
    for (size_t i = 0; i < output_count * count; i++)
        if (isnan(outputs[i]))
            sgmc_instance_fail(self, SGMC_FAILED, "predict gave NaN for data row %lld, at %s",
                               (long long)rows[i % count] + 1, show_point(self, theta).message);
    return self->status == SGMC_OK;
}
