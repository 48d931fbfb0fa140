#include "posterior/sweep.h"

#include "core/threads.h"
#include "posterior/tiling.h"

#include <math.h>
#include <string.h>

/* A probability below exp(RARE) is also summed as a logarithm, as its exponential may underflow. */
static const double RARE = -600;

/* The sums of a strip are [outputs + EXTRA_SUMS][strip]: the classes', and then these. */
enum { ENTROPY_SUM, RARE_LOG_SUM, EXTRA_SUMS };

typedef struct {
    size_t first, count;
} span;

/* What each thread has to itself. */
typedef struct {
    sgmc_predictor *predictor;
    sgmc_mixture *mixture;
    double *outputs;       /* [group][outputs][rows of the strip] */
    double *probabilities; /* [outputs] */
} hand;

struct sgmc_sweeper {
    const sgmc_sweep *sweep;
    sgmc_predictive *predictive;
    sgmc_tiling tiling;
    size_t threads, stride, sum_count, group;
    hand *hands;      /* [threads] */
    char *draws;      /* [block][draw_bytes] */
    double *series;   /* [tile][series_count][stride] */
    double *sums;     /* [tile / strip][sum_count][strip] */
    double *figures;  /* [tile][figure_count] */
    bool *finite;     /* [tile] */
    span rows, block; /* the tile under way, and the draws in memory */
};

static size_t observed_class(const sgmc_sweeper *work, size_t row) {
    return (size_t)work->predictive->data.targets[row];
}

/* The first sum of a row; its others follow at intervals of a strip. */
static double *sums_of(const sgmc_sweeper *work, size_t row) {
    size_t place = row % work->tiling.tile, lane = place % work->tiling.strip;
    return work->sums + (place - lane) * work->sum_count + lane;
}

static double *series_of(const sgmc_sweeper *work, size_t row) {
    return work->series + row % work->tiling.tile * work->sweep->series_count * work->stride;
}

