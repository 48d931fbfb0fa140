/* Posteriors of awkward shapes whose moments are known, chosen by --model-arg shape=NAME. They need
 * no data, and have `size` coordinates where that makes sense. */
#include <sgmc/plugin.h>

#include <math.h>
#include <string.h>

typedef struct {
    size_t shape, size;
} model;

typedef double density(size_t size, const double *x, double *gradient);

/* Adds the slopes of a normal's log density in x and, unless null, in its mean. */
static double normal(double x, double mean, double sd, double *by_x, double *by_mean) {
    const double z = (x - mean) / sd;
    *by_x -= z / sd;
    if (by_mean)
        *by_mean += z / sd;
    return -z * z / 2;
}

/* Neal's: x[1] ~ normal(0, 3), and the rest ~ normal(0, exp(x[1] / 2)). */
static double funnel(size_t size, const double *x, double *gradient) {
    const double precision = exp(-x[0]);
    double sum = normal(x[0], 0, 3, gradient, NULL);
    for (size_t i = 1; i < size; i++) {
        sum -= (x[i] * x[i] * precision + x[0]) / 2;
        gradient[0] += (x[i] * x[i] * precision - 1) / 2;
        gradient[i] = -x[i] * precision;
    }
    return sum;
}

/* x[1] ~ normal(0, 1), and x[2] ~ normal(x[1]^2, 0.1). */
static double banana(size_t size, const double *x, double *gradient) {
    (void)size;
    double by_mean = 0;
    const double sum = normal(x[1], x[0] * x[0], 0.1, gradient + 1, &by_mean);
    gradient[0] = 2 * x[0] * by_mean;
    return sum + normal(x[0], 0, 1, gradient, NULL);
}

static double scale_of(size_t i) {
    return pow(10, (double)(i % 5) * 4 - 8);
}

/* x[i] / scale[i] - 1000 is a stationary autoregression of sd 1 and correlation 0.9999. */
static double scaled(size_t size, const double *x, double *gradient) {
    const double rho = 0.9999;
    double sum = normal(x[0] / scale_of(0), 1000, 1, gradient, NULL);
    for (size_t i = 1; i < size; i++) {
        double by_mean = 0;
        sum += normal(x[i] / scale_of(i) - 1000, rho * (x[i - 1] / scale_of(i - 1) - 1000),
                      sqrt(1 - rho * rho), gradient + i, &by_mean);
        gradient[i - 1] += rho * by_mean;
    }
    for (size_t i = 0; i < size; i++)
        gradient[i] /= scale_of(i);
    return sum;
}

/* Standard normals whose mean is held to an sd of 1e-3 / sqrt(size): every pair is linked. */
static double dense(size_t size, const double *x, double *gradient) {
    double total = 0, slope = 0, sum = 0;
    for (size_t i = 0; i < size; i++)
        total += x[i];
    for (size_t i = 0; i < size; i++)
        sum += normal(x[i], 0, 1, gradient + i, NULL);
    sum += normal(total, 0, 1e-3 * sqrt((double)size), &slope, NULL);
    for (size_t i = 0; i < size; i++)
        gradient[i] += slope;
    return sum;
}

/* 0.3 normal(-5, 0.2) + 0.7 normal(3, 0.5), in all coordinates at once. */
static double bimodal(size_t size, const double *x, double *gradient) {
    double left = log(0.3), right = log(0.7);
    for (size_t i = 0; i < size; i++) {
        left -= pow((x[i] + 5) / 0.2, 2) / 2 + log(0.2);
        right -= pow((x[i] - 3) / 0.5, 2) / 2 + log(0.5);
    }
    const double share = 1 / (1 + exp(right - left));
    for (size_t i = 0; i < size; i++)
        gradient[i] = -share * (x[i] + 5) / 0.04 - (1 - share) * (x[i] - 3) / 0.25;
    return fmax(left, right) + log1p(exp(-fabs(left - right)));
}

static double cauchy(size_t size, const double *x, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum -= log1p(x[i] * x[i]);
        gradient[i] = -2 * x[i] / (1 + x[i] * x[i]);
    }
    return sum;
}

/* About 7, with a scale of 50. */
static double laplace(size_t size, const double *x, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum -= fabs(x[i] - 7) / 50;
        gradient[i] = x[i] > 7 ? -0.02 : 0.02;
    }
    return sum;
}

/* Standard normals cut below 1, with no constraint declared. */
static double wall(size_t size, const double *x, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += x[i] > 1 ? normal(x[i], 0, 1, gradient + i, NULL) : -INFINITY;
    return sum;
}

/* The eight schools, centred: x is mu, log tau and the effects. There is no joint mode. */
static double schools(size_t size, const double *x, double *gradient) {
    static const double y[] = {28, 8, -3, 7, -1, 1, 18, 12}, sd[] = {15, 10, 16, 11, 9, 11, 10, 18};
    const double tau = exp(x[1]);
    double sum = normal(x[0], 0, 5, gradient, NULL) + x[1] - log1p(tau * tau / 25);
    gradient[1] = 1 - 2 * tau * tau / (25 + tau * tau);
    for (size_t i = 2; i < size; i++) {
        const double prior = normal(x[i], x[0], tau, gradient + i, gradient);
        gradient[1] -= 2 * prior + 1;
        sum += prior - x[1] + normal(x[i], y[i - 2], sd[i - 2], gradient + i, NULL);
    }
    return sum;
}

static const struct {
    const char *name;
    density *log_density;
    size_t size; /* 0 if it may be any */
} shapes[] = {{"funnel", funnel, 0},   {"banana", banana, 2},   {"scaled", scaled, 0},
              {"dense", dense, 0},     {"bimodal", bimodal, 0}, {"cauchy", cauchy, 0},
              {"laplace", laplace, 0}, {"wall", wall, 0},       {"schools", schools, 10}};

static void create(sgmc_plugin_context *c) {
    model *m = c->state;
    const char *name = c->text_argument(c, "shape", "");
    while (strcmp(shapes[m->shape].name, name) != 0)
        if (++m->shape == sizeof shapes / sizeof *shapes) {
            c->fail(c, "there is no shape '%s'", name);
            return;
        }
    m->size = shapes[m->shape].size ? shapes[m->shape].size : (size_t)c->argument(c, "size", 1);
    c->declare(c, &(sgmc_plugin_block){.name = "x", .length = m->size});
}

static double log_prior(sgmc_plugin_context *c, const double *x, double *gradient) {
    const model *m = c->state;
    return shapes[m->shape].log_density(m->size, x, gradient);
}

const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER, .name = "shapes",
                                            .state_size = sizeof(model), .create = create,
                                            .log_prior = log_prior};
