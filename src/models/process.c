#include "models/process.h"

#include "models/low_rank.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Above the rounding error of any factorisation within the limit on rows. */
static const double least_noise = 1e-10;
/* The coordinates of this many values stay in the cache while every column visits them. */
enum { CACHED_VALUES = 1 << 15 };
enum { LEAF = 16 };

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
                          .noises = SGMC_TAKE(pool, double, count),
                          .whitened = SGMC_TAKE(pool, double, count),
                          .slopes = SGMC_TAKE(pool, double, rows->features + 2),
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

static size_t kernel_bytes(const sgmc_process *process) {
    return (process->rows.features + 2) * sizeof(double);
}

/* Scales the rows for a kernel, and leaves the targets in `whitened`. */
static bool pose(sgmc_process *process, const double *kernel) {
    const sgmc_process_rows *rows = &process->rows;
    memcpy(process->kernel, kernel, kernel_bytes(process));
    process->conditioned = process->differentiated = false;
    if (!is_usable(kernel, rows->features))
        return false;
    place_points(process, rows->count, rows->values, rows->features + 2, &process->points);
    for (size_t i = 0; i < rows->count; i++) {
        const double weight = row_value(process, i, SGMC_ROW_WEIGHT);
        process->noises[i] = i && weight == row_value(process, i - 1, SGMC_ROW_WEIGHT)
                                 ? process->noises[i - 1]
                                 : sgmc_process_noise(process, weight);
        process->whitened[i] = (row_value(process, i, SGMC_ROW_TARGET) - rows->mean) /
                               kernel[rows->features + SGMC_SIGNAL];
    }
    return true;
}

static bool set_evidence(sgmc_process *process, double squares, double log_det) {
    const double count = (double)process->rows.count;
    const double signal = process->kernel[process->rows.features + SGMC_SIGNAL];
    process->evidence = (sgmc_process_evidence){-squares / 2, -log_det / 2 - count * log(signal),
                                                -count * log(2 * M_PI) / 2};
    return isfinite(squares + log_det);
}

static bool factorise(sgmc_process *process) {
    const size_t count = process->rows.count, stride = process->stride;
    double *factor = process->factor, log_det = 0;
    correlate_triangle(process, &process->points, count, stride, factor);
    for (size_t j = 0; j < count; j++) {
        double *diagonal = factor + j * (stride + 1);
        if (process->correlations)
            memcpy(process->correlations + j * (stride + 1), diagonal,
                   (count - j) * sizeof(double));
        *diagonal += process->noises[j];
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)count, factor, (int)stride))
        return false;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)count, factor,
                (int)stride, process->whitened, 1);
    for (size_t j = 0; j < count; j++)
        log_det += 2 * log(factor[j * (stride + 1)]);
    return set_evidence(process, cblas_ddot((int)count, process->whitened, 1, process->whitened, 1),
                        log_det);
}

bool sgmc_process_condition(sgmc_process *process, const double *kernel) {
    if (process->conditioned && !memcmp(kernel, process->kernel, kernel_bytes(process)))
        return true;
    const uint64_t mode = sgmc_denormals_flush();
    process->conditioned = pose(process, kernel) && factorise(process);
    sgmc_denormals_restore(mode);
    return process->conditioned;
}

/* Joins the inverses of neighbouring blocks, doubling their size. For a few hundred rows OpenBLAS's
 * dtrtri works a column at a time, and takes three times as long. */
static void invert_triangle(double *matrix, size_t count, size_t stride) {
    const int s = (int)stride;
    for (size_t top = 0; top < count; top += LEAF)
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)SGMC_MIN(LEAF, count - top),
                            matrix + top * (stride + 1), s);
    for (size_t size = LEAF; size < count; size *= 2)
        for (size_t top = 0; top + size < count; top += 2 * size) {
            double *upper = matrix + top * (stride + 1), *lower = upper + size * (stride + 1);
            const int rows = (int)SGMC_MIN(size, count - top - size);
            cblas_dtrmm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, rows,
                        (int)size, -1, upper, s, upper + size, s);
            cblas_dtrmm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, rows,
                        (int)size, 1, lower, s, upper + size, s);
        }
}

/* With a = K^-1 y, a slope is the sum of (a a' - K^-1) / 2 times that of K. Each of the next two
 * finds the evidence and the lengthscales' slopes, and leaves a in `whitened` and the diagonal of
 * K^-1 in `column`. */

static bool differentiate_whole(sgmc_process *process) {
    const size_t count = process->rows.count, stride = process->stride;
    double *a = process->whitened, *inverse = process->factor, *weights = process->column;
    if (!factorise(process))
        return false;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, (int)count, process->factor,
                (int)stride, a, 1);
    invert_triangle(inverse, count, stride);
    LAPACKE_dlauum_work(LAPACK_COL_MAJOR, 'L', (int)count, inverse, (int)stride);
    for (size_t top = 0, band = band_rows(&process->points); top < count; top += band)
        for (size_t j = 0, end = SGMC_MIN(top + band, count); j + 1 < end; j++) {
            const size_t first = SGMC_MAX(top, j + 1);
            const double own = a[j];
            for (size_t i = first; i < end; i++)
                weights[i] =
                    (a[i] * own - inverse[j * stride + i]) * process->correlations[j * stride + i];
            process->kernels->add_distances(&process->points, first, end - first,
                                            get_point(process, &process->points, j),
                                            weights + first, process->slopes);
        }
    cblas_dcopy((int)count, inverse, (int)stride + 1, process->column, 1);
    return true;
}

static bool differentiate_low_rank(sgmc_process *process, bool *finite) {
    sgmc_low_rank problem = {process->kernels,
                             &process->points,
                             process->rows.count,
                             process->noises,
                             {process->factor, process->correlations},
                             .solution = process->whitened,
                             .diagonal = process->column,
                             .slopes = process->slopes};
    if (!sgmc_low_rank_solve(&problem))
        return false;
    *finite = set_evidence(process, problem.squares, problem.log_det);
    return true;
}

static bool differentiate(sgmc_process *process) {
    const double *a = process->whitened;
    double *sds = process->slopes + process->rows.features;
    bool finite = false;
    memset(process->slopes, 0, kernel_bytes(process));
    if (!differentiate_low_rank(process, &finite))
        finite = differentiate_whole(process);
    for (size_t i = 0; i < process->rows.count; i++) {
        const double stated = stated_noise(process, row_value(process, i, SGMC_ROW_WEIGHT));
        sds[SGMC_NOISE] +=
            (a[i] * a[i] - process->column[i]) * stated * (stated / process->noises[i]);
    }
    /* Scaling both sds scales K, and that slope is y' K^-1 y - rows. */
    sds[SGMC_SIGNAL] =
        -2 * process->evidence.data_fit - (double)process->rows.count - sds[SGMC_NOISE];
    return finite;
}

/* A chain asks again at the point where it keeps a draw. */
static bool find_slopes(sgmc_process *process, const double *kernel, double *slopes) {
    if (!process->differentiated || memcmp(kernel, process->kernel, kernel_bytes(process)) != 0) {
        const uint64_t mode = sgmc_denormals_flush();
        process->differentiated = pose(process, kernel) && differentiate(process);
        sgmc_denormals_restore(mode);
    }
    for (size_t i = 0; i < process->rows.features + 2; i++)
        slopes[i] = process->differentiated ? process->slopes[i] : 0;
    return process->differentiated;
}

double sgmc_process_log_likelihood(sgmc_process *process, const double *kernel, double *slopes) {
    if (!(slopes ? find_slopes(process, kernel, slopes) : sgmc_process_condition(process, kernel)))
        return -INFINITY;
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
