/* Straightens the directions in which a posterior is far from Gaussian.
 *
 * A level with no events, or one outlying row, leaves a direction flat on one side and a wall on
 * the other, which no step size suits. Each such wall's normal becomes a coordinate, and is warped
 * by its marginal: the rows that form the wall, exactly, times a Gaussian for everything else. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A normal joins a wall above this cosine; it starts one if this much of it is new. */
static const double parallel = 0.9, least_novelty = 0.6;
/* Oblique coordinates are correlated, which only a sharp wall repays. */
static const double gentle_spread = 3, gentle_novelty = 0.97;
/* Nor is a gentle one worth more multiply-adds than this, in all. */
static const double gentle_work = 3e8;

typedef struct {
    size_t row, wall;
} member;

typedef struct {
    sgmc_fitter *fitter;
    size_t count, member_count;
    double *normals, *orthogonal; /* [n][count], whitened; the second made orthonormal */
    double *overlaps;             /* [count] */
    member *members;
} wall_set;

/* Loads one row, with its linear predictors and means at the center. */
static void load_row(sgmc_fitter *f, size_t row) {
    sgmc_slab_load(&f->design, &f->slab, 1, &row);
    sgmc_slab_multiply(&f->design, &f->slab, f->fit->center, true, f->values.eta);
    sgmc_slab_cumulants(f->model, 1, f->values.eta, f->values.cumulants, f->values.means);
}

static void find_normal(sgmc_fitter *f, const sgmc_wall *wall, double *row, double *normal) {
    const int n = (int)f->n;
    load_row(f, wall->row);
    for (size_t k = 0; k < f->model->regression->outputs; k++)
        f->values.slopes[k * SGMC_SLAB] =
            f->model->family == SGMC_POISSON
                ? 1
                : (k + 1 == wall->class_index) - f->values.means[k * SGMC_SLAB];
    memset(row, 0, f->n * sizeof(double));
    memset(normal, 0, f->n * sizeof(double));
    sgmc_slab_add_gradient(&f->design, &f->slab, f->values.slopes, row);
    for (size_t i = 0; i < f->n; i++)
        if (row[i] != 0)
            cblas_daxpy(n, row[i], f->fit->basis + i, n, normal, 1);
    cblas_dscal(n, 1 / cblas_dnrm2(n, normal, 1), normal, 1);
}

/* Adds the candidate, whose normal lies after the last wall's, to a wall old or new, or to none. */
static void place(wall_set *set, const sgmc_wall *candidate) {
    const size_t row = candidate->row;
    const size_t size = set->fitter->n;
    const int n = (int)size, count = (int)set->count;
    double *normal = set->normals + set->count * size, *novel = set->orthogonal + set->count * size;
    size_t wall = set->count;
    if (count) {
        cblas_dgemv(CblasColMajor, CblasTrans, n, count, 1, set->normals, n, normal, 1, 0,
                    set->overlaps, 1);
        size_t nearest = cblas_idamax(count, set->overlaps, 1);
        wall = fabs(set->overlaps[nearest]) > parallel ? nearest : wall;
    }
    if (wall == set->count) {
        memcpy(novel, normal, size * sizeof(double));
        cblas_dgemv(CblasColMajor, CblasTrans, n, count, 1, set->orthogonal, n, normal, 1, 0,
                    set->overlaps, 1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, n, count, -1, set->orthogonal, n, set->overlaps, 1,
                    1, novel, 1);
        const double novelty = cblas_dnrm2(n, novel, 1);
        if (!(novelty > (candidate->spread < gentle_spread ? gentle_novelty : least_novelty)))
            return;
        cblas_dscal(n, 1 / novelty, novel, 1);
        set->count++;
    }
    for (size_t i = 0; i < set->member_count && set->fitter->model->regression->outputs > 1; i++)
        if (set->members[i].row == row && set->members[i].wall == wall)
            return;
    set->members[set->member_count++] = (member){row, wall};
}

