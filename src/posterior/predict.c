/* The tables of `sgmc predict`. */
#include "posterior/output.h"
#include "posterior/scores.h"
#include "posterior/selection.h"
#include "posterior/sweep.h"

#include <math.h>

static const double DEFAULT_LEVELS[] = {0.05, 0.95};

typedef struct {
    sgmc_predictive predictive;
    sgmc_output *output;
    const double *levels;
    size_t level_count;
    sgmc_mixture *mixture;
    sgmc_sweep sweep;
} table;

static sgmc_status end_row(const table *self, sgmc_error *error) {
    sgmc_output_end_row(self->output);
    return sgmc_output_check(self->output, error);
}

static sgmc_status write_values(void *context, const sgmc_row *row, sgmc_error *error) {
    const table *self = context;
    for (size_t target = 0; target < self->predictive.schema->target_count; target++) {
        SGMC_TRY(sgmc_row_get_mixture(row, &self->predictive, target, self->mixture, error));
        sgmc_output_double(self->output, self->mixture->mean);
        sgmc_output_double(self->output, self->mixture->sd);
        for (size_t i = 0; i < self->level_count; i++) {
            double quantile = sgmc_mixture_quantile(self->mixture, self->levels[i]);
            /* The shortest form of a round count has an exponent, which integer parsers refuse. */
            if (self->predictive.family == SGMC_POISSON && quantile < 0x1p53)
                sgmc_output_count(self->output, (size_t)quantile);
            else
                sgmc_output_double(self->output, quantile);
        }
        sgmc_output_double(self->output, self->mixture->sd_epistemic);
    }
    return end_row(self, error);
}

static sgmc_status write_classes(void *context, const sgmc_row *row, sgmc_error *error) {
    const table *self = context;
    const sgmc_column *classes = self->predictive.schema->targets;
    size_t likeliest = sgmc_likeliest_class(row->probabilities, classes->level_count);
    sgmc_output_text(self->output, classes->levels[likeliest]);
    double entropy = 0;
    for (size_t i = 0; i < classes->level_count; i++) {
        double probability = row->probabilities[i];
        sgmc_output_double(self->output, probability);
        entropy -= probability > 0 ? probability * log(probability) : 0;
    }
    sgmc_output_double(self->output, entropy);
    sgmc_output_double(self->output, fmax(entropy - row->mean_entropy, 0));
    for (size_t index = 0; index < self->sweep.series_count; index++) {
        double *logs = row->series + index * row->stride;
        for (size_t i = 0; i < self->level_count; i++)
            sgmc_output_double(self->output, sgmc_quantile_from_logs(logs, self->predictive.draws,
                                                                     self->levels[i]));
    }
    return end_row(self, error);
}

static sgmc_status write_functions(void *context, const sgmc_row *row, sgmc_error *error) {
    const table *self = context;
    for (size_t index = 0; index < self->sweep.series_count; index++) {
        double *series = row->series + index * row->stride;
        if (self->predictive.family != SGMC_GAUSSIAN)
            self->predictive.kernels->mixture->exponentials(series, self->predictive.draws, series);
        for (size_t draw = 0; draw < self->predictive.draws; draw++) {
            if (!isfinite(series[draw]))
                return sgmc_predictive_fail_row(&self->predictive, row->index, error);
            sgmc_output_double(self->output, series[draw]);
        }
    }
    return end_row(self, error);
}

/* `name` is null when its pool has failed, which the caller reports. */
static void write_name(const table *self, const char *name) {
    if (name)
        sgmc_output_text(self->output, name);
}

/* What the columns of a kept output start with: nothing where it is the only one. */
static const char *prefix_of(const table *self, size_t index, sgmc_pool *pool) {
    const sgmc_schema *schema = self->predictive.schema;
    const char *prefix = NULL;
    if (self->predictive.family == SGMC_CATEGORICAL && self->sweep.series_count > 1)
        prefix = sgmc_pool_format(pool, "p_%s_", schema->targets->levels[index]);
    else if (schema->target_count > 1)
        prefix = sgmc_pool_format(pool, "%s_", schema->targets[index].name);
    return prefix ? prefix : "";
}

static void name_quantiles(const table *self, const char *prefix, sgmc_pool *pool) {
    for (size_t i = 0; i < self->level_count; i++)
        write_name(self, sgmc_pool_format(pool, "%sq%.12g", prefix, 100 * self->levels[i]));
}

