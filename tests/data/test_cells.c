#include "data/fixture.h"
#include "data/fold.h"
#include "data/number.h"

#include <math.h>
#include <stdlib.h>

/* The length that the scanner takes of a cell amid digits, or 0 if it declines. */
static size_t scan(const char *cell, double *value) {
    char line[512];
    memset(line, '7', sizeof line);
    char *start = line + SGMC_NUMBER_PADDING;
    *stpcpy(start, cell) = ',';
    const char *end = sgmc_numbers_scan(start, 1, ',', '.', value);
    return end ? (size_t)(end - start) : 0;
}

static void assert_as_strtod(const char *cell) {
    double value = 0;
    const double expected = strtod(cell, NULL);
    if (scan(cell, &value) != strlen(cell) || value != expected ||
        !signbit(value) != !signbit(expected))
        ck_abort_msg("'%s' gave %.17g", cell, value);
}

START_TEST(printed_numbers_are_rounded_as_by_strtod) {
    uint64_t state = (uint64_t)_i;
    for (int trial = 0; trial < 20000; trial++) {
        const double scale = trial % 4 ? 8 : 60, unit = next_uniform(&state) - 0.5;
        const double value = unit * pow(10, 2 * scale * (next_uniform(&state) - 0.5));
        const int digits = (int)(next_random(&state) % 26);
        char cell[128];
        snprintf(cell, sizeof cell, _i == 0 ? "%.*f" : _i == 1 ? "%.*E" : "%.*g", digits, value);
        assert_as_strtod(cell);
    }
}
END_TEST

START_TEST(edges_are_rounded_as_by_strtod) {
    static const char *const cells[] = {"-0",
                                        "5.",
                                        "-.5",
                                        "9007199254740993",
                                        "9007199254740995",
                                        "9999999999999999999",
                                        "18446744073709551617",
                                        "0.00000000000000000000000000001",
                                        "1e5",
                                        "1e-320",
                                        "1e+100",
                                        "0.0000000000000000000000000000012",
                                        "0e+00",
                                        "1.00000000000000011102230246251565404236316680908203126"};
    for (size_t i = 0; i < SGMC_COUNT(cells); i++)
        assert_as_strtod(cells[i]);
}
END_TEST

START_TEST(other_cells_are_declined) {
    static const char *const cells[] = {"",    "-",     ".",    "+-1", "1.2.3", "1e",
                                        "1e+", "1e+0x", "e+00", "3D2", "1-2",   "inf",
                                        "nan", "1e999", "0x10", "1 2"};
    double value = 0;
    for (size_t i = 0; i < SGMC_COUNT(cells); i++) {
        const size_t taken = scan(cells[i], &value);
        ck_assert_msg(taken == 0 || taken < strlen(cells[i]), "'%s' gave %g", cells[i], value);
    }
}
END_TEST

START_TEST(names_fold_to_what_their_spellings_share) {
    static const char *const alike[][2] = {{"ZÜRICH", "zu\u0308rich"}, {"ŁÓDŹ", "łódź"},
                                           {"МОСКВА", "москва"},       {"ΔT", "δt"},
                                           {"Ｎorth", "north"},        {"a \u00A0\tb", "a b"}};
    static const char *const unlike[][2] = {
        {"côte", "cote"}, {"é", "è"}, {"東", "西"}, {"×", "÷"}, {"\xC3", "\xEF\xBC"}};
    sgmc_pool pool = {0};
    for (size_t i = 0; i < SGMC_COUNT(alike); i++)
        ck_assert_str_eq(sgmc_name_fold(&pool, alike[i][0]), sgmc_name_fold(&pool, alike[i][1]));
    for (size_t i = 0; i < SGMC_COUNT(unlike); i++)
        ck_assert_str_ne(sgmc_name_fold(&pool, unlike[i][0]), sgmc_name_fold(&pool, unlike[i][1]));
    sgmc_pool_release(&pool);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, printed_numbers_are_rounded_as_by_strtod, 0, 3);
    tcase_add_test(tests, edges_are_rounded_as_by_strtod);
    tcase_add_test(tests, other_cells_are_declined);
    tcase_add_test(tests, names_fold_to_what_their_spellings_share);
}
