/* Maximises a Gaussian process's marginal likelihood, by L-BFGS in the logs of the kernel over its
 * usual values. There are often several maxima, such as a wiggly function and a smooth one with
 * more noise, so many starts are tried on a few rows, and the best is carried on to more. */
#include "models/gp.h"

#include "core/random.h"

#include <lbfgs.h>
#include <math.h>
#include <string.h>

enum { FEW_ROWS = 500, MOST_ITERATIONS = 150, PATIENCE = 4 };

/* As factors on the usual values. */
typedef struct {
    double lengthscale, noise;
} start;
static const start starts[] = {{1, 1},    {1, 0.1},   {0.2, 1},   {0.2, 0.1},
                               {0.04, 1}, {0.008, 1}, {0.0016, 1}};
/* Beyond these logs a wall rises. The likelihood is all but flat there. */
static const double lowest = -14, longest = 9, loudest = 6, wall = 10;
/* A feature that few rows show no use for gets a lengthscale with no slope to bring it back. */
static const double longest_carried = 2.5;
/* In nats for each row: the search stops when PATIENCE iterations gain less. */
static const double least_gain = 5e-6;

typedef struct {
    const sgmc_gp *gp;
    bool with_prior;
    size_t size;
    sgmc_process process;
    double *kernel, *slopes, *x, *best; /* [size]; the last two are logs, and 0 where fixed */
    double least_loss, recent[PATIENCE];
} search;

static void to_kernel(const search *s, const double *x, double *kernel) {
    for (size_t i = 0; i < s->size; i++)
        kernel[i] = isnan(s->gp->fixed[i]) ? s->gp->usual[i] * exp(fmin(fmax(x[i], -50), 50))
                                           : s->gp->fixed[i];
}

/* Remembers the best point that it is given. `gradient` may be null. */
static double find_loss(search *s, const double *x, double *gradient) {
    const sgmc_gp *gp = s->gp;
    to_kernel(s, x, s->kernel);
    double loss = -sgmc_process_log_likelihood(&s->process, s->kernel, gradient ? s->slopes : NULL);
    for (size_t i = 0; i < s->size; i++) {
        const double highest = i < gp->rows.features ? longest : loudest;
        const double beyond = x[i] - fmin(fmax(x[i], lowest), highest);
        const double pull = s->with_prior ? x[i] / (gp->widths[i] * gp->widths[i]) : 0;
        loss += (wall * beyond * beyond + pull * x[i]) / 2;
        if (gradient)
            gradient[i] = isnan(gp->fixed[i]) ? wall * beyond + pull - s->slopes[i] : 0;
    }
    if (loss < s->least_loss) {
        s->least_loss = loss;
        memmove(s->best, x, s->size * sizeof *x);
    }
    return fmin(loss, 1e100);
}

static double evaluate(void *instance, const double *x, double *gradient, int size, double step) {
    (void)size, (void)step;
    return find_loss(instance, x, gradient);
}

static int has_stalled(void *instance, const double *x, const double *gradient, double loss,
                       double x_norm, double gradient_norm, double step, int size, int iteration,
                       int evaluations) {
    (void)x, (void)gradient, (void)x_norm, (void)gradient_norm, (void)step, (void)size,
        (void)evaluations;
    search *s = instance;
    const double before = s->recent[iteration % PATIENCE];
    s->recent[iteration % PATIENCE] = loss;
    return iteration > PATIENCE && before - loss < least_gain * (double)s->process.rows.count;
}

/* However L-BFGS ends, the best point that it saw is remembered. */
static bool descend(search *s) {
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = 20;
    settings.max_iterations = MOST_ITERATIONS;
    settings.max_linesearch = 10;
    return lbfgs((int)s->size, s->x, NULL, evaluate, has_stalled, s, &settings) !=
           LBFGSERR_OUTOFMEMORY;
}

static void move_to(search *s, start from) {
    const size_t features = s->gp->rows.features;
    for (size_t i = 0; i < s->size; i++) {
        const double factor = i < features                 ? from.lengthscale
                              : i == features + SGMC_NOISE ? from.noise
                                                           : 1;
        s->x[i] = isnan(s->gp->fixed[i]) ? log(factor) : 0;
    }
}

/* Up to SGMC_GP_MOST_FITTED_ROWS, in an order that looks random, since files are often sorted. */
static sgmc_process_rows shuffle_rows(const sgmc_process_rows *all, sgmc_pool *pool) {
    const size_t width = all->features + 2;
    sgmc_process_rows some = *all;
    some.count = SGMC_MIN(all->count, SGMC_GP_MOST_FITTED_ROWS);
    some.values = SGMC_TAKE(pool, double, some.count *width);
    size_t *order = SGMC_TAKE(pool, size_t, all->count);
    sgmc_random random;
    sgmc_random_start(&random, 0);
    for (size_t i = 0; !pool->failed && i < all->count; i++) {
        const size_t other = sgmc_random_bits(&random) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; !pool->failed && i < some.count; i++)
        memcpy(some.values + i * width, all->values + order[i] * width, width * sizeof(double));
    return some;
}

static bool use_rows(search *s, sgmc_process_rows rows, size_t count, sgmc_pool *pool) {
    rows.count = count;
    s->process = sgmc_process_create(&rows, true, pool);
    s->least_loss = INFINITY;
    return !pool->failed;
}

static bool run_search(search *s, sgmc_pool *pool) {
    const sgmc_process_rows rows = shuffle_rows(&s->gp->rows, pool);
    bool enough = use_rows(s, rows, SGMC_MIN(rows.count, FEW_ROWS), pool);
    for (size_t i = 0; enough && i < SGMC_COUNT(starts); i++) {
        move_to(s, starts[i]);
        enough = descend(s);
    }
    if (!enough || rows.count <= FEW_ROWS)
        return enough;
    if (!use_rows(s, rows, rows.count, pool))
        return false;
    find_loss(s, s->best, NULL);
    /* More rows can show detail that the few could not. */
    for (size_t i = 0; i < SGMC_COUNT(starts); i++) {
        move_to(s, starts[i]);
        find_loss(s, s->x, NULL);
    }
    for (size_t i = 0; i < s->size; i++)
        s->x[i] = i < rows.features ? fmin(s->best[i], longest_carried) : s->best[i];
    return descend(s);
}

bool sgmc_gp_search(const sgmc_gp *gp, bool with_prior, double *kernel) {
    const size_t size = gp->rows.features + 2;
    sgmc_pool pool = {0};
    search s = {gp,
                with_prior,
                size,
                .kernel = SGMC_TAKE(&pool, double, size),
                .slopes = SGMC_TAKE(&pool, double, size),
                .x = SGMC_TAKE(&pool, double, size),
                .best = SGMC_TAKE(&pool, double, size)};
    const bool enough = run_search(&s, &pool);
    if (enough)
        to_kernel(&s, s.best, kernel);
    sgmc_pool_release(&pool);
    return enough;
}
