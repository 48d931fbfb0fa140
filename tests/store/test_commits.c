/* A kill stops a write before it starts, or between two of its pages. This suite stands in for
 * pwrite, and inspects the file at every such point of a run. */
#include "store/slots.h"
#include "support/stored_run.h"
#include "support/suite.h"

#include <errno.h>

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, CHAINS = 2, DRAWS = 3, STATE_WORDS = 700, MANY_BLOCKS = 90 };

static sgmc_error error;
static stored_plan plan;
static sgmc_writer *writer;
static void (*inspect)(void);
static size_t committed, inspections, uneven;
static long writes_left = -1; /* before the disk is full */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t address) {
    if (writes_left >= 0 && writes_left-- == 0) {
        errno = ENOSPC;
        return -1;
    }
    if (inspect) {
        inspect();
        inspections++;
        count = SGMC_MIN(count, (size_t)(PAGE - address % PAGE));
    }
    return syscall(SYS_pwrite64, descriptor, bytes, count, address);
}

/* The state of a chain with so many draws is every word set to this. */
static uint64_t state_word(size_t chain, size_t draws) {
    return 1000 * chain + draws;
}

/* A checkpoint after `draws` draws has that count, and that number for every mean. */
static sgmc_status put_checkpoint(size_t chain, size_t draws) {
    uint64_t state[STATE_WORDS];
    double means[1000];
    for (size_t i = 0; i < STATE_WORDS; i++)
        state[i] = state_word(chain, draws);
    for (size_t i = 0; i < SGMC_COUNT(means); i++)
        means[i] = (double)draws;
    SGMC_TRY(sgmc_writer_put_state(writer, chain, 800, state, &error));
    SGMC_TRY(sgmc_writer_put_state(writer, chain, sizeof state - 800, state, &error));
    SGMC_TRY(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_MEAN, 0, means, &error));
    return sgmc_writer_put_report(writer, chain, &(sgmc_chain_report){.moment_count = draws}, false,
                                  &error);
}

static void check_checkpoint(sgmc_file *file, size_t chain) {
    sgmc_slots slots = {0};
    uint64_t state[STATE_WORDS];
    assert_ok(sgmc_slots_open(&slots, file, chain, &error));
    ck_assert_uint_ge(slots.seal.draws, committed);
    ck_assert_uint_le(slots.seal.draws, file->shown + (file->shown == 0));
    sgmc_slots_get(&slots, file, chain, 0, sizeof state, state);
    size_t wrong = 0;
    for (size_t i = 0; i < STATE_WORDS && slots.seal.serial; i++)
        wrong += state[i] != state_word(chain, slots.seal.draws);
    double means[1000];
    const uint64_t count = sgmc_file_get_whole(file, SGMC_FIXED_CHAIN_COUNT, chain);
    sgmc_file_get(file, sgmc_format_find_array(&file->header, chain, SGMC_CHAIN_MEAN, 0), means);
    for (size_t i = 0; i < file->header.layout.size && count; i++)
        wrong += means[i] != (double)count;
    ck_assert_uint_eq(wrong, 0);
}

/* Whether HDF5 finds datasets of different lengths. If so, none is longer than its coordinate. */
static bool is_uneven(const sgmc_format *format) {
    hid_t file = H5I_INVALID_HID;
    assert_ok(sgmc_hdf5_open("run.h5", &file, &error));
    size_t first = 0, last = DRAWS;
    for (size_t i = 0; i < format->stored_count; i++) {
        size_t extent = SIZE_MAX;
        H5Dclose(sgmc_format_open(file, &format->stored[i], &extent));
        ck_assert_uint_le(extent, last);
        last = extent;
        first = i ? first : extent;
    }
    H5Fclose(file);
    return first != last;
}

static void check_file(void) {
    sgmc_reader *reader = NULL;
    assert_ok(sgmc_reader_create("run.h5", &reader, &error));
    const size_t draws = sgmc_reader_draw_count(reader);
    ck_assert(draws == committed || draws == committed + 1);
    stored_check(reader);
    sgmc_reader_destroy(reader);
    sgmc_file file = {0};
    assert_ok(sgmc_file_open(&file, "run.h5", false, &error));
    for (size_t chain = 0; chain < CHAINS && file.header.state_bytes; chain++)
        check_checkpoint(&file, chain);
    uneven += is_uneven(&file.format);
    sgmc_file_close(&file);
}

static void describe(size_t state_words) {
    stored_plan_fill(&plan, SGMC_DOUBLE, CHAINS, DRAWS, 20, 30);
    plan.header.state_bytes = state_words * sizeof(uint64_t);
}

START_TEST(a_kill_before_any_page_of_any_write_leaves_a_whole_file) {
    describe(STATE_WORDS);
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    inspect = check_file;
    for (committed = 0; committed < DRAWS; committed++) {
        for (size_t chain = 0; chain < CHAINS; chain++) {
            stored_put(writer, &plan.header, chain, committed, 1);
            assert_ok(put_checkpoint(chain, committed + 1));
        }
        assert_ok(sgmc_writer_commit(writer, &error));
    }
    check_file();
    sgmc_writer_destroy(writer);
    ck_assert_uint_gt(inspections, 100);
    ck_assert_uint_eq(uneven, 0);
}
END_TEST

/* Only what follows the data in a commit is inspected: the extents, then the state. */
static void check_when_numbered(void) {
    if (inspections >= (size_t)CHAINS * (MANY_BLOCKS + SGMC_GROWING_BLOCKS))
        check_file();
}