static void add_classes(const sgmc_sweeper *work, const double *outputs, span rows,
                        bool first_draw) {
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

static void keep_series(const sgmc_sweeper *work, const double *outputs, span rows, span draws) {
    const sgmc_sweep *sweep = work->sweep;
    size_t per_draw = work->predictive->outputs * rows.count;
    double *to = series_of(work, rows.first) + draws.first;
    for (size_t i = 0; i < rows.count; i++) {
        size_t first =
            sweep->observed_series ? observed_class(work, rows.first + i) : sweep->first_series;
        for (size_t series = 0; series < sweep->series_count; series++, to += work->stride) {
            const double *from = outputs + (first + series) * rows.count + i;
            for (size_t draw = 0; draw < draws.count; draw++)
                to[draw] = from[draw * per_draw];
        }
    }
}

static void predict_strip(const sgmc_sweeper *work, const hand *own, span rows) {
    const span block = work->block;
    const sgmc_predictive *predictive = work->predictive;
    for (size_t done = 0; done < block.count; done += work->group) {
        span group = {block.first + done, SGMC_MIN(work->group, block.count - done)};
        for (size_t i = 0; i < group.count; i++) {
            double *outputs = own->outputs + i * predictive->outputs * rows.count;
            sgmc_predictor_run(own->predictor, work->draws + (done + i) * predictive->draw_bytes,
                               rows.first, rows.count, outputs);
            if (work->sweep->class_means)
                add_classes(work, outputs, rows, group.first + i == 0);
        }
        if (work->sweep->series_count)
            keep_series(work, own->outputs, rows, group);
    }
}

/* Returns whether the means are finite. */
static bool average_classes(const sgmc_sweeper *work, double *probabilities, sgmc_row *row) {
    size_t strip = work->tiling.strip, classes = work->predictive->outputs;
    const double *sums = sums_of(work, row->index);
    double draws = (double)work->predictive->draws, total = 0;
    /* Dividing by the total, not the draws, removes the rounding of a network's floats. */
    for (size_t index = 0; index < classes; index++)
        total += sums[index * strip];
    for (size_t index = 0; index < classes; index++)
        probabilities[index] = sums[index * strip] / total;
    row->probabilities = probabilities;
    row->mean_entropy = sums[(classes + ENTROPY_SUM) * strip] / draws;
    if (work->predictive->data.targets) {
        double sum = sums[observed_class(work, row->index) * strip];
        row->log_observed = sum > exp(RARE + 100)
                                ? log(sum / total)
                                : sums[(classes + RARE_LOG_SUM) * strip] - log(draws);
    }
    return isnormal(total);
}

static sgmc_row row_at(const sgmc_sweeper *work, size_t index) {
    return (sgmc_row){.index = index,
                      .series = series_of(work, index),
                      .stride = work->stride,
                      .figures =
                          work->figures + index % work->tiling.tile * work->sweep->figure_count};
}

/* Predicts a strip of the tile under the block of draws and, after the last, digests it. */
static void run_strip(void *context, size_t thread, size_t number) {
    const sgmc_sweeper *work = context;
    const sgmc_sweep *sweep = work->sweep;
    const hand *own = &work->hands[thread];
    const size_t before = number * work->tiling.strip;
    const span rows = {work->rows.first + before,
                       SGMC_MIN(work->tiling.strip, work->rows.count - before)};
    predict_strip(work, own, rows);
    if (work->block.first + work->block.count < work->predictive->draws)
        return;
    for (size_t i = 0; i < rows.count; i++) {
        sgmc_row row = row_at(work, rows.first + i);
        row.mixture = own->mixture;
        work->finite[before + i] =
            (!sweep->class_means || average_classes(work, own->probabilities, &row)) &&
            sweep->digest(sweep->digest_context, &row);
    }
}

static sgmc_status read_block(sgmc_sweeper *work, size_t first, sgmc_error *error) {
    const span block = {first, SGMC_MIN(work->tiling.block, work->predictive->draws - first)};
    if (block.first == work->block.first && work->block.count)
        return SGMC_OK;
    work->block = block;
    return sgmc_predictive_get_draws(work->predictive, first, block.count, work->draws, error);
}

static sgmc_status run_tile(sgmc_sweeper *work, sgmc_error *error) {
    const size_t strips = (work->rows.count + work->tiling.strip - 1) / work->tiling.strip;
    for (size_t draw = 0; draw < work->predictive->draws; draw += work->tiling.block) {
        SGMC_TRY(read_block(work, draw, error));
        sgmc_threads_run(work->threads, strips, run_strip, work);
    }
    for (size_t i = 0; i < work->rows.count; i++) {
        const sgmc_row row = row_at(work, work->rows.first + i);
        if (!work->finite[i])
            return sgmc_predictive_fail_row(work->predictive, row.index, error);
        SGMC_TRY(work->sweep->visit(work->sweep->context, &row, error));
    }
    return SGMC_OK;
}

sgmc_status sgmc_sweeper_run(sgmc_sweeper *work, size_t rows, sgmc_error *error) {
    for (size_t row = 0; row < rows; row += work->tiling.tile) {
        work->rows = (span){row, SGMC_MIN(work->tiling.tile, rows - row)};
        SGMC_TRY(run_tile(work, error));
    }
    return SGMC_OK;
}

static sgmc_sweeper plan(const sgmc_sweep *sweep, sgmc_predictive *predictive, bool resident) {
    sgmc_sweeper work = {
        .sweep = sweep,
        .predictive = predictive,
        /* An odd number of cache lines keeps the rows from competing for the same cache sets. */
        .stride = sgmc_round_up(predictive->draws, SGMC_DRAW_GROUP) | SGMC_DRAW_GROUP,
        .sum_count = sweep->class_means ? predictive->outputs + EXTRA_SUMS : 0,
        .group = sweep->series_count ? SGMC_DRAW_GROUP : 1,
    };
    sgmc_workload load = {
        .rows = predictive->data.rows,
        .row_bytes = (sweep->series_count * work.stride + work.sum_count + sweep->figure_count) *
                     sizeof(double),
        .draws = predictive->draws,
        .draw_bytes = predictive->draw_bytes,
        .threads = predictive->threads,
        .resident = resident,
        .dear = predictive->model->gp && predictive->draws > 1,
    };
    size_t megabytes = predictive->inputs->memory_mb;
    megabytes = megabytes ? SGMC_MIN(megabytes, SIZE_MAX >> 20) : SGMC_DEFAULT_MEMORY_MB;
    work.tiling = sgmc_tiling_choose(load, megabytes << 20);
    work.threads = SGMC_MIN(predictive->threads, work.tiling.tile / work.tiling.strip);
    return work;
}

static hand create_hand(const sgmc_sweeper *work, sgmc_pool *pool) {
    const sgmc_predictive *predictive = work->predictive;
    const sgmc_mixture_use use = work->sweep->use;
    return (hand){
        .predictor = sgmc_predictor_create(predictive->model, &predictive->data, pool),
        .mixture = use.quantiles || use.crps
                       ? sgmc_mixture_create(predictive->kernels, predictive->draws, use, pool)
                       : NULL,
        .outputs =
            SGMC_TAKE(pool, double, (work->group * predictive->outputs * work->tiling.strip)),
        .probabilities = SGMC_TAKE(pool, double, predictive->outputs)};
}

sgmc_status sgmc_sweeper_create(const sgmc_sweep *sweep, sgmc_predictive *predictive, bool resident,
                                sgmc_sweeper **sweeper, sgmc_error *error) {
    sgmc_pool *pool = &predictive->pool;
    sgmc_sweeper work = plan(sweep, predictive, resident);
    const size_t tile = work.tiling.tile;
    work.draws = sgmc_pool_take(pool, work.tiling.block, predictive->draw_bytes);
    work.series = SGMC_TAKE(pool, double, (tile * sweep->series_count * work.stride));
    work.sums = SGMC_TAKE(pool, double, (tile * work.sum_count));
    work.figures = SGMC_TAKE(pool, double, (tile * sweep->figure_count));
    work.finite = SGMC_TAKE(pool, bool, tile);
    work.hands = SGMC_TAKE(pool, hand, work.threads);
    for (size_t i = 0; i < work.threads && !pool->failed; i++)
        work.hands[i] = create_hand(&work, pool);
    *sweeper = SGMC_TAKE(pool, sgmc_sweeper, 1);
    if (pool->failed)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "out of memory; give a smaller --memory, --draws or --threads");
    **sweeper = work;
    return read_block(*sweeper, 0, error);
}

sgmc_status sgmc_sweep_run(const sgmc_sweep *sweep, sgmc_predictive *predictive,
                           sgmc_error *error) {
    sgmc_sweeper *sweeper = NULL;
    SGMC_TRY(sgmc_sweeper_create(sweep, predictive, false, &sweeper, error));
    return sgmc_sweeper_run(sweeper, predictive->data.rows, error);
}

bool sgmc_row_set_mixture(const sgmc_row *row, const sgmc_predictive *predictive, size_t target) {
    const double *locations = row->series + target * row->stride;
    size_t to_sds = predictive->schema->target_count * row->stride;
    if (predictive->family == SGMC_SIMULATED)
        return sgmc_mixture_set_simulated(row->mixture, locations, locations + to_sds);
    return predictive->family == SGMC_POISSON
               ? sgmc_mixture_set_poisson(row->mixture, locations)
               : sgmc_mixture_set_gaussian(row->mixture, locations, locations + to_sds);
}
