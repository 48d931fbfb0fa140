#include "posterior/gaussians.h"

#include "core/room.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* A batch of points in this many coordinates stays in the cache. */
enum { PIECE = 256 };

double sgmc_total_mass(size_t count, const double *masses) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += masses[i] >= 0 ? masses[i] : NAN;
    return total > 0 && isfinite(total) ? total : NAN;
}

static bool is_sound(const sgmc_gaussian *gaussian) {
    const size_t size = gaussian->dimension, step = gaussian->diagonal ? 1 : size + 1;
    const double *covariance = gaussian->covariance;
    unsigned bad = 0;
    for (size_t i = 0; i < size; i++)
        bad |= (unsigned)!isfinite(gaussian->mean[i]) | !isfinite(covariance[i * step]) |
               (covariance[i * step] < 0);
    for (size_t i = 0; !gaussian->diagonal && i < size; i++)
        for (size_t j = 0; j < i; j++) {
            const double bound = sqrt(covariance[i * step]) * sqrt(covariance[j * step]);
            bad |= !(fabs(covariance[i * size + j]) <= bound * (1 + 1e-6) &&
                     fabs(covariance[i * size + j] - covariance[j * size + i]) <= bound * 1e-6);
        }
    return !bad;
}

static const double *covariance_for(sgmc_gaussians *set, const sgmc_gaussian *gaussian) {
    const size_t size = set->dimension;
    if (gaussian->diagonal == set->diagonal)
        return gaussian->covariance;
    double *full = SGMC_TAKE(&set->pool, double, size *size);
    for (size_t i = 0; full && i < size; i++)
        full[i * (size + 1)] = gaussian->covariance[i];
    return full;
}

static sgmc_status add_mixture(sgmc_gaussians *set, const sgmc_gaussian_mixture *mixture,
                               const char *name, sgmc_error *error) {
    const double total = mixture->weights ? sgmc_total_mass(mixture->count, mixture->weights)
                                          : (double)mixture->count;
    if (isnan(total))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "the weights of %s must be finite, at least 0, and not all 0", name);
    for (size_t i = 0; i < mixture->count; i++) {
        const sgmc_gaussian *component = &mixture->components[i];
        const double weight = (mixture->weights ? mixture->weights[i] : 1) / total;
        if (component->dimension != set->dimension)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "Gaussians of %zu and of %zu dimensions cannot be compared",
                             set->dimension, component->dimension);
        if (!is_sound(component))
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "Gaussian %zu of %s needs a finite mean, and a finite, symmetric "
                             "covariance that is not negative",
                             i + 1, name);
        if (weight == 0)
            continue;
        set->means[set->count] = component->mean;
        set->covariances[set->count] = covariance_for(set, component);
        set->log_weights[set->count++] = log(weight);
    }
    return set->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_gaussians_gather(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q,
                                  sgmc_gaussians *set, sgmc_error *error) {
    *set = (sgmc_gaussians){.diagonal = true, .kernels = sgmc_kernels_best()};
    if (!p->count || !q->count || !p->components->dimension)
        return SGMC_FAIL(error, SGMC_BAD_DATA, "a distribution needs a component and a dimension");
    const size_t count = p->count + q->count;
    for (size_t i = 0; i < count; i++)
        set->diagonal &= (i < p->count ? p->components[i] : q->components[i - p->count]).diagonal;
    set->dimension = p->components->dimension;
    set->piece = set->diagonal ? SGMC_MIN(set->dimension, PIECE) : set->dimension;
    set->means = SGMC_TAKE(&set->pool, const double *, count);
    set->covariances = SGMC_TAKE(&set->pool, const double *, count);
    set->roots = SGMC_TAKE(&set->pool, double *, count);
    set->log_weights = SGMC_TAKE(&set->pool, double, count);
    set->log_dets = SGMC_TAKE(&set->pool, double, count);
    if (set->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(add_mixture(set, p, "p", error));
    set->first_count = set->count;
    SGMC_TRY(add_mixture(set, q, "q", error));
    return sgmc_room_for_blas(error);
}

/* Spoils `set->points`. */
static double sum_logs(const sgmc_gaussians *set, const double *values, size_t count) {
    set->kernels->mixture->logarithms(values, count, set->points);
    return set->kernels->mixture->describe(set->points, count).mean * (double)count;
}

/* Factorises in place, and returns the log determinant: NaN if the matrix is singular. */
static double factorise(double *matrix, size_t size) {
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)size, matrix, (int)size))
        return NAN;
    double sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum += 2 * log(matrix[i * (size + 1)]);
        memset(matrix + i * size, 0, i * sizeof *matrix);
    }
    return sum;
}

