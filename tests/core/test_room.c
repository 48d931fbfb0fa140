#include "core/room.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>

START_TEST(sizes_have_three_digits) {
    ck_assert_str_eq(sgmc_size_show(12).text, "12 bytes");
    ck_assert_str_eq(sgmc_size_show(999600).text, "1 MB");
    ck_assert_str_eq(sgmc_size_show(3.217e9).text, "3.22 GB");
}
END_TEST

START_TEST(memory_is_refused_with_the_figure) {
    sgmc_error error;
    assert_ok(sgmc_room_require(1000, "a little", "", &error));
    ck_assert_int_eq(sgmc_room_require(5e17, "a lot", "ask for less", &error), SGMC_FAILED);
    ck_assert_ptr_nonnull(strstr(error.message, "a lot needs 500 PB of memory, and "));
    ck_assert_ptr_nonnull(strstr(error.message, "B is available; ask for less"));
}
END_TEST

START_TEST(results_must_fit_a_disk_but_not_a_device) {
    sgmc_error error;
    fclose(fopen("results", "w"));
    assert_ok(sgmc_room_for_results("results", 10, 8, &error));
    ck_assert_int_eq(sgmc_room_for_results("results", 1e11, 1000000000, &error), SGMC_BAD_FILE);
    ck_assert_ptr_nonnull(strstr(error.message, "need at least 1e+05 PB"));
    assert_ok(sgmc_room_for_results("/dev/null", 1e11, 1000000000, &error));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sizes_have_three_digits);
    tcase_add_test(tests, memory_is_refused_with_the_figure);
    tcase_add_test(tests, results_must_fit_a_disk_but_not_a_device);
}
