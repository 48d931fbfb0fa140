/* The fit of a regression with too many levels of one factor for a square Hessian: Newton's method
 * on an arrow-shaped one, then a warp for each level that has few events. */
#include "gradients/fitter.h"

#include "core/room.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 100, MOST_HALVINGS = 60, MOST_WARPS = 1 << 15 };
static const double most_ties = 1e8, tolerance = 1e-3;
/* A level with this many events, and as many rows without, is close enough to Gaussian. */
static const double enough_events = 8;

/* Weighted sums over a level's rows. */
typedef struct {
    double curvature, rows, events, expected;
} level_sums;

typedef struct {
    sgmc_fitter *fitter;
    sgmc_arrow *arrow;
    level_sums *sums;               /* [levels] */
    double *rows;                   /* [SGMC_SLAB][border] */
    double *gradient, *move, *next; /* [size] */
} arrow_fit;

/* Adds row i of the slab, and leaves its border in `rows`, times the root of its curvature. */
static void add_row(arrow_fit *a, size_t i, double curvature) {
    const sgmc_fitter *f = a->fitter;
    const sgmc_arrow *arrow = a->arrow;
    double *row = memset(a->rows + i * arrow->border, 0, arrow->border * sizeof(double));
    size_t level = arrow->levels;
    memcpy(row, f->slab.dense + i * f->design.row_size,
           f->model->regression->dense * sizeof(double));
    for (size_t k = 0; k < f->model->schema->factor_count; k++) {
        const int32_t column = f->slab.columns[k * SGMC_SLAB + i];
        if (column >= 0 && (size_t)column - arrow->first < arrow->levels)
            level = (size_t)column - arrow->first;
        else if (column >= 0)
            row[(size_t)column - ((size_t)column < arrow->first ? 0 : arrow->levels)] = 1;
    }
    const double weight = f->slab.weights[i], root = sqrt(curvature);
    if (level < arrow->levels && weight > 0) {
        level_sums *sums = &a->sums[level];
        sums->curvature += curvature;
        sums->rows += weight;
        sums->events += weight * f->slab.targets[i];
        sums->expected += weight * f->values.means[i];
        for (size_t b = 0; b < arrow->border; b++)
            arrow->ties[level * arrow->border + b] += curvature * row[b];
    }
    for (size_t b = 0; b < arrow->border; b++)
        row[b] *= root;
}

/* The likelihood's Hessian at the center: in the sums, the ties and the corner. */
static void find_curvature(arrow_fit *a) {
    sgmc_fitter *f = a->fitter;
    const sgmc_arrow *arrow = a->arrow;
    const size_t border = arrow->border;
    const double precision = f->model->family == SGMC_GAUSSIAN ? exp(-2 * f->fit->center[f->n]) : 1;
    memset(a->sums, 0, arrow->levels * sizeof *a->sums);
    memset(arrow->ties, 0, arrow->levels * border * sizeof(double));
    memset(arrow->corner, 0, border * border * sizeof(double));
    for (size_t first = 0; first < f->rows; first += SGMC_SLAB) {
        double curvatures[SGMC_SLAB];
        sgmc_slab_load_range(&f->design, &f->slab, first, f->rows, 1);
        sgmc_slab_loss(&f->design, &f->slab, f->fit->center, &f->values, a->next);
        sgmc_fitter_curvatures(f, 0, 0, curvatures);
        for (size_t i = 0; i < f->slab.count; i++)
            add_row(a, i, precision * curvatures[i]);
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)border, (int)f->slab.count, 1,
                    a->rows, (int)border, 1, arrow->corner, (int)border);
    }
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, a->sums,
                   arrow->levels * sizeof *a->sums / sizeof(double));
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, arrow->ties, arrow->levels * border);
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, arrow->corner, border * border);
}

static sgmc_status refuse(arrow_fit *a, size_t coefficient, bool separated, sgmc_error *error) {
    memset(a->move, 0, a->fitter->n * sizeof(double));
    a->move[coefficient] = 1;
    return sgmc_fitter_refuse(a->fitter, a->move, separated, error);
}

