/* Which columns a regression has, how they are scaled, and what its draws are called. */
#include "models/regression.h"

#include <math.h>

enum { MOST_COEFFICIENTS = 10000000 };

static void scale_column(sgmc_column *column, bool centered) {
    column->center = centered ? column->mean : 0;
    column->scale = centered ? column->sd : hypot(column->mean, column->sd);
}

static sgmc_status describe(const sgmc_model_kind *kind, const sgmc_options *options,
                            const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, json_t *description, sgmc_error *error) {
    (void)data;
    sgmc_column *target = &schema->targets[0];
    /* Equal counts over different exposures do inform. A Gaussian's priors need the target's sd. */
    if (kind->family == SGMC_GAUSSIAN || !(options->prior_only || options->offset))
        SGMC_TRY(sgmc_schema_check_targets_vary(schema, options->data, error));
    if (options->offset && target->level_count > 2)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--offset has no meaning with more than two classes; drop it");
    json_t *features = json_array();
    bool failed =
        json_object_set_new(description, "features", features) ||
        json_object_set_new(description, "intercept", json_boolean(!options->no_intercept));
    bool anchored = !options->no_intercept;
    size_t dropped = 0;
    const char *example = NULL;
    for (size_t j = 0; j < schema->numeric_count && !failed; j++) {
        sgmc_column *column = &schema->numeric[j];
        if (column->sd == 0 && (anchored || column->mean == 0)) {
            example = dropped++ ? example : column->name;
            continue;
        }
        if (column->sd == 0) {
            anchored = true;
            column->scale = column->mean;
        }
        failed = json_array_append_new(features, json_integer((json_int_t)j));
    }
    for (size_t j = 0; j < schema->factor_count; j++)
        if (schema->factors[j].level_count == 1 && (anchored || j > 0))
            example = dropped++ ? example : schema->factors[j].name;
    if (dropped == 1)
        sgmc_note(listener, "dropped the feature '%s', which is constant", example);
    else if (dropped)
        sgmc_note(listener, "dropped %zu constant features, the first being '%s'", dropped,
                  example);
    if (!options->no_standardize) {
        for (size_t j = 0; j < schema->numeric_count; j++)
            if (schema->numeric[j].sd > 0)
                scale_column(&schema->numeric[j], anchored);
        if (kind->family == SGMC_GAUSSIAN) {
            target->center = anchored ? target->mean : 0;
            target->scale = target->sd;
        }
    }
    return failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

/* Reads the numeric columns in use, and finds the column of ones and the width. */
static bool read_columns(const sgmc_model *model, const json_t *features, sgmc_regression *r) {
    const sgmc_schema *schema = model->schema;
    r->anchor = r->intercept ? 0 : SIZE_MAX;
    for (size_t j = 0; j < r->feature_count; j++) {
        size_t index = (size_t)json_integer_value(json_array_get(features, j));
        if (index >= schema->numeric_count || (j && index <= r->features[j - 1]))
            return false;
        r->features[j] = index;
        if (schema->numeric[index].sd == 0 && r->anchor == SIZE_MAX)
            r->anchor = j;
    }
    r->all_levels = r->anchor == SIZE_MAX && schema->factor_count;
    r->dense = r->intercept + r->feature_count;
    r->width = r->dense + r->all_levels;
    for (size_t f = 0; f < schema->factor_count; f++) {
        r->factor_columns[f] = r->width;
        r->width += schema->factors[f].level_count - 1;
    }
    r->anchor = SGMC_MIN(r->anchor, r->width);
    return true;
}

static void set_column(sgmc_regression *r, size_t j, sgmc_column column) {
    r->names[j] = column.name;
    r->mean[j] = column.mean;
    r->sd[j] = column.sd;
    r->center[j] = column.center;
    r->scale[j] = column.scale;
}

static void fill_columns(sgmc_model *model, sgmc_regression *r) {
    const sgmc_schema *schema = model->schema;
    const double rows = (double)schema->rows;
    size_t j = 0;
    if (r->intercept)
        set_column(r, j++, (sgmc_column){.name = "intercept", .mean = 1, .scale = 1});
    for (size_t i = 0; i < r->feature_count; i++)
        set_column(r, j++, schema->numeric[r->features[i]]);
    for (size_t f = 0; f < schema->factor_count; f++) {
        const sgmc_column *factor = &schema->factors[f];
        for (size_t level = !(r->all_levels && f == 0); level < factor->level_count; level++) {
            double share = (double)factor->level_rows[level] / rows;
            set_column(r, j++,
                       (sgmc_column){.name = sgmc_pool_format(&model->pool, "%s=%s", factor->name,
                                                              factor->levels[level]),
                                     .mean = share,
                                     .sd = sqrt(share * (1 - share) * rows / fmax(rows - 1, 1)),
                                     .scale = 1});
        }
    }
}

static void lay_out(sgmc_model *model, const sgmc_regression *r) {
    const sgmc_column *target = &model->schema->targets[0];
    sgmc_axis features = {"feature", r->width - r->intercept, r->names + r->intercept};
    sgmc_axis classes = {"class", r->outputs, NULL}, *each = NULL;
    if (model->kind->target_rule == SGMC_TARGET_CLASSES) {
        classes.labels = target->levels + 1;
        each = &classes;
    }
    if (r->intercept)
        sgmc_layout_add(&model->layout, "intercept", each, NULL);
    if (features.length)
        sgmc_layout_add(&model->layout, "coef", each, &features);
    if (model->family == SGMC_GAUSSIAN)
        sgmc_layout_add(&model->layout, "sigma", NULL, NULL);
}

static sgmc_status build(sgmc_model *model, sgmc_error *error) {
    sgmc_pool *pool = &model->pool;
    const json_t *features = json_object_get(model->description, "features");
    sgmc_regression *r = model->regression = SGMC_TAKE(pool, sgmc_regression, 1);
    if (!r)
        return SGMC_OUT_OF_MEMORY(error);
    r->intercept = json_is_true(json_object_get(model->description, "intercept"));
    r->feature_count = json_array_size(features);
    r->features = SGMC_TAKE(pool, size_t, r->feature_count);
    r->factor_columns = SGMC_TAKE(pool, size_t, model->schema->factor_count);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    size_t classes = model->family == SGMC_CATEGORICAL ? model->schema->targets[0].level_count : 2;
    if (classes < 2 || !read_columns(model, features, r))
        return SGMC_BAD_DESCRIPTION(error);
    r->outputs = classes - 1;
    r->coefficients = r->outputs * r->width;
    r->size = r->coefficients + (model->family == SGMC_GAUSSIAN);
    if (!r->width)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "no feature is left to fit; add one, or drop --no-intercept");
    if (r->coefficients > MOST_COEFFICIENTS)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "the model would have %zu coefficients, and the limit is %d; --drop "
                         "columns with very many levels",
                         r->coefficients, MOST_COEFFICIENTS);
    r->names = SGMC_TAKE(pool, const char *, r->width);
    r->mean = SGMC_TAKE(pool, double, r->width);
    r->sd = SGMC_TAKE(pool, double, r->width);
    r->center = SGMC_TAKE(pool, double, r->width);
    r->scale = SGMC_TAKE(pool, double, r->width);
    model->layout = (sgmc_layout){SGMC_DOUBLE, .blocks = SGMC_TAKE(pool, sgmc_block, 3)};
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    fill_columns(model, r);
    lay_out(model, r);
    return SGMC_OK;
}

