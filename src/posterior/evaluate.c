/* The scores of `sgmc evaluate`. */
#include "core/path.h"
#include "posterior/scores.h"
#include "posterior/sweep.h"
#include "store/pointwise.h"

#include <math.h>
#include <string.h>

/* A row's figures are its log-likelihood, then its probabilities, or these for each target. */
enum { LOG_LIK, RESIDUAL, CRPS, BELOW, THROUGH, VALUE_FIGURES };

enum { MOST_POINTS = 1000 };

typedef struct {
    sgmc_predictive predictive;
    sgmc_pointwise *pointwise;
    double largest_weight;
    sgmc_tally all, *by_target;
} scorer;

typedef struct {
    sgmc_evaluation evaluation;
    sgmc_pool pool;
} owned_evaluation;

/* A Gaussian's weight is a precision, which its sd has taken in already. */
static double weight_of(const sgmc_predictive *predictive, size_t row) {
    double weight = predictive->data.weights ? predictive->data.weights[row] : 1;
    return predictive->family == SGMC_GAUSSIAN ? weight > 0 : weight;
}

/* Weights count in the scores by their ratios, and this keeps their squares in range. */
static double share_of(const scorer *self, size_t row) {
    return weight_of(&self->predictive, row) / self->largest_weight;
}

static sgmc_status keep_row(const scorer *self, size_t row, const double *log_likelihoods,
                            sgmc_error *error) {
    if (!self->pointwise)
        return SGMC_OK;
    return sgmc_pointwise_put_row(self->pointwise, log_likelihoods,
                                  weight_of(&self->predictive, row), error);
}

static double log_mean(const scorer *self, const double *log_likelihoods) {
    size_t draws = self->predictive.draws;
    return self->predictive.kernels->mixture->log_sum_exp(log_likelihoods, draws) -
           log((double)draws);
}

static size_t predicted_targets(const sgmc_predictive *predictive) {
    return predictive->family == SGMC_UNPREDICTED ? 0 : predictive->schema->target_count;
}

/* Whether the last output is the row's log-likelihood, which is of all its targets together. */
static bool is_scored_by_model(const sgmc_predictive *predictive) {
    return predictive->family == SGMC_SIMULATED || predictive->family == SGMC_UNPREDICTED;
}

static bool take_own_score(const scorer *self, const sgmc_row *row) {
    const sgmc_predictive *predictive = &self->predictive;
    const size_t draws = predictive->draws;
    memmove(row->series, row->series + (predictive->outputs - 1) * row->stride,
            draws * sizeof(double));
    bool possible = false;
    for (size_t draw = 0; draw < draws; draw++) {
        if (isnan(row->series[draw]))
            return false;
        possible |= row->series[draw] > -INFINITY;
    }
    row->figures[0] = possible ? log_mean(self, row->series) : -INFINITY;
    return true;
}

/* Leaves each draw's joint log-likelihood in the first series, whose own target is done by then. */
static bool digest_values(const void *context, const sgmc_row *row) {
    const scorer *self = context;
    const sgmc_predictive *predictive = &self->predictive;
    const size_t targets = predicted_targets(predictive);
    if (share_of(self, row->index) == 0)
        return true;
    for (size_t target = 0; target < targets; target++) {
        if (!sgmc_row_set_mixture(row, predictive, target))
            return false;
        const double value = predictive->data.targets[row->index * targets + target];
        double *figures = row->figures + 1 + target * VALUE_FIGURES;
        double *each = row->series + target * row->stride;
        figures[RESIDUAL] = value - row->mixture->mean;
        figures[CRPS] = sgmc_mixture_crps(row->mixture, value);
        const sgmc_rank rank = sgmc_mixture_rank(row->mixture, value);
        figures[BELOW] = rank.below;
        figures[THROUGH] = rank.through;
        figures[LOG_LIK] = NAN;
        if (is_scored_by_model(predictive))
            continue;
        sgmc_mixture_log_likelihoods(row->mixture, value, each);
        row->figures[0] = figures[LOG_LIK] = log_mean(self, each);
        for (size_t draw = 0; target > 0 && draw < predictive->draws; draw++)
            row->series[draw] += each[draw];
    }
    if (is_scored_by_model(predictive))
        return take_own_score(self, row);
    if (targets > 1)
        row->figures[0] = log_mean(self, row->series);
    return true;
}

