#include "posterior/sweep.h"

#include "posterior/tiling.h"

#include <math.h>
#include <string.h>

/* A probability below exp(RARE) is also summed as a logarithm, as its exponential may underflow. */
static const double RARE = -600;

/* The sums of a strip are [outputs + EXTRA_SUMS][strip]: the classes', and then these. */
enum { ENTROPY_SUM, RARE_LOG_SUM, EXTRA_SUMS };

typedef struct {
    const sgmc_sweep *sweep;
    sgmc_predictive *predictive;
    sgmc_tiling tiling;
    size_t stride, sum_count, group;
    char *draws;           /* [block][draw_bytes] */
    double *outputs;       /* [group][outputs][rows of the strip] */
    double *series;        /* [tile][series_count][stride] */
    double *sums;          /* [tile / strip][sum_count][strip] */
    double *probabilities; /* [outputs] */
} workspace;

typedef struct {
    size_t first, count;
} span;

static size_t observed_class(const workspace *work, size_t row) {
    return (size_t)work->predictive->data.targets[row];
}

/* The first sum of a row; its others follow at intervals of a strip. */
static double *sums_of(const workspace *work, size_t row) {
    size_t place = row % work->tiling.tile, lane = place % work->tiling.strip;
    return work->sums + (place - lane) * work->sum_count + lane;
}

static double *series_of(const workspace *work, size_t row) {
    return work->series + row % work->tiling.tile * work->sweep->series_count * work->stride;
}

static void add_classes(const workspace *work, const double *outputs, span rows, bool first_draw) {
    const sgmc_predictive *predictive = work->predictive;
    size_t strip = work->tiling.strip, classes = predictive->outputs;
    double *sums = sums_of(work, rows.first), *rare = sums + (classes + RARE_LOG_SUM) * strip;
    if (first_draw) {
        memset(sums, 0, work->sum_count * strip * sizeof *sums);
        for (size_t i = 0; i < rows.count; i++)
            rare[i] = -INFINITY;
    }
    for (size_t index = 0; index < classes; index++)
        predictive->kernels->mixture->add_probabilities(outputs + index * rows.count, rows.count,
                                                        sums + index * strip,
                                                        sums + (classes + ENTROPY_SUM) * strip);
    for (size_t i = 0; predictive->data.targets && i < rows.count; i++) {
        double term = outputs[observed_class(work, rows.first + i) * rows.count + i];
        if (term < RARE && term > -INFINITY)
            rare[i] = fmax(rare[i], term) + log1p(exp(-fabs(rare[i] - term)));
    }
}

static void keep_series(const workspace *work, span rows, span draws) {
    const sgmc_sweep *sweep = work->sweep;
    size_t per_draw = work->predictive->outputs * rows.count;
    double *to = series_of(work, rows.first) + draws.first;
    for (size_t i = 0; i < rows.count; i++) {
        size_t first =
            sweep->observed_series ? observed_class(work, rows.first + i) : sweep->first_series;
        for (size_t series = 0; series < sweep->series_count; series++, to += work->stride) {
            const double *from = work->outputs + (first + series) * rows.count + i;
            for (size_t draw = 0; draw < draws.count; draw++)
                to[draw] = from[draw * per_draw];
        }
    }
}

static void predict_strip(const workspace *work, span rows, span block) {
    const sgmc_predictive *predictive = work->predictive;
    for (size_t done = 0; done < block.count; done += work->group) {
        span group = {block.first + done, SGMC_MIN(work->group, block.count - done)};
        for (size_t i = 0; i < group.count; i++) {
            double *outputs = work->outputs + i * predictive->outputs * rows.count;
            sgmc_predictor_run(predictive->predictor,
                               work->draws + (done + i) * predictive->draw_bytes, rows.first,
                               rows.count, outputs);
            if (work->sweep->class_means)
                add_classes(work, outputs, rows, group.first + i == 0);
        }
        if (work->sweep->series_count)
            keep_series(work, rows, group);
    }
}

/* Returns whether the means are finite. */
static bool average_classes(const workspace *work, sgmc_row *row) {
    size_t strip = work->tiling.strip, classes = work->predictive->outputs;
    const double *sums = sums_of(work, row->index);
    double draws = (double)work->predictive->draws, total = 0;
    /* Dividing by the total, not the draws, removes the rounding of a network's floats. */
    for (size_t index = 0; index < classes; index++)
        total += sums[index * strip];
    for (size_t index = 0; index < classes; index++)
        work->probabilities[index] = sums[index * strip] / total;
    row->probabilities = work->probabilities;
    row->mean_entropy = sums[(classes + ENTROPY_SUM) * strip] / draws;
    if (work->predictive->data.targets) {
        double sum = sums[observed_class(work, row->index) * strip];
        row->log_observed = sum > exp(RARE + 100)
                                ? log(sum / total)
                                : sums[(classes + RARE_LOG_SUM) * strip] - log(draws);
    }
    return isnormal(total);
}

