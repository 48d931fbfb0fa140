/* The Gaussian process as a kind of model, and the density of its kernel as a descriptor. */
#include "models/gp.h"

#include "core/room.h"
#include "models/density.h"

#include <math.h>
#include <string.h>

/* The sds of the logs in the priors, and the share of the target's sd that is noise in them. */
static const double prior_widths[SGMC_GP_PARTS] = {1.5, 1, 1.5}, usual_noise = 0.25;

static size_t kernel_size(const sgmc_gp *gp) {
    return gp->rows.features + 2;
}

static size_t first_of(const sgmc_gp *gp, size_t part) {
    return part ? gp->rows.features + part - 1 : 0;
}

static bool is_fixed(const sgmc_gp *gp, size_t part) {
    return !isnan(gp->fixed[first_of(gp, part)]);
}

/* A sampler moves the parameters, and the parts that are fixed follow as derived quantities. */
static bool is_derived(const sgmc_gp *gp, size_t part) {
    return gp->method == SGMC_GP_SAMPLED && is_fixed(gp, part);
}

static void find_places(sgmc_gp *gp) {
    size_t place = 0;
    for (int derived = 0; derived < 2; derived++)
        for (size_t part = 0; part < SGMC_GP_PARTS; part++)
            for (size_t i = first_of(gp, part); i < first_of(gp, part + 1); i++)
                if (is_derived(gp, part) == derived) {
                    gp->places[i] = place++;
                    gp->widths[i] = prior_widths[part];
                }
}

