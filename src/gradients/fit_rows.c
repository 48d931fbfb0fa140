/* Weighs each row by how far its gradient strays from a second-order expansion, over the range
 * that the posterior covers. For most rows that is the third derivative times the cube of the
 * whitened row's length; the expansion is tried outright so that steep rows count in full. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BINS_PER_OCTAVE = 2, BINS = 128, LEAST_BATCH = 64, MOST_WALLS = 1 << 14 };
/* A row that strays by this much, in whitened units, is always in the batch. */
static const double always_heavy = 0.02;
/* On the noise in the average direction. The bound that it is held against overstates the noise
 * severalfold, and warm-up measures the worst direction and grows the batch to suit. */
static const double noise_bound = 0.04;

typedef struct {
    sgmc_fitter *fitter;
    double *covariance; /* [n][n], each block made symmetric */
    double *forms;      /* [SGMC_SLAB] */
    double *own,
        *mixed; /* [outputs][SGMC_SLAB]: with C a row's covariance of eta, diag C and C p */
    sgmc_wall *walls;
    size_t wall_count;
} survey;

static void find_covariance(survey *s) {
    const size_t n = s->fitter->n, width = s->fitter->model->regression->width;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)n, (int)n, 1, s->fitter->fit->basis,
                (int)n, 0, s->covariance, (int)n);
    sgmc_mirror(s->covariance, n, n);
    for (size_t row = width; row < n; row += width)
        for (size_t column = 0; column < row; column += width) {
            double *block = s->covariance + row * n + column;
            for (size_t i = 0; i < width; i++)
                for (size_t j = 0; j < i; j++)
                    block[i * n + j] = 0.5 * (block[i * n + j] + block[j * n + i]);
            sgmc_mirror(block, width, n);
        }
}

static void find_spreads(survey *s) {
    sgmc_fitter *f = s->fitter;
    const sgmc_regression *r = f->model->regression;
    const double *p = f->values.means;
    memset(s->mixed, 0, r->outputs * SGMC_SLAB * sizeof(double));
    for (size_t k = 0; k < r->outputs; k++)
        for (size_t l = 0; l <= k; l++) {
            double *forms = l == k ? s->own + k * SGMC_SLAB : s->forms;
            sgmc_slab_forms(&f->design, &f->slab, s->covariance + (k * f->n + l) * r->width, f->n,
                            forms);
            for (size_t i = 0; i < f->slab.count; i++) {
                s->mixed[k * SGMC_SLAB + i] += forms[i] * p[l * SGMC_SLAB + i];
                s->mixed[l * SGMC_SLAB + i] += l == k ? 0 : forms[i] * p[k * SGMC_SLAB + i];
            }
        }
}

/* The typical size of a row's residual gradient, for a log rate or log-odds `eta` with mean `mean`
 * and posterior sd `spread`. The expansion is tried 3 sd up, or 4 where a wall may stand. */
static double stray(bool counts, double eta, double mean, double spread) {
    const double sds = spread < 1 ? 3 : 4, reach = sds * spread;
    const double variance = counts ? mean : mean * (1 - mean);
    const double odds = exp(fmin(eta + reach, 30 + fmax(eta, 0)));
    const double error = (counts ? odds : odds / (1 + odds)) - mean - variance * reach;
    /* The second term stands for the fourth derivative, where the third vanishes. */
    return spread * (fabs(error) * sqrt(3) / (sds * sds) +
                     0.3 * variance * spread * spread * fmin(spread, 1));
}

static int wider_first(const void *a, const void *b) {
    const sgmc_wall *x = a, *y = b;
    if (x->spread != y->spread)
        return x->spread < y->spread ? 1 : -1;
    return x->row != y->row ? (x->row > y->row) - (x->row < y->row)
                            : (int)x->class_index - (int)y->class_index;
}

static void keep_widest(survey *s) {
    qsort(s->walls, s->wall_count, sizeof(sgmc_wall), wider_first);
    s->wall_count = SGMC_MIN(s->wall_count, MOST_WALLS);
}

static double weigh_row(survey *s, size_t i, size_t place) {
    const sgmc_fitter *f = s->fitter;
    const size_t outputs = f->model->regression->outputs;
    const bool counts = f->model->family == SGMC_POISSON;
    const double *means = f->values.means + i, *mixed = s->mixed + i;
    double shared = 0, baseline = 1, total = 0;
    for (size_t k = 0; k < outputs; k++) {
        shared += means[k * SGMC_SLAB] * mixed[k * SGMC_SLAB];
        baseline -= means[k * SGMC_SLAB];
    }
    for (size_t c = counts; c <= outputs; c++) {
        const size_t at = c ? (c - 1) * SGMC_SLAB : 0;
        const double mean = c ? means[at] : fmax(baseline, 0);
        double eta = c ? f->values.eta[at + i] : 0, variance = s->own[i];
        if (!counts && mean > 0.5)
            continue;  /* the other classes' log-odds say the same */
        if (!counts) { /* of this class against the rest */
            eta -= f->values.cumulants[i] + log1p(-mean);
            variance =
                (shared + (c ? s->own[at + i] - 2 * mixed[at] : 0)) / ((1 - mean) * (1 - mean));
        }
        const double spread = sqrt(fmax(variance, 0));
        const double weight = f->slab.weights[i] * stray(counts, eta, mean, spread);
        total += weight;
        if (spread > 0.8 && weight > always_heavy) {
            if (s->wall_count == (size_t)2 * MOST_WALLS)
                keep_widest(s);
            s->walls[s->wall_count++] =
                (sgmc_wall){sgmc_data_row(f->design.data, place), c, spread};
        }
    }
    return total;
}

