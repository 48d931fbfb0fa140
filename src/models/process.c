#include "models/process.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Above the rounding error of any factorisation within the limit on rows. */
static const double least_noise = 1e-10;
/* The coordinates of this many values stay in the cache while every column visits them. */
enum { CACHED_VALUES = 1 << 15 };

static sgmc_points create_points(const sgmc_process_rows *rows, size_t count, sgmc_pool *pool) {
    const size_t stride = (sgmc_round_up(count, 8) | 8) + SGMC_POINT_PADDING;
    return (sgmc_points){rows->features, rows->numeric, stride,
                         SGMC_TAKE(pool, double, rows->features *stride),
                         SGMC_TAKE(pool, double, rows->features)};
}

sgmc_process sgmc_process_create(const sgmc_process_rows *rows, bool for_gradients,
                                 sgmc_pool *pool) {
    /* An odd number of cache lines keeps the columns from competing for the same cache sets. */
    const size_t count = rows->count, stride = sgmc_round_up(count, 8) | 8;
    return (sgmc_process){.rows = *rows,
                          .kernels = sgmc_kernels_best()->correlation,
                          .kernel = SGMC_TAKE(pool, double, rows->features + 2),
                          .points = create_points(rows, count, pool),
                          .stride = stride,
                          .factor = SGMC_TAKE(pool, double, stride *count),
                          .correlations =
                              for_gradients ? SGMC_TAKE(pool, double, stride *count) : NULL,
                          .whitened = SGMC_TAKE(pool, double, count),
                          .point = SGMC_TAKE(pool, double, rows->features),
                          .column = SGMC_TAKE(pool, double, count)};
}

/* Writes an input's coordinates `step` apart. */
static void scale_input(const sgmc_process *process, const double *input, size_t step,
                        double *coordinates) {
    for (size_t f = 0; f < process->rows.features; f++)
        coordinates[f * step] = (input[f] - process->rows.centers[f]) / process->kernel[f];
}

static void place_points(const sgmc_process *process, size_t count, const double *inputs,
                         size_t width, const sgmc_points *points) {
    for (size_t i = 0; i < count; i++)
        scale_input(process, inputs + i * width, points->stride, points->coordinates + i);
    for (size_t f = 0; f < points->features; f++)
        points->caps[f] = 1 / (process->kernel[f] * process->kernel[f]);
}

static const double *get_point(const sgmc_process *process, const sgmc_points *points,
                               size_t index) {
    for (size_t f = 0; f < points->features; f++)
        process->point[f] = points->coordinates[f * points->stride + index];
    return process->point;
}

static size_t band_rows(const sgmc_points *points) {
    return sgmc_round_up(CACHED_VALUES / points->features + SGMC_POINT_PADDING, SGMC_POINT_PADDING);
}

static void correlate_triangle(const sgmc_process *process, const sgmc_points *points, size_t count,
                               size_t stride, double *matrix) {
    for (size_t top = 0, band = band_rows(points); top < count; top += band)
        for (size_t j = 0, end = SGMC_MIN(top + band, count); j < end; j++) {
            const size_t first = SGMC_MAX(top, j);
            process->kernels->correlate(points, first, end - first, get_point(process, points, j),
                                        matrix + j * stride + first);
        }
}

static double row_value(const sgmc_process *process, size_t row, size_t which) {
    const size_t features = process->rows.features;
    return process->rows.values[row * (features + 2) + features + which];
}

static double stated_noise(const sgmc_process *process, double weight) {
    const double *sds = process->kernel + process->rows.features;
    const double ratio = sds[SGMC_NOISE] / sds[SGMC_SIGNAL];
    return ratio * ratio / weight;
}

double sgmc_process_noise(const sgmc_process *process, double weight) {
    return hypot(stated_noise(process, weight), least_noise);
}

static bool is_usable(const double *kernel, size_t features) {
    bool usable = kernel[features + SGMC_NOISE] >= 0;
    for (size_t i = 0; i <= features; i++)
        usable &= kernel[i] > 0 && isfinite(kernel[i]);
    return usable;
}

static bool factorise(sgmc_process *process) {
    const size_t count = process->rows.count, stride = process->stride;
    const double signal = process->kernel[process->rows.features + SGMC_SIGNAL];
    double *factor = process->factor, log_roots = (double)count * log(signal);
    place_points(process, count, process->rows.values, process->rows.features + 2,
                 &process->points);
    correlate_triangle(process, &process->points, count, stride, factor);
    for (size_t j = 0; j < count; j++) {
        double *diagonal = factor + j * (stride + 1);
        if (process->correlations)
            memcpy(process->correlations + j * (stride + 1), diagonal,
                   (count - j) * sizeof(double));
        *diagonal += sgmc_process_noise(process, row_value(process, j, SGMC_ROW_WEIGHT));
        process->whitened[j] =
            (row_value(process, j, SGMC_ROW_TARGET) - process->rows.mean) / signal;
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)count, factor, (int)stride))
        return false;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)count, factor,
                (int)stride, process->whitened, 1);
    for (size_t j = 0; j < count; j++)
        log_roots += log(factor[j * (stride + 1)]);
    const double squares = cblas_ddot((int)count, process->whitened, 1, process->whitened, 1);
    process->evidence =
        (sgmc_process_evidence){-squares / 2, -log_roots, -(double)count * log(2 * M_PI) / 2};
    return isfinite(squares + log_roots);
}

