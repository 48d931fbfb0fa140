/* Logistic regression with an intercept for each group. Every numeric column is a feature.
 *
 *     y ~ Bernoulli(logistic(effect[group] + x coef))     effect[g] ~ normal(mu, tau)
 *     mu ~ normal(0, 2.5)     tau ~ half-normal(0, 2.5)     coef[j] ~ normal(0, 2.5 / sd of x[j])
 *
 *     sgmc sample groups.csv --model build/plugins/random_intercepts.so -o groups.h5
 *
 * jobs/random-intercepts generates a million rows in 1,000 groups, and runs it. */
#include <sgmc/plugin.h>

#include <math.h>

enum { PIECE = 256 };
static const double prior_sd = 2.5;

typedef struct {
    const sgmc_plugin_column *group;
    size_t mu, tau, coef, effect; /* where each block starts in theta */
} model;

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    m->group = c->factor(c, "group");
    if (c->feature_count > c->numeric_count + 1)
        c->fail(c, "only 'group' may be categorical; leave the others out with --drop");
    const char **names = c->allocate(c, c->numeric_count, sizeof *names);
    for (size_t j = 0; j < c->numeric_count && names; j++) {
        names[j] = c->features[j].name;
        if (c->features[j].sd == 0)
            c->fail(c, "column '%s' is constant; leave it out with --drop", names[j]);
    }
    m->mu = c->declare(c, &(sgmc_plugin_block){.name = "mu"});
    m->tau = c->declare(c, &(sgmc_plugin_block){.name = "tau", .constraint = SGMC_LOWER});
    if (c->numeric_count)
        m->coef = c->declare(
            c, &(sgmc_plugin_block){.name = "coef", .length = c->numeric_count, .labels = names});
    m->effect = c->declare(c, &(sgmc_plugin_block){.name = "effect",
                                                   .length = m->group->level_count,
                                                   .labels = m->group->levels});
}

/* The log density of normal(0, sd), without its constant. Adds its slope. */
static double normal(double x, double sd, double *slope) {
    *slope -= x / (sd * sd);
    return -x * x / (2 * sd * sd);
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    const model *m = c->state;
    const double mu = theta[m->mu], tau = theta[m->tau], groups = (double)m->group->level_count;
    double sum = normal(mu, prior_sd, &gradient[m->mu]) + normal(tau, prior_sd, &gradient[m->tau]);
    for (size_t j = 0; j < c->numeric_count; j++)
        sum += normal(theta[m->coef + j], prior_sd / c->features[j].sd, &gradient[m->coef + j]);
    const double precision = 1 / (tau * tau);
    double offsets = 0, squares = 0;
    for (size_t g = m->effect; g < m->effect + m->group->level_count; g++) {
        const double offset = theta[g] - mu;
        gradient[g] = -offset * precision;
        offsets += offset;
        squares += offset * offset;
    }
    gradient[m->mu] += offsets * precision;
    gradient[m->tau] += (squares * precision - groups) / tau;
    return sum - squares * precision / 2 - groups * log(tau);
}

static void predict(sgmc_plugin_context *c, const double *theta, size_t count, const int64_t *rows,
                    double *log_odds) {
    const model *m = c->state;
    for (size_t i = 0; i < count; i++)
        log_odds[i] = theta[m->effect + sgmc_plugin_level(m->group, rows[i])];
    for (size_t j = 0; j < c->numeric_count; j++) {
        const sgmc_plugin_column x = c->features[j];
        const double coef = theta[m->coef + j];
        for (size_t i = 0; i < count; i++)
            log_odds[i] += coef * sgmc_plugin_value(&x, rows[i]);
    }
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    const model *m = c->state;
    double sum = 0, log_odds[PIECE], softplus[PIECE], residuals[PIECE];
    for (size_t done = 0; done < count; done += PIECE, rows += PIECE) {
        const size_t piece = count - done < PIECE ? count - done : PIECE;
        predict(c, theta, piece, rows, log_odds);
        c->softplus(piece, log_odds, softplus, residuals);
        for (size_t i = 0; i < piece; i++) {
            const double y = sgmc_plugin_value(c->targets, rows[i]);
            sum += y * log_odds[i] - softplus[i];
            residuals[i] = y - residuals[i];
            gradient[m->effect + sgmc_plugin_level(m->group, rows[i])] += residuals[i];
        }
        for (size_t j = 0; j < c->numeric_count; j++) {
            const sgmc_plugin_column x = c->features[j];
            double slope = 0;
            for (size_t i = 0; i < piece; i++)
                slope += residuals[i] * sgmc_plugin_value(&x, rows[i]);
            gradient[m->coef + j] += slope;
        }
    }
    return sum;
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER,
    .name = "random intercepts",
    .state_size = sizeof(model),
    .target = "y",
    .categorical = "group",
    .predicts = SGMC_PREDICTS_BINARY,
    .divisible = 1,
    .create = create,
    .log_prior = log_prior,
    .log_likelihood = log_likelihood,
    .predict = predict,
};
