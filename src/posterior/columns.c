#include "posterior/columns.h"

#include "posterior/scores.h"
#include "posterior/selection.h"

#include <math.h>

enum { MOST_FUNCTIONS = 1000000 };
static const double DEFAULT_LEVELS[] = {0.05, 0.95};

/* A Gaussian process leaves the function uncertain even when its draw is given. */
static double epistemic_sd(const sgmc_predictive *predictive, const sgmc_row *row) {
    if (!predictive->model->gp)
        return row->mixture->sd_epistemic;
    const double *variances = row->series + 2 * row->stride;
    return hypot(row->mixture->sd_epistemic,
                 sqrt(predictive->kernels->mixture->describe(variances, predictive->draws).mean));
}

static bool digest_values(const void *context, const sgmc_row *row) {
    const sgmc_columns *self = context;
    double *figure = row->figures;
    for (size_t target = 0; target < self->predictive->schema->target_count; target++) {
        if (!sgmc_row_set_mixture(row, self->predictive, target))
            return false;
        *figure++ = row->mixture->mean;
        *figure++ = row->mixture->sd;
        for (size_t i = 0; i < self->level_count; i++)
            *figure++ = sgmc_mixture_quantile(row->mixture, self->levels[i]);
        *figure++ = epistemic_sd(self->predictive, row);
    }
    return true;
}

static bool digest_classes(const void *context, const sgmc_row *row) {
    const sgmc_columns *self = context;
    const size_t classes = self->predictive->outputs;
    double *figure = row->figures, entropy = 0;
    *figure++ = (double)sgmc_likeliest_class(row->probabilities, classes);
    for (size_t i = 0; i < classes; i++) {
        const double probability = *figure++ = row->probabilities[i];
        entropy -= probability > 0 ? probability * log(probability) : 0;
    }
    *figure++ = entropy;
    *figure++ = fmax(entropy - row->mean_entropy, 0);
    for (size_t index = 0; index < self->sweep.series_count; index++)
        for (size_t i = 0; i < self->level_count; i++)
            *figure++ = sgmc_quantile_from_logs(row->series + index * row->stride,
                                                self->predictive->draws, self->levels[i]);
    return true;
}

static bool digest_functions(const void *context, const sgmc_row *row) {
    const sgmc_columns *self = context;
    const size_t draws = self->predictive->draws;
    bool finite = true;
    for (size_t index = 0; index < self->sweep.series_count; index++) {
        double *series = row->series + index * row->stride;
        if (self->predictive->family == SGMC_POISSON ||
            self->predictive->family == SGMC_CATEGORICAL)
            self->predictive->kernels->mixture->exponentials(series, draws, series);
        for (size_t draw = 0; draw < draws; draw++) {
            row->figures[index * draws + draw] = series[draw];
            finite &= isfinite(series[draw]) != 0;
        }
    }
    return finite;
}

static bool make_room(sgmc_columns *self, size_t count, sgmc_pool *pool) {
    self->names = SGMC_TAKE(pool, const char *, count);
    self->kinds = SGMC_TAKE(pool, sgmc_figure, count);
    return !pool->failed;
}

static void add(sgmc_columns *self, sgmc_figure kind, const char *name) {
    self->kinds[self->sweep.figure_count] = kind;
    self->names[self->sweep.figure_count++] = name;
}

/* What the columns of a kept output start with: nothing where it is the only one. */
static const char *prefix_of(const sgmc_columns *self, size_t index, sgmc_pool *pool) {
    const sgmc_schema *schema = self->predictive->schema;
    const char *prefix = NULL;
    if (self->predictive->family == SGMC_CATEGORICAL && self->sweep.series_count > 1)
        prefix = sgmc_pool_format(pool, "p_%s_", schema->targets->levels[index]);
    else if (schema->target_count > 1)
        prefix = sgmc_pool_format(pool, "%s_", schema->targets[index].name);
    return prefix ? prefix : "";
}

static void add_quantiles(sgmc_columns *self, const char *prefix, sgmc_pool *pool) {
    for (size_t i = 0; i < self->level_count; i++)
        add(self, self->predictive->family == SGMC_POISSON ? SGMC_FIGURE_COUNT : SGMC_FIGURE_REAL,
            sgmc_pool_format(pool, "%sq%.12g", prefix, 100 * self->levels[i]));
}

