/* With C = G G' and H = G / sqrt(noises), Woodbury's identity needs only I + H'H. Matrices are
 * column-major, with `count` rows or `rank` + 1. */
#include "models/low_rank.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

enum { MOST_FEATURES = 3, ROWS_PER_RANK = 4 };
/* What G G' may lack of any correlation: a share of the noise, unless rounding is larger. */
static const double noise_share = 1e-10, rounding = 1e-13, least_noise = 1e-7;

/* Cholesky's method with pivots, computing only the columns of C that it needs. Returns the rank,
 * or 0 if that is too high. */
static size_t find_root(const sgmc_low_rank *p, double tolerance, double *root) {
    const size_t n = p->count;
    double *left = p->diagonal, point[MOST_FEATURES];
    for (size_t i = 0; i < n; i++)
        left[i] = 1;
    for (size_t rank = 0; rank < n / ROWS_PER_RANK; rank++) {
        const size_t pivot = cblas_idamax((int)n, left, 1);
        if (left[pivot] <= tolerance)
            return rank;
        double *column = root + rank * n;
        for (size_t f = 0; f < p->points->features; f++)
            point[f] = p->points->coordinates[f * p->points->stride + pivot];
        p->kernels->correlate(p->points, 0, n, point, column);
        cblas_dgemv(CblasColMajor, CblasNoTrans, (int)n, (int)rank, -1, root, (int)n, root + pivot,
                    (int)n, 1, column, 1);
        const double scale = 1 / sqrt(left[pivot]);
        for (size_t i = 0; i < n; i++) {
            column[i] *= scale;
            left[i] -= column[i] * column[i];
        }
    }
    return 0;
}

static void scale_rows(size_t n, size_t columns, const double *factors, const double *from,
                       double *to) {
    for (size_t k = 0; k < columns; k++)
        for (size_t i = 0; i < n; i++)
            to[k * n + i] = factors[i] * from[k * n + i];
}

/* Fills the results but for the slopes, and A[rank + 1], for which A A' is a a' - K^-1 off the
 * diagonal, a being the solution. */
static bool solve(sgmc_low_rank *p, size_t rank, const double *root, double *outer,
                  double *scales) {
    const size_t n = p->count;
    const int rows = (int)n, r = (int)rank;
    double *core = p->work[1], *weights = core + rank * rank, *residual = outer + rank * n;
    p->log_det = 0;
    for (size_t i = 0; i < n; i++) {
        scales[i] = 1 / sqrt(p->noises[i]);
        residual[i] = scales[i] * p->solution[i];
        p->log_det += log(p->noises[i]);
    }
    scale_rows(n, rank, scales, root, outer);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, r, rows, 1, outer, rows, 0, core, r);
    for (size_t k = 0; k < rank; k++)
        core[k * (rank + 1)] += 1;
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', r, core, r))
        return false;
    for (size_t k = 0; k < rank; k++)
        p->log_det += 2 * log(core[k * (rank + 1)]);
    cblas_dgemv(CblasColMajor, CblasTrans, rows, r, 1, outer, rows, residual, 1, 0, weights, 1);
    LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'L', r, 1, core, r, weights, r);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, r, -1, outer, rows, weights, 1, 1, residual, 1);
    p->squares = cblas_ddot(rows, residual, 1, residual, 1) + cblas_ddot(r, weights, 1, weights, 1);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, rows, r, 1, core,
                r, outer, rows);
    scale_rows(n, rank + 1, scales, outer, outer);
    for (size_t i = 0; i < n; i++) {
        p->solution[i] = residual[i];
        p->diagonal[i] = 1 / p->noises[i];
    }
    for (size_t k = 0; k < rank; k++)
        for (size_t i = 0; i < n; i++)
            p->diagonal[i] -= outer[k * n + i] * outer[k * n + i];
    return true;
}

/* A slope is half the sum of (A A')_ij (G G')_ij (x_i - x_j)^2. With the square multiplied out, it
 * comes from A' x^k G for k up to 2. */
static void find_slopes(const sgmc_low_rank *p, size_t rank, const double *root,
                        const double *outer, double *scaled) {
    const int rows = (int)p->count, r = (int)rank, size = r * (r + 1);
    double *products[3] = {p->work[1], p->work[1] + size, p->work[1] + 2 * (size_t)size};
    for (size_t f = 0; f < p->points->features; f++) {
        const double *x = p->points->coordinates + f * p->points->stride;
        for (int power = f > 0; power < 3; power++) {
            if (power)
                scale_rows(p->count, rank, x, power == 1 ? root : scaled, scaled);
            cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, r + 1, r, rows, 1, outer, rows,
                        power ? scaled : root, rows, 0, products[power], r + 1);
        }
        p->slopes[f] = cblas_ddot(size, products[0], 1, products[2], 1) -
                       cblas_ddot(size, products[1], 1, products[1], 1);
    }
}

bool sgmc_low_rank_solve(sgmc_low_rank *problem) {
    const sgmc_points *points = problem->points;
    const size_t n = problem->count;
    double quietest = INFINITY;
    for (size_t i = 0; i < n; i++)
        quietest = problem->noises[i] < quietest ? problem->noises[i] : quietest;
    if (points->features > MOST_FEATURES || points->numeric < points->features ||
        quietest < least_noise)
        return false;
    double *root = problem->work[0];
    const size_t rank = find_root(problem, fmax(noise_share * fmin(quietest, 1), rounding), root);
    double *outer = root + rank * n, *scratch = outer + (rank + 1) * n;
    if (!rank || !solve(problem, rank, root, outer, scratch))
        return false;
    find_slopes(problem, rank, root, outer, scratch);
    return true;
}