static sgmc_status run_tile(const workspace *work, span rows, sgmc_error *error) {
    sgmc_predictive *predictive = work->predictive;
    size_t end = rows.first + rows.count;
    for (size_t draw = 0; draw < predictive->draws; draw += work->tiling.block) {
        span block = {draw, SGMC_MIN(work->tiling.block, predictive->draws - draw)};
        if (rows.first == 0 || block.count < predictive->draws)
            SGMC_TRY(sgmc_predictive_get_draws(predictive, draw, block.count, work->draws, error));
        for (size_t row = rows.first; row < end; row += work->tiling.strip)
            predict_strip(work, (span){row, SGMC_MIN(work->tiling.strip, end - row)}, block);
    }
    for (size_t index = rows.first; index < end; index++) {
        sgmc_row row = {.index = index, .series = series_of(work, index), .stride = work->stride};
        if (work->sweep->class_means && !average_classes(work, &row))
            return sgmc_predictive_fail_row(predictive, index, error);
        SGMC_TRY(work->sweep->visit(work->sweep->context, &row, error));
    }
    return SGMC_OK;
}

static workspace plan(const sgmc_sweep *sweep, sgmc_predictive *predictive) {
    workspace work = {
        .sweep = sweep,
        .predictive = predictive,
        /* An odd number of cache lines keeps the rows from competing for the same cache sets. */
        .stride = sgmc_round_up(predictive->draws, SGMC_DRAW_GROUP) | SGMC_DRAW_GROUP,
        .sum_count = sweep->class_means ? predictive->outputs + EXTRA_SUMS : 0,
        .group = sweep->series_count ? SGMC_DRAW_GROUP : 1,
    };
    sgmc_workload load = {
        .rows = predictive->data.rows,
        .row_bytes = (sweep->series_count * work.stride + work.sum_count) * sizeof(double),
        .draws = predictive->draws,
        .draw_bytes = predictive->draw_bytes,
    };
    size_t megabytes = predictive->inputs->memory_mb;
    megabytes = megabytes ? SGMC_MIN(megabytes, SIZE_MAX >> 20) : SGMC_DEFAULT_MEMORY_MB;
    work.tiling = sgmc_tiling_choose(load, megabytes << 20);
    return work;
}

sgmc_status sgmc_sweep_run(const sgmc_sweep *sweep, sgmc_predictive *predictive,
                           sgmc_error *error) {
    workspace work = plan(sweep, predictive);
    size_t rows = predictive->data.rows, tile = work.tiling.tile;
    sgmc_pool pool = {0};
    work.draws = sgmc_pool_take(&pool, work.tiling.block, predictive->draw_bytes);
    work.outputs = SGMC_TAKE(&pool, double, (work.group * predictive->outputs * work.tiling.strip));
    work.series = SGMC_TAKE(&pool, double, (tile * sweep->series_count * work.stride));
    work.sums = SGMC_TAKE(&pool, double, (tile * work.sum_count));
    work.probabilities = SGMC_TAKE(&pool, double, predictive->outputs);
    sgmc_status status = SGMC_OK;
    if (pool.failed)
        status = SGMC_FAIL(error, SGMC_FAILED, "out of memory; give a smaller --memory");
    for (size_t row = 0; status == SGMC_OK && row < rows; row += tile)
        status = run_tile(&work, (span){row, SGMC_MIN(tile, rows - row)}, error);
    sgmc_pool_release(&pool);
    return status;
}

sgmc_status sgmc_row_get_mixture(const sgmc_row *row, const sgmc_predictive *predictive,
                                 size_t target, sgmc_mixture *mixture, sgmc_error *error) {
    const double *locations = row->series + target * row->stride;
    size_t to_sds = predictive->schema->target_count * row->stride;
    bool finite = predictive->family == SGMC_POISSON
                      ? sgmc_mixture_set_poisson(mixture, locations)
                      : sgmc_mixture_set_gaussian(mixture, locations, locations + to_sds);
    return finite ? SGMC_OK : sgmc_predictive_fail_row(predictive, row->index, error);
}