/* Adds the priors, eliminates the levels, and turns what is left into the basis. */
static sgmc_status whiten(arrow_fit *a, sgmc_error *error) {
    const sgmc_fitter *f = a->fitter;
    const sgmc_arrow *arrow = a->arrow;
    const size_t anchor = f->model->regression->anchor;
    const int border = (int)arrow->border;
    double *unit = f->fit->unit, *corner = arrow->corner, reduced[SGMC_MOST_BORDER];
    for (size_t b = 0; b < arrow->border; b++) {
        const size_t i = sgmc_arrow_column(arrow, b);
        unit[i] = 1 / sqrt(corner[b * (border + 1)] + f->precisions[i]);
        corner[b * (border + 1)] += i == anchor ? 0 : f->precisions[i];
    }
    for (size_t level = 0, i = arrow->first; level < arrow->levels; level++, i++) {
        const double precision = a->sums[level].curvature + f->precisions[i];
        double *ties = arrow->ties + level * arrow->border;
        if (!(precision > 0))
            return refuse(a, i, true, error);
        unit[i] = 1 / sqrt(precision);
        cblas_dsyr(CblasColMajor, CblasUpper, border, -1 / precision, ties, 1, corner, border);
        cblas_dscal(border, 1 / precision, ties, 1);
    }
    if (anchor < f->n) { /* its prior is on a combination of all the coefficients */
        sgmc_arrow_reduce(arrow, f->priors->anchor_row, reduced);
        cblas_dsyr(CblasColMajor, CblasUpper, border, f->precisions[anchor], reduced, 1, corner,
                   border);
    }
    const int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', border, corner, border);
    for (int b = 0; b < border; b++) {
        const size_t i = sgmc_arrow_column(arrow, (size_t)b);
        if (b + 1 == failed || !(pow(corner[b * (border + 1)] * unit[i], 2) > SGMC_LEAST_PIVOT))
            return refuse(a, i, false, error);
    }
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', border, corner, border);
    return SGMC_OK;
}

static double posterior_energy(arrow_fit *a, const double *theta) {
    const double energy = sgmc_fitter_sweep(a->fitter, theta, 1, a->gradient, NULL);
    return energy + sgmc_fitter_add_priors(a->fitter, theta, a->gradient, NULL);
}

/* Goes along the move as far as lowers the energy. */
static void search(arrow_fit *a, double before) {
    double *center = a->fitter->fit->center;
    const size_t size = a->fitter->model->regression->size;
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        for (size_t i = 0; i < size; i++)
            a->next[i] = center[i] - ldexp(a->move[i], -halvings);
        if (posterior_energy(a, a->next) <= before + 1e-13 * fabs(before)) {
            memcpy(center, a->next, size * sizeof(double));
            return;
        }
    }
}

/* The joint mode would put sigma too low, so the rows that the coefficients use up do not count.
 * Returns the squared length of the move, in sds. */
static double update_sigma(arrow_fit *a) {
    const sgmc_fitter *f = a->fitter;
    sgmc_fit *fit = f->fit;
    double free_rows = fit->rows - (double)a->arrow->border, slope = 0;
    for (size_t level = 0; level < a->arrow->levels; level++)
        free_rows -= a->sums[level].curvature * pow(fit->unit[a->arrow->first + level], 2);
    sgmc_priors_sigma_energy(f->priors, fit->center[f->n], &slope);
    const double squares = fit->rows - a->gradient[f->n];
    const double move = 0.5 * log(fmax(squares / fmax(free_rows + slope, 1), 1e-8));
    fit->center[f->n] += move;
    return pow(move / fit->unit[f->n], 2);
}

static sgmc_status find_mode(arrow_fit *a, sgmc_error *error) {
    sgmc_fitter *f = a->fitter;
    double moved = INFINITY;
    for (int iteration = 0;; iteration++) {
        sgmc_fitter_match_priors(f, iteration == 0);
        find_curvature(a);
        SGMC_TRY(whiten(a, error));
        if (moved < tolerance || iteration == MOST_ITERATIONS)
            return SGMC_OK;
        const double energy = posterior_energy(a, f->fit->center);
        sgmc_arrow_transpose(a->arrow, f->fit->unit, a->gradient);
        memset(a->move, 0, f->model->regression->size * sizeof(double));
        sgmc_arrow_add_product(a->arrow, f->fit->unit, a->gradient, a->move);
        moved = cblas_ddot((int)f->n, a->gradient, 1, a->gradient, 1);
        search(a, energy);
        if (f->model->family != SGMC_GAUSSIAN)
            continue;
        moved += update_sigma(a);
        SGMC_TRY(sgmc_fitter_check_sigma(f, f->fit->center[f->n], error));
    }
}

