/* Works from the columns of `sgmc predict`: the first run's are kept, and the second's streamed. */
#include "posterior/predictive_kl.h"

#include "models/density.h"
#include "posterior/columns.h"
#include "posterior/matching.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    sgmc_predict_inputs inputs[2];
    sgmc_predictive runs[2];
    sgmc_columns columns[2];
    size_t outcomes; /* the first run's classes, or targets */
    size_t *matches; /* [outcomes] their places in the second run */
    double *kept;    /* [rows][the first run's figures] */
    double sum;
    sgmc_pool pool;
} contest;

static sgmc_axis outcomes_of(const sgmc_predictive *run, sgmc_pool *pool) {
    const sgmc_schema *schema = run->schema;
    if (run->family == SGMC_CATEGORICAL)
        return (sgmc_axis){"class", schema->targets->level_count, schema->targets->levels};
    const char **names = SGMC_TAKE(pool, const char *, schema->target_count);
    for (size_t i = 0; names && i < schema->target_count; i++)
        names[i] = schema->targets[i].name;
    return (sgmc_axis){"target", schema->target_count, names};
}

/* Returns why the runs do not predict the same thing, or null. */
static const char *match_outcomes(contest *self, sgmc_pool *texts) {
    const sgmc_predictive *a = &self->runs[0], *b = &self->runs[1];
    if (a->family == SGMC_UNPREDICTED || b->family == SGMC_UNPREDICTED)
        return "a run's model makes no predictions";
    if (a->family != b->family)
        return "the runs predict different kinds of target: numbers, counts or classes";
    if (a->family == SGMC_CATEGORICAL &&
        strcmp(a->schema->targets->name, b->schema->targets->name) != 0)
        return sgmc_pool_format(texts, "the runs predict different targets, %s and %s",
                                a->schema->targets->name, b->schema->targets->name);
    const sgmc_axis axes[2] = {outcomes_of(a, &self->pool), outcomes_of(b, &self->pool)};
    for (int side = 1; side >= 0 && axes[side].labels; side--) {
        self->matches = sgmc_match_axis(&axes[side], &axes[!side], &self->pool);
        for (size_t i = 0; self->matches && i < axes[side].length; i++)
            if (self->matches[i] == SGMC_UNMATCHED)
                return sgmc_pool_format(texts, "only the %s run predicts the %s %s",
                                        side ? "second" : "first", axes[side].name,
                                        axes[side].labels[i]);
    }
    self->outcomes = axes[0].length;
    return NULL;
}

static sgmc_status keep_row(void *context, const sgmc_row *row, sgmc_error *error) {
    const contest *self = context;
    const size_t width = self->columns[0].sweep.figure_count;
    (void)error;
    memcpy(self->kept + row->index * width, row->figures, width * sizeof(double));
    return SGMC_OK;
}

/* Between the double Poisson distributions (Efron, 1986) with these means and sds. */
static double kl_counts(double mean_p, double sd_p, double mean_q, double sd_q) {
    if (mean_p == 0 || mean_q == 0)
        return mean_p == 0 ? mean_q : INFINITY;
    const double dispersion_p = sd_p * sd_p / mean_p, dispersion_q = sd_q * sd_q / mean_q;
    return mean_p * sgmc_kl_exponential(mean_p, mean_q) / dispersion_q +
           sgmc_kl_exponential(dispersion_q, dispersion_p) / 2;
}

static sgmc_status score_row(void *context, const sgmc_row *row, sgmc_error *error) {
    contest *self = context;
    const sgmc_family family = self->runs[0].family;
    const size_t width = self->columns[0].sweep.figure_count;
    double *own = self->kept + row->index * width;
    (void)error;
    if (family == SGMC_CATEGORICAL) { /* the probabilities follow the likeliest class */
        double *other = self->kept + self->runs[0].data.rows * width;
        for (size_t i = 0; i < self->outcomes; i++)
            other[i] = row->figures[1 + self->matches[i]];
        self->sum += sgmc_kl_discrete(self->outcomes, own + 1, other);
        return SGMC_OK;
    }
    for (size_t i = 0, each = width / self->outcomes; i < self->outcomes; i++) {
        const double *p = own + i * each, *q = row->figures + self->matches[i] * each;
        self->sum += (family == SGMC_POISSON ? kl_counts : sgmc_kl_normal)(p[0], p[1], q[0], q[1]);
    }
    return SGMC_OK;
}

