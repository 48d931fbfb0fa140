/* A mixture of --model-arg count=K normals with ordered means, under vague priors. The likelihood
 * is given row by row only. */
#include <sgmc/plugin.h>

#include <math.h>

enum { MOST = 8 };
static const double vague = 1e4;

static void create(sgmc_plugin_context *c) {
    const size_t count = (size_t)fmin(c->argument(c, "count", 3), MOST);
    c->declare(c, &(sgmc_plugin_block){.name = "mu", .length = count, .constraint = SGMC_ORDERED});
    c->declare(c, &(sgmc_plugin_block){.name = "sigma", .length = count, .constraint = SGMC_LOWER});
    c->declare(c,
               &(sgmc_plugin_block){.name = "weight", .length = count, .constraint = SGMC_SIMPLEX});
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < c->parameter_count / 3 * 2; i++) {
        sum -= pow(theta[i] / vague, 2) / 2;
        gradient[i] = -theta[i] / (vague * vague);
    }
    return sum;
}

static void row_log_likelihoods(sgmc_plugin_context *c, const double *theta, size_t count,
                                const int64_t *rows, double *values, double *gradients) {
    const size_t n = c->parameter_count / 3;
    const double *mu = theta, *sigma = theta + n, *weight = theta + 2 * n;
    double peaks[MOST], z[MOST], terms[MOST];
    for (size_t k = 0; k < n; k++)
        peaks[k] = log(weight[k] / sigma[k]);
    for (size_t i = 0; i < count; i++) {
        double largest = -INFINITY, sum = 0;
        for (size_t k = 0; k < n; k++) {
            z[k] = (sgmc_plugin_value(c->targets, rows[i]) - mu[k]) / sigma[k];
            terms[k] = peaks[k] - z[k] * z[k] / 2;
            largest = terms[k] > largest ? terms[k] : largest;
        }
        for (size_t k = 0; k < n; k++)
            sum += terms[k] = exp(terms[k] - largest);
        values[i] = largest + log(sum);
        for (size_t k = 0; k < n && gradients; k++) {
            double *gradient = gradients + 3 * n * i;
            gradient[k] = terms[k] / sum * z[k] / sigma[k];
            gradient[n + k] = terms[k] / sum * (z[k] * z[k] - 1) / sigma[k];
            gradient[2 * n + k] = terms[k] / sum / weight[k];
        }
    }
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER, .name = "components",   .target = "y",
    .create = create,   .log_prior = log_prior, .row_log_likelihoods = row_log_likelihoods};