/* A level's energy along its own coordinate, as if its rows all had the same mean. */
typedef struct {
    level_sums sums;
    const sgmc_prior *prior;
    double center, unit;
    bool counts;
} profile;

static double profile_energy(void *context, double x) {
    const profile *p = context;
    const double move = p->unit * x, share = fmin(p->sums.expected / p->sums.rows, 1 - 1e-15);
    const double eta = log(share / (1 - share)) + move;
    const double cumulant = p->counts ? p->sums.expected * exp(move)
                                      : p->sums.rows * (fmax(eta, 0) + log1p(exp(-fabs(eta))));
    double slope = 0;
    return cumulant - p->sums.events * move + sgmc_prior_energy(p->prior, p->center + move, &slope);
}

/* Returns how many levels have fewer events than `least`, and lists them unless `list` is null. */
static size_t list_rare(const arrow_fit *a, double least, size_t *list) {
    const bool counts = a->fitter->model->family == SGMC_POISSON;
    size_t count = 0;
    for (size_t level = 0; level < a->arrow->levels; level++) {
        const level_sums *s = &a->sums[level];
        if (s->rows > 0 && fmin(s->events, counts ? INFINITY : s->rows - s->events) < least) {
            if (list)
                list[count] = a->arrow->first + level;
            count++;
        }
    }
    return count;
}

static sgmc_status warp_rare_levels(arrow_fit *a, sgmc_error *error) {
    const sgmc_fitter *f = a->fitter;
    sgmc_fit *fit = f->fit;
    double least = enough_events;
    while (list_rare(a, least, NULL) > MOST_WARPS && least > 1)
        least /= 2;
    fit->warp_count = list_rare(a, least, NULL);
    SGMC_TRY(sgmc_room_require((double)fit->warp_count * sizeof(sgmc_warp),
                               "fitting the levels that have few events",
                               "merge rare levels, or allow more memory", error));
    fit->warps = SGMC_TAKE(&fit->pool, sgmc_warp, fit->warp_count);
    fit->warped = SGMC_TAKE(&fit->pool, size_t, fit->warp_count);
    if (fit->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    list_rare(a, least, fit->warped);
    for (size_t k = 0; k < fit->warp_count; k++) {
        const size_t i = fit->warped[k];
        profile p = {a->sums[i - a->arrow->first], &f->priors->columns[i], fit->center[i],
                     fit->unit[i], f->model->family == SGMC_POISSON};
        if (!sgmc_warp_fit(&fit->warps[k], profile_energy, &p, 0, 1))
            return refuse(a, i, true, error);
    }
    return SGMC_OK;
}

bool sgmc_fit_suits_arrow(const sgmc_fitter *f) {
    const sgmc_arrow shape = sgmc_fitter_largest_factor(f);
    return f->model->regression->outputs == 1 && shape.border && shape.border <= SGMC_MOST_BORDER &&
           (double)shape.levels * (double)shape.border <= most_ties;
}

sgmc_status sgmc_fit_arrow(sgmc_fitter *f, sgmc_error *error) {
    sgmc_fit *fit = f->fit;
    sgmc_arrow *arrow = &fit->arrow;
    const size_t size = f->model->regression->size;
    *arrow = sgmc_fitter_largest_factor(f);
    arrow->ties = SGMC_TAKE(&fit->pool, double, arrow->levels * arrow->border);
    arrow->corner = SGMC_TAKE(&fit->pool, double, arrow->border * arrow->border);
    arrow_fit a = {f,
                   arrow,
                   .sums = SGMC_TAKE(&f->pool, level_sums, arrow->levels),
                   .rows = SGMC_TAKE(&f->pool, double, arrow->border *SGMC_SLAB),
                   .gradient = SGMC_TAKE(&f->pool, double, size),
                   .move = SGMC_TAKE(&f->pool, double, size),
                   .next = SGMC_TAKE(&f->pool, double, size)};
    if (f->pool.failed || fit->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    /* There is no expansion for control variates to stand on. */
    fit->all_heavy = f->design.data->rows;
    fit->few_rows = true;
    SGMC_TRY(find_mode(&a, error));
    return f->model->family == SGMC_GAUSSIAN ? SGMC_OK : warp_rare_levels(&a, error);
}