static sgmc_status score_values(void *context, const sgmc_row *row, sgmc_error *error) {
    scorer *self = context;
    const size_t targets = predicted_targets(&self->predictive);
    const double share = share_of(self, row->index);
    for (size_t target = 0; target < targets && share > 0; target++) {
        const double *figures = row->figures + 1 + target * VALUE_FIGURES;
        const sgmc_rank rank = {.below = figures[BELOW], .through = figures[THROUGH]};
        sgmc_tally_row(&self->by_target[target], share,
                       targets > 1 ? figures[LOG_LIK] : row->figures[0]);
        sgmc_tally_value(&self->by_target[target], share, figures[RESIDUAL], figures[CRPS], rank);
        sgmc_tally_value(&self->all, share / (double)targets, figures[RESIDUAL], figures[CRPS],
                         rank);
    }
    if (share > 0)
        sgmc_tally_row(&self->all, share, row->figures[0]);
    return keep_row(self, row->index, row->series, error);
}

static bool digest_classes(const void *context, const sgmc_row *row) {
    const scorer *self = context;
    row->figures[0] = row->log_observed;
    memcpy(row->figures + 1, row->probabilities, self->predictive.outputs * sizeof(double));
    return true;
}

static sgmc_status score_classes(void *context, const sgmc_row *row, sgmc_error *error) {
    scorer *self = context;
    double share = share_of(self, row->index);
    if (share > 0) {
        sgmc_tally_row(&self->all, share, row->figures[0]);
        sgmc_tally_class(&self->all, share, row->figures + 1, self->predictive.outputs,
                         (size_t)self->predictive.data.targets[row->index]);
    }
    return keep_row(self, row->index, row->series, error);
}

static sgmc_status score_rows(scorer *self, sgmc_error *error) {
    sgmc_predictive *predictive = &self->predictive;
    sgmc_pool *pool = &predictive->pool;
    for (size_t row = 0; row < predictive->data.rows; row++)
        self->largest_weight = fmax(self->largest_weight, weight_of(predictive, row));
    sgmc_sweep sweep = {.digest_context = self, .context = self};
    if (predictive->family == SGMC_CATEGORICAL) {
        sweep.digest = digest_classes;
        sweep.visit = score_classes;
        sweep.class_means = sweep.observed_series = true;
        sweep.series_count = self->pointwise != NULL;
        sweep.figure_count = 1 + predictive->outputs;
        self->by_target = &self->all;
    } else {
        sweep.digest = digest_values;
        sweep.visit = score_values;
        sweep.series_count = predictive->outputs;
        sweep.figure_count = 1 + VALUE_FIGURES * predictive->schema->target_count;
        sweep.use.crps = true;
        self->by_target = SGMC_TAKE(pool, sgmc_tally, predictive->schema->target_count);
    }
    return pool->failed ? SGMC_OUT_OF_MEMORY(error) : sgmc_sweep_run(&sweep, predictive, error);
}

static size_t pick_points(const sgmc_predictive *predictive, sgmc_data_point *points) {
    const sgmc_schema *schema = predictive->schema;
    const sgmc_data *data = &predictive->data;
    if (schema->numeric_count != 1 || schema->factor_count || schema->target_count != 1)
        return 0;
    const size_t count = SGMC_MIN(data->rows, MOST_POINTS);
    for (size_t i = 0; i < count; i++) {
        const size_t row = i * data->rows / count;
        points[i] = (sgmc_data_point){sgmc_element_get(data->element, data->numeric, row),
                                      data->targets[row]};
    }
    return count;
}