/* With the normals N = QR, the new coordinates are N'y followed by the rest of Q'y. */
static bool turn_basis(const wall_set *set) {
    const int n = (int)set->fitter->n, count = (int)set->count;
    double *basis = set->fitter->fit->basis;
    if (LAPACKE_dgeqrf(LAPACK_COL_MAJOR, n, count, set->normals, n, set->overlaps) ||
        LAPACKE_dormqr(LAPACK_COL_MAJOR, 'R', 'N', n, n, count, set->normals, n, set->overlaps,
                       basis, n))
        return false;
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasTrans, CblasNonUnit, n, count, 1,
                set->normals, n, basis, n);
    return true;
}

/* The energy along one wall's coordinate. Rows' arrays are [outputs][SGMC_SLAB] for each slab. */
typedef struct {
    sgmc_fitter *fitter;
    size_t count;
    double *eta, *rates, *weights;
    double slope, curvature; /* of what is left when the members are taken out */
    const sgmc_prior *prior; /* a heavy-tailed one that lies along the wall, or null */
    double argument, rate;   /* of that prior */
} profile;

static double profile_energy(void *context, double x) {
    const profile *p = context;
    const sgmc_slab_values *values = &p->fitter->values;
    const size_t outputs = p->fitter->model->regression->outputs;
    double slope = 0, energy = x * (p->slope + 0.5 * p->curvature * x);
    for (size_t first = 0; first < p->count; first += SGMC_SLAB) {
        const size_t count = SGMC_MIN(p->count - first, SGMC_SLAB);
        for (size_t k = 0; k < outputs; k++)
            for (size_t i = k * SGMC_SLAB; i < k * SGMC_SLAB + count; i++)
                values->eta[i] = p->eta[first * outputs + i] + x * p->rates[first * outputs + i];
        sgmc_slab_cumulants(p->fitter->model, count, values->eta, values->cumulants, values->means);
        energy += cblas_ddot((int)count, p->weights + first, 1, values->cumulants, 1);
    }
    return energy + (p->prior ? sgmc_prior_energy(p->prior, p->argument + x * p->rate, &slope) : 0);
}

/* Replaces a row's second-order expansion by its cumulant. */
static void add_member(profile *p, size_t row, const double *direction) {
    sgmc_fitter *f = p->fitter;
    const size_t outputs = f->model->regression->outputs;
    const size_t at = p->count / SGMC_SLAB * SGMC_SLAB * outputs + p->count % SGMC_SLAB;
    load_row(f, row);
    sgmc_slab_multiply(&f->design, &f->slab, direction, false, f->values.slopes);
    double first = 0, second = 0;
    for (size_t k = 0; k < outputs * SGMC_SLAB; k += SGMC_SLAB) {
        const double rate = p->rates[at + k] = f->values.slopes[k];
        p->eta[at + k] = f->values.eta[k];
        first += f->values.means[k] * rate;
        second += f->values.means[k] * rate * rate;
    }
    const double weight = p->weights[p->count++] = f->slab.weights[0];
    p->slope -= weight * first;
    p->curvature -= weight * (second - (f->model->family == SGMC_POISSON ? 0 : first * first));
}

/* Replaces the stand-in for the prior that holds most of what is left, if it is not normal. */
static void add_prior(profile *p, const double *direction) {
    const sgmc_fitter *f = p->fitter;
    double most = 0.5 * fmax(p->curvature, 0), pull = 0;
    for (size_t i = 0; i < f->n; i++) {
        const sgmc_prior *prior = &f->priors->columns[i % f->model->regression->width];
        const double rate = sgmc_priors_argument(f->model, f->priors, direction, i);
        if (prior->kind <= SGMC_NORMAL || f->precisions[i] * rate * rate <= most)
            continue;
        most = f->precisions[i] * rate * rate;
        p->prior = prior;
        p->rate = rate;
        p->argument = sgmc_priors_argument(f->model, f->priors, f->fit->center, i);
        pull = f->precisions[i] * (p->argument - prior->location) * rate;
    }
    p->slope -= pull;
    p->curvature -= p->prior ? most : 0;
}

static double standard_energy(void *context, double x) {
    (void)context;
    return 0.5 * x * x;
}

