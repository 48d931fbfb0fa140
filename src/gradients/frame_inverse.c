#include "gradients/frame_inverse.h"

#include <lapacke.h>
#include <string.h>

static float invert_warp(const sgmc_warp *warp, double x) {
    double low = -1e30, high = 1e30;
    for (int i = 0; i < 140; i++)
        *(sgmc_warp_apply(warp, (low + high) / 2).x < x ? &low : &high) = (low + high) / 2;
    return (float)low;
}

/* Replaces theta's move from the center by its coordinates in the basis. */
static bool solve_basis(const sgmc_fit *fit, size_t n, double *move) {
    if (fit->arrow.levels) {
        sgmc_arrow_solve(&fit->arrow, fit->unit, move);
        return true;
    }
    sgmc_pool pool = {0};
    double *basis = SGMC_TAKE(&pool, double, n *n);
    lapack_int *pivots = SGMC_TAKE(&pool, lapack_int, n);
    const bool room = !pool.failed;
    if (room) {
        memcpy(basis, fit->basis, n * n * sizeof(double));
        LAPACKE_dgesv_work(LAPACK_COL_MAJOR, (lapack_int)n, 1, basis, (lapack_int)n, pivots, move,
                           (lapack_int)n);
    }
    sgmc_pool_release(&pool);
    return room;
}

bool sgmc_frame_invert(sgmc_frame *frame, double *theta, double *scratch, float *u) {
    const sgmc_regression *r = frame->model->regression;
    const sgmc_fit *fit = frame->fit;
    const bool white = frame->kind == SGMC_FRAME_WHITE;
    const size_t n = r->coefficients;
    for (size_t i = 0; i < n && white; i++)
        theta[i] -= fit->center[i];
    if (white && !solve_basis(fit, n, theta))
        return false;
    /* Given the warped coordinates, the map is a shift and a scale of each of the others. */
    const size_t warps = !white ? 0 : fit->prior_share ? 1 : fit->warp_count;
    memset(u, 0, r->size * sizeof(float));
    for (size_t k = 0; k < warps; k++) {
        const size_t i = fit->prior_share ? n : sgmc_fit_warped(fit, k);
        u[i] = invert_warp(&fit->warps[k], theta[i]);
    }
    sgmc_frame_apply(frame, u, scratch);
    for (size_t i = 0; i < r->size; i++)
        u[i] += (float)((theta[i] - (white ? frame->y : scratch)[i]) / frame->slopes[i]);
    return true;
}
