/* sgmc check-model. Everything is checked in theta, as the plug-in sees it. */
#include "models/density.h"

#include <float.h>
#include <math.h>
#include <sgmc/check.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 6, TRIES = 60, LEAST_ROWS = 200, MOST_ROWS = 3000, MOST_SLOPES = 1500, NAMED = 5 };
static const double tolerance = 1e-4, budget = 2e9;

typedef enum { PRIOR, BATCH, BY_ROW, TOTAL, FUNCTIONS } function;
static const char *const names[] = {"log_prior", "log_likelihood", "row_log_likelihoods",
                                    "total_log_likelihood"};

typedef struct {
    double error; /* relative, beyond what the differences can resolve */
    double given, measured, at;
} discrepancy;

typedef struct {
    const sgmc_model *model;
    sgmc_instance *instance;
    sgmc_instance *by_row; /* of a descriptor without the function for batches, or null */
    const sgmc_listener *results;
    sgmc_random random;
    size_t count, row_count;
    int64_t *rows;
    double *x, *theta, *notes, *gradient, *unused, *values;
    discrepancy *worst;        /* [FUNCTIONS][count] */
    double offsets[FUNCTIONS]; /* from the batches' values, at the first point */
    size_t points;
    sgmc_pool pool;
} checker;

static bool has(const checker *c, function which) {
    const sgmc_plugin *plugin = c->instance->plugin;
    const bool present[] = {plugin->log_prior, plugin->log_likelihood, plugin->row_log_likelihoods,
                            plugin->total_log_likelihood};
    return present[which];
}

static double call(checker *c, function which, double *gradient) {
    memset(gradient, 0, c->count * sizeof(double));
    if (which == PRIOR)
        return sgmc_instance_prior(c->instance, c->theta, 1, gradient);
    if (which == TOTAL)
        return sgmc_instance_total(c->instance, c->theta, 1, gradient);
    return sgmc_instance_batch(which == BATCH ? c->instance : c->by_row, c->theta, c->row_count,
                               c->rows, 1, gradient);
}

/* How far an element can move either way within its constraint. */
static double room_of(const sgmc_span *span, const double *values, size_t i) {
    const sgmc_constraint kind = span->constraint;
    const bool ordered = kind == SGMC_ORDERED || kind == SGMC_LOWER_ORDERED;
    double room = INFINITY;
    if (kind != SGMC_UNCONSTRAINED && kind != SGMC_UPPER && kind != SGMC_ORDERED)
        room = values[i] - span->lower;
    if (kind == SGMC_UPPER || kind == SGMC_BOUNDED || kind == SGMC_SIMPLEX)
        room = fmin(room, (kind == SGMC_SIMPLEX ? 1 : span->upper) - values[i]);
    if (ordered && i > 0)
        room = fmin(room, values[i] - values[i - 1]);
    if (ordered && i + 1 < span->length)
        room = fmin(room, values[i + 1] - values[i]);
    return room;
}

static double difference(checker *c, function which, size_t i, double step) {
    const double here = c->theta[i], above = here + step, below = here - step;
    c->theta[i] = above;
    const double high = call(c, which, c->unused);
    c->theta[i] = below;
    const double low = call(c, which, c->unused);
    c->theta[i] = here;
    return (high - low) / (above - below);
}

/* A parameter's scale is unknown, so steps of many sizes are tried, and the surest is believed. */
static discrepancy compare_slope(checker *c, function which, size_t i, double value, double room) {
    static const double steps[] = {1e-5, 1e-3, 1e-7, 1e-1, 1e-9, 1e-11, 1e-13, 1e2};
    discrepancy found = {.given = c->gradient[i], .at = c->theta[i]};
    double least_doubt = INFINITY;
    for (size_t k = 0; k < SGMC_COUNT(steps); k++) {
        const double step = fmin(steps[k] * fmin(fabs(found.at) + 1e-2, room), room / 4);
        const double slope = difference(c, which, i, step);
        const double gap = fabs(slope - found.given), size = fmax(fabs(slope), fabs(found.given));
        if (gap <= tolerance / 100 * size && (size > 0 || k > 0))
            return (discrepancy){0};
        const double doubt = 4 * fabs(slope - difference(c, which, i, step / 3)) +
                             100 * DBL_EPSILON * (fabs(value) + fabs(found.at * slope)) / step;
        if (doubt < least_doubt) {
            least_doubt = doubt;
            found.measured = slope;
            found.error = size > 0 ? (gap - doubt) / size : 0;
        }
    }
    return found;
}

static sgmc_status require_defined(const sgmc_instance *instance, double value, sgmc_error *error) {
    if (!isnan(value))
        return sgmc_instance_check(instance, error);
    *error = instance->error;
    return instance->status != SGMC_OK ? instance->status : SGMC_FAILED;
}

