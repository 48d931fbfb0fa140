/* y ~ normal(effect[group], 1), effect ~ normal(mu, tau), with a flat prior on mu and an
 * exponential(1) on tau. With --model-arg centred=0 the parameters are (effect - mu) / tau. Groups
 * are numbers from 0, so their count has to be remembered. */
#include <sgmc/plugin.h>

#include <math.h>

enum { MU, TAU, EFFECT };

typedef struct {
    const sgmc_plugin_column *y, *group;
    double groups, centred;
} model;

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    m->y = c->numbers(c, "y");
    m->group = c->numbers(c, "group");
    m->centred = c->argument(c, "centred", 1);
    for (int64_t row = 0; row < c->rows; row++)
        m->groups = fmax(m->groups, sgmc_plugin_value(m->group, row) + 1);
    c->remember(c, "groups", &m->groups, 1);
    c->declare(c, &(sgmc_plugin_block){.name = "mu"});
    c->declare(c, &(sgmc_plugin_block){.name = "tau", .constraint = SGMC_LOWER});
    c->declare(c, &(sgmc_plugin_block){.name = "effect", .length = (size_t)m->groups});
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    const model *m = c->state;
    const double mean = m->centred ? theta[MU] : 0, inverse = m->centred ? 1 / theta[TAU] : 1;
    double pull = 0, squares = 0;
    for (size_t g = EFFECT; g < c->parameter_count; g++) {
        const double z = (theta[g] - mean) * inverse;
        squares += z * z;
        pull += z * inverse;
        gradient[g] = -z * inverse;
    }
    gradient[MU] = m->centred * pull;
    gradient[TAU] = m->centred * (squares - m->groups) * inverse - 1;
    return m->groups * log(inverse) - squares / 2 - theta[TAU];
}

static double add_row(const model *m, const double *theta, int64_t row, double *gradient) {
    const size_t g = EFFECT + (size_t)sgmc_plugin_value(m->group, row);
    const double mean = m->centred ? theta[g] : theta[MU] + theta[TAU] * theta[g];
    const double error = sgmc_plugin_value(m->y, row) - mean;
    if (gradient)
        gradient[g] += m->centred ? error : error * theta[TAU];
    if (gradient && !m->centred) {
        gradient[MU] += error;
        gradient[TAU] += error * theta[g];
    }
    return -error * error / 2 - 0.91893853320467274;
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += add_row(c->state, theta, rows[i], gradient);
    return sum;
}

static void row_log_likelihoods(sgmc_plugin_context *c, const double *theta, size_t count,
                                const int64_t *rows, double *values, double *gradients) {
    for (size_t i = 0; i < count; i++)
        values[i] = add_row(c->state, theta, rows[i],
                            gradients ? gradients + i * c->parameter_count : NULL);
}

const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER,
                                            .name = "hierarchy",
                                            .state_size = sizeof(model),
                                            .create = create,
                                            .log_prior = log_prior,
                                            .log_likelihood = log_likelihood,
                                            .row_log_likelihoods = row_log_likelihoods};
