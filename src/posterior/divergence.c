/* The divergences that have a closed form. */
#include "posterior/gaussians.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* The sum over outcomes of a term of their two probabilities. */
static double sum_terms(size_t count, const double *p, const double *q,
                        double (*term)(double p, double q)) {
    const double p_total = sgmc_total_mass(count, p), q_total = sgmc_total_mass(count, q);
    if (isnan(p_total + q_total))
        return NAN;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += term(p[i] / p_total, q[i] / q_total);
    return fmax(sum, 0);
}

static double kl_term(double p, double q) {
    return p > 0 ? p * (log(p) - log(q)) : 0;
}

static double jensen_shannon_term(double p, double q) {
    return (kl_term(2 * p, p + q) + kl_term(2 * q, p + q)) / 4;
}

static double overlap_term(double p, double q) {
    return sqrt(p) * sqrt(q);
}

double sgmc_kl_discrete(size_t count, const double *p, const double *q) {
    return sum_terms(count, p, q, kl_term);
}

double sgmc_jensen_shannon_discrete(size_t count, const double *p, const double *q) {
    return sum_terms(count, p, q, jensen_shannon_term);
}

double sgmc_bhattacharyya_discrete(size_t count, const double *p, const double *q) {
    const double overlap = sum_terms(count, p, q, overlap_term);
    return overlap >= 1 ? 0 : -log(overlap);
}

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

/* r - 1 - log r for r = (top / bottom)^power, with all its digits near r = 1. */
static double excess(double top, double bottom, double power) {
    const double gap = (top - bottom) / bottom;
    const double log_ratio = power * (fabs(gap) < 0.5 ? log1p(gap) : log(top) - log(bottom));
    return expm1(log_ratio) - log_ratio;
}

double sgmc_kl_exponential(double rate_p, double rate_q) {
    return is_positive(rate_p) && is_positive(rate_q) ? excess(rate_q, rate_p, 1) : NAN;
}

double sgmc_kl_normal(double mean_p, double sd_p, double mean_q, double sd_q) {
    if (!is_positive(sd_p) || !is_positive(sd_q) || !isfinite(mean_p) || !isfinite(mean_q))
        return NAN;
    const double gap = (mean_p - mean_q) / sd_q;
    return (excess(sd_p, sd_q, 2) + gap * gap) / 2;
}

typedef sgmc_status pair_measure(sgmc_gaussians *pair, double *value, sgmc_error *error);

static sgmc_status measure_pair(const sgmc_gaussian *p, const sgmc_gaussian *q,
                                pair_measure *measure, double *value, sgmc_error *error) {
    const sgmc_gaussian_mixture sides[2] = {{1, p, NULL}, {1, q, NULL}};
    sgmc_gaussians pair;
    *value = NAN;
    sgmc_status status = sgmc_gaussians_gather(&sides[0], &sides[1], &pair, error);
    if (status == SGMC_OK)
        status = measure(&pair, value, error);
    sgmc_pool_release(&pair.pool);
    return status;
}

static sgmc_status measure_kl(sgmc_gaussians *pair, double *value, sgmc_error *error) {
    SGMC_TRY(sgmc_gaussians_factorise(pair, error));
    *value = sgmc_gaussians_gap(pair, 0, 1).kl;
    return SGMC_OK;
}

static sgmc_status measure_bhattacharyya(sgmc_gaussians *pair, double *value, sgmc_error *error) {
    SGMC_TRY(sgmc_gaussians_factorise(pair, error));
    *value = sgmc_gaussians_overlap(pair, 0, 1).bhattacharyya;
    return SGMC_OK;
}

/* A column-major root[n][n] with root root' = covariance, which may be singular. */
static void find_root(const double *covariance, int n, double *work, int *pivots, double *root) {
    const size_t size = (size_t)n;
    int rank = 0;
    memcpy(work, covariance, size * size * sizeof *work);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', n, work, n, pivots, &rank, 0, work + size * size);
    for (size_t column = 0; column < (size_t)rank; column++)
        for (size_t row = column; row < size; row++)
            root[column * size + (size_t)pivots[row] - 1] = work[column * size + row];
}

/* tr A + tr B - 2 tr (A^1/2 B A^1/2)^1/2. The last trace is the sum of the singular values of the
 * product of any two roots, which, unlike eigenvalues of its square, keep their digits. */
static sgmc_status find_bures(sgmc_gaussians *pair, double *squared, sgmc_error *error) {
    const size_t size = pair->dimension;
    const int n = (int)size;
    double *roots = SGMC_TAKE(&pair->pool, double, 2 * size * size);
    double *work = SGMC_TAKE(&pair->pool, double, size *(size + 2)), *values = work + size * size;
    int *pivots = SGMC_TAKE(&pair->pool, int, size);
    if (pair->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t side = 0; side < 2; side++)
        find_root(pair->covariances[side], n, work, pivots, roots + side * size * size);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, n, n, n, 1, roots, n, roots + size * size,
                n, 0, work, n);
    if (LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', n, n, work, n, values, NULL, 1, NULL, 1))
        return SGMC_FAIL(error, SGMC_FAILED, "LAPACK could not find the singular values");
    for (size_t i = 0; i < size; i++)
        *squared += pair->covariances[0][i * (size + 1)] + pair->covariances[1][i * (size + 1)] -
                    2 * values[i];
    return SGMC_OK;
}

static sgmc_status measure_wasserstein2(sgmc_gaussians *pair, double *value, sgmc_error *error) {
    const size_t size = pair->dimension;
    const double *const *covariances = pair->covariances;
    double shift = 0, spread = 0;
    for (size_t i = 0; i < size; i++)
        shift += (pair->means[0][i] - pair->means[1][i]) * (pair->means[0][i] - pair->means[1][i]);
    for (size_t i = 0; pair->diagonal && i < size; i++) {
        const double gap = sqrt(covariances[0][i]) - sqrt(covariances[1][i]);
        spread += gap * gap;
    }
    /* The root of a rounding error would show where the answer is 0. */
    if (!pair->diagonal &&
        memcmp(covariances[0], covariances[1], size * size * sizeof(double)) != 0)
        SGMC_TRY(find_bures(pair, &spread, error));
    *value = sqrt(shift + fmax(spread, 0));
    return SGMC_OK;
}

sgmc_status sgmc_kl_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q, double *kl,
                             sgmc_error *error) {
    return measure_pair(p, q, measure_kl, kl, error);
}

sgmc_status sgmc_bhattacharyya_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q,
                                        double *distance, sgmc_error *error) {
    return measure_pair(p, q, measure_bhattacharyya, distance, error);
}

sgmc_status sgmc_wasserstein2_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q,
                                       double *distance, sgmc_error *error) {
    return measure_pair(p, q, measure_wasserstein2, distance, error);
}