START_TEST(extents_that_fill_several_pages_grow_in_order) {
    static sgmc_block blocks[MANY_BLOCKS];
    static char names[MANY_BLOCKS][8];
    describe(0);
    for (size_t i = 0; i < MANY_BLOCKS; i++) {
        snprintf(names[i], sizeof names[i], "w%zu", i);
        blocks[i] = (sgmc_block){names[i], i, 1, 2, {{"out", 1, NULL}, {"in", 1, NULL}}};
    }
    plan.header.layout = (sgmc_layout){SGMC_DOUBLE, MANY_BLOCKS, MANY_BLOCKS, blocks};
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    for (committed = 0; committed < 2; committed++) {
        for (size_t chain = 0; chain < CHAINS; chain++)
            stored_put(writer, &plan.header, chain, committed, 1);
        inspect = committed ? check_when_numbered : NULL;
        assert_ok(sgmc_writer_commit(writer, &error));
    }
    sgmc_writer_destroy(writer);
    ck_assert_uint_gt(uneven, 0);
}
END_TEST

/* Goes on from the chains' checkpoints, to `draws`. */
static sgmc_status continue_to(size_t draws) {
    for (size_t chain = 0; chain < CHAINS; chain++) {
        const size_t first = sgmc_writer_standing(writer, chain).draws;
        stored_put(writer, &plan.header, chain, first, draws - first);
    }
    for (size_t chain = 0; chain < CHAINS; chain++)
        SGMC_TRY(put_checkpoint(chain, draws));
    return sgmc_writer_commit(writer, &error);
}

START_TEST(a_write_that_fails_is_reported_and_the_run_goes_on_later) {
    describe(STATE_WORDS);
    sgmc_status status = SGMC_BAD_FILE;
    for (long writes = 0; status != SGMC_OK; writes += 3) {
        assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
        assert_ok(continue_to(committed = 1));
        writes_left = writes;
        status = continue_to(2);
        ck_assert_int_eq(status, writes_left < 0 ? SGMC_BAD_FILE : SGMC_OK);
        writes_left = -1;
        sgmc_writer_destroy(writer);
        check_file();
        assert_ok(sgmc_writer_open("run.h5", &writer, &error));
        assert_ok(continue_to(committed = DRAWS));
        sgmc_writer_destroy(writer);
        check_file();
    }
}
END_TEST

/* The plans cut their blocks into chunks at different places. */
START_TEST(lengthening_keeps_draws_and_checkpoints) {
    const size_t plans[][2] = {{DRAWS, 10}, {DRAWS, 14500}, {14500, 29000}};
    describe(STATE_WORDS);
    plan.header.draws = plans[_i][0];
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    assert_ok(continue_to(committed = 2));
    sgmc_writer_destroy(writer);
    assert_ok(sgmc_writer_open("run.h5", &writer, &error));
    assert_ok(sgmc_writer_lengthen(writer, plans[_i][1], &error));
    check_file();
    ck_assert_uint_eq(sgmc_writer_header(writer)->draws, plans[_i][1]);
    assert_ok(continue_to(committed = DRAWS));
    sgmc_writer_destroy(writer);
    check_file();
}
END_TEST

START_TEST(a_damaged_checkpoint_gives_way_to_the_older) {
    describe(STATE_WORDS);
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    assert_ok(continue_to(1));
    assert_ok(continue_to(2));
    sgmc_writer_destroy(writer);
    for (size_t draws = 2; draws > 0; draws--) {
        sgmc_file file = {0};
        sgmc_slots slots = {0};
        assert_ok(sgmc_file_open(&file, "run.h5", true, &error));
        assert_ok(sgmc_slots_open(&slots, &file, 0, &error));
        ck_assert_uint_eq(slots.seal.draws, draws);
        const size_t words = file.format.fixed[SGMC_FIXED_CHECKPOINTS].count / SGMC_SLOTS;
        sgmc_file_put_whole(&file, SGMC_FIXED_CHECKPOINTS, slots.newest * words + STATE_WORDS - 1,
                            77);
        sgmc_file_close(&file);
    }
    ck_assert_int_eq(sgmc_writer_open("run.h5", &writer, &error), SGMC_BAD_DATA);
}
END_TEST

START_TEST(the_last_commit_pools_a_checkpoint_that_came_alone) {
    describe(STATE_WORDS);
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    assert_ok(continue_to(1));
    stored_put(writer, &plan.header, 0, 1, 2);
    assert_ok(put_checkpoint(0, 3));
    assert_ok(sgmc_writer_commit(writer, &error));
    assert_ok(sgmc_writer_commit_all(writer, &error));
    sgmc_writer_destroy(writer);
    sgmc_file file = {0};
    assert_ok(sgmc_file_open(&file, "run.h5", false, &error));
    ck_assert_uint_eq(sgmc_file_get_whole(&file, SGMC_FIXED_POOLED_COUNT, 0), 3 + 1);
    sgmc_file_close(&file);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_last_commit_pools_a_checkpoint_that_came_alone);
    tcase_add_test(tests, a_kill_before_any_page_of_any_write_leaves_a_whole_file);
    tcase_add_test(tests, extents_that_fill_several_pages_grow_in_order);
    tcase_add_test(tests, a_write_that_fails_is_reported_and_the_run_goes_on_later);
    tcase_add_loop_test(tests, lengthening_keeps_draws_and_checkpoints, 0, 3);
    tcase_add_test(tests, a_damaged_checkpoint_gives_way_to_the_older);
}
