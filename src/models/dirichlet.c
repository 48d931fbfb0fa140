/* Proportions p on a simplex, under a Dirichlet prior, from a column of labels or from columns of
 * counts. A row's weight multiplies its log-likelihood. */
#include "models/density.h"
#include "models/prior.h"

#include <math.h>
#include <string.h>

/* Below this a proportion with no counts is too often smaller than the smallest double. */
static const double least_concentration = 0.01;

typedef struct {
    size_t size;
    double concentration;
    const double *weights;
    double *counts; /* [size] over this process's rows */
} state;

static bool is_labelled(const sgmc_plugin_context *context) {
    return context->target_count == 1;
}

/* Adds a row's weighted counts to counts[size]. */
static void tally(const sgmc_plugin_context *context, int64_t row, double *counts) {
    const state *s = context->state;
    const double weight = s->weights ? s->weights[row] : 1;
    if (is_labelled(context))
        counts[sgmc_plugin_level(context->targets, row)] += weight;
    for (size_t k = 0; k < s->size && !is_labelled(context); k++)
        counts[k] += weight * sgmc_plugin_value(&context->targets[k], row);
}

static void create(sgmc_plugin_context *context) {
    const sgmc_instance *instance = sgmc_instance_of(context);
    const bool labelled = is_labelled(context);
    state *s = context->state;
    s->size = labelled ? context->targets->level_count : context->target_count;
    s->concentration = json_number_value(json_object_get(instance->description, "concentration"));
    s->weights = instance->data->weights;
    s->counts = context->allocate(context, s->size, sizeof(double));
    const char **names = context->allocate(context, s->size, sizeof(char *));
    if (!s->counts || !names)
        return;
    for (size_t k = 0; k < s->size; k++)
        names[k] = labelled ? context->targets->levels[k] : context->targets[k].name;
    for (int64_t row = 0; row < context->rows && context->training; row++)
        tally(context, row, s->counts);
    context->declare(context, &(sgmc_plugin_block){"p", s->size, SGMC_SIMPLEX, .labels = names});
}

static double log_prior(sgmc_plugin_context *context, const double *p, double *gradient) {
    const state *s = context->state;
    double sum = 0;
    for (size_t k = 0; k < s->size && s->concentration != 1; k++) {
        sum += log(p[k]);
        gradient[k] = (s->concentration - 1) / p[k];
    }
    return (s->concentration - 1) * sum;
}

/* `gradient` comes in holding the counts. */
static double weigh_counts(size_t size, const double *p, double *gradient) {
    double sum = 0;
    for (size_t k = 0; k < size; k++)
        if (gradient[k] > 0) {
            sum += gradient[k] * log(p[k]);
            gradient[k] /= p[k];
        }
    return sum;
}

static double log_likelihood(sgmc_plugin_context *context, const double *p, size_t count,
                             const int64_t *rows, double *gradient) {
    for (size_t i = 0; i < count; i++)
        tally(context, rows[i], gradient);
    return weigh_counts(context->parameter_count, p, gradient);
}

static double total_log_likelihood(sgmc_plugin_context *context, const double *p,
                                   double *gradient) {
    const state *s = context->state;
    memcpy(gradient, s->counts, s->size * sizeof(double));
    return weigh_counts(s->size, p, gradient);
}

static double log_factorial(double count) {
    int sign = 0;
    return lgamma_r(count + 1, &sign);
}

/* For scores, so with the multinomial coefficient and without the weight. Gradients are never
 * asked for, since there is a function for batches. */
static void row_log_likelihoods(sgmc_plugin_context *context, const double *p, size_t count,
                                const int64_t *rows, double *values, double *gradients) {
    (void)gradients;
    for (size_t i = 0; i < count; i++) {
        double total = 0;
        values[i] = is_labelled(context) ? log(p[sgmc_plugin_level(context->targets, rows[i])]) : 0;
        for (size_t k = 0; k < context->target_count && !is_labelled(context); k++) {
            const double seen = sgmc_plugin_value(&context->targets[k], rows[i]);
            values[i] += seen > 0 ? seen * log(p[k]) - log_factorial(seen) : 0;
            total += seen;
        }
        values[i] += log_factorial(total);
    }
}

static void predict(sgmc_plugin_context *context, const double *p, size_t count,
                    const int64_t *rows, double *outputs) {
    (void)rows;
    for (size_t k = 0; k < context->parameter_count; k++) {
        const double logit = log(p[k]);
        for (size_t i = 0; i < count; i++)
            outputs[k * count + i] = logit;
    }
}

static const sgmc_plugin descriptor = {
    SGMC_PLUGIN_HEADER,
    .name = "dirichlet",
    .state_size = sizeof(state),
    .features = "",
    .predicts = SGMC_PREDICTS_CLASSES,
    .divisible = 1,
    .create = create,
    .log_prior = log_prior,
    .log_likelihood = log_likelihood,
    .row_log_likelihoods = row_log_likelihoods,
    .total_log_likelihood = total_log_likelihood,
    .predict = predict,
};

static sgmc_status request(const sgmc_model_kind *kind, const sgmc_options *options,
                           sgmc_data_request *wanted, sgmc_error *error) {
    SGMC_TRY(sgmc_density_request(kind, options, wanted, error));
    if (options->target && strchr(options->target, ','))
        wanted->target_rule = SGMC_TARGET_COUNT;
    return SGMC_OK;
}

static sgmc_status describe(const sgmc_model_kind *kind, const sgmc_options *options,
                            const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, json_t *description, sgmc_error *error) {
    double concentration = 1;
    if (options->prior && !sgmc_prior_parse_dirichlet(options->prior, &concentration))
        concentration = 0;
    if (concentration < least_concentration)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "--prior cannot be '%s' for --model dirichlet; write flat, or dirichlet(a) "
            "with a at least %g",
            options->prior, least_concentration);
    if (schema->target_count == 1 && schema->counts)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--model dirichlet needs one column of labels, or at least two of counts");
    json_object_set_new(description, "concentration", json_real(concentration));
    if (schema->counts)
        json_object_set_new(description, "predicts", json_integer(SGMC_PREDICTS_NOTHING));
    return sgmc_density_describe(kind, options, data, schema, listener, description, error);
}

static const sgmc_model_methods methods = {describe, sgmc_density_build,
                                           sgmc_density_create_predictor, sgmc_density_predict};

const sgmc_model_kind sgmc_dirichlet = {
    .name = "dirichlet",
    .summary = "proportions, from a column of labels or from columns of counts",
    .form = SGMC_FORM_DENSITY,
    .plugin = &descriptor,
    .ignores = (const char *const[]){"features", "no-standardize", NULL},
    .methods = &methods,
    .request = request,
};
