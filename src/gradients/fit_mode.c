/* The mode of a logistic, Poisson or softmax regression, by Newton's method. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 200, MOST_HALVINGS = 60 };
/* The search starts on a subsample of at least this many rows, and this many per coefficient. */
enum { SUBSAMPLE = 4096, SUBSAMPLE_PER_COEFFICIENT = 200 };

typedef struct {
    size_t step;      /* every step-th row */
    double ridge;     /* keeps a level that a subsample separates near zero */
    double tolerance; /* on the squared distance to the mode, in sds */
} stage;

/* Moves the center along `move`, as far as lowers the energy, and expands the likelihood there. */
static bool search(sgmc_fitter *f, stage at, const double *move, double *trial) {
    sgmc_fit *fit = f->fit;
    const double before = fit->energy + sgmc_fitter_add_priors(f, fit->center, NULL, NULL);
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        for (size_t i = 0; i < f->n; i++)
            trial[i] = fit->center[i] - ldexp(move[i], -halvings);
        double energy =
            sgmc_fitter_sweep(f, trial, at.step, fit->gradient, halvings ? NULL : fit->hessian);
        if (!(energy + sgmc_fitter_add_priors(f, trial, NULL, NULL) <=
              before + 1e-13 * fabs(before)))
            continue;
        memcpy(fit->center, trial, f->n * sizeof(double));
        fit->energy =
            halvings ? sgmc_fitter_sweep(f, trial, at.step, fit->gradient, fit->hessian) : energy;
        return true;
    }
    fit->energy = sgmc_fitter_sweep(f, fit->center, at.step, fit->gradient, fit->hessian);
    return false;
}

/* Leaves the Hessian's factor in the basis, and the step that remains in `move`. */
static sgmc_status descend(sgmc_fitter *f, stage at, double *move, double *trial,
                           sgmc_error *error) {
    const sgmc_regression *r = f->model->regression;
    sgmc_fit *fit = f->fit;
    const int n = (int)f->n;
    fit->energy = sgmc_fitter_sweep(f, fit->center, at.step, fit->gradient, fit->hessian);
    for (int iteration = 0;; iteration++) {
        const bool wary = iteration == 0 && !f->priors->normal;
        sgmc_fitter_match_priors(f, wary);
        SGMC_TRY(sgmc_fitter_factor(f, 1, at.ridge, fit->basis, error));
        memcpy(trial, fit->gradient, f->n * sizeof(double));
        sgmc_fitter_add_priors(f, fit->center, trial, NULL);
        for (size_t i = 0; i < f->n; i++)
            move[i] = trial[i] += i % r->width == r->anchor ? 0 : at.ridge * fit->center[i];
        LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', n, 1, fit->basis, n, move, n);
        const bool arrived = !wary && cblas_ddot(n, move, 1, trial, 1) < at.tolerance;
        if (arrived || iteration == MOST_ITERATIONS || (!search(f, at, move, trial) && !wary))
            return SGMC_OK;
    }
}

/* Under separation the gain from a step dwindles while the step itself stays long. */
static bool runs_away(sgmc_fitter *f, const double *move) {
    for (size_t first = 0; first < f->rows; first += SGMC_SLAB) {
        sgmc_slab_load_range(&f->design, &f->slab, first, f->rows, 1);
        sgmc_slab_multiply(&f->design, &f->slab, move, false, f->values.eta);
        for (size_t k = 0; k < f->model->regression->outputs; k++)
            for (size_t i = 0; i < f->slab.count; i++)
                if (f->slab.weights[i] > 0 && fabs(f->values.eta[k * SGMC_SLAB + i]) > 0.5)
                    return true;
    }
    return false;
}

sgmc_status sgmc_fit_mode(sgmc_fitter *f, sgmc_error *error) {
    double *move = SGMC_TAKE(&f->pool, double, f->n), *trial = SGMC_TAKE(&f->pool, double, f->n);
    if (f->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    const size_t step =
        f->design.data->rows / SGMC_MAX(SUBSAMPLE, SUBSAMPLE_PER_COEFFICIENT * f->n);
    /* A subsample that fails says nothing about the whole. */
    if (step >= 4)
        descend(f, (stage){step, (double)step, 0.1 * (double)(step * f->n)}, move, trial, error);
    SGMC_TRY(descend(f, (stage){1, 0, f->priors->flat ? 1e-7 : 1e-2}, move, trial, error));
    if (f->priors->flat && sgmc_peers_total(f->peers, runs_away(f, move)) > 0)
        return sgmc_fitter_refuse(f, move, true, error);
    sgmc_fitter_invert(f, f->fit->basis);
    return SGMC_OK;
}
