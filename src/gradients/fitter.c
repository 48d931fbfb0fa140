/* Sweeps over the data, stand-in priors and factorisations: what every stage of a fit uses. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Below this, relative to the target's size, the residuals are rounding error. */
static const double least_sigma = 1e-14;

void sgmc_mirror(double *matrix, size_t size, size_t stride) {
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < i; j++)
            matrix[j * stride + i] = matrix[i * stride + j];
}

sgmc_arrow sgmc_fitter_largest_factor(const sgmc_fitter *f) {
    const sgmc_schema *schema = f->model->schema;
    sgmc_arrow largest = {0};
    for (size_t k = 0; k < schema->factor_count; k++)
        if (schema->factors[k].level_count - 1 > largest.levels) {
            largest.first = f->model->regression->factor_columns[k];
            largest.levels = schema->factors[k].level_count - 1;
        }
    largest.border = f->n - largest.levels;
    return largest;
}

void sgmc_fitter_curvatures(const sgmc_fitter *f, size_t k, size_t l, double *curvatures) {
    const double *p = f->values.means + k * SGMC_SLAB, *q = f->values.means + l * SGMC_SLAB;
    for (size_t i = 0; i < f->slab.count; i++) {
        double variance = f->model->family == SGMC_GAUSSIAN  ? 1
                          : f->model->family == SGMC_POISSON ? p[i]
                                                             : p[i] * (k == l ? 1 - p[i] : q[i]);
        curvatures[i] = f->slab.weights[i] > 0 ? f->slab.weights[i] * variance : 0;
    }
}

static void add_curvature(sgmc_fitter *f, double *hessian) {
    const sgmc_regression *r = f->model->regression;
    double weights[SGMC_SLAB];
    for (size_t k = 0; k < r->outputs; k++)
        for (size_t l = 0; l <= k; l++) {
            sgmc_fitter_curvatures(f, k, l, weights);
            sgmc_slab_add_gram(&f->design, &f->slab, weights, k == l ? 1 : -1,
                               hessian + (k * f->n + l) * r->width, f->n);
        }
}

double sgmc_fitter_sweep(sgmc_fitter *f, const double *theta, size_t step, double *gradient,
                         double *hessian) {
    const sgmc_regression *r = f->model->regression;
    double energy = 0;
    memset(gradient, 0, r->size * sizeof(double));
    if (hessian)
        memset(hessian, 0, f->n * f->n * sizeof(double));
    for (size_t first = 0; first < f->rows; first += SGMC_SLAB * step) {
        sgmc_slab_load_range(&f->design, &f->slab, first, f->rows, step);
        for (size_t i = 0; i < f->slab.count; i++)
            f->slab.weights[i] *= (double)step;
        energy += sgmc_slab_loss(&f->design, &f->slab, theta, &f->values, gradient);
        if (hessian)
            add_curvature(f, hessian);
    }
    energy = sgmc_peers_total(f->peers, energy);
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, gradient, r->size);
    if (!hessian)
        return energy;
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, hessian, f->n * f->n);
    for (size_t k = 0; k < r->outputs; k++)
        for (size_t l = 0; l < k; l++)
            sgmc_mirror(hessian + (k * f->n + l) * r->width, r->width, f->n);
    sgmc_mirror(hessian, f->n, f->n);
    return energy;
}

void sgmc_fitter_match_priors(sgmc_fitter *f, bool wary) {
    for (size_t i = 0; i < f->n; i++) {
        const sgmc_prior *prior = &f->priors->columns[i % f->model->regression->width];
        f->precisions[i] = sgmc_prior_precision(
            prior, sgmc_priors_argument(f->model, f->priors, f->fit->center, i));
        if (wary && prior->kind > SGMC_NORMAL)
            f->precisions[i] *= 1e-2;
    }
}