sgmc_status sgmc_gaussians_factorise(sgmc_gaussians *set, sgmc_error *error) {
    const size_t size = set->dimension, piece = set->piece;
    set->work = SGMC_TAKE(&set->pool, double, piece *(set->diagonal ? 2 * set->count : size));
    set->points = SGMC_TAKE(&set->pool, double, 2 * piece * SGMC_POINT_BATCH);
    set->noise = SGMC_TAKE(&set->pool, float, piece *SGMC_POINT_BATCH);
    for (size_t c = 0; c < set->count && !set->diagonal; c++)
        set->roots[c] = SGMC_TAKE(&set->pool, double, size *size);
    if (set->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t c = 0; c < set->count; c++) {
        const double *covariance = set->covariances[c];
        for (size_t first = 0; set->diagonal && first < size; first += piece)
            set->log_dets[c] += sum_logs(set, covariance + first, SGMC_MIN(piece, size - first));
        if (!set->diagonal)
            set->log_dets[c] =
                factorise(memcpy(set->roots[c], covariance, size * size * sizeof(double)), size);
        if (!isfinite(set->log_dets[c]))
            return SGMC_FAIL(error, SGMC_BAD_DATA, "a covariance of %s is not positive definite",
                             c < set->first_count ? "p" : "q");
    }
    return SGMC_OK;
}

static double squared_norm(const double *values, size_t count) {
    return cblas_ddot((int)count, values, 1, values, 1);
}

/* Leaves root^-1 (mean a - mean c) in `set->points`, and returns its squared norm. */
static double whiten_shift(const sgmc_gaussians *set, size_t a, size_t c, const double *root) {
    const int n = (int)set->dimension;
    for (int i = 0; i < n; i++)
        set->points[i] = set->means[a][i] - set->means[c][i];
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, root, n, set->points, 1);
    return squared_norm(set->points, set->dimension);
}

static void whiten(const sgmc_gaussians *set, size_t c, size_t columns, double *matrix) {
    const int n = (int)set->dimension;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, (int)columns,
                1, set->roots[c], n, matrix, n);
}

size_t sgmc_gaussians_slopes(const sgmc_gaussians *set, size_t a, size_t c, size_t first,
                             double *restrict linear, double *restrict quadratic) {
    const size_t size = set->dimension, count = SGMC_MIN(set->piece, size - first);
    if (set->diagonal) {
        const double *own = set->covariances[a] + first, *other = set->covariances[c] + first;
        const double *from = set->means[c] + first, *to = set->means[a] + first;
        for (size_t i = 0; i < count; i++) {
            const double precision = 1 / other[i];
            linear[i] = (to[i] - from[i]) * sqrt(own[i]) * precision;
            quadratic[i] = own[i] * precision;
        }
        return count;
    }
    whiten(set, c, size, memcpy(set->work, set->roots[a], size * size * sizeof(double)));
    whiten_shift(set, a, c, set->roots[c]);
    for (size_t i = 0; i < size; i++) {
        linear[i] = cblas_ddot((int)size, set->work + i * size, 1, set->points, 1);
        quadratic[i] = squared_norm(set->work + i * size, size);
    }
    return count;
}

sgmc_gap sgmc_gaussians_gap(const sgmc_gaussians *set, size_t a, size_t c) {
    const size_t size = set->dimension;
    double excess = 0, distance = 0;
    if (a == c)
        return (sgmc_gap){0, 0};
    if (set->diagonal) {
        for (size_t i = 0; i < size; i++) {
            const double shift = set->means[a][i] - set->means[c][i];
            const double precision = 1 / set->covariances[c][i];
            excess += (set->covariances[a][i] - set->covariances[c][i]) * precision;
            distance += shift * shift * precision;
        }
    } else {
        /* With M = root_c^-1 root_a - I, the trace's excess is |M|^2 + 2 tr M: 0 for equal ones. */
        for (size_t i = 0; i < size * size; i++)
            set->work[i] = set->roots[a][i] - set->roots[c][i];
        whiten(set, c, size, set->work);
        for (size_t i = 0; i < size; i++)
            excess += squared_norm(set->work + i * size, size) + 2 * set->work[i * (size + 1)];
        distance = whiten_shift(set, a, c, set->roots[c]);
    }
    const double kl = (excess + distance + (set->log_dets[c] - set->log_dets[a])) / 2;
    return (sgmc_gap){fmax(kl, 0), distance};
}