static sgmc_status check_slopes(checker *c, function which, sgmc_error *error) {
    const sgmc_constraints *constraints = &c->instance->constraints;
    const sgmc_instance *caller = which == BY_ROW ? c->by_row : c->instance;
    const double value = call(c, which, c->gradient);
    SGMC_TRY(require_defined(caller, value, error));
    if (call(c, which, c->unused) != value ||
        memcmp(c->gradient, c->unused, c->count * sizeof(double)) != 0)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "%s gave two results for the same arguments; it must keep nothing from "
                         "call to call, and use no random numbers",
                         names[which]);
    /* In a large model, a different share of the long blocks at each point. */
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        for (size_t k = 0; k < span->length; k++) {
            const size_t i = span->first + k;
            if (span->length * constraints->span_count > MOST_SLOPES && k > 0 &&
                k + 1 < span->length && sgmc_random_bits(&c->random) % c->count > MOST_SLOPES)
                continue;
            const discrepancy found =
                compare_slope(c, which, i, value, room_of(span, c->theta + span->first, k));
            if (found.error > c->worst[which * c->count + i].error)
                c->worst[which * c->count + i] = found;
        }
    }
    return sgmc_instance_check(caller, error);
}

static bool differ(double a, double b) {
    return fabs(a - b) > 1e-6 * (1 + fabs(a) + fabs(b));
}

static sgmc_status check_sum(checker *c, sgmc_error *error) {
    const function which = has(c, BATCH) ? BATCH : BY_ROW;
    const double whole = call(c, which, c->gradient);
    double parts = 0;
    for (size_t i = 0; i < c->row_count; i++)
        parts += sgmc_instance_batch(c->instance, c->theta, 1, c->rows + i, 0, c->unused);
    if (!differ(whole, parts))
        return SGMC_OK;
    return SGMC_FAIL(
        error, SGMC_FAILED,
        "%s gives %.9g for %zu rows together, and %.9g for them one by one; it must be "
        "a plain sum over rows[0] to rows[count - 1], unscaled and without the prior",
        names[which], whole, c->row_count, parts);
}

static double sum_all_rows(checker *c) {
    double sum = 0;
    for (int64_t row = 0; row < c->instance->context.rows; row++)
        sum += sgmc_instance_batch(c->instance, c->theta, 1, &row, 0, c->unused);
    return sum;
}

/* Two forms of the likelihood may differ by a constant. */
static sgmc_status check_agreement(checker *c, function which, double summed, sgmc_error *error) {
    const double own = call(c, which, c->unused);
    if (!c->points)
        c->offsets[which] = own - summed;
    if (!differ(own, summed + c->offsets[which]) || !differ(c->offsets[which], own - summed))
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_FAILED, "%s gives %.9g where the sum over the rows is %.9g",
                     names[which], own, summed);
}

static sgmc_status check_outputs(checker *c, sgmc_error *error) {
    sgmc_instance *instance = c->instance;
    const size_t outputs = sgmc_density_predicted_count(c->model);
    sgmc_instance_derive(instance, c->theta);
    for (size_t i = 0; i < c->row_count && instance->plugin->predict; i++)
        sgmc_instance_predict(instance, c->theta, 1, c->rows + i, outputs, c->values);
    return sgmc_instance_check(instance, error);
}

static sgmc_status check_point(checker *c, sgmc_error *error) {
    const bool rows = sgmc_plugin_has_rows(c->instance->plugin);
    for (function which = PRIOR; which < FUNCTIONS; which++)
        if (has(c, which))
            SGMC_TRY(check_slopes(c, which, error));
    if (rows)
        SGMC_TRY(check_sum(c, error));
    if (has(c, BATCH) && has(c, BY_ROW))
        SGMC_TRY(check_agreement(c, BY_ROW, call(c, BATCH, c->unused), error));
    if (rows && has(c, TOTAL))
        SGMC_TRY(check_agreement(c, TOTAL, sum_all_rows(c), error));
    return check_outputs(c, error);
}

/* Draws a point and some rows. False if the model rejects the point. */
static bool draw_point(checker *c, size_t attempt) {
    const sgmc_constraints *constraints = &c->instance->constraints;
    const uint64_t rows = (uint64_t)c->instance->context.rows;
    const double radius = attempt < TRIES / 2 ? 0.5 * (double)(1 + attempt % 4) : 8;
    for (size_t i = 0; i < constraints->size; i++)
        c->x[i] = radius * (2 * sgmc_random_uniform(&c->random) - 1);
    sgmc_instance_initialize(c->instance, attempt, c->x, c->theta, c->notes);
    for (size_t i = 0; i < constraints->size && c->instance->plugin->initialize; i++)
        c->x[i] += 0.05 * fmin(fabs(c->x[i]) + 1e-3, 1) * sgmc_random_normal(&c->random);
    sgmc_constraints_apply(constraints, c->x, c->theta, c->notes);
    for (size_t i = 0; i < c->row_count; i++)
        c->rows[i] =
            (int64_t)(c->row_count == rows ? rows - 1 - i : sgmc_random_bits(&c->random) % rows);
    for (function which = PRIOR; which < FUNCTIONS; which++)
        if (has(c, which) && call(c, which, c->unused) == -INFINITY)
            return false;
    return true;
}

