/* Improves a Gaussian in rounds: its precision moves towards the mean Hessian, and then L-BFGS, in
 * the coordinates that this whitens, moves its center. */
#include "gradients/approximator.h"

#include <cblas.h>
#include <lbfgs.h>
#include <math.h>
#include <string.h>

/* After so many rounds, a Gaussian is given up unless so many more at its pace would do. */
enum { PATIENCE = 3, HORIZON = 20 };
enum { SHRINKINGS = 30, DAMPINGS = 7, LEAST_ITERATIONS = 30, LINE_SEARCHES = 60, LBFGS_LANES = 16 };
static const double fine_reach = 0x1p-10, coarse_reach = 1;
/* The old precision's least share in the new, which limits how fast an sd grows. */
static const double least_damping = 1e-3;

sgmc_gaussian sgmc_gaussian_create(sgmc_approximator *a) {
    const size_t entries = sgmc_band_entries(&a->band);
    return (sgmc_gaussian){SGMC_TAKE(&a->pool, double, a->size),
                           SGMC_TAKE(&a->pool, double, entries),
                           SGMC_TAKE(&a->pool, double, entries), .cost = INFINITY};
}

static void place_points(sgmc_approximator *a, const double *factor) {
    memcpy(a->offsets, a->signs, a->pairs * a->size * sizeof(double));
    for (size_t pair = 0; pair < a->pairs; pair++)
        sgmc_band_apply(&a->band, factor, SGMC_BAND_TRANSPOSED_SOLVE, a->offsets + pair * a->size,
                        a->scratch);
}

/* Over the points, with the gradient in a->change. INFINITY if any is not finite. */
static double mean_energy(sgmc_approximator *a, const double *center) {
    const double share = 0.5 / (double)a->pairs;
    double mean = 0;
    memset(a->change, 0, a->size * sizeof(double));
    for (size_t point = 0; point < 2 * a->pairs; point++) {
        const double *offset = a->offsets + point / 2 * a->size, sign = point % 2 ? -1 : 1;
        for (size_t i = 0; i < a->size; i++)
            a->x[i] = center[i] + sign * offset[i];
        mean += share * sgmc_landscape_evaluate(&a->landscape, a->x, &a->terms, a->gradient);
        if (!isfinite(mean))
            return INFINITY;
        cblas_daxpy((int)a->size, share, a->gradient, 1, a->change, 1);
    }
    return mean;
}

/* Completes a Gaussian from its precision, about `center`, and leaves its points in place. */
static bool complete(sgmc_approximator *a, sgmc_gaussian *g, const double *center) {
    memcpy(g->factor, g->precision, sgmc_band_entries(&a->band) * sizeof(double));
    g->log_determinant = sgmc_band_factor(&a->band, g->factor);
    g->cost = INFINITY;
    if (isnan(g->log_determinant))
        return false;
    place_points(a, g->factor);
    g->cost = mean_energy(a, center) + g->log_determinant;
    return isfinite(g->cost);
}

static bool narrow_until_finite(sgmc_approximator *a, sgmc_gaussian *g) {
    for (int tries = 0; tries < SHRINKINGS; tries++) {
        if (complete(a, g, g->center))
            return true;
        cblas_dscal((int)sgmc_band_entries(&a->band), 16, g->precision, 1);
    }
    return false;
}

bool sgmc_gaussian_begin(sgmc_approximator *a, sgmc_gaussian *g) {
    memset(g->precision, 0, sgmc_band_entries(&a->band) * sizeof(double));
    for (size_t i = 0; i < a->size; i++)
        g->precision[sgmc_band_row(&a->band, i) + i] = pow(a->unit[a->band.order[i]], -2);
    return narrow_until_finite(a, g);
}

typedef struct {
    sgmc_approximator *a;
    sgmc_gaussian *gaussian;
    double *best; /* the center at which its cost was found */
    double *center;
    const double *normal; /* if not null, a whitened unit vector that moves may not follow */
} descent;

static double descend(void *context, const double *z, double *gradient, int padded, double step) {
    (void)step;
    const descent *d = context;
    sgmc_approximator *a = d->a;
    sgmc_gaussian *g = d->gaussian;
    memcpy(d->center, z, a->size * sizeof(double));
    sgmc_band_apply(&a->band, g->factor, SGMC_BAND_TRANSPOSED_SOLVE, d->center, a->scratch);
    cblas_daxpy((int)a->size, 1, g->center, 1, d->center, 1);
    const double cost = mean_energy(a, d->center) + g->log_determinant;
    memset(gradient, 0, (size_t)padded * sizeof(double));
    memcpy(gradient, a->change, a->size * sizeof(double));
    sgmc_band_apply(&a->band, g->factor, SGMC_BAND_SOLVE, gradient, a->scratch);
    if (d->normal)
        cblas_daxpy((int)a->size, -cblas_ddot((int)a->size, d->normal, 1, gradient, 1), d->normal,
                    1, gradient, 1);
    if (cost < g->cost) {
        g->cost = cost;
        memcpy(d->best, d->center, a->size * sizeof(double));
    }
    return cost;
}

/* NOLINTBEGIN(readability-function-size): the library's signature */
static int is_close(void *context, const double *z, const double *gradient, double cost,
                    double distance, double slope, double step, int size, int iteration,
                    int evaluations) {
    (void)context, (void)z, (void)gradient, (void)cost, (void)distance, (void)step, (void)size;
    (void)iteration, (void)evaluations;
    return slope < 0.05;
}
/* NOLINTEND(readability-function-size) */

