#include "core/path.h"
#include "posterior/output.h"
#include "support/suite.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static sgmc_error error;

static sgmc_output *begin(const char *path) {
    sgmc_output *output = NULL;
    assert_ok(sgmc_output_create(path, NULL, 0, &output, &error));
    return output;
}

static void finish(sgmc_output *output) {
    assert_ok(sgmc_output_commit(output, &error));
    sgmc_output_destroy(output);
}

static void write_field(const char *path, const char *text) {
    sgmc_output *output = begin(path);
    sgmc_output_text(output, text);
    finish(output);
}

static const char *contents(const char *path) {
    static char text[1 << 20];
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    return text;
}

static void assert_no_draft(void) {
    glob_t found;
    ck_assert_int_eq(glob("*.partial", 0, NULL, &found), GLOB_NOMATCH);
}

START_TEST(numbers_read_back_exactly) {
    enum { COUNT = 10000 };
    static double values[COUNT];
    unsigned short seed[3] = {1, 2, 3};
    sgmc_output *output = begin("numbers.csv");
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = ldexp(erand48(seed) - 0.5, (int)(erand48(seed) * 2090) - 1070) / 3;
        sgmc_output_count(output, i);
        sgmc_output_double(output, values[i]);
        sgmc_output_float(output, (float)sin(values[i]));
        sgmc_output_end_row(output);
    }
    finish(output);
    char *at = (char *)contents("numbers.csv");
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert(strtoul(at, &at, 10) == i && *at++ == ',');
        ck_assert(strtod(at, &at) == values[i] && *at++ == ',');
        ck_assert(strtof(at, &at) == (float)sin(values[i]) && *at++ == '\n');
    }
    ck_assert_str_eq(at, "");
}
END_TEST

static const char *const fields[][2] = {
    {"plain", "plain"}, {"a,b", "\"a,b\""}, {"5\" \"x", "\"5\"\" \"\"x\""},
    {"", "\"\""},       {"=1+1", "'=1+1"},  {"a\nb", "\"a\nb\""},
    {"-1", "-1"},       {"-A1", "'-A1"},    {"@a,b", "\"'@a,b\""},
    {"+", "+"},
};

START_TEST(text_stays_text) {
    write_field("text.csv", fields[_i][0]);
    ck_assert_str_eq(contents("text.csv"), fields[_i][1]);
}
END_TEST

START_TEST(a_failed_write_leaves_the_old_file) {
    write_field("old.csv", "old");
    sgmc_output *output = begin("old.csv");
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}), 0);
    for (size_t i = 0; i < 100000; i++)
        sgmc_output_count(output, i);
    ck_assert_int_eq(sgmc_output_check(output, &error), SGMC_BAD_FILE);
    ck_assert_int_eq(sgmc_output_commit(output, &error), SGMC_BAD_FILE);
    sgmc_output_destroy(output);
    ck_assert_str_eq(contents("old.csv"), "old");
    assert_no_draft();
}
END_TEST

START_TEST(an_input_is_refused_under_any_name) {
    write_field("input.csv", "data");
    ck_assert(symlink("input.csv", "soft.csv") == 0 && link("input.csv", "hard.csv") == 0);
    const char *inputs[] = {NULL, "input.csv"}, *names[] = {"./input.csv", "soft.csv", "hard.csv"};
    for (size_t i = 0; i < 3; i++) {
        sgmc_output *output = NULL;
        ck_assert_int_eq(sgmc_output_create(names[i], inputs, 2, &output, &error),
                         SGMC_BAD_OPTIONS);
    }
    write_field("other.csv", "data");
    ck_assert(!sgmc_path_same("input.csv", "other.csv"));
    ck_assert(!sgmc_path_same("input.csv", "absent.csv"));
}
END_TEST

START_TEST(links_and_permissions_survive) {
    write_field("private.csv", "old");
    ck_assert(chmod("private.csv", 0600) == 0 && symlink("private.csv", "link.csv") == 0);
    write_field("link.csv", "new");
    ck_assert_str_eq(contents("private.csv"), "new");
    struct stat info;
    ck_assert(stat("private.csv", &info) == 0 && (info.st_mode & ACCESSPERMS) == 0600);
    assert_no_draft();
}
END_TEST

START_TEST(a_folder_is_no_output) {
    sgmc_output *output = NULL;
    ck_assert_int_eq(sgmc_output_create(".", NULL, 0, &output, &error), SGMC_BAD_FILE);
    ck_assert_int_eq(sgmc_output_create("absent/a.csv", NULL, 0, &output, &error), SGMC_BAD_FILE);
    ck_assert_ptr_nonnull(strstr(error.message, "absent/a.csv"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, numbers_read_back_exactly);
    tcase_add_loop_test(tests, text_stays_text, 0, sizeof fields / sizeof *fields);
    tcase_add_test(tests, a_failed_write_leaves_the_old_file);
    tcase_add_test(tests, an_input_is_refused_under_any_name);
    tcase_add_test(tests, links_and_permissions_survive);
    tcase_add_test(tests, a_folder_is_no_output);
}
