/* Eight schools (Rubin, 1981): each row has an estimate y and its standard error sigma.
 *
 *     y[j] ~ normal(theta[j], sigma[j])     theta[j] = mu + tau z[j]     z[j] ~ normal(0, 1)
 *     mu ~ normal(0, 5)                     tau ~ half-Cauchy(0, 5)
 *
 *     sgmc sample schools.csv --model build/plugins/eight_schools.so -o schools.h5 */
#include <sgmc/plugin.h>

#include <math.h>

typedef struct {
    const sgmc_plugin_column *y, *sigma;
    size_t schools;
    size_t mu, tau, z; /* where each block starts in theta */
    double scale;      /* of the priors on mu and tau */
} model;

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    m->y = c->numbers(c, "y");
    m->sigma = c->numbers(c, "sigma");
    m->schools = (size_t)c->training_rows;
    m->scale = c->argument(c, "scale", 5);
    m->mu = c->declare(c, &(sgmc_plugin_block){.name = "mu"});
    m->tau = c->declare(c, &(sgmc_plugin_block){.name = "tau", .constraint = SGMC_LOWER});
    m->z = c->declare(c, &(sgmc_plugin_block){.name = "z", .length = m->schools});
    c->declare(
        c, &(sgmc_plugin_block){.name = "theta", .length = m->schools, .constraint = SGMC_DERIVED});
    if (!(m->scale > 0))
        c->fail(c, "--model-arg scale must be above 0");
    if (c->rows > c->training_rows)
        c->fail(c, "row j is school j, and there are only %zu schools", m->schools);
    for (int64_t j = 0; j < c->rows; j++)
        if (sgmc_plugin_value(m->sigma, j) <= 0)
            c->fail(c, "sigma must be above 0, and is not in row %lld", (long long)j + 1);
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    const model *m = c->state;
    const double mu = theta[m->mu], tau = theta[m->tau], variance = m->scale * m->scale;
    double sum = -mu * mu / (2 * variance) - log1p(tau * tau / variance);
    gradient[m->mu] = -mu / variance;
    gradient[m->tau] = -2 * tau / (variance + tau * tau);
    for (size_t j = m->z; j < m->z + m->schools; j++) {
        sum -= theta[j] * theta[j] / 2;
        gradient[j] = -theta[j];
    }
    return sum;
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    const model *m = c->state;
    const double root_two_pi = 2.5066282746310002;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t z = m->z + (size_t)rows[i];
        const double sigma = sgmc_plugin_value(m->sigma, rows[i]);
        const double mean = theta[m->mu] + theta[m->tau] * theta[z];
        const double error = (sgmc_plugin_value(m->y, rows[i]) - mean) / sigma;
        sum -= error * error / 2 + log(sigma * root_two_pi);
        gradient[m->mu] += error / sigma;
        gradient[m->tau] += error / sigma * theta[z];
        gradient[z] += error / sigma * theta[m->tau];
    }
    return sum;
}

static void derive(sgmc_plugin_context *c, const double *theta, double *derived) {
    const model *m = c->state;
    for (size_t j = 0; j < m->schools; j++)
        derived[j] = theta[m->mu] + theta[m->tau] * theta[m->z + j];
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER, .name = "eight schools", .state_size = sizeof(model),
    .create = create,   .log_prior = log_prior,  .log_likelihood = log_likelihood,
    .derive = derive,
};