static sgmc_status sweep_side(contest *self, int side, sgmc_error *error) {
    sgmc_sweep *sweep = &self->columns[side].sweep;
    sweep->visit = side ? score_row : keep_row;
    sweep->context = self;
    return sgmc_sweep_run(sweep, &self->runs[side], error);
}

/* Each run reads the rows into its own columns and levels. */
static sgmc_status load_rows(contest *self, const sgmc_listener *listener, sgmc_error *error) {
    const char *path = self->inputs[0].data;
    struct stat file;
    if (!strcmp(path, "-") || (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "compare reads --data once for each run, so it cannot be a pipe; save it "
                         "to a file");
    for (int side = 0; side < 2; side++) {
        SGMC_TRY(sgmc_columns_plan(&self->columns[side], &self->runs[side],
                                   &(sgmc_predict_options){0}, error));
        SGMC_TRY(sgmc_predictive_load(&self->runs[side], false, side ? NULL : listener, error));
    }
    return SGMC_OK;
}

static bool reads_column(const sgmc_schema *schema, const char *name) {
    for (size_t j = 0; j < schema->numeric_count; j++)
        if (!strcmp(schema->numeric[j].name, name))
            return true;
    for (size_t j = 0; j < schema->factor_count; j++)
        if (!strcmp(schema->factors[j].name, name))
            return true;
    return false;
}

/* Whether every row that `all` keeps under --drop-missing is complete for `some` too. */
static bool reads_all_of(const sgmc_schema *all, const sgmc_schema *some) {
    bool found = true;
    for (size_t j = 0; found && j < some->numeric_count; j++)
        found = reads_column(all, some->numeric[j].name);
    for (size_t j = 0; found && j < some->factor_count; j++)
        found = reads_column(all, some->factors[j].name);
    return found;
}

static sgmc_status check_rows(const contest *self, sgmc_error *error) {
    const sgmc_predictive *a = &self->runs[0], *b = &self->runs[1];
    if (a->data.rows == b->data.rows &&
        (!a->inputs->drop_missing || reads_all_of(a->schema, b->schema) ||
         reads_all_of(b->schema, a->schema)))
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s: the runs use different columns, and may not read the same rows; give a "
                     "file with a header and no missing values, without --drop-missing",
                     a->inputs->data);
}

static sgmc_status find_kl(contest *self, const sgmc_listener *listener, sgmc_pool *texts,
                           sgmc_divergence *kl, sgmc_error *error) {
    for (int side = 0; side < 2; side++)
        SGMC_TRY(sgmc_predictive_open(&self->runs[side], &self->inputs[side], listener, error));
    /* Where one run is of a built-in model, the code that was named is the other's. */
    for (int side = 0; side < 2; side++)
        if (self->runs[side].model->kind != &sgmc_plugin_kind &&
            self->runs[!side].model->kind == &sgmc_plugin_kind)
            self->inputs[side].model = NULL;
    *kl = (sgmc_divergence){NAN, match_outcomes(self, texts)};
    if (kl->reason)
        return SGMC_OK;
    SGMC_TRY(load_rows(self, listener, error));
    SGMC_TRY(check_rows(self, error));
    const size_t rows = self->runs[0].data.rows;
    self->kept = SGMC_TAKE(&self->pool, double, (rows + 1) * self->columns[0].sweep.figure_count);
    if (self->pool.failed || texts->failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (int side = 0; side < 2; side++)
        SGMC_TRY(sweep_side(self, side, error));
    if (isfinite(self->sum))
        kl->value = self->sum / (double)rows;
    else
        kl->reason = "it is infinite: the second run rules out what the first predicts";
    return SGMC_OK;
}

sgmc_status sgmc_predictive_kl(const sgmc_compare_inputs *inputs, const sgmc_listener *listener,
                               sgmc_pool *texts, sgmc_divergence *kl, sgmc_error *error) {
    contest self = {.inputs = {inputs->predictions, inputs->predictions}};
    for (int side = 0; side < 2; side++)
        self.inputs[side].run = inputs->runs[side];
    const sgmc_status status = find_kl(&self, listener, texts, kl, error);
    for (int side = 0; side < 2; side++)
        sgmc_predictive_close(&self.runs[side]);
    sgmc_pool_release(&self.pool);
    return status;
}
