/* A mixture of two normals, with the means in order so that the labels cannot switch.
 *
 *     y ~ theta normal(mu[1], sigma[1]) + (1 - theta) normal(mu[2], sigma[2])
 *     mu ~ normal(0, 2)     sigma ~ half-normal(0, 2)     theta ~ beta(5, 5)
 *
 *     sgmc sample values.csv --model build/plugins/mixture.so -o mixture.h5 */
#include <sgmc/plugin.h>

#include <math.h>

/* Blocks lie in the order of their declaration, so fixed sizes give fixed places. */
enum { MU = 0, SIGMA = 2, THETA = 4 };
enum { PIECE = 256 };

static void create(sgmc_plugin_context *c) {
    c->declare(c, &(sgmc_plugin_block){.name = "mu", .length = 2, .constraint = SGMC_ORDERED});
    c->declare(c, &(sgmc_plugin_block){.name = "sigma", .length = 2, .constraint = SGMC_LOWER});
    c->declare(c, &(sgmc_plugin_block){.name = "theta", .constraint = SGMC_BOUNDED, .upper = 1});
    if (c->target_count != 1)
        c->fail(c, "give one --target");
}

static double log_prior(sgmc_plugin_context *c, const double *p, double *gradient) {
    (void)c;
    double sum = 4 * log(p[THETA] * (1 - p[THETA]));
    gradient[THETA] = 4 / p[THETA] - 4 / (1 - p[THETA]);
    for (int i = MU; i < THETA; i++) {
        sum -= p[i] * p[i] / 8;
        gradient[i] = -p[i] / 4;
    }
    return sum;
}

/* With a and b the logs of the two terms, a row's log-likelihood is a + softplus(b - a), and the
 * slope of softplus is the chance that the row is from the second component. */
static double log_likelihood(sgmc_plugin_context *c, const double *p, size_t count,
                             const int64_t *rows, double *gradient) {
    const double log_root_two_pi = 0.91893853320467274;
    const double weight[2] = {p[THETA], 1 - p[THETA]},
                 inverse[2] = {1 / p[SIGMA], 1 / p[SIGMA + 1]};
    const double peak[2] = {log(weight[0] * inverse[0]), log(weight[1] * inverse[1])};
    double sum = 0, shares[2] = {0}, firsts[2] = {0}, seconds[2] = {0};
    for (size_t done = 0; done < count; done += PIECE) {
        const size_t piece = count - done < PIECE ? count - done : PIECE;
        double z[PIECE][2], odds[PIECE], excess[PIECE], second[PIECE];
        for (size_t i = 0; i < piece; i++) {
            for (int k = 0; k < 2; k++)
                z[i][k] = (sgmc_plugin_value(c->targets, rows[done + i]) - p[MU + k]) * inverse[k];
            odds[i] = peak[1] - peak[0] + (z[i][0] * z[i][0] - z[i][1] * z[i][1]) / 2;
        }
        c->softplus(piece, odds, excess, second);
        for (size_t i = 0; i < piece; i++) {
            sum += peak[0] - log_root_two_pi - z[i][0] * z[i][0] / 2 + excess[i];
            for (int k = 0; k < 2; k++) {
                const double share = k ? second[i] : 1 - second[i];
                shares[k] += share;
                firsts[k] += share * z[i][k];
                seconds[k] += share * z[i][k] * z[i][k];
            }
        }
    }
    for (int k = 0; k < 2; k++) {
        gradient[MU + k] = firsts[k] * inverse[k];
        gradient[SIGMA + k] = (seconds[k] - shares[k]) * inverse[k];
    }
    gradient[THETA] = shares[0] / weight[0] - shares[1] / weight[1];
    return sum;
}

static void predict(sgmc_plugin_context *c, const double *p, size_t count, const int64_t *rows,
                    double *outputs) {
    (void)rows;
    for (size_t i = 0; i < count; i++) {
        const int k = c->uniform(c) > p[THETA];
        outputs[i] = p[THETA] * p[MU] + (1 - p[THETA]) * p[MU + 1];
        outputs[count + i] = p[MU + k] + p[SIGMA + k] * c->normal(c);
    }
}

const sgmc_plugin sgmc_plugin_descriptor = {
    SGMC_PLUGIN_HEADER,
    .name = "mixture of two normals",
    .target = "y",
    .features = "",
    .predicts = SGMC_PREDICTS_SIMULATION,
    .divisible = 1,
    .create = create,
    .log_prior = log_prior,
    .log_likelihood = log_likelihood,
    .predict = predict,
};
