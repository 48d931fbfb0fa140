#include "support/stored_run.h"

#include "core/moments.h"
#include "support/suite.h"

#include <string.h>

static const char *terms[] = {"carat", "cut=Très \"bon\", net", "=1+1"};
static const char *parts[] = {"coef", "w"};

void stored_plan_fill(stored_plan *plan, sgmc_element element, size_t chains, size_t draws,
                      size_t rows, size_t columns) {
    plan->blocks[0] = (sgmc_block){.name = "intercept", .count = 1};
    plan->blocks[1] = (sgmc_block){"coef", 1, 3, 1, {{"term", 3, terms}}};
    plan->blocks[2] =
        (sgmc_block){"w", 4, rows * columns, 2, {{"out", rows, NULL}, {"in", columns, NULL}}};
    plan->header = (sgmc_run_header){
        .command_line = "sgmc sample données.csv",
        .sampler = "sgld",
        .blas_core = "core",
        .instruction_set = "baseline",
        .seed = UINT64_MAX - 7,
        .fingerprint = 99,
        .chains = chains,
        .draws = draws,
        .layout = {element, 4 + rows * columns, 3, plan->blocks},
        .parts = {"part", 2, parts},
        .probe_count = 3,
        .direction_count = 2,
        .deviation_count = 2,
    };
}

double stored_value(size_t chain, size_t draw, size_t index) {
    uint64_t mixed =
        (chain * 1000003 + draw + 1) * 0x9E3779B97F4A7C15U + index * 0xD1B54A32D192ED03U;
    mixed = (mixed ^ (mixed >> 31)) * 0xBF58476D1CE4E5B9U;
    return (double)(mixed >> 44) / 1024 + 1;
}

static size_t leading_count(const sgmc_run_header *header) {
    return sgmc_record_shape_of(header).draw / sizeof(double);
}

static void fill_draw(const sgmc_run_header *header, size_t chain, size_t draw, void *values) {
    for (size_t i = 0; i < header->layout.size; i++) {
        double value = stored_value(chain, draw, leading_count(header) + i);
        if (header->layout.element == SGMC_FLOAT)
            ((float *)values)[i] = (float)value;
        else
            ((double *)values)[i] = value;
    }
}

void stored_put(sgmc_writer *writer, const sgmc_run_header *header, size_t chain, size_t first,
                size_t count) {
    sgmc_error error;
    sgmc_pool pool = {0};
    sgmc_record_shape shape = sgmc_record_shape_of(header);
    char *records = sgmc_pool_take(&pool, count, shape.size);
    for (size_t draw = 0; draw < count; draw++) {
        char *record = records + draw * shape.size;
        for (size_t i = 0; i < leading_count(header); i++)
            ((double *)record)[i] = stored_value(chain, first + draw, i);
        fill_draw(header, chain, first + draw, record + shape.draw);
    }
    assert_ok(sgmc_writer_put_draws(writer, chain, count, records, &error));
    sgmc_pool_release(&pool);
}

/* What a chain sends when it finishes. Its deviations are its first draws. */
typedef struct {
    sgmc_chain_report report;
    double *mean, *variance, *stein;
    void *draw;
} results;

static results results_of(const sgmc_run_header *header, size_t chain, sgmc_pool *pool) {
    size_t size = header->layout.size, stein_count = SGMC_STEIN_COUNT * header->direction_count;
    results made = {
        {UINT64_MAX - chain, 10 + chain, 20, 30, 40, header->draws, 0.5, 1.5, {[63] = 7}, 3, 2, 1},
        SGMC_TAKE(pool, double, size),
        SGMC_TAKE(pool, double, size),
        SGMC_TAKE(pool, double, stein_count),
        SGMC_TAKE(pool, double, size),
    };
    for (size_t draw = 0; draw < header->draws; draw++) {
        fill_draw(header, chain, draw, made.draw);
        sgmc_moments_add(size, draw + 1, header->layout.element, made.draw, made.mean,
                         made.variance);
    }
    sgmc_moments_variance(size, header->draws, made.variance, made.variance);
    for (size_t i = 0; i < stein_count; i++)
        made.stein[i] = stored_value(chain, 0, i);
    return made;
}

void stored_finish(sgmc_writer *writer, const sgmc_run_header *header, size_t chain) {
    sgmc_error error;
    sgmc_pool pool = {0};
    results made = results_of(header, chain, &pool);
    assert_ok(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_MEAN, 0, made.mean, &error));
    assert_ok(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_VARIANCE, 0, made.variance, &error));
    assert_ok(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_STEIN, 0, made.stein, &error));
    for (size_t i = 0; i < header->deviation_count; i++) {
        fill_draw(header, chain, i, made.draw);
        assert_ok(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_DEVIATION, i, made.draw, &error));
    }
    assert_ok(sgmc_writer_put_report(writer, chain, &made.report, true, &error));
    sgmc_pool_release(&pool);
}