static sgmc_status fit_warps(const wall_set *set, sgmc_error *error) {
    sgmc_fitter *f = set->fitter;
    sgmc_fit *fit = f->fit;
    const size_t room = sgmc_round_up(set->member_count, SGMC_SLAB) * f->model->regression->outputs;
    const profile empty = {f, .eta = SGMC_TAKE(&f->pool, double, room),
                           .rates = SGMC_TAKE(&f->pool, double, room),
                           .weights = SGMC_TAKE(&f->pool, double, room), .curvature = 1};
    double *gradient = SGMC_TAKE(&f->pool, double, f->n);
    fit->warps = SGMC_TAKE(&fit->pool, sgmc_warp, fit->warp_count = set->count);
    if (f->pool.failed || !fit->warps)
        return SGMC_OUT_OF_MEMORY(error);
    memcpy(gradient, fit->gradient, f->n * sizeof(double));
    sgmc_fitter_add_priors(f, fit->center, gradient, NULL);
    for (size_t wall = 0; wall < set->count; wall++) {
        const double *direction = fit->basis + wall * f->n;
        profile p = empty;
        p.slope = cblas_ddot((int)f->n, gradient, 1, direction, 1);
        for (size_t i = 0; i < set->member_count; i++)
            if (set->members[i].wall == wall)
                add_member(&p, set->members[i].row, direction);
        add_prior(&p, direction);
        /* Rounding, or an oblique direction, may leave nothing to hold the open side. */
        p.curvature = fmax(p.curvature, 1e-8);
        if (!sgmc_warp_fit(&fit->warps[wall], profile_energy, &p, 0, 1))
            sgmc_warp_fit(&fit->warps[wall], standard_energy, NULL, 0, 1);
    }
    return SGMC_OK;
}

static sgmc_status straighten(sgmc_fitter *f, const sgmc_wall *walls, size_t count,
                              sgmc_error *error) {
    const size_t most = SGMC_MIN(count, f->n) + 1;
    wall_set set = {.fitter = f,
                    .normals = SGMC_TAKE(&f->pool, double, most * f->n),
                    .orthogonal = SGMC_TAKE(&f->pool, double, most * f->n),
                    .overlaps = SGMC_TAKE(&f->pool, double, most),
                    .members = SGMC_TAKE(&f->pool, member, count)};
    double *row = SGMC_TAKE(&f->pool, double, f->n);
    if (f->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    double work = 0;
    for (size_t i = 0; i < count && (walls[i].spread >= gentle_spread || work < gentle_work); i++) {
        work += (double)(f->n * (f->model->regression->outputs * f->model->regression->dense +
                                 3 * set.count));
        find_normal(f, &walls[i], row, set.normals + set.count * f->n);
        place(&set, &walls[i]);
    }
    if (!set.count)
        return SGMC_OK;
    return turn_basis(&set) ? fit_warps(&set, error) : SGMC_OUT_OF_MEMORY(error);
}

static int by_number(const void *a, const void *b) {
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

/* Lists the walls' rows once each, and makes the walls refer to that list. Returns its length. */
static size_t list_rows(sgmc_wall *walls, size_t count, size_t *rows) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        rows[i] = walls[i].row;
    qsort(rows, count, sizeof *rows, by_number);
    for (size_t i = 0; i < count; i++)
        if (!length || rows[i] != rows[length - 1])
            rows[length++] = rows[i];
    for (size_t i = 0; i < count; i++)
        walls[i].row =
            (size_t)((size_t *)bsearch(&walls[i].row, rows, length, sizeof *rows, by_number) -
                     rows);
    return length;
}

/* Peers do the same work, each on a copy of all the walls' rows. */
sgmc_status sgmc_fit_walls(sgmc_fitter *f, sgmc_wall *walls, size_t count, sgmc_error *error) {
    if (!f->peers)
        return straighten(f, walls, count, error);
    const sgmc_design whole = f->design;
    size_t *rows = SGMC_TAKE(&f->pool, size_t, count);
    if (!rows)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_data copy;
    sgmc_status status =
        sgmc_data_fetch(whole.data, sgmc_row_shape_in(whole.data, f->model->schema),
                        list_rows(walls, count, rows), rows, &copy, error);
    f->design = sgmc_design_create(f->model, &copy, false, &f->pool);
    if (status == SGMC_OK)
        status = straighten(f, walls, count, error);
    f->design = whole;
    sgmc_data_release(&copy);
    return status;
}
