/* A sparse basis for a regression with one large factor. No row has two of a factor's levels, so
 * their block of the Hessian is diagonal. If they are eliminated first, each level's coordinate
 * moves its own coefficient alone. */
#include "gradients/fitter.h"

#include <cblas.h>
#include <lapacke.h>

enum { LEAST_LEVELS = 4 * SGMC_STRIP };
/* The intercept's prior ties all levels together. It is left out if that changes no variance by
 * more than this share; the target keeps it, so only the whitening is inexact. */
static const double negligible = 0.01;

/* The coefficient that is eliminated i-th. */
static size_t in_order(sgmc_arrow shape, size_t i) {
    return i < shape.levels ? shape.first + i : sgmc_arrow_column(&shape, i - shape.levels);
}

/* Whitens in the order of elimination. False if the prior that is left out matters. */
static bool whiten(sgmc_fitter *f, sgmc_arrow shape, double *matrix, double *anchor) {
    const size_t n = f->n, at = f->model->regression->anchor;
    for (size_t j = 0; j < n; j++) {
        const size_t column = in_order(shape, j);
        for (size_t i = 0; i < n; i++)
            matrix[j * n + i] = f->fit->hessian[column * n + in_order(shape, i)];
        matrix[j * n + j] += column == at ? 0 : f->precisions[column];
        anchor[j] = f->priors->anchor_row[column];
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, matrix, (int)n) != 0)
        return false;
    sgmc_fitter_invert(f, matrix);
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)n, matrix, (int)n, anchor,
                1);
    return at == n || f->precisions[at] * cblas_ddot((int)n, anchor, 1, anchor, 1) < negligible;
}

bool sgmc_fit_levels(sgmc_fitter *f) {
    const sgmc_arrow shape = sgmc_fitter_largest_factor(f);
    const size_t n = f->n;
    if (f->model->regression->outputs > 1 || shape.levels < LEAST_LEVELS)
        return true;
    sgmc_pool pool = {0};
    double *matrix = SGMC_TAKE(&pool, double, n *n), *anchor = SGMC_TAKE(&pool, double, n);
    const bool room = !pool.failed;
    if (room && whiten(f, shape, matrix, anchor))
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < n; i++)
                f->fit->basis[in_order(shape, j) * n + in_order(shape, i)] = matrix[j * n + i];
    sgmc_pool_release(&pool);
    return room;
}