sgmc_overlap sgmc_gaussians_overlap(const sgmc_gaussians *set, size_t a, size_t c) {
    const size_t size = set->dimension;
    const double *own = set->covariances[a], *other = set->covariances[c];
    double log_det = 0, distance = 0; /* under the mean of the two covariances */
    for (size_t first = 0; set->diagonal && first < size; first += set->piece) {
        const size_t count = SGMC_MIN(set->piece, size - first);
        for (size_t i = 0, j = first; i < count; i++, j++) {
            const double shift = set->means[a][j] - set->means[c][j];
            set->work[i] = (own[j] + other[j]) / 2;
            distance += shift * shift / set->work[i];
        }
        log_det += sum_logs(set, set->work, count);
    }
    if (!set->diagonal) {
        for (size_t i = 0; i < size * size; i++)
            set->work[i] = (own[i] + other[i]) / 2;
        log_det = factorise(set->work, size);
        distance = whiten_shift(set, a, c, set->work);
    }
    const double widening = log_det - (set->log_dets[a] + set->log_dets[c]) / 2;
    return (sgmc_overlap){-((double)size * log(4 * M_PI) + log_det + distance / 2) / 2,
                          fmax(distance / 8 + widening / 2, 0)};
}

/* The distances are linear in z and z^2, so each piece of coordinates is one matrix product. */
static void draw_diagonal(const sgmc_gaussians *set, size_t a, const sgmc_gap *gaps,
                          sgmc_random *random, size_t points, double *distances) {
    for (size_t c = 0; c < set->count; c++)
        for (size_t s = 0; s < points; s++)
            distances[c * points + s] = gaps[c].distance;
    for (size_t first = 0; first < set->dimension; first += set->piece) {
        const size_t count = SGMC_MIN(set->piece, set->dimension - first), values = count * points;
        for (size_t c = 0; c < set->count; c++) {
            double *slopes = set->work + c * 2 * count;
            sgmc_gaussians_slopes(set, a, c, first, slopes, slopes + count);
        }
        set->kernels->updates->normals(random, values, set->noise);
        for (size_t i = 0; i < values; i++) {
            const double z = set->noise[i];
            set->points[i] = 2 * z;
            set->points[values + i] = z * z;
        }
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)set->count, (int)points,
                    2 * (int)count, 1, set->work, 2 * (int)count, set->points, (int)points, 1,
                    distances, (int)points);
    }
}

static void draw_full(const sgmc_gaussians *set, size_t a, sgmc_random *random, size_t points,
                      double *distances) {
    const size_t size = set->dimension;
    double *moves = set->points, *shifted = set->points + size * points;
    set->kernels->updates->normals(random, size * points, set->noise);
    for (size_t i = 0; i < size * points; i++)
        moves[i] = set->noise[i];
    cblas_dtrmm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
                (int)points, 1, set->roots[a], (int)size, moves, (int)size);
    for (size_t c = 0; c < set->count; c++) {
        for (size_t s = 0; s < points; s++)
            for (size_t i = 0; i < size; i++)
                shifted[s * size + i] = set->means[a][i] - set->means[c][i] + moves[s * size + i];
        whiten(set, c, points, shifted);
        for (size_t s = 0; s < points; s++)
            distances[c * points + s] = squared_norm(shifted + s * size, size);
    }
}

void sgmc_gaussians_draw(const sgmc_gaussians *set, size_t a, const sgmc_gap *gaps,
                         sgmc_random *random, size_t points, double *distances) {
    if (set->diagonal)
        draw_diagonal(set, a, gaps, random, points, distances);
    else
        draw_full(set, a, random, points, distances);
}