/* However the search ends, the lowest point that it saw is taken. */
static void descend_from(sgmc_approximator *a, sgmc_gaussian *g, const double *normal) {
    const size_t padded = sgmc_round_up(a->size, LBFGS_LANES);
    sgmc_pool pool = {0};
    double *z = SGMC_TAKE(&pool, double, padded);
    descent d = {a, g, SGMC_TAKE(&pool, double, a->size), SGMC_TAKE(&pool, double, a->size),
                 normal};
    if (!pool.failed) {
        lbfgs_parameter_t settings;
        lbfgs_parameter_init(&settings);
        settings.epsilon = 1e-12;
        settings.max_iterations = (int)SGMC_MAX(LEAST_ITERATIONS, sgmc_curvature_colours(a));
        settings.linesearch = LBFGS_LINESEARCH_BACKTRACKING_WOLFE; /* which survives infinities */
        settings.max_linesearch = LINE_SEARCHES;
        memcpy(d.best, g->center, a->size * sizeof(double));
        lbfgs((int)padded, z, NULL, descend, is_close, &d, &settings);
        memcpy(g->center, d.best, a->size * sizeof(double));
    }
    a->pool.failed |= pool.failed;
    sgmc_pool_release(&pool);
}

static void move_center(sgmc_approximator *a, sgmc_gaussian *g) {
    place_points(a, g->factor);
    descend_from(a, g, NULL);
}

double sgmc_gaussian_find_pass(sgmc_approximator *a, const sgmc_gaussian *from, const double *to,
                               double share) {
    sgmc_gaussian walker = {a->trial.center, .factor = from->factor, .cost = INFINITY};
    double *normal = a->steps;
    for (size_t i = 0; i < a->size; i++) {
        normal[i] = to[i] - from->center[i];
        walker.center[i] = from->center[i] + share * normal[i];
    }
    sgmc_band_apply(&a->band, from->factor, SGMC_BAND_TRANSPOSED_TIMES, normal, a->scratch);
    cblas_dscal((int)a->size, 1 / cblas_dnrm2((int)a->size, normal, 1), normal, 1);
    memset(a->offsets, 0, a->pairs * a->size * sizeof(double));
    descend_from(a, &walker, normal);
    return walker.cost;
}

bool sgmc_gaussian_carry(sgmc_approximator *a, sgmc_gaussian *g, double growth) {
    cblas_dscal((int)sgmc_band_entries(&a->band), growth, g->precision, 1);
    if (!narrow_until_finite(a, g))
        return false;
    move_center(a, g);
    return true;
}

/* Kinks bend an energy where fine differences see nothing. */
static bool measure(sgmc_approximator *a, const sgmc_gaussian *g) {
    double secant = 0, seen = 0;
    place_points(a, g->factor);
    sgmc_curvature_units(a, g->precision);
    if (!sgmc_curvature_measure(a, g->center, fine_reach, a->hessian, &secant))
        return false;
    for (size_t pair = 0; pair < a->pairs; pair++) {
        const double *offset = a->offsets + pair * a->size;
        memcpy(a->change, offset, a->size * sizeof(double));
        sgmc_band_apply(&a->band, a->hessian, SGMC_BAND_SYMMETRIC_TIMES, a->change, a->scratch);
        seen += cblas_ddot((int)a->size, offset, 1, a->change, 1) / (double)a->pairs;
    }
    return secant <= 3 * fabs(seen) ||
           sgmc_curvature_measure(a, g->center, coarse_reach, a->hessian, &secant);
}

/* More and more of the old precision; and last, for a Hessian too far from definite for that to be
 * of use, the sizes of its diagonal. */
static void propose_precision(sgmc_approximator *a, const sgmc_gaussian *g, int attempt) {
    const double damping = least_damping * pow(6, attempt);
    double *precision = a->trial.precision;
    for (size_t i = 0; i < sgmc_band_entries(&a->band); i++)
        precision[i] =
            attempt < DAMPINGS ? (a->hessian[i] + damping * g->precision[i]) / (1 + damping) : 0;
    for (size_t i = 0; i < a->size && attempt == DAMPINGS; i++) {
        const size_t at = sgmc_band_row(&a->band, i) + i;
        precision[at] = fabs(a->hessian[at]) + least_damping * g->precision[at];
    }
}

/* Takes as much of the Hessian as does no clear harm. Returns the largest change in a log scale. */
static double move_precision(sgmc_approximator *a, sgmc_gaussian *g) {
    /* So few points judge a cost only roughly. */
    const double allowed = g->cost + 1 + 0.5 * sqrt((double)a->size) + 1e-13 * fabs(g->cost);
    sgmc_gaussian *trial = &a->trial;
    if (!measure(a, g))
        return 0;
    for (int attempt = 0; attempt <= DAMPINGS; attempt++) {
        propose_precision(a, g, attempt);
        if (!complete(a, trial, g->center) || trial->cost > allowed)
            continue;
        double change = 0;
        for (size_t i = 0; i < a->size; i++) {
            const size_t at = sgmc_band_row(&a->band, i) + i;
            change = fmax(change, fabs(log(trial->factor[at] / g->factor[at])));
        }
        const sgmc_gaussian old = *g;
        memcpy(trial->center, g->center, a->size * sizeof(double));
        *g = *trial;
        *trial = old;
        return change;
    }
    return 0;
}

void sgmc_gaussian_refine(sgmc_approximator *a, sgmc_gaussian *g, size_t most_rounds,
                          double rival) {
    for (size_t round = 0, idle = 0; round < most_rounds && idle < 3; round++) {
        const double at_first = g->cost, rescaling = move_precision(a, g), rescaled = g->cost;
        move_center(a, g);
        if (rescaling < 0.5 && rescaled - g->cost < 0.1 + 1e-3 * (double)a->size)
            return;
        if (round >= PATIENCE && g->cost - HORIZON * (at_first - g->cost) > rival)
            return;
        idle += at_first - g->cost < 0.1;
    }
}