static void check_array(sgmc_reader *reader, size_t chain, sgmc_chain_array which, size_t index,
                        const void *expected, size_t bytes, sgmc_pool *pool) {
    sgmc_error error;
    void *found = sgmc_pool_take(pool, bytes, 1);
    assert_ok(sgmc_reader_get_array(reader, chain, which, index, found, &error));
    ck_assert(memcmp(found, expected, bytes) == 0);
}

static void check_results(sgmc_reader *reader, size_t chain, sgmc_pool *pool) {
    const sgmc_run_header *header = sgmc_reader_header(reader);
    sgmc_error error;
    sgmc_chain_report report;
    assert_ok(sgmc_reader_get_report(reader, chain, &report, &error));
    if (!report.moment_count) {
        ck_assert(!sgmc_reader_finished(reader) && !report.seed);
        return;
    }
    results made = results_of(header, chain, pool);
    ck_assert_mem_eq(&report, &made.report, sizeof report);
    size_t bytes = header->layout.size * sizeof(double);
    check_array(reader, chain, SGMC_CHAIN_MEAN, 0, made.mean, bytes, pool);
    check_array(reader, chain, SGMC_CHAIN_VARIANCE, 0, made.variance, bytes, pool);
    check_array(reader, chain, SGMC_CHAIN_STEIN, 0, made.stein,
                SGMC_STEIN_COUNT * header->direction_count * sizeof(double), pool);
    for (size_t i = 0; i < header->deviation_count; i++) {
        fill_draw(header, chain, i, made.draw);
        check_array(reader, chain, SGMC_CHAIN_DEVIATION, i, made.draw,
                    header->layout.size * header->layout.element, pool);
    }
}

static void check_draws(sgmc_reader *reader, size_t chain, sgmc_pool *pool) {
    const sgmc_run_header *header = sgmc_reader_header(reader);
    size_t draws = sgmc_reader_draw_count(reader);
    size_t bytes = header->layout.size * header->layout.element, wrong = 0;
    char *found = sgmc_pool_take(pool, draws, bytes), *expected = sgmc_pool_take(pool, 1, bytes);
    sgmc_error error;
    assert_ok(sgmc_reader_get_draws(reader, chain, 0, draws, found, &error));
    for (size_t draw = 0; draw < draws; draw++) {
        fill_draw(header, chain, draw, expected);
        wrong += memcmp(found + draw * bytes, expected, bytes) != 0;
    }
    ck_assert_uint_eq(wrong, 0);
}

/* `origin` is where the series start in a record. */
static void check_series(sgmc_reader *reader, sgmc_series which, size_t origin, size_t first,
                         size_t count, sgmc_pool *pool) {
    size_t chains = sgmc_reader_header(reader)->chains, draws = sgmc_reader_draw_count(reader);
    double *values = SGMC_TAKE(pool, double, count *chains *draws);
    sgmc_error error;
    assert_ok(sgmc_reader_get_series(reader, which, first, count, values, &error));
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t chain = 0; chain < chains; chain++)
            for (size_t draw = 0; draw < draws; draw++)
                wrong += *values++ != stored_value(chain, draw, origin + first + i);
    ck_assert_uint_eq(wrong, 0);
}

void stored_check(sgmc_reader *reader) {
    const sgmc_run_header *header = sgmc_reader_header(reader);
    sgmc_pool pool = {0};
    for (size_t chain = 0; chain < header->chains; chain++) {
        check_draws(reader, chain, &pool);
        check_results(reader, chain, &pool);
    }
    size_t part_stats = SGMC_PART_STAT_COUNT * header->parts.length, size = header->layout.size;
    check_series(reader, SGMC_SERIES_STAT, 0, 0, SGMC_STAT_COUNT, &pool);
    check_series(reader, SGMC_SERIES_PART_STAT, SGMC_STAT_COUNT, 0, part_stats, &pool);
    check_series(reader, SGMC_SERIES_PROBE, SGMC_STAT_COUNT + part_stats, 0, header->probe_count,
                 &pool);
    check_series(reader, SGMC_SERIES_PARAMETER, leading_count(header), 0, size - 1, &pool);
    check_series(reader, SGMC_SERIES_PARAMETER, leading_count(header), size / 2, size - size / 2,
                 &pool);
    sgmc_pool_release(&pool);
}