static sgmc_status report(const scorer *self, sgmc_evaluation **evaluation, sgmc_error *error) {
    const sgmc_schema *schema = self->predictive.schema;
    bool classification = self->predictive.family == SGMC_CATEGORICAL;
    sgmc_pool pool = {0};
    owned_evaluation *owned = SGMC_TAKE(&pool, owned_evaluation, 1);
    sgmc_target_scores *targets = SGMC_TAKE(&pool, sgmc_target_scores, schema->target_count);
    sgmc_calibration_point *calibration =
        SGMC_TAKE(&pool, sgmc_calibration_point, SGMC_CALIBRATION_INTERVALS);
    sgmc_data_point *points = SGMC_TAKE(&pool, sgmc_data_point, MOST_POINTS);
    for (size_t i = 0; !pool.failed && i < schema->target_count; i++) {
        targets[i].name = sgmc_pool_format(&pool, "%s", schema->targets[i].name);
        targets[i].scores = sgmc_tally_scores(&self->by_target[i], classification);
    }
    if (pool.failed) {
        sgmc_pool_release(&pool);
        return SGMC_OUT_OF_MEMORY(error);
    }
    owned->pool = pool;
    owned->evaluation = (sgmc_evaluation){
        .rows = self->all.rows,
        .classification = classification,
        .scores = sgmc_tally_scores(&self->all, classification),
        .target_count = predicted_targets(&self->predictive),
        .targets = targets,
        .calibration_count = sgmc_tally_calibration(&self->all, classification, calibration),
        .calibration = calibration,
        .point_count = pick_points(&self->predictive, points),
        .points = points,
    };
    if (!owned->evaluation.target_count) {
        sgmc_scores *scores = &owned->evaluation.scores;
        scores->rmse = scores->crps = scores->coverage_90 = NAN;
        owned->evaluation.calibration_count = 0;
    }
    *evaluation = &owned->evaluation;
    return SGMC_OK;
}

static sgmc_status evaluate(scorer *self, const sgmc_predict_inputs *inputs, const char *pointwise,
                            const sgmc_listener *listener, sgmc_error *error) {
    sgmc_predictive *predictive = &self->predictive;
    const char *paths[] = {inputs->run, inputs->data, inputs->labels};
    SGMC_TRY(sgmc_path_check_output(pointwise, paths, SGMC_COUNT(paths), error));
    SGMC_TRY(sgmc_predictive_open(predictive, inputs, listener, error));
    if (pointwise && predictive->model->gp)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--pointwise would mislead arviz.loo, since a Gaussian process uses each "
                         "training row under every draw; drop it, and go by held-out rows or the "
                         "marginal likelihood of 'sgmc summary'");
    SGMC_TRY(sgmc_predictive_attach(predictive, true, error));
    SGMC_TRY(sgmc_predictive_load(predictive, true, listener, error));
    if (pointwise)
        SGMC_TRY(sgmc_pointwise_create(pointwise, predictive->chains, predictive->draws_per_chain,
                                       predictive->data.rows, &self->pointwise, error));
    SGMC_TRY(score_rows(self, error));
    return pointwise ? sgmc_pointwise_commit(self->pointwise, error) : SGMC_OK;
}

sgmc_status sgmc_evaluation_create(const sgmc_predict_inputs *inputs, const char *pointwise,
                                   const sgmc_listener *listener, sgmc_evaluation **evaluation,
                                   sgmc_error *error) {
    *evaluation = NULL;
    scorer self = {0};
    sgmc_status status = evaluate(&self, inputs, pointwise, listener, error);
    if (status == SGMC_OK)
        status = report(&self, evaluation, error);
    sgmc_pointwise_destroy(self.pointwise);
    sgmc_predictive_close(&self.predictive);
    return status;
}

void sgmc_evaluation_destroy(sgmc_evaluation *evaluation) {
    if (evaluation)
        sgmc_pool_release(&((owned_evaluation *)evaluation)->pool);
}
