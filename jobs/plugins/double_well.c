/* A double well for trying samplers on, with minima near -1 and 1. Chains start in the second.
 *
 *     U(x) = barrier (x^2 - 1)^2 / (x^2 + 1) + tilt x
 *
 * Each row pushes on x by `noise` times its standardised value in the column z. The pushes sum to
 * zero, so they leave U alone, and give batches a gradient noise that no sampler is told about.
 *
 *     sgmc sample z.csv --model build/plugins/double_well.so --model-arg barrier=7 -o well.h5 */
#include <sgmc/plugin.h>

typedef struct {
    const sgmc_plugin_column *z;
    double barrier, tilt, noise;
} model;

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    m->z = c->numbers(c, "z");
    m->barrier = c->argument(c, "barrier", 2);
    m->tilt = c->argument(c, "tilt", 0);
    m->noise = c->argument(c, "noise", 0);
    c->declare(c, &(sgmc_plugin_block){.name = "x"});
    if (!(m->barrier > 0 && m->z->sd > 0))
        c->fail(c, "--model-arg barrier must be above 0, and the column z must vary");
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    const model *m = c->state;
    const double x = theta[0], ratio = (x * x - 1) / (x * x + 1);
    gradient[0] = -m->barrier * 2 * x * ratio * (2 - ratio) - m->tilt;
    return -m->barrier * ratio * (x * x - 1) - m->tilt * x;
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    const model *m = c->state;
    for (size_t i = 0; i < count; i++)
        gradient[0] += sgmc_plugin_value(m->z, rows[i]) - m->z->mean;
    gradient[0] *= m->noise / m->z->sd;
    return gradient[0] * theta[0];
}

static void initialize(sgmc_plugin_context *c, double *theta) {
    (void)c;
    theta[0] = 1;
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER,       .name = "double well",  .state_size = sizeof(model),
    .create = create,         .log_prior = log_prior, .log_likelihood = log_likelihood,
    .initialize = initialize,
};
