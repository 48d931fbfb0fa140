/* What the writer takes, the reader returns. */
#include "data/hdf5.h"
#include "support/stored_run.h"
#include "support/suite.h"

#include <hdf5_hl.h>
#include <math.h>
#include <stdlib.h>

static sgmc_error error;

static sgmc_writer *create(const stored_plan *plan) {
    sgmc_writer *writer = NULL;
    assert_ok(sgmc_writer_create("run.h5", true, &plan->header, &writer, &error));
    return writer;
}

static void expect(size_t draws, bool finished) {
    sgmc_reader *reader = NULL;
    assert_ok(sgmc_reader_create("run.h5", &reader, &error));
    ck_assert_uint_eq(sgmc_reader_draw_count(reader), draws);
    ck_assert(sgmc_reader_finished(reader) == finished);
    stored_check(reader);
    sgmc_reader_destroy(reader);
}

static void read_dataset(const char *name, double *values) {
    hid_t file = H5I_INVALID_HID;
    assert_ok(sgmc_hdf5_open("run.h5", &file, &error));
    ck_assert_int_ge(H5LTread_dataset_double(file, name, values), 0);
    H5Fclose(file);
}

static size_t below(size_t bound) {
    return (size_t)random() % bound;
}

START_TEST(uneven_chains_show_the_draws_that_all_have) {
    srandom((unsigned)_i + 1);
    stored_plan plan;
    size_t chains = 1 + below(4), draws = 1 + below(_i % 2 ? 1500 : 5), sent[4] = {0};
    stored_plan_fill(&plan, _i % 4 < 2 ? SGMC_FLOAT : SGMC_DOUBLE, chains, draws, 1 + below(9),
                     1 + below(9));
    plan.header.probe_count = below(3);
    plan.header.parts.length = below(3);
    plan.header.direction_count = below(3);
    plan.header.deviation_count = below(3);
    sgmc_writer *writer = create(&plan);
    expect(0, false);
    for (size_t least = 0; least < draws;) {
        size_t chain = below(chains), left = draws - sent[chain];
        size_t count = left ? 1 + below(below(2) ? left : SGMC_MIN(left, 3)) : 0;
        if (!count)
            continue;
        stored_put(writer, &plan.header, chain, sent[chain], count);
        if ((sent[chain] += count) == draws)
            stored_finish(writer, &plan.header, chain);
        least = draws;
        for (size_t other = 0; other < chains; other++)
            least = SGMC_MIN(least, sent[other]);
        if (least == draws || !below(6)) {
            assert_ok(sgmc_writer_commit(writer, &error));
            expect(least, least == draws);
        }
    }
    sgmc_writer_destroy(writer);
    expect(draws, true);
}
END_TEST

/* Chunks of whole rows with a short last one; of parts of a row; and records above the queue. */
START_TEST(blocks_that_span_several_chunks_come_back) {
    const size_t shapes[][3] = {{300000, 13, 5}, {300000, 1, 59}, {60, 401, 401}};
    stored_plan plan;
    stored_plan_fill(&plan, SGMC_DOUBLE, 1, shapes[_i][0], shapes[_i][1], shapes[_i][2]);
    sgmc_writer *writer = create(&plan);
    stored_put(writer, &plan.header, 0, 0, 1);
    stored_put(writer, &plan.header, 0, 1, 4);
    assert_ok(sgmc_writer_commit(writer, &error));
    sgmc_writer_destroy(writer);
    expect(5, false);
}
END_TEST

START_TEST(moments_are_nan_until_they_are_pooled_from_all_draws) {
    enum { CHAINS = 3, DRAWS = 7, SIZE = 4 + 100 * 90, LEADING = SGMC_STAT_COUNT + 11 };
    static double mean[SIZE], variance[SIZE];
    double count = -1, counts[CHAINS];
    stored_plan plan;
    stored_plan_fill(&plan, SGMC_FLOAT, CHAINS, DRAWS, 100, 90);
    sgmc_writer *writer = create(&plan);
    for (size_t chain = CHAINS; chain-- > 0;) {
        stored_put(writer, &plan.header, chain, 0, DRAWS);
        stored_finish(writer, &plan.header, chain);
        read_dataset("moments/chain_count", counts);
        read_dataset("moments/count", &count);
        read_dataset("moments/mean", mean);
        ck_assert(counts[chain] == 0 && count == 0 && isnan(mean[0]) && isnan(mean[SIZE - 1]));
        assert_ok(sgmc_writer_commit(writer, &error));
    }
    sgmc_writer_destroy(writer);
    read_dataset("moments/count", &count);
    read_dataset("moments/mean", mean);
    read_dataset("moments/variance", variance);
    ck_assert(count == CHAINS * DRAWS);
    for (size_t i = 0; i < SIZE; i += 50) {
        double sum = 0, squares = 0;
        for (size_t k = 0; k < (size_t)count; k++) {
            double value = stored_value(k / DRAWS, k % DRAWS, LEADING + i);
            sum += value;
            squares += (value - mean[i]) * (value - mean[i]);
        }
        ck_assert_double_eq_tol(mean[i], sum / count, 1e-10);
        ck_assert_double_eq_tol(variance[i], squares / (count - 1), 1e-7);
    }
}
END_TEST

START_TEST(the_header_comes_back_with_megabytes_of_json) {
    stored_plan plan;
    stored_plan_fill(&plan, SGMC_FLOAT, 2, 3, 4, 5);
    sgmc_run_header *sent = &plan.header;
    sent->claim = SGMC_CLAIM_EXPLORATION;
    sent->model = json_pack("{ss}", "name", "mlp");
    sent->options = sent->schema = json_array();
    for (int i = 0; i < 30000; i++)
        json_array_append_new(sent->schema, json_pack("{sssf}", "name", "größe", "sd", i / 7.0));
    sgmc_writer_destroy(create(&plan));
    sgmc_reader *reader = NULL;
    assert_ok(sgmc_reader_create("run.h5", &reader, &error));
    const sgmc_run_header *found = sgmc_reader_header(reader);
    ck_assert(json_equal(found->schema, sent->schema) && json_equal(found->model, sent->model) &&
              json_equal(found->options, sent->options));
    ck_assert(found->seed == sent->seed && found->fingerprint == sent->fingerprint &&
              found->claim == sent->claim && found->draws == 3);
    ck_assert_str_eq(found->command_line, sent->command_line);
    ck_assert_str_eq(found->parts.labels[1], "w");
    ck_assert_str_eq(found->layout.blocks[1].axes[0].labels[1], plan.blocks[1].axes[0].labels[1]);
    ck_assert(!found->layout.blocks[2].axes[1].labels && found->layout.blocks[2].offset == 4);
    sgmc_reader_destroy(reader);
    json_decref(sent->model);
    json_decref(sent->schema);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, uneven_chains_show_the_draws_that_all_have, 0, 16);
    tcase_add_loop_test(tests, blocks_that_span_several_chunks_come_back, 0, 3);
    tcase_add_test(tests, moments_are_nan_until_they_are_pooled_from_all_draws);
    tcase_add_test(tests, the_header_comes_back_with_megabytes_of_json);
}