/* Lists a function's wrong gradients. If it has any, they are the error, unless there is one. */
static void report(checker *c, function which, sgmc_status *status, sgmc_error *error) {
    char list[NAMED * (sizeof(sgmc_name) + 2)] = "";
    size_t wrong = 0, used = 0;
    for (size_t i = 0; i < c->count; i++) {
        const discrepancy *found = &c->worst[which * c->count + i];
        if (found->error <= tolerance || ++wrong > NAMED)
            continue;
        const sgmc_name name = sgmc_layout_name(&c->model->layout, i);
        sgmc_note(c->results,
                  "%s: the gradient of %s is %.7g, but differences give %.7g, at %s = %.7g",
                  names[which], name.text, found->given, found->measured, name.text, found->at);
        used +=
            (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", name.text);
    }
    if (!wrong)
        sgmc_note(c->results, "%s: ok", names[which]);
    else if (*status == SGMC_OK)
        *status = SGMC_FAIL(
            error, SGMC_FAILED, "model '%s': %s has a wrong gradient for %s%s",
            c->instance->plugin->name, names[which], list,
            wrong > NAMED ? sgmc_pool_format(&c->pool, " and %zu more", wrong - NAMED) : "");
}

static sgmc_status check_points(checker *c, sgmc_error *error) {
    const sgmc_plugin_context *context = &c->instance->context;
    const double work =
        2 * (double)SGMC_MIN(c->count, MOST_SLOPES) *
        fmax(context->work, (double)(c->row_count * (30 + 2 * context->feature_count)));
    const size_t wanted = (size_t)fmin(fmax(budget / work, 2), POINTS);
    for (size_t attempt = 0; attempt < TRIES && c->points < wanted; attempt++) {
        if (!draw_point(c, attempt))
            continue;
        SGMC_TRY(check_point(c, error));
        c->points++;
    }
    if (!c->points)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "the log density is -infinity at every point tried; declare the "
                         "parameters' constraints, or give the function 'initialize'");
    sgmc_note(c->results, "model '%s': %zu parameters, checked at %zu points on %zu of %lld rows",
              c->instance->plugin->name, c->count, c->points, c->row_count,
              (long long)context->rows);
    sgmc_status status = SGMC_OK;
    for (function which = PRIOR; which < FUNCTIONS; which++)
        if (has(c, which))
            report(c, which, &status, error);
    return status;
}

static sgmc_status check(checker *c, const sgmc_options *options, const sgmc_data *data,
                         sgmc_error *error) {
    SGMC_TRY(sgmc_density_train(c->model, options, data, &c->instance, error));
    sgmc_pool *pool = &c->pool;
    c->count = c->instance->constraints.count;
    c->row_count = SGMC_MIN(data->rows, SGMC_MIN(SGMC_MAX(LEAST_ROWS, 3 * c->count), MOST_ROWS));
    c->rows = SGMC_TAKE(pool, int64_t, c->row_count);
    c->theta = SGMC_TAKE(pool, double, c->model->layout.size);
    c->values = SGMC_TAKE(pool, double, 2 * c->model->output_count);
    c->worst = SGMC_TAKE(pool, discrepancy, FUNCTIONS * c->count);
    double **vectors[] = {&c->x, &c->notes, &c->gradient, &c->unused};
    for (size_t i = 0; i < SGMC_COUNT(vectors); i++)
        *vectors[i] = SGMC_TAKE(pool, double, 2 * c->count);
    sgmc_plugin *plain = SGMC_TAKE(pool, sgmc_plugin, 1);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    *plain = *c->instance->plugin;
    plain->log_likelihood = NULL;
    c->by_row = sgmc_instance_create(plain, c->model->description, c->model->schema, data, true);
    if (!c->by_row)
        return SGMC_OUT_OF_MEMORY(error);
    c->by_row->layout = &c->model->layout;
    return check_points(c, error);
}

sgmc_status sgmc_check_model(const sgmc_options *options, const sgmc_listener *notes,
                             const sgmc_listener *results, sgmc_error *error) {
    const sgmc_model_kind *kind = NULL;
    if (!options->model || !options->data)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name a plug-in and a data file");
    if (sgmc_model_kind_find(options->model, &kind, error) != SGMC_OK || kind != &sgmc_plugin_kind)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "'%s' is not the path of a plug-in, such as ./model.so", options->model);
    sgmc_data data = {0};
    sgmc_schema *schema = NULL;
    sgmc_model *model = NULL;
    sgmc_status status = sgmc_model_load(kind, options, NULL, notes, &data, &schema, error);
    if (status == SGMC_OK)
        status = sgmc_model_create(options, &data, schema, notes, &model, error);
    checker c = {model, .results = results};
    if (status == SGMC_OK)
        status = check(&c, options, &data, error);
    sgmc_instance_destroy(c.by_row);
    sgmc_pool_release(&c.pool);
    sgmc_model_destroy(model);
    sgmc_schema_destroy(schema);
    sgmc_data_release(&data);
    return status;
}