bool sgmc_process_condition(sgmc_process *process, const double *kernel) {
    const size_t bytes = (process->rows.features + 2) * sizeof *kernel;
    if (process->conditioned && !memcmp(kernel, process->kernel, bytes))
        return true;
    memcpy(process->kernel, kernel, bytes);
    const uint64_t mode = sgmc_denormals_flush();
    process->conditioned = is_usable(kernel, process->rows.features) && factorise(process);
    sgmc_denormals_restore(mode);
    return process->conditioned;
}

/* With a = K^-1 y, a slope is the sum of (a a' - K^-1) / 2 times that of K. Spoils the factor. */
static void find_slopes(sgmc_process *process, double *slopes) {
    const size_t count = process->rows.count, stride = process->stride;
    double *a = process->whitened, *inverse = process->factor, *weights = process->column;
    double *sds = slopes + process->rows.features;
    process->conditioned = false;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, (int)count, process->factor,
                (int)stride, a, 1);
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', (int)count, inverse, (int)stride);
    for (size_t top = 0, band = band_rows(&process->points); top < count; top += band)
        for (size_t j = 0, end = SGMC_MIN(top + band, count); j + 1 < end; j++) {
            const size_t first = SGMC_MAX(top, j + 1);
            for (size_t i = first; i < end; i++)
                weights[i] =
                    (a[i] * a[j] - inverse[j * stride + i]) * process->correlations[j * stride + i];
            process->kernels->add_distances(&process->points, first, end - first,
                                            get_point(process, &process->points, j),
                                            weights + first, slopes);
        }
    for (size_t j = 0; j < count; j++) {
        const double weight = row_value(process, j, SGMC_ROW_WEIGHT);
        const double stated = stated_noise(process, weight);
        sds[SGMC_NOISE] += (a[j] * a[j] - inverse[j * (stride + 1)]) * stated *
                           (stated / sgmc_process_noise(process, weight));
    }
    /* Scaling both sds scales K, and that slope is y' K^-1 y - rows. */
    sds[SGMC_SIGNAL] = -2 * process->evidence.data_fit - (double)count - sds[SGMC_NOISE];
}

double sgmc_process_log_likelihood(sgmc_process *process, const double *kernel, double *slopes) {
    if (slopes)
        memset(slopes, 0, (process->rows.features + 2) * sizeof *slopes);
    if (!sgmc_process_condition(process, kernel))
        return -INFINITY;
    const uint64_t mode = sgmc_denormals_flush();
    if (slopes)
        find_slopes(process, slopes);
    sgmc_denormals_restore(mode);
    return process->evidence.data_fit + process->evidence.complexity + process->evidence.constant;
}

void sgmc_process_project(sgmc_process *process, size_t count, const double *inputs, double *means,
                          double *links) {
    const size_t rows = process->rows.count, features = process->rows.features;
    const uint64_t mode = sgmc_denormals_flush();
    for (size_t top = 0, band = band_rows(&process->points); top < rows; top += band)
        for (size_t j = 0; j < count; j++) {
            scale_input(process, inputs + j * features, 1, process->point);
            process->kernels->correlate(&process->points, top, SGMC_MIN(band, rows - top),
                                        process->point, links + j * rows + top);
        }
    if (rows)
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)rows,
                    (int)count, 1, process->factor, (int)process->stride, links, (int)rows);
    for (size_t j = 0; j < count; j++)
        means[j] = process->rows.mean +
                   process->kernel[features + SGMC_SIGNAL] *
                       cblas_ddot((int)rows, links + j * rows, 1, process->whitened, 1);
    sgmc_denormals_restore(mode);
}

bool sgmc_process_covary(const sgmc_process *process, size_t count, const double *inputs,
                         const double *links, double *covariance) {
    const int rows = (int)process->rows.count;
    sgmc_pool pool = {0};
    const sgmc_points points = create_points(&process->rows, count, &pool);
    const bool enough = !pool.failed;
    if (enough) {
        place_points(process, count, inputs, points.features, &points);
        correlate_triangle(process, &points, count, count, covariance);
    }
    if (enough && rows)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)count, rows, -1, links, rows, 1,
                    covariance, (int)count);
    sgmc_pool_release(&pool);
    return enough;
}
