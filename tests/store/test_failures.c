/* Kills, full disks, second writers and files that are not runs. */
#include "data/hdf5.h"
#include "support/stored_run.h"
#include "support/suite.h"

#include <glob.h>
#include <hdf5_hl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILLS = 30, CHAINS = 3, DRAWS = 40 };

static sgmc_error error;
static stored_plan plan;
static sgmc_writer *writer;
static sgmc_reader *reader;

static void assert_error(sgmc_status status, sgmc_status expected, const char *words) {
    ck_assert_int_eq(status, expected);
    ck_assert_msg(strstr(error.message, words), "%s", error.message);
}

static void assert_files(size_t count) {
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    ck_assert_uint_eq(found.gl_pathc, count);
    globfree(&found);
}

static void assert_draws(size_t draws) {
    assert_ok(sgmc_reader_create("run.h5", &reader, &error));
    ck_assert_uint_eq(sgmc_reader_draw_count(reader), draws);
    stored_check(reader);
    sgmc_reader_destroy(reader);
}

static void enter_empty_folder(void) {
    char folder[] = "case-XXXXXX";
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    stored_plan_fill(&plan, SGMC_FLOAT, CHAINS, DRAWS, 30, 40);
}

static void put_all(size_t first, size_t count) {
    for (size_t chain = 0; chain < CHAINS; chain++)
        stored_put(writer, &plan.header, chain, first, count);
}

/* Leaves the writer open on a run with two committed draws. */
static void start_run(void) {
    enter_empty_folder();
    assert_ok(sgmc_writer_create("run.h5", false, &plan.header, &writer, &error));
    put_all(0, 2);
    assert_ok(sgmc_writer_commit(writer, &error));
}

/* Chain c runs 5c draws ahead of the first. `progress` is 1 + the draws known to be committed. */
static void write_run(volatile size_t *progress) {
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    for (size_t chain = 0; chain < CHAINS; chain++)
        stored_put(writer, &plan.header, chain, 0, 5 * chain);
    for (size_t draw = 0; draw < DRAWS; draw++) {
        *progress = 1 + draw;
        for (size_t chain = 0; chain < CHAINS && draw + 5 * chain < DRAWS; chain++) {
            stored_put(writer, &plan.header, chain, draw + 5 * chain, 1);
            if (draw + 5 * chain == DRAWS - 1)
                stored_finish(writer, &plan.header, chain);
        }
        assert_ok(sgmc_writer_commit(writer, &error));
    }
    *progress = 1 + DRAWS;
    sgmc_writer_destroy(writer);
}

static void assert_extents(size_t draws) {
    static const char *const names[] = {
        "posterior/draw",   "posterior/intercept",    "posterior/w", "sample_stats/draw",
        "sample_stats/rms", "sample_stats/step_size", "probe/draw",  "probe/prediction"};
    hid_t file = H5I_INVALID_HID;
    assert_ok(sgmc_hdf5_open("run.h5", &file, &error));
    for (size_t i = 0; i < SGMC_COUNT(names); i++) {
        hsize_t extent[4] = {0};
        H5LTget_dataset_info(file, names[i], extent, NULL, NULL);
        ck_assert_uint_eq(extent[0], SGMC_MAX(draws, 1));
    }
    int numbers[DRAWS] = {0};
    ck_assert_int_ge(H5LTread_dataset_int(file, "probe/draw", numbers), 0);
    for (size_t draw = 0; draw < draws; draw++)
        ck_assert_int_eq(numbers[draw], (int)draw);
    H5Fclose(file);
}

START_TEST(a_kill_at_any_moment_loses_no_committed_draw) {
    enter_empty_folder();
    srandom((unsigned)_i + 1);
    volatile size_t *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        write_run(progress);
        _exit(0);
    }
    const size_t stages[] = {0, 1, DRAWS, 1 + (size_t)random() % DRAWS};
    size_t stage = stages[SGMC_MIN(_i % 6, 3)];
    bool ended = false;
    while (*progress < stage && !(ended = waitpid(child, NULL, WNOHANG) != 0))
        usleep(20);
    usleep((useconds_t)random() % (stage ? 1000 : 15000));
    if (!ended) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    if (*progress || access("run.h5", F_OK) == 0) {
        assert_ok(sgmc_reader_create("run.h5", &reader, &error));
        size_t draws = sgmc_reader_draw_count(reader);
        ck_assert(draws + 1 >= *progress && draws <= *progress);
        stored_check(reader);
        sgmc_reader_destroy(reader);
        assert_extents(draws);
    }
    /* The lock died with its process. */
    assert_ok(sgmc_writer_create("run.h5", true, &plan.header, &writer, &error));
    sgmc_writer_destroy(writer);
}
END_TEST

