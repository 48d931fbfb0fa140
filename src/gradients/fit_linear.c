/* A linear regression, reduced to sufficient statistics. One basis diagonalises both the data's
 * precision and the prior's, so the coefficients are independent given any sigma, and sigma's
 * marginal is a function of one number. That holds with more columns than rows too. Residuals are
 * always taken at the current estimate, so their sum of squares survives a nearly exact fit. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 12 };

static double marginal_energy(void *context, double log_sigma) {
    const sgmc_fitter *f = context;
    const sgmc_fit *fit = f->fit;
    const double ratio = exp(2 * (fit->center[f->n] - log_sigma));
    double slope = 0, energy = fit->rows * log_sigma + fit->energy * exp(-2 * log_sigma);
    for (size_t j = 0; j < f->n; j++) {
        double precision = (1 - fit->prior_share[j]) * ratio + fit->prior_share[j];
        double pull = fit->data_pull[j] * ratio + fit->prior_pull[j];
        energy += 0.5 * (log(precision) - pull * pull / precision);
    }
    return energy + sgmc_priors_sigma_energy(f->priors, log_sigma, &slope);
}

/* Walks downhill from the center, by at most `reach`, which keeps rounding error in check. */
static double best_sigma(sgmc_fitter *f, double reach) {
    const double start = f->fit->center[f->n];
    double best = start, lowest = marginal_energy(f, best);
    for (double step = 0.5; fabs(step) > 0.01 * f->fit->unit[f->n];) {
        double up = marginal_energy(f, best + step), down = marginal_energy(f, best - step);
        double next = up < down ? best + step : best - step;
        if (fmin(up, down) < lowest && fabs(next - start) <= reach) {
            best = next;
            lowest = fmin(up, down);
        } else {
            step /= 2;
        }
    }
    return best;
}

static sgmc_status diagonalise(sgmc_fitter *f, double *work, sgmc_error *error) {
    sgmc_fit *fit = f->fit;
    const int n = (int)f->n;
    SGMC_TRY(sgmc_fitter_factor(f, exp(-2 * fit->center[f->n]), 0, work, error));
    memset(fit->basis, 0, f->n * f->n * sizeof(double));
    sgmc_fitter_add_priors(f, fit->center, NULL, fit->basis);
    if (LAPACKE_dsygst(LAPACK_COL_MAJOR, 1, 'U', n, fit->basis, n, work, n) ||
        LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, fit->basis, n, fit->prior_share))
        return SGMC_FAIL(error, SGMC_FAILED, "the design matrix could not be diagonalised");
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, n, n, 1, work, n,
                fit->basis, n);
    for (size_t j = 0; j < f->n; j++)
        fit->prior_share[j] = fmin(fmax(fit->prior_share[j], 0), 1);
    return SGMC_OK;
}

/* Takes the residuals at the center. `work` has room for the parameters. */
static void expand(sgmc_fitter *f, double *work, double *hessian) {
    memcpy(work, f->fit->center, f->n * sizeof(double));
    work[f->n] = 0;
    f->fit->energy = sgmc_fitter_sweep(f, work, 1, f->fit->gradient, hessian);
}

static void find_pulls(sgmc_fitter *f, double *work) {
    sgmc_fit *fit = f->fit;
    const int n = (int)f->n;
    memset(work, 0, f->n * sizeof(double));
    sgmc_fitter_add_priors(f, fit->center, work, NULL);
    cblas_dgemv(CblasColMajor, CblasTrans, n, n, -1, fit->basis, n, work, 1, 0, fit->prior_pull, 1);
    cblas_dgemv(CblasColMajor, CblasTrans, n, n, -exp(-2 * fit->center[f->n]), fit->basis, n,
                fit->gradient, 1, 0, fit->data_pull, 1);
}

/* Moves the center to the conditional mean at `log_sigma`, and rescales the basis to whiten there.
 * Returns the squared length of the move, in sds. */
static double recenter(sgmc_fitter *f, double log_sigma) {
    sgmc_fit *fit = f->fit;
    const double ratio = exp(2 * (fit->center[f->n] - log_sigma));
    double length = pow((log_sigma - fit->center[f->n]) / fit->unit[f->n], 2);
    for (size_t j = 0; j < f->n; j++) {
        double precision = (1 - fit->prior_share[j]) * ratio + fit->prior_share[j];
        double mean = (fit->data_pull[j] * ratio + fit->prior_pull[j]) / precision;
        cblas_daxpy((int)f->n, mean, fit->basis + j * f->n, 1, fit->center, 1);
        cblas_dscal((int)f->n, 1 / sqrt(precision), fit->basis + j * f->n, 1);
        fit->prior_share[j] /= precision;
        fit->unit[j] *= exp(log_sigma - fit->center[f->n]);
        length += mean * mean * precision;
    }
    fit->center[f->n] = log_sigma;
    return length;
}

sgmc_status sgmc_fit_linear(sgmc_fitter *f, sgmc_error *error) {
    sgmc_fit *fit = f->fit;
    double *work = SGMC_TAKE(&f->pool, double, f->n * f->n + 1);
    fit->prior_share = SGMC_TAKE(&fit->pool, double, f->n);
    fit->data_pull = SGMC_TAKE(&fit->pool, double, f->n);
    fit->prior_pull = SGMC_TAKE(&fit->pool, double, f->n);
    fit->warps = SGMC_TAKE(&fit->pool, sgmc_warp, fit->warp_count = 1);
    if (!work || fit->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    double moved = INFINITY;
    for (int round = 0;; round++) {
        expand(f, work, round ? NULL : fit->hessian);
        if (!round || !f->priors->normal) {
            sgmc_fitter_match_priors(f, !round);
            SGMC_TRY(diagonalise(f, work, error));
        }
        find_pulls(f, work);
        const double log_sigma = best_sigma(f, 8);
        const bool still = fabs(log_sigma - fit->center[f->n]) < 0.1 * fit->unit[f->n];
        if (round == MOST_ROUNDS || (round && (f->priors->normal ? still : moved < 0.1)))
            break;
        SGMC_TRY(sgmc_fitter_check_sigma(f, log_sigma, error));
        moved = recenter(f, log_sigma);
    }
    if (!sgmc_warp_fit(fit->warps, marginal_energy, f, fit->center[f->n], fit->unit[f->n]))
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "the posterior is improper: %.0f rows do not bound sigma with %zu "
            "coefficients; use the default --prior and --prior-sigma, or narrower ones",
            fit->rows, f->n);
    return SGMC_OK;
}
