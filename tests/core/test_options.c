/* Reading the values of options. */
#include "support/posed.h"

#include <string.h>

START_TEST(values_are_read_into_their_fields) {
    const sgmc_options *o = read_options("draws=1e5 seed=18446744073709551615 warmup=0 "
                                         "temperature=4:0.5 epochs=2.5 activation=TanH force");
    ck_assert(o->draws.value == 100000 && o->seed.value == UINT64_MAX);
    ck_assert(o->warmup.given && o->warmup.value == 0 && !o->thin.given);
    ck_assert(o->temperature.value == 4 && o->temperature.last == 0.5);
    ck_assert(o->epochs.value == 2.5 && o->force && !o->prior_only);
    ck_assert_str_eq(sgmc_activation_names[o->activation - 1], "tanh");
    ck_assert_str_eq(json_string_value(json_object_get(o->given, "draws")), "1e5");
}

static const char *const refused[][2] = {{"draws", "0"},        {"draws", "2.5"},
                                         {"draws", "12x"},      {"draws", ""},
                                         {"draws", NULL},       {"draws", "1e400"},
                                         {"seed", "-1"},        {"seed", "18446744073709551616"},
                                         {"step-size", "nan"},  {"step-size", "inf"},
                                         {"step-size", "0"},    {"step-size", "1:2"},
                                         {"temperature", "1:"}, {"temperature", "1:2:3"},
                                         {"momentum", "1"},     {"activation", "gelu"},
                                         {"force", "yes"},      {"target", ""},
                                         {"unheard-of", "1"}};

START_TEST(a_bad_value_is_refused_by_name) {
    sgmc_options *options = sgmc_options_create(NULL);
    sgmc_error error;
    ck_assert_int_eq(sgmc_options_set(options, refused[_i][0], refused[_i][1], &error),
                     SGMC_BAD_OPTIONS);
    ck_assert_ptr_nonnull(strstr(error.message, refused[_i][0]));
    ck_assert_uint_eq(json_object_size(options->given), 0);
    sgmc_options_destroy(options);
}

START_TEST(a_name_that_is_not_utf8_is_kept_and_can_be_stored) {
    const sgmc_options *options = read_options("data=caf\xe9.csv");
    ck_assert_str_eq(options->data, "caf\xe9.csv");
    ck_assert_str_eq(json_string_value(json_object_get(options->given, "data")), "caf?.csv");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, values_are_read_into_their_fields);
    tcase_add_loop_test(tests, a_bad_value_is_refused_by_name, 0, SGMC_COUNT(refused));
    tcase_add_test(tests, a_name_that_is_not_utf8_is_kept_and_can_be_stored);
}