static void plan_values(sgmc_columns *self, sgmc_pool *pool) {
    const size_t targets = self->predictive->schema->target_count;
    self->sweep.digest = digest_values;
    self->sweep.series_count = self->predictive->outputs;
    self->sweep.use.quantiles = self->level_count;
    for (size_t i = 0; i < self->level_count; i++)
        self->sweep.use.far_tails |= self->levels[i] < 0.001 || self->levels[i] > 0.999;
    if (!make_room(self, targets * (3 + self->level_count), pool))
        return;
    for (size_t target = 0; target < targets; target++) {
        const char *prefix = prefix_of(self, target, pool);
        add(self, SGMC_FIGURE_REAL, sgmc_pool_format(pool, "%smean", prefix));
        add(self, SGMC_FIGURE_REAL, sgmc_pool_format(pool, "%ssd", prefix));
        add_quantiles(self, prefix, pool);
        add(self, SGMC_FIGURE_REAL, sgmc_pool_format(pool, "%ssd_epistemic", prefix));
    }
}

/* Of two classes, the second tells everything. */
static void keep_classes(sgmc_columns *self) {
    bool two = self->predictive->outputs == 2;
    self->sweep.first_series = two;
    self->sweep.series_count = self->predictive->outputs - two;
}

static void plan_classes(sgmc_columns *self, sgmc_pool *pool) {
    const sgmc_column *classes = self->predictive->schema->targets;
    self->sweep.digest = digest_classes;
    self->sweep.class_means = true;
    if (classes->level_count == 2 || self->levels != DEFAULT_LEVELS)
        keep_classes(self);
    if (!make_room(self, 3 + classes->level_count + self->sweep.series_count * self->level_count,
                   pool))
        return;
    add(self, SGMC_FIGURE_CLASS, "class");
    for (size_t i = 0; i < classes->level_count; i++)
        add(self, SGMC_FIGURE_REAL, sgmc_pool_format(pool, "p_%s", classes->levels[i]));
    add(self, SGMC_FIGURE_REAL, "entropy");
    add(self, SGMC_FIGURE_REAL, "mutual_information");
    for (size_t index = 0; index < self->sweep.series_count; index++)
        add_quantiles(self, prefix_of(self, index, pool), pool);
}

static void plan_functions(sgmc_columns *self, size_t count, sgmc_pool *pool) {
    self->sweep.digest = digest_functions;
    self->sweep.series_count = self->predictive->schema->target_count;
    if (self->predictive->family == SGMC_CATEGORICAL)
        keep_classes(self);
    if (!make_room(self, self->sweep.series_count * count, pool))
        return;
    for (size_t index = 0; index < self->sweep.series_count; index++) {
        const char *prefix = prefix_of(self, index, pool);
        for (size_t draw = 0; draw < count; draw++)
            add(self, SGMC_FIGURE_REAL, sgmc_pool_format(pool, "%sf%zu", prefix, draw + 1));
    }
}

sgmc_status sgmc_columns_check(const sgmc_predict_options *options, sgmc_error *error) {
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

sgmc_status sgmc_columns_plan(sgmc_columns *columns, sgmc_predictive *predictive,
                              const sgmc_predict_options *options, sgmc_error *error) {
    *columns = (sgmc_columns){.predictive = predictive,
                              .levels = options->level_count ? options->levels : DEFAULT_LEVELS,
                              .level_count = options->level_count ? options->level_count
                                                                  : SGMC_COUNT(DEFAULT_LEVELS),
                              .sweep.digest_context = columns};

    SGMC_TRY(sgmc_predictive_attach(predictive, false, error));
    if (options->functions > MOST_FUNCTIONS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--functions takes at most %d", MOST_FUNCTIONS);
    if (options->functions > predictive->draws && !predictive->model->gp)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--functions %zu: each function is a draw, and there are only %zu",
                         options->functions, predictive->draws);
    if (options->functions) {
        predictive->draws = SGMC_MIN(predictive->draws, options->functions);
        plan_functions(columns, options->functions, &predictive->pool);
    } else if (predictive->family == SGMC_CATEGORICAL) {
        plan_classes(columns, &predictive->pool);
    } else {
        plan_values(columns, &predictive->pool);
    }
    return predictive->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}