double sgmc_fitter_add_priors(const sgmc_fitter *f, const double *theta, double *gradient,
                              double *hessian) {
    const sgmc_regression *r = f->model->regression;
    double energy = 0;
    for (size_t i = 0; i < f->n; i++) {
        const size_t column = i % r->width;
        const double gap = sgmc_priors_argument(f->model, f->priors, theta, i) -
                           f->priors->columns[column].location;
        energy += 0.5 * f->precisions[i] * gap * gap;
        if (gradient)
            sgmc_priors_push(f->model, f->priors, i, f->precisions[i] * gap, gradient);
        if (hessian && column != r->anchor)
            hessian[i * (f->n + 1)] += f->precisions[i];
        else if (hessian)
            cblas_dger(CblasColMajor, (int)r->width, (int)r->width, f->precisions[i],
                       f->priors->anchor_row, 1, f->priors->anchor_row, 1,
                       hessian + (i - column) * (f->n + 1), (int)f->n);
    }
    return energy;
}

sgmc_status sgmc_fitter_refuse(const sgmc_fitter *f, const double *direction, bool separated,
                               sgmc_error *error) {
    const sgmc_regression *r = f->model->regression;
    const double largest = fabs(direction[cblas_idamax((int)f->n, direction, 1)]);
    char names[500] = "";
    size_t used = 0, count = 0;
    for (size_t j = 0; j < r->width; j++) {
        size_t k = cblas_idamax((int)r->outputs, direction + j, (int)r->width);
        if (fabs(direction[k * r->width + j]) > 0.02 * largest && ++count <= 8)
            used += (size_t)snprintf(names + used, sizeof names - used, "%s'%.50s'",
                                     count > 1 ? ", " : "", r->names[j]);
    }
    if (count > 8)
        snprintf(names + used, sizeof names - used, " and %zu more", count - 8);
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "the posterior is improper: %s %s, and the prior is %s; --drop a column, or "
                     "use the default --prior or a narrower one",
                     separated ? "the targets are perfectly separated by"
                               : "these columns are collinear:",
                     names, f->priors->flat ? "flat" : "too wide to make up for it");
}

sgmc_status sgmc_fitter_check_sigma(const sgmc_fitter *f, double log_sigma, sgmc_error *error) {
    const sgmc_column *target = &f->model->schema->targets[0];
    if (log_sigma < log(least_sigma * hypot(target->mean, target->sd) / target->scale))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "the posterior is improper: the features fit '%s' exactly, so sigma "
                         "has no lower bound; --drop the columns that it was computed from",
                         target->name);
    return SGMC_OK;
}

static void assemble(sgmc_fitter *f, double scale, double ridge, double *matrix) {
    const sgmc_regression *r = f->model->regression;
    for (size_t i = 0; i < f->n * f->n; i++)
        matrix[i] = scale * f->fit->hessian[i];
    sgmc_fitter_add_priors(f, f->fit->center, NULL, matrix);
    for (size_t i = 0; i < f->n; i++) {
        matrix[i * (f->n + 1)] += i % r->width == r->anchor ? 0 : ridge;
        f->fit->unit[i] = 1 / sqrt(fmax(matrix[i * (f->n + 1)], 1e-300));
    }
}

sgmc_status sgmc_fitter_factor(sgmc_fitter *f, double scale, double ridge, double *factor,
                               sgmc_error *error) {
    const int n = (int)f->n;
    const double *unit = f->fit->unit;
    assemble(f, scale, ridge, factor);
    bool singular = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, factor, n) != 0;
    for (size_t i = 0; i < f->n; i++)
        singular |= !(pow(factor[i * (f->n + 1)] * unit[i], 2) > SGMC_LEAST_PIVOT);
    if (!singular)
        return SGMC_OK;
    /* The flattest direction of the correlation matrix names the columns. */
    double *eigenvalues = SGMC_TAKE(&f->pool, double, f->n);
    if (!eigenvalues)
        return SGMC_OUT_OF_MEMORY(error);
    assemble(f, scale, ridge, factor);
    for (size_t i = 0; i < f->n; i++)
        for (size_t j = 0; j < f->n; j++)
            factor[i * f->n + j] = factor[i * f->n + j] * unit[i] * unit[j];
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, factor, n, eigenvalues) != 0)
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "the likelihood overflows; check the size of offsets, weights and targets");
    return sgmc_fitter_refuse(f, factor, false, error);
}

void sgmc_fitter_invert(const sgmc_fitter *f, double *factor) {
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)f->n, factor, (int)f->n);
    for (size_t j = 0; j + 1 < f->n; j++)
        memset(factor + j * (f->n + 1) + 1, 0, (f->n - j - 1) * sizeof(double));
}