START_TEST(a_second_writer_and_an_existing_file_are_refused) {
    start_run();
    sgmc_writer *second = NULL;
    assert_error(sgmc_writer_create("run.h5", true, &plan.header, &second, &error), SGMC_BAD_FILE,
                 "another run is writing");
    sgmc_writer_destroy(writer);
    assert_error(sgmc_writer_create("run.h5", false, &plan.header, &second, &error),
                 SGMC_BAD_OPTIONS, "--force");
    assert_error(sgmc_writer_create("absent/run.h5", true, &plan.header, &second, &error),
                 SGMC_BAD_FILE, "No such file");
    assert_files(1);
    assert_draws(2);
}
END_TEST

/* Returns the limit that it replaces. */
static rlim_t limit_file_size(rlim_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    rlim_t previous = limit.rlim_cur;
    limit.rlim_cur = bytes;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    return previous;
}

/* The first limit is refused up front; the second only once the metadata are added. */
START_TEST(no_room_for_a_new_file_leaves_the_old_one) {
    start_run();
    sgmc_writer_destroy(writer);
    struct stat file;
    stat("run.h5", &file);
    rlim_t usual = limit_file_size(_i ? (rlim_t)file.st_size - 5000 : 100000);
    sgmc_status status = sgmc_writer_create("run.h5", true, &plan.header, &writer, &error);
    limit_file_size(usual);
    assert_error(status, SGMC_BAD_FILE, _i ? "File too large" : "room for 100 kB");
    assert_files(1);
    assert_draws(2);
}
END_TEST

START_TEST(draws_whose_write_failed_are_never_shown) {
    start_run();
    put_all(2, 3);
    rlim_t usual = limit_file_size(200000);
    sgmc_status status = sgmc_writer_commit(writer, &error);
    limit_file_size(usual);
    assert_error(status, SGMC_BAD_FILE, "run.h5");
    assert_error(sgmc_writer_commit(writer, &error), SGMC_BAD_FILE, "run.h5");
    sgmc_writer_destroy(writer);
    assert_draws(2);
}
END_TEST

static void assert_unreadable(sgmc_status expected, const char *words) {
    assert_error(sgmc_reader_create("run.h5", &reader, &error), expected, words);
}

START_TEST(foreign_and_damaged_files_are_named) {
    start_run();
    sgmc_writer_destroy(writer);
    hid_t file = H5Fopen("run.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5Ldelete(file, "posterior/coef", H5P_DEFAULT);
    H5Fclose(file);
    assert_unreadable(SGMC_BAD_DATA, "/posterior/coef");
    file = H5Fopen("run.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    H5LTset_attribute_int(file, "/", "sgmc_format", &(int){2}, 1);
    H5Fclose(file);
    assert_unreadable(SGMC_BAD_DATA, "newer sgmc");
    ck_assert_int_eq(truncate("run.h5", 100000), 0);
    assert_unreadable(SGMC_BAD_DATA, "cut off");
    H5Fclose(H5Fcreate("run.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    assert_unreadable(SGMC_BAD_DATA, "not a run file");
    remove("run.h5");
    assert_unreadable(SGMC_BAD_FILE, "No such file");
}
END_TEST

void add_tests(TCase *tests) {
    /* SGMC_KILLS asks for a longer trial. */
    const char *kills = getenv("SGMC_KILLS");
    tcase_add_loop_test(tests, a_kill_at_any_moment_loses_no_committed_draw, 0,
                        kills ? (int)strtol(kills, NULL, 10) : KILLS);
    tcase_add_test(tests, a_second_writer_and_an_existing_file_are_refused);
    tcase_add_loop_test(tests, no_room_for_a_new_file_leaves_the_old_one, 0, 2);
    tcase_add_test(tests, draws_whose_write_failed_are_never_shown);
    tcase_add_test(tests, foreign_and_damaged_files_are_named);
}
