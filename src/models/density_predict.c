/* A descriptor's predictions, as the outputs of its family. */
#include "models/density.h"

#include <math.h>
#include <string.h>

enum { PIECE = 256 };

typedef struct {
    const sgmc_model *model;
    sgmc_instance *instance;
    size_t predicted; /* outputs that `predict` writes */
    double *outputs;  /* [output_count][PIECE], and scratch */
    int64_t rows[PIECE];
} predictor;

static bool scores_by_likelihood(const sgmc_model *model) {
    return model->family == SGMC_SIMULATED || model->family == SGMC_UNPREDICTED;
}

size_t sgmc_density_predicted_count(const sgmc_model *model) {
    if (model->density->plugin.predicts == SGMC_PREDICTS_BINARY)
        return 1;
    return model->output_count - scores_by_likelihood(model);
}

sgmc_status sgmc_model_check_use(const sgmc_model *model, bool scores, sgmc_error *error) {
    const sgmc_plugin *plugin = model->density ? &model->density->plugin : NULL;
    if (!plugin || model->kind->methods->predict != sgmc_density_predict)
        return SGMC_OK;
    if (scores && scores_by_likelihood(model) && !sgmc_plugin_has_rows(plugin))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "model '%s' has no log-likelihood of single rows to score them by; give "
                         "its descriptor 'log_likelihood'",
                         plugin->name);
    if (model->family == SGMC_UNPREDICTED ? !scores : !plugin->predict)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "model '%s' makes no predictions%s", plugin->name,
                         model->kind->plugin ? " of these targets"
                                             : "; give its descriptor 'predicts' and 'predict'");
    return SGMC_OK;
}

void *sgmc_density_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                    sgmc_pool *pool) {
    predictor *p = SGMC_TAKE(pool, predictor, 1);
    if (!p)
        return NULL;
    p->model = model;
    p->instance = sgmc_density_instantiate(model, data, false);
    p->predicted = sgmc_density_predicted_count(model);
    p->outputs = SGMC_TAKE(pool, double, (model->output_count * (PIECE + 2)));
    pool->failed |= !p->instance;
    return p;
}

/* Turns logits into logs of probabilities. */
static void normalise(size_t classes, size_t count, double *logits) {
    for (size_t i = 0; i < count; i++) {
        double largest = -INFINITY, sum = 0;
        for (size_t k = 0; k < classes; k++)
            largest = fmax(largest, logits[k * count + i]);
        for (size_t k = 0; k < classes; k++)
            sum += exp(logits[k * count + i] - largest);
        const double log_sum = log(sum);
        for (size_t k = 0; k < classes; k++)
            logits[k * count + i] = logits[k * count + i] - largest - log_sum;
    }
}

static void expand_log_odds(const sgmc_plugin_context *context, size_t count, double *outputs) {
    double softplus[PIECE], slopes[PIECE];
    context->softplus(count, outputs, softplus, slopes);
    for (size_t i = 0; i < count; i++) {
        outputs[count + i] = outputs[i] - softplus[i];
        outputs[i] = -softplus[i];
    }
}

static void score(predictor *p, const double *theta, size_t count, double *values) {
    sgmc_instance_rows(p->instance, theta, count, p->rows, values);
    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            sgmc_instance_fail(p->instance, SGMC_FAILED,
                               "the log-likelihood of data row %lld is NaN",
                               (long long)p->rows[i] + 1);
}

static void predict_piece(predictor *p, const double *theta, size_t count) {
    const sgmc_model *model = p->model;
    sgmc_instance *instance = p->instance;
    if (p->predicted &&
        !sgmc_instance_predict(instance, theta, count, p->rows, p->predicted, p->outputs))
        return;
    if (instance->plugin->predicts == SGMC_PREDICTS_BINARY)
        expand_log_odds(&instance->context, count, p->outputs);
    else if (model->family == SGMC_CATEGORICAL)
        normalise(model->output_count, count, p->outputs);
    else if (scores_by_likelihood(model) && (instance->data->targets || !p->predicted))
        score(p, theta, count, p->outputs + p->predicted * count);
}

void sgmc_density_predict(void *state, const void *draw, size_t first, size_t count,
                          double *outputs) {
    predictor *p = state;
    for (size_t done = 0; done < count; done += PIECE) {
        const size_t piece = SGMC_MIN(PIECE, count - done);
        for (size_t i = 0; i < piece; i++)
            p->rows[i] = (int64_t)(first + done + i);
        predict_piece(p, draw, piece);
        for (size_t i = 0; i < p->model->output_count * piece && p->instance->status != SGMC_OK;
             i++)
            p->outputs[i] = NAN;
        for (size_t k = 0; k < p->model->output_count; k++)
            memcpy(outputs + k * count + done, p->outputs + k * piece, piece * sizeof(double));
    }
}
