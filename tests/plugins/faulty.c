/* y ~ normal(mu[1] + mu[2], sigma), which is sound until --model-arg fault=NAME breaks it. Loading
 * it creates the file that $SGMC_TEST_LOADED names. */
#include <sgmc/plugin.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MU = 0, SIGMA = 2, LATE = 40000 };

typedef struct {
    const sgmc_plugin_column *y;
    const char *fault;
    long calls;
} model;

__attribute__((constructor)) static void leave_mark(void) {
    const char *path = getenv("SGMC_TEST_LOADED");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file)
        fclose(file);
}

static int has(const sgmc_plugin_context *c, const char *fault) {
    return strcmp(((const model *)c->state)->fault, fault) == 0;
}

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    m->fault = c->text_argument(c, "fault", "");
    m->y = c->numbers(c, c->text_argument(c, "column", "y"));
    c->argument(c, "number", 0);
    c->declare(c, &(sgmc_plugin_block){.name = "mu", .length = 2});
    c->declare(c, &(sgmc_plugin_block){.name = has(c, "twice") ? "mu" : "sigma",
                                       .constraint = SGMC_LOWER});
    if (has(c, "bound"))
        c->declare(c, &(sgmc_plugin_block){.name = "rate", .lower = 1});
    if (has(c, "improper"))
        c->declare(c, &(sgmc_plugin_block){.name = "unused"});
    c->declare(c, &(sgmc_plugin_block){.name = "total",
                                       .length = has(c, "rows") ? (size_t)c->rows : 0,
                                       .constraint = SGMC_DERIVED});
    if (has(c, "create"))
        c->fail(c, "no licence for %d rows", (int)c->rows);
}

static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    gradient[MU] = -theta[MU];
    gradient[MU + 1] = -theta[MU + 1];
    gradient[SIGMA] = has(c, "prior-gradient") ? 0 : -1;
    if (has(c, "nowhere"))
        return -INFINITY;
    return -(theta[MU] * theta[MU] + theta[MU + 1] * theta[MU + 1]) / 2 - theta[SIGMA];
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    model *m = c->state;
    const double sigma = theta[SIGMA];
    const int by_place = has(c, "index"), late = ++m->calls > LATE;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double y = sgmc_plugin_value(m->y, by_place ? (int64_t)i : rows[i]);
        const double z = (y - theta[MU] - theta[MU + 1]) / sigma;
        sum -= z * z / 2 + log(sigma * sqrt(2 * M_PI));
        gradient[MU] += z / sigma;
        gradient[SIGMA] += (z * z - 1) / sigma;
    }
    gradient[MU + 1] = gradient[MU] * (has(c, "gradient") ? 1.002 : 1);
    if (has(c, "nan-gradient"))
        gradient[SIGMA] = NAN;
    if (has(c, "late-error") && late)
        c->fail(c, "the solver gave up");
    if (has(c, "nan") || (has(c, "late-nan") && late) || (has(c, "tail-nan") && theta[MU] > 2.5))
        return NAN;
    return sum;
}

static void initialize(sgmc_plugin_context *c, double *theta) {
    if (has(c, "initialize"))
        theta[SIGMA] = -1;
}

static void derive(sgmc_plugin_context *c, const double *theta, double *derived) {
    derived[0] = has(c, "derive") ? NAN : has(c, "constant") ? 1 : theta[MU] + theta[MU + 1];
}

static void predict(sgmc_plugin_context *c, const double *theta, size_t count, const int64_t *rows,
                    double *outputs) {
    for (size_t i = 0; i < count; i++) {
        outputs[i] = has(c, "predict") && rows[i] == 2 ? NAN : theta[MU] + theta[MU + 1];
        outputs[count + i] = theta[SIGMA];
    }
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER,
    .name = "faulty",
    .state_size = sizeof(model),
    .target = "y",
    .predicts = SGMC_PREDICTS_GAUSSIAN,
    .divisible = 1,
    .create = create,
    .log_prior = log_prior,
    .log_likelihood = log_likelihood,
    .initialize = initialize,
    .derive = derive,
    .predict = predict,
};
