/* The expansion of a density's likelihood about its center, and the rows that depart from it most.
 */
#include "gradients/approximator.h"

#include "data/shards.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum {
    PROBES = 5,
    POINTS = 1 + 4 * PROBES, /* the center, and along each probe +1, -1, +1/2 and -1/2 */
    PIECE = 256,
    BINS = 200, /* powers of two, of which the last holds whatever is larger or not finite */
    LOWEST_POWER = -160,
    LEAST_BATCH = 64,
};
static const double fine_reach = 0x1p-10, probe_spread = 1.2;
/* An error of the Hessian tilts the posterior by as much, in sds. */
static const double most_tilt = 0.01;
/* A control variate's row costs several of a plain pass, and auto may yet grow the batch. */
static const double most_share = 1.0 / 8;

static void draw_direction(sgmc_approximator *a, const sgmc_approximation *fit, double *direction) {
    for (size_t i = 0; i < a->size; i++)
        direction[i] = sgmc_random_sign(&a->random);
    sgmc_band_apply(&a->band, fit->factors, SGMC_BAND_TRANSPOSED_SOLVE, direction, a->scratch);
}

/* The band may have missed a link, and a likelihood with kinks has no Hessian to speak of. */
static bool hessian_holds(sgmc_approximator *a, const sgmc_approximation *fit) {
    double *error = a->change;
    draw_direction(a, fit, a->steps);
    memcpy(error, a->steps, a->size * sizeof(double));
    sgmc_band_apply(&a->band, fit->hessian, SGMC_BAND_SYMMETRIC_TIMES, error, a->scratch);
    for (int sign = -1; sign <= 1; sign += 2) {
        const double reach = sign * 16 * fine_reach;
        for (size_t i = 0; i < a->size; i++)
            a->x[i] = fit->centers[i] + reach * a->steps[i];
        sgmc_landscape_evaluate(&a->landscape, a->x, &a->terms, a->gradient);
        cblas_daxpy((int)a->size, -0.5 / reach, a->gradient, 1, error, 1);
    }
    sgmc_band_apply(&a->band, fit->factors, SGMC_BAND_SOLVE, error, a->scratch);
    return fabs(error[cblas_idamax((int)a->size, error, 1)]) < most_tilt;
}

static void expand(sgmc_approximator *a, sgmc_approximation *fit) {
    double secant = 0;
    a->terms.bare = true;
    a->pairs = 1;
    fit->energy = sgmc_landscape_evaluate(&a->landscape, fit->centers, &a->terms, fit->gradient);
    memset(a->offsets, 0, a->size * sizeof(double));
    if (a->probed || !sgmc_curvature_measure(a, fit->centers, fine_reach, fit->hessian, &secant) ||
        !hessian_holds(a, fit))
        fit->hessian = NULL;
}

typedef struct {
    sgmc_instance *instance;
    bool second_order;
    size_t group;   /* rows that are judged together, where each call has a cost of its own */
    double *thetas; /* [POINTS][count] */
    double *values; /* [POINTS][PIECE] */
    int64_t *rows;  /* [PIECE][group] */
    uint8_t *bins;  /* of each group */
    /* For each bin, over all peers: its rows, and the sum of their squared residuals. */
    double tallies[2][BINS];
} survey;

static void place_thetas(sgmc_approximator *a, const sgmc_approximation *fit, double *thetas) {
    static const double reaches[] = {1, -1, 0.5, -0.5};
    const sgmc_constraints *constraints = &a->landscape.instance->constraints;
    sgmc_constraints_apply(constraints, fit->centers, thetas, a->landscape.notes);
    for (size_t point = 0; point + 1 < POINTS; point++) {
        if (point % 4 == 0)
            draw_direction(a, fit, a->steps);
        for (size_t i = 0; i < a->size; i++)
            a->x[i] = fit->centers[i] + probe_spread * reaches[point % 4] * a->steps[i];
        sgmc_constraints_apply(constraints, a->x, thetas + (point + 1) * constraints->count,
                               a->landscape.notes);
    }
}

/* The mean square of the terms that the expansion leaves out, as differences isolate them. */
static double squared_residual(const survey *s, const double *values) {
    double sum = 0;
    for (size_t probe = 0; probe < PROBES; probe++) {
        const double *v = values + (1 + 4 * probe) * PIECE;
        const double up = v[0], down = v[PIECE], half_up = v[(size_t)2 * PIECE],
                     half_down = v[(size_t)3 * PIECE];
        const double even = (up + down) / 2 - values[0];
        const double third = ((up - down) / 2 - (half_up - half_down)) / 0.75;
        const double fourth = (even - 2 * (half_up + half_down) + 4 * values[0]) / 0.75;
        sum += third * third + (s->second_order ? fourth * fourth : even * even);
    }
    return sum / PROBES;
}