static size_t bin_of(double weight) {
    if (!(weight < always_heavy))
        return BINS - 1;
    int exponent = 0;
    const bool upper = frexp(weight / always_heavy, &exponent) >= M_SQRT1_2;
    return weight > 0 ? (size_t)SGMC_MAX(BINS - 3 + BINS_PER_OCTAVE * exponent + upper, 0) : 0;
}

/* Rows from the returned bin up are heavy. The cut and the batch are the cheapest pair that holds
 * the total variance of the gradient's noise, about (sum of light weights)^2 / batch, in bounds. */
static size_t choose_cut(sgmc_fitter *f, const double *weights, double *light_sum) {
    const size_t rows = f->design.data->rows;
    size_t cut = 0, heavy = rows, least = SIZE_MAX;
    double counts[BINS] = {0}, sums[BINS] = {0}, sum = 0;
    for (size_t i = 0; i < f->rows; i++) {
        size_t bin = bin_of(weights[i]);
        counts[bin]++;
        sums[bin] += weights[i];
    }
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, counts, BINS);
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, sums, BINS);
    const double tolerance = noise_bound * (double)f->n;
    for (size_t bin = 0; bin < BINS; heavy -= (size_t)counts[bin], sum += sums[bin], bin++) {
        size_t batch = (size_t)fmin(fmax(LEAST_BATCH, sum * sum / tolerance), (double)rows);
        batch = heavy < rows ? batch : 0;
        if (heavy + batch < least) {
            least = heavy + batch;
            cut = bin;
            *light_sum = sum;
            f->fit->batch = batch;
            f->fit->all_heavy = heavy;
        }
    }
    f->fit->few_rows = least > rows / 3;
    return cut;
}

static sgmc_status line_up_peers(sgmc_fitter *f, double own, sgmc_error *error) {
    sgmc_fit *fit = f->fit;
    size_t count = 1;
    const double *totals = sgmc_peers_join(f->peers, &own, &count, sizeof own, &f->pool);
    if (!totals)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        if (i == sgmc_peers_index(f->peers))
            fit->light_from = fit->light_total;
        fit->light_total += totals[i];
    }
    fit->light_to = fit->light_from + own;
    return SGMC_OK;
}

/* Light rows are drawn from an equal mix of their weights and the uniform distribution. */
static sgmc_status split_rows(sgmc_fitter *f, sgmc_error *error) {
    sgmc_fit *fit = f->fit;
    double light_sum = 0, running = 0, *weights = fit->cumulative;
    const size_t cut = choose_cut(f, weights, &light_sum);
    fit->heavy = SGMC_TAKE(&fit->pool, size_t, SGMC_MIN(fit->all_heavy, f->rows));
    if (!fit->heavy)
        return SGMC_OUT_OF_MEMORY(error);
    const double even =
        light_sum > 0 ? light_sum / (double)(f->design.data->rows - fit->all_heavy) : 1;
    for (size_t i = 0; i < f->rows; i++) {
        if (bin_of(weights[i]) >= cut)
            fit->heavy[fit->heavy_count++] = i;
        else
            running += weights[i] + even;
        fit->cumulative[i] = running;
    }
    return line_up_peers(f, running, error);
}

sgmc_status sgmc_fit_rows(sgmc_fitter *f, sgmc_error *error) {
    const size_t values = f->model->regression->outputs * SGMC_SLAB;
    survey s = {.fitter = f,
                .covariance = SGMC_TAKE(&f->pool, double, f->n * f->n),
                .forms = SGMC_TAKE(&f->pool, double, SGMC_SLAB),
                .own = SGMC_TAKE(&f->pool, double, values),
                .mixed = SGMC_TAKE(&f->pool, double, values),
                .walls = SGMC_TAKE(&f->pool, sgmc_wall, (size_t)2 * MOST_WALLS)};
    double *weights = f->fit->cumulative = SGMC_TAKE(&f->fit->pool, double, f->rows);
    if (f->pool.failed || !weights)
        return SGMC_OUT_OF_MEMORY(error);
    find_covariance(&s);
    for (size_t first = 0; first < f->rows; first += SGMC_SLAB) {
        sgmc_slab_load_range(&f->design, &f->slab, first, f->rows, 1);
        sgmc_slab_multiply(&f->design, &f->slab, f->fit->center, true, f->values.eta);
        sgmc_slab_cumulants(f->model, f->slab.count, f->values.eta, f->values.cumulants,
                            f->values.means);
        find_spreads(&s);
        for (size_t i = 0; i < f->slab.count; i++)
            weights[first + i] = f->slab.weights[i] > 0 ? weigh_row(&s, i, first + i) : 0;
    }
    SGMC_TRY(split_rows(f, error));
    keep_widest(&s);
    s.walls = sgmc_peers_join(f->peers, s.walls, &s.wall_count, sizeof(sgmc_wall), &f->pool);
    if (!s.walls)
        return SGMC_OUT_OF_MEMORY(error);
    keep_widest(&s);
    return sgmc_fit_walls(f, s.walls, s.wall_count, error);
}