static void plan_values(table *self, sgmc_pool *pool) {
    self->sweep.visit = write_values;
    self->sweep.series_count = self->predictive.outputs;
    sgmc_mixture_use use = {.quantiles = self->level_count};
    for (size_t i = 0; i < self->level_count; i++)
        use.far_tails |= self->levels[i] < 0.001 || self->levels[i] > 0.999;
    self->mixture =
        sgmc_mixture_create(self->predictive.kernels, self->predictive.draws, use, pool);
    for (size_t target = 0; target < self->predictive.schema->target_count; target++) {
        const char *prefix = prefix_of(self, target, pool);
        write_name(self, sgmc_pool_format(pool, "%smean", prefix));
        write_name(self, sgmc_pool_format(pool, "%ssd", prefix));
        name_quantiles(self, prefix, pool);
        write_name(self, sgmc_pool_format(pool, "%ssd_epistemic", prefix));
    }
}

/* Of two classes, the second tells everything. */
static void keep_classes(table *self) {
    bool two = self->predictive.outputs == 2;
    self->sweep.first_series = two;
    self->sweep.series_count = self->predictive.outputs - two;
}

static void plan_classes(table *self, sgmc_pool *pool) {
    const sgmc_column *classes = self->predictive.schema->targets;
    self->sweep.visit = write_classes;
    self->sweep.class_means = true;
    if (classes->level_count == 2 || self->levels != DEFAULT_LEVELS)
        keep_classes(self);
    write_name(self, "class");
    for (size_t i = 0; i < classes->level_count; i++)
        write_name(self, sgmc_pool_format(pool, "p_%s", classes->levels[i]));
    write_name(self, "entropy");
    write_name(self, "mutual_information");
    for (size_t index = 0; index < self->sweep.series_count; index++)
        name_quantiles(self, prefix_of(self, index, pool), pool);
}

static void plan_functions(table *self, sgmc_pool *pool) {
    self->sweep.visit = write_functions;
    self->sweep.series_count = self->predictive.schema->target_count;
    if (self->predictive.family == SGMC_CATEGORICAL)
        keep_classes(self);
    for (size_t index = 0; index < self->sweep.series_count; index++) {
        const char *prefix = prefix_of(self, index, pool);
        for (size_t draw = 0; draw < self->predictive.draws; draw++)
            write_name(self, sgmc_pool_format(pool, "%sf%zu", prefix, draw + 1));
    }
}

static sgmc_status check_levels(const sgmc_predict_options *options, sgmc_error *error) {
    if (options->functions && options->level_count)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "give --functions or --quantiles, not both");
    for (size_t i = 0; i < options->level_count; i++) {
        double level = options->levels[i];
        if (!(level >= SGMC_LEVEL_MARGIN && level <= 1 - SGMC_LEVEL_MARGIN))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "--quantiles: the level %.12g is not between %g and 1 - %g", level,
                             SGMC_LEVEL_MARGIN, SGMC_LEVEL_MARGIN);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (options->levels[earlier] == level)
                return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--quantiles lists %.12g twice", level);
    }
    return SGMC_OK;
}

static sgmc_status write_table(table *self, const sgmc_predict_inputs *inputs,
                               const sgmc_predict_options *options, const sgmc_listener *listener,
                               sgmc_error *error) {
    sgmc_predictive *predictive = &self->predictive;
    SGMC_TRY(sgmc_predictive_open(predictive, inputs, listener, error));
    if (options->functions > predictive->draws)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--functions %zu: each function is a draw, and there are only %zu",
                         options->functions, predictive->draws);
    const char *paths[] = {inputs->run, inputs->data, inputs->labels};
    SGMC_TRY(sgmc_output_create(options->output, paths, SGMC_COUNT(paths), &self->output, error));
    SGMC_TRY(sgmc_predictive_load(predictive, false, listener, error));
    if (options->functions) {
        predictive->draws = options->functions;
        plan_functions(self, &predictive->pool);
    } else if (predictive->family == SGMC_CATEGORICAL) {
        plan_classes(self, &predictive->pool);
    } else {
        plan_values(self, &predictive->pool);
    }
    if (predictive->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(end_row(self, error));
    SGMC_TRY(sgmc_sweep_run(&self->sweep, predictive, error));
    return sgmc_output_commit(self->output, error);
}

sgmc_status sgmc_predict(const sgmc_predict_inputs *inputs, const sgmc_predict_options *options,
                         const sgmc_listener *listener, sgmc_error *error) {
    SGMC_TRY(check_levels(options, error));
    table self = {
        .levels = options->level_count ? options->levels : DEFAULT_LEVELS,
        .level_count = options->level_count ? options->level_count : SGMC_COUNT(DEFAULT_LEVELS),
        .sweep.context = &self,
    };
    sgmc_status status = write_table(&self, inputs, options, listener, error);
    sgmc_output_destroy(self.output);
    sgmc_predictive_close(&self.predictive);
    return status;
}