/* A draw has every output's intercept first. */
static size_t place_in_draw(const sgmc_regression *r, size_t output, size_t column) {
    if (!r->intercept)
        return output * r->width + column;
    return column ? r->outputs + output * (r->width - 1) + column - 1 : output;
}

void sgmc_regression_export(const sgmc_model *model, const double *theta, double *draw) {
    const sgmc_regression *r = model->regression;
    const sgmc_column *target = &model->schema->targets[0];
    for (size_t k = 0; k < r->outputs; k++) {
        const double *row = theta + k * r->width;
        double at_zero = target->center;
        for (size_t j = 0; j < r->width; j++)
            if (j != r->anchor) {
                const double coef = draw[place_in_draw(r, k, j)] =
                    row[j] * target->scale / r->scale[j];
                at_zero -= coef * r->center[j];
            }
        if (r->anchor < r->width)
            draw[place_in_draw(r, k, r->anchor)] =
                (at_zero + row[r->anchor] * target->scale) / r->scale[r->anchor];
    }
    if (model->family == SGMC_GAUSSIAN)
        draw[r->coefficients] = exp(theta[r->coefficients]) * target->scale;
}

void sgmc_regression_import(const sgmc_model *model, const double *draw, double *theta) {
    const sgmc_regression *r = model->regression;
    const sgmc_column *target = &model->schema->targets[0];
    for (size_t k = 0; k < r->outputs; k++) {
        double *row = theta + k * r->width, at_center = -target->center;
        for (size_t j = 0; j < r->width; j++) {
            const double coef = draw[place_in_draw(r, k, j)];
            row[j] = coef * r->scale[j] / target->scale;
            at_center += j == r->anchor ? 0 : coef * r->center[j];
        }
        if (r->anchor < r->width)
            row[r->anchor] += at_center / target->scale;
    }
    if (model->family == SGMC_GAUSSIAN)
        theta[r->coefficients] = log(draw[r->coefficients] / target->scale);
}

static const sgmc_model_methods methods = {describe, build, sgmc_regression_create_predictor,
                                           sgmc_regression_predict};

const sgmc_model_kind sgmc_linear = {
    .name = "linear",
    .summary = "linear regression with Gaussian noise",
    .traits = SGMC_HAS_COEFFICIENTS | SGMC_HAS_SIGMA_PRIOR,
    .family = SGMC_GAUSSIAN,
    .target_rule = SGMC_TARGET_REAL,
    .methods = &methods,
};

const sgmc_model_kind sgmc_logistic = {
    .name = "logistic",
    .summary = "two classes; the log-odds of the second",
    .traits = SGMC_HAS_COEFFICIENTS,
    .family = SGMC_CATEGORICAL,
    .target_rule = SGMC_TARGET_BINARY,
    .methods = &methods,
};

const sgmc_model_kind sgmc_poisson = {
    .name = "poisson",
    .summary = "counts, with a log link",
    .traits = SGMC_HAS_COEFFICIENTS,
    .family = SGMC_POISSON,
    .target_rule = SGMC_TARGET_COUNT,
    .methods = &methods,
};

const sgmc_model_kind sgmc_softmax = {
    .name = "softmax",
    .summary = "several classes; log-odds against the first",
    .traits = SGMC_HAS_COEFFICIENTS,
    .family = SGMC_CATEGORICAL,
    .target_rule = SGMC_TARGET_CLASSES,
    .methods = &methods,
};