static double value_or_nan(const json_t *json) {
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static bool read_features(const json_t *description, double *centers, sgmc_gp *gp) {
    const sgmc_schema *schema = gp->schema;
    const json_t *features = json_object_get(description, "features");
    for (size_t f = 0; f < gp->rows.features; f++) {
        const size_t j = gp->columns[f] = (size_t)json_integer_value(json_array_get(features, f));
        if (j >= schema->numeric_count + schema->factor_count || (f && j <= gp->columns[f - 1]))
            return false;
        const sgmc_column *column = sgmc_schema_feature(schema, j);
        const bool numeric = j < schema->numeric_count;
        gp->rows.numeric += numeric;
        gp->names[f] = column->name;
        centers[f] = numeric ? column->mean : 0;
        /* Two rows are then as far apart, in lengthscales, however many features they have. */
        gp->usual[f] = (numeric ? column->scale : 1) * sqrt((double)gp->rows.features);
        gp->fixed[f] = value_or_nan(json_array_get(json_object_get(description, "lengthscale"), f));
    }
    return true;
}

/* Fills all but the rows' values. False if the description is damaged or the pool has failed. */
static bool read_description(const json_t *description, const sgmc_schema *schema, sgmc_pool *pool,
                             sgmc_gp *gp) {
    const char *method = json_string_value(json_object_get(description, "method"));
    const size_t rows = (size_t)json_integer_value(json_object_get(description, "rows"));
    const size_t features = json_array_size(json_object_get(description, "features"));
    if (!method || !features || features > SGMC_GP_MOST_FEATURES || rows > SGMC_GP_MOST_ROWS ||
        schema->target_count != 1)
        return false;
    double *centers = SGMC_TAKE(pool, double, features);
    *gp = (sgmc_gp){.method = sgmc_choice_find(sgmc_gp_method_names, method),
                    .schema = schema,
                    .rows = {rows, features, 0, SGMC_TAKE(pool, double, rows *(features + 2)),
                             centers, json_number_value(json_object_get(description, "mean"))},
                    .columns = SGMC_TAKE(pool, size_t, features),
                    .names = SGMC_TAKE(pool, const char *, features),
                    .fixed = SGMC_TAKE(pool, double, features + 2),
                    .usual = SGMC_TAKE(pool, double, features + 2),
                    .widths = SGMC_TAKE(pool, double, features + 2),
                    .places = SGMC_TAKE(pool, size_t, features + 2)};
    if (pool->failed || !gp->method || !read_features(description, centers, gp))
        return false;
    for (size_t part = 1; part < SGMC_GP_PARTS; part++) {
        gp->fixed[first_of(gp, part)] =
            value_or_nan(json_object_get(description, sgmc_gp_part_names[part]));
        gp->usual[first_of(gp, part)] = schema->targets->scale;
    }
    gp->usual[features + SGMC_NOISE] *=
        usual_noise * sqrt(json_number_value(json_object_get(description, "mean_weight")));
    find_places(gp);
    return true;
}

void sgmc_gp_get_input(const sgmc_gp *gp, const sgmc_data *data, size_t row, double *input) {
    const size_t numeric = gp->schema->numeric_count;
    for (size_t f = 0; f < gp->rows.features; f++) {
        const size_t j = gp->columns[f];
        input[f] = j < numeric ? sgmc_element_get(data->element, data->numeric, row * numeric + j)
                               : data->codes[row * gp->schema->factor_count + j - numeric];
    }
}

static void copy_rows(const sgmc_gp *gp, const sgmc_data *data) {
    for (size_t row = 0, kept = 0; kept < gp->rows.count; row++) {
        double *input = gp->rows.values + kept * kernel_size(gp), *rest = input + gp->rows.features;
        sgmc_gp_get_input(gp, data, row, input);
        rest[SGMC_ROW_TARGET] = data->targets[row];
        rest[SGMC_ROW_WEIGHT] = data->weights ? data->weights[row] : 1;
        kept += rest[SGMC_ROW_WEIGHT] > 0;
    }
}

void sgmc_gp_get_kernel(const sgmc_gp *gp, const double *draw, double *kernel) {
    for (size_t i = 0; i < kernel_size(gp); i++)
        kernel[i] = isnan(gp->fixed[i]) ? draw[gp->places[i]] : gp->fixed[i];
}

/* ---- The descriptor ---- */

typedef struct {
    sgmc_gp gp;
    sgmc_process process;
    double *kernel, *slopes, *start;
    bool searched;
} state;

static void create(sgmc_plugin_context *context) {
    sgmc_instance *instance = sgmc_instance_of(context);
    state *s = context->state;
    const sgmc_gp *gp = &s->gp;
    if (!read_description(instance->description, instance->schema, &instance->pool, &s->gp))
        return;
    for (size_t part = 0; part < SGMC_GP_PARTS; part++)
        context->declare(
            context, &(sgmc_plugin_block){sgmc_gp_part_names[part], part ? 0 : gp->rows.features,
                                          is_derived(gp, part) ? SGMC_DERIVED : SGMC_LOWER,
                                          .labels = part ? NULL : gp->names});
    if (gp->method != SGMC_GP_SAMPLED)
        return;
    const double rows = (double)gp->rows.count;
    context->work = 1 + rows * rows * (rows / 2 + 30 + 2 * (double)gp->rows.features);
    copy_rows(gp, instance->data);
    s->process = sgmc_process_create(&gp->rows, true, &instance->pool);
    s->kernel = SGMC_TAKE(&instance->pool, double, kernel_size(gp));
    s->slopes = SGMC_TAKE(&instance->pool, double, kernel_size(gp));
    s->start = SGMC_TAKE(&instance->pool, double, kernel_size(gp));
}

static double log_prior(sgmc_plugin_context *context, const double *theta, double *gradient) {
    const sgmc_gp *gp = &((const state *)context->state)->gp;
    double sum = 0;
    for (size_t i = 0; i < kernel_size(gp); i++)
        if (isnan(gp->fixed[i])) {
            const double value = theta[gp->places[i]], x = log(value / gp->usual[i]);
            const double pull = x / (gp->widths[i] * gp->widths[i]);
            sum -= x * (1 + pull / 2);
            gradient[gp->places[i]] = -(1 + pull) / value;
        }
    return isfinite(sum) ? sum : -INFINITY;
}

static double total_log_likelihood(sgmc_plugin_context *context, const double *theta,
                                   double *gradient) {
    state *s = context->state;
    sgmc_gp_get_kernel(&s->gp, theta, s->kernel);
    const double value = sgmc_process_log_likelihood(&s->process, s->kernel, s->slopes);
    for (size_t i = 0; i < kernel_size(&s->gp); i++)
        if (isnan(s->gp.fixed[i]))
            gradient[s->gp.places[i]] = s->slopes[i] / s->kernel[i];
    return value;
}

static void initialize(sgmc_plugin_context *context, double *theta) {
    state *s = context->state;
    if (!s->searched && !(s->searched = sgmc_gp_search(&s->gp, true, s->start)))
        context->fail(context, "out of memory");
    for (size_t i = 0; i < kernel_size(&s->gp); i++)
        if (isnan(s->gp.fixed[i]))
            theta[s->gp.places[i]] = s->start[i];
}

static void derive(sgmc_plugin_context *context, const double *theta, double *derived) {
    const sgmc_gp *gp = &((const state *)context->state)->gp;
    (void)theta;
    for (size_t i = 0; i < kernel_size(gp); i++)
        if (!isnan(gp->fixed[i]))
            derived[gp->places[i] - context->parameter_count] = gp->fixed[i];
}

static const sgmc_plugin descriptor = {
    SGMC_PLUGIN_HEADER,       .name = "gp",           .state_size = sizeof(state),
    .create = create,         .log_prior = log_prior, .total_log_likelihood = total_log_likelihood,
    .initialize = initialize, .derive = derive,
};

/* ---- The kind ---- */

static sgmc_status request(const sgmc_model_kind *kind, const sgmc_options *options,
                           sgmc_data_request *wanted, sgmc_error *error) {
    (void)kind;
    if (wanted->peers)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--model gp needs all its rows in one process; drop --ranks-per-chain");
    return sgmc_gp_check_kernel(options, error);
}

static sgmc_status describe(const sgmc_model_kind *kind, const sgmc_options *options,
                            const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, json_t *description, sgmc_error *error) {
    SGMC_TRY(sgmc_gp_describe(options, data, schema, listener, description, error));
    SGMC_TRY(sgmc_room_for_blas(error));
    return sgmc_density_describe(kind, options, data, schema, listener, description, error);
}

static sgmc_status build(sgmc_model *model, sgmc_error *error) {
    SGMC_TRY(sgmc_density_build(model, error));
    sgmc_gp *gp = model->gp = SGMC_TAKE(&model->pool, sgmc_gp, 1);
    if (!gp || !read_description(model->description, model->schema, &model->pool, gp) ||
        model->layout.size != kernel_size(gp))
        return model->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_BAD_DESCRIPTION(error);
    for (size_t i = 0; i < model->layout.block_count; i++)
        model->layout.blocks[i].axes[0].name = "feature";
    model->family = SGMC_GAUSSIAN;
    model->settled = gp->method != SGMC_GP_SAMPLED;
    model->inputs =
        (sgmc_inputs){gp->rows.count, gp->rows.count ? kernel_size(gp) : 0, gp->rows.values};
    return SGMC_OK;
}

static void keep_inputs(sgmc_model *model, const sgmc_data *data) {
    copy_rows(model->gp, data);
}

static sgmc_status settle(const sgmc_model *model, const sgmc_listener *listener, double *draw,
                          sgmc_error *error) {
    const sgmc_gp *gp = model->gp;
    memcpy(draw, gp->fixed, kernel_size(gp) * sizeof *draw);
    if (gp->method == SGMC_GP_FIXED)
        return SGMC_OK;
    sgmc_note(listener, "maximising the marginal likelihood of %zu of the %zu rows",
              SGMC_MIN(gp->rows.count, (size_t)SGMC_GP_MOST_FITTED_ROWS), gp->rows.count);
    return sgmc_gp_search(gp, false, draw) ? SGMC_OK : SGMC_OUT_OF_MEMORY(error);
}

static const sgmc_model_methods methods = {describe, build, sgmc_gp_create_predictor,
                                           sgmc_gp_predict};

const sgmc_model_kind sgmc_gaussian_process = {
    .name = "gp",
    .summary = "exact Gaussian-process regression, for up to 20,000 rows",
    .form = SGMC_FORM_DENSITY,
    .traits = SGMC_HAS_KERNEL,
    .target_rule = SGMC_TARGET_REAL,
    .methods = &methods,
    .request = request,
    .ignores = (const char *const[]){"prior", "batch", NULL},
    .plugin = &descriptor,
    .fits_noise = sgmc_gp_fits_noise,
    .keep_inputs = keep_inputs,
    .settle = settle,
};
