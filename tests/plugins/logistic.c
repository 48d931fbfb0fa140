/* The built-in logistic regression under flat priors, written for speed as docs/models.md advises:
 * with a table's numbers read as whole rows, and with the context's vector code. */
#include <sgmc/plugin.h>

enum { PIECE = 128, LANES = 4 };

static void create(sgmc_plugin_context *c) {
    const char **names = c->allocate(c, c->numeric_count, sizeof *names);
    for (size_t j = 0; j < c->numeric_count && names; j++)
        names[j] = c->features[j].name;
    if (!c->numeric_count || c->features->type != SGMC_CELLS_DOUBLE)
        c->fail(c, "it needs features in double precision");
    c->declare(c, &(sgmc_plugin_block){.name = "intercept"});
    c->declare(c,
               &(sgmc_plugin_block){.name = "coef", .length = c->numeric_count, .labels = names});
}

static const double *row_of(const sgmc_plugin_context *c, int64_t row) {
    return (const double *)c->features->cells + (size_t)row * c->numeric_count;
}

/* Several sums at once, which a compiler may keep in one vector. */
static double dot(size_t count, const double *a, const double *b) {
    double sums[LANES] = {0};
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        for (size_t k = 0; k < LANES; k++)
            sums[k] += a[j + k] * b[j + k];
    for (; j < count; j++)
        sums[0] += a[j] * b[j];
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static void predict(sgmc_plugin_context *c, const double *theta, size_t count, const int64_t *rows,
                    double *log_odds) {
    for (size_t i = 0; i < count; i++)
        log_odds[i] = theta[0] + dot(c->numeric_count, row_of(c, rows[i]), theta + 1);
}

static double log_likelihood(sgmc_plugin_context *c, const double *theta, size_t count,
                             const int64_t *rows, double *restrict gradient) {
    double sum = 0, log_odds[PIECE], softplus[PIECE], chances[PIECE];
    for (size_t done = 0; done < count; done += PIECE) {
        const size_t piece = count - done < PIECE ? count - done : PIECE;
        predict(c, theta, piece, rows + done, log_odds);
        c->softplus(piece, log_odds, softplus, chances);
        for (size_t i = 0; i < piece; i++) {
            const double y = sgmc_plugin_value(c->targets, rows[done + i]);
            const double *x = row_of(c, rows[done + i]), residual = y - chances[i];
            sum += y * log_odds[i] - softplus[i];
            gradient[0] += residual;
            for (size_t j = 0; j < c->numeric_count; j++)
                gradient[1 + j] += residual * x[j];
        }
    }
    return sum;
}

const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER,
                                            .name = "logistic",
                                            .target = "y",
                                            .predicts = SGMC_PREDICTS_BINARY,
                                            .divisible = 1,
                                            .create = create,
                                            .log_likelihood = log_likelihood,
                                            .predict = predict};