static void survey_piece(survey *s, size_t first, size_t count, double *unused) {
    const size_t width = s->instance->constraints.count;
    const size_t groups = (count + s->group - 1) / s->group;
    for (size_t i = 0; i < count; i++)
        s->rows[i] = (int64_t)(first + i);
    for (size_t point = 0; point < POINTS; point++) {
        const double *theta = s->thetas + point * width;
        double *values = s->values + point * PIECE;
        if (s->group == 1)
            sgmc_instance_rows(s->instance, theta, count, s->rows, values);
        for (size_t g = 0; g < groups && s->group > 1; g++)
            values[g] =
                sgmc_instance_batch(s->instance, theta, SGMC_MIN(s->group, count - g * s->group),
                                    s->rows + g * s->group, 0, unused);
    }
    for (size_t g = 0; g < groups; g++) {
        const double squares = squared_residual(s, s->values + g);
        const double power = isfinite(squares) ? logb(squares) - LOWEST_POWER : BINS;
        const size_t bin = s->bins[first / s->group + g] = (uint8_t)fmin(fmax(power, 0), BINS - 1);
        s->tallies[0][bin] += (double)SGMC_MIN(s->group, count - g * s->group);
        s->tallies[1][bin] += squares;
    }
}

/* The first bin of heavy rows, for the fewest rows in all. The noise in the energy is about that in
 * the gradient, summed over directions; some directions have more than their share. */
static size_t choose_batch(const survey *s, size_t size, sgmc_approximation *fit) {
    const double rows = (double)s->instance->data->rows, variance = 0.004 * pow((double)size, 0.75);
    double heavy = rows, squares = 0, least = INFINITY;
    size_t chosen = 0;
    for (size_t bin = 0; bin + 1 < BINS; bin++) {
        heavy -= s->tallies[0][bin];
        squares += s->tallies[1][bin];
        const double batch = fmax(rows * squares / variance, LEAST_BATCH);
        /* If no batch pays, one that is asked for should still be mostly drawn. */
        const double cost = heavy + batch + (heavy > most_share * rows ? 1e30 * heavy : 0);
        if (cost > least)
            continue;
        least = cost;
        chosen = bin + 1;
        fit->heavy_count = (size_t)heavy;
        fit->batch = (size_t)fmin(batch, rows);
    }
    fit->few_rows = least > most_share * rows || fit->mode_count > 1;
    return chosen;
}

static void list_heavy(const survey *s, size_t first_bin, sgmc_approximation *fit) {
    const sgmc_data *data = s->instance->data;
    fit->heavy = SGMC_TAKE(&fit->pool, size_t, fit->heavy_count);
    fit->heavy_marks = SGMC_TAKE(&fit->pool, uint8_t, sgmc_marks_bytes(data->rows));
    if (fit->pool.failed)
        return;
    for (size_t place = 0; place < sgmc_data_held(data); place++)
        if (s->bins[place / s->group] >= first_bin)
            sgmc_marks_add(fit->heavy_marks, sgmc_data_row(data, place));
    sgmc_peers_complete(data->peers, fit->heavy_marks, sgmc_marks_bytes(data->rows));
    for (size_t row = 0, listed = 0; row < data->rows && listed < fit->heavy_count; row++)
        if (sgmc_marks_have(fit->heavy_marks, row))
            fit->heavy[listed++] = row;
}

void sgmc_expansion_create(sgmc_approximator *a, sgmc_approximation *fit) {
    sgmc_instance *instance = a->landscape.instance;
    const size_t held = sgmc_data_held(instance->data), count = instance->constraints.count;
    const size_t group = instance->plugin->row_log_likelihoods ? 1 : 1 + count / 32;
    survey s = {instance,
                .group = group,
                .thetas = SGMC_TAKE(&a->pool, double, POINTS *count),
                .values = SGMC_TAKE(&a->pool, double, (size_t)POINTS *PIECE),
                .rows = SGMC_TAKE(&a->pool, int64_t, PIECE * group),
                .bins = SGMC_TAKE(&a->pool, uint8_t, held / group + 1)};
    fit->gradient = SGMC_TAKE(&fit->pool, double, a->size);
    fit->hessian = SGMC_TAKE(&fit->pool, double, sgmc_band_entries(&a->band));
    if (a->pool.failed || fit->pool.failed)
        return;
    expand(a, fit);
    s.second_order = fit->hessian;
    place_thetas(a, fit, s.thetas);
    for (size_t first = 0; first < held; first += PIECE * group)
        survey_piece(&s, first, SGMC_MIN(PIECE * group, held - first), a->landscape.sums);
    sgmc_peers_sum(instance->data->peers, SGMC_DOUBLE, s.tallies, (size_t)2 * BINS);
    list_heavy(&s, choose_batch(&s, a->size, fit), fit);
}
