/* Columns in memory to a run file, its draws back, and predictions for rows in memory. */
#include "support/numbers.h"

#include <sgmc/draws.h>
#include <sgmc/sample.h>
#include <sgmc/surrogate.h>
#include <string.h>

enum { ROWS = 5000 };
enum { X, GROUP, EXPOSURE, Y, COLUMNS };

static sgmc_error error;
static double table[ROWS][COLUMNS];

static void assert_refused(sgmc_status status, sgmc_status expected, const char *words) {
    ck_assert_int_eq(status, expected);
    ck_assert_msg(strstr(error.message, words), "%s", error.message);
}

/* Groups are 10, 20 and 30, and y is `classes` or 1 + 2 x + (group is 30) + exposure + noise. */
static sgmc_options *pose(const char *model, bool classes) {
    static const char *const names[] = {"x", "group", "exposure", "y"};
    for (size_t i = 0; i < ROWS; i++) {
        double *row = table[i];
        row[X] = random_between(-1, 1);
        row[GROUP] = 10 * (double)random_size(1, 3);
        row[EXPOSURE] = random_between(0, 5);
        row[Y] = classes ? (row[X] > 0 ? 7 : 3)
                         : 1 + 2 * row[X] + (row[GROUP] == 30) + row[EXPOSURE] +
                               0.01 * sgmc_random_normal(&test_random);
    }
    const char *const settings[][2] = {
        {"model", model},
        {"target", "y"},
        {"output", "run.h5"},
        {"force", NULL},
        {"draws", "20"},
        {"seed", "1"},
        {"categorical", classes ? "group,y" : "group"},
        {classes ? "epochs" : "offset", classes ? "100" : "exposure"}};
    sgmc_options *options = sgmc_options_create(NULL);
    for (size_t i = 0; i < SGMC_COUNT(settings); i++)
        assert_ok(sgmc_options_set(options, settings[i][0], settings[i][1], &error));
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(sgmc_options_add_column(options, names[j], &table[0][j], ROWS, COLUMNS, &error));
    return options;
}

static sgmc_status sample(sgmc_options *options) {
    sgmc_team *team = NULL;
    assert_ok(sgmc_team_create(&team, &error));
    const sgmc_status status = sgmc_sample(team, options, NULL, &error);
    sgmc_team_destroy(team);
    sgmc_options_destroy(options);
    return status;
}

START_TEST(draws_come_back_with_their_names) {
    static const char *const names[] = {"intercept", "coef[x]", "coef[group=20]", "coef[group=30]",
                                        "sigma"};
    const double truth[] = {1, 2, 0, 1, 0.01};
    sgmc_draws *all = NULL, *block = NULL;
    assert_ok(sample(pose("linear", false)));
    assert_refused(sgmc_draws_create("run.h5", "beta", &all, &error), SGMC_BAD_OPTIONS, "'beta'");
    assert_ok(sgmc_draws_create("run.h5", NULL, &all, &error));
    assert_ok(sgmc_draws_create("run.h5", "coef", &block, &error));
    ck_assert(all->chains == 4 && all->draws == 20 && all->size == 5 && block->size == 3);
    for (size_t i = 0; i < all->chains * all->draws * all->size; i++) {
        ck_assert_str_eq(all->names[i % 5], names[i % 5]);
        assert_near(all->values[i], truth[i % 5], 0.003);
    }
    for (size_t i = 0; i < all->chains * all->draws * block->size; i++)
        assert_that(block->values[i] == all->values[i / 3 * 5 + 1 + i % 3]);
    ck_assert_str_eq(block->names[2], names[3]);
    sgmc_draws_destroy(all);
    sgmc_draws_destroy(block);
}

START_TEST(a_surrogate_takes_levels_and_offsets_for_any_number_of_rows) {
    static double inputs[ROWS][3], outputs[ROWS][5];
    sgmc_surrogate *model = NULL;
    assert_ok(sample(pose("linear", false)));
    assert_ok(sgmc_surrogate_create(&(sgmc_predict_inputs){.run = "run.h5"}, NULL, &model, &error));
    ck_assert(model->input_count == 3 && model->output_count == 5);
    ck_assert_str_eq(model->inputs[1].levels[2], "30");
    ck_assert_str_eq(model->inputs[2].name, "exposure");
    ck_assert_str_eq(model->outputs[2], "q5");
    for (size_t i = 0; i < ROWS; i++) {
        memcpy(inputs[i], table[i], sizeof inputs[i]);
        inputs[i][GROUP] = table[i][GROUP] / 10 - 1;
    }
    assert_ok(sgmc_surrogate_predict(model, ROWS, inputs[0], outputs[0], &error));
    for (size_t i = 0; i < ROWS; i++) {
        assert_near(outputs[i][0], table[i][Y], 0.06);
        assert_near(outputs[i][0] - outputs[i][2], 0.01645, 0.001);
    }
    inputs[3000][GROUP] = 3;
    assert_refused(sgmc_surrogate_predict(model, ROWS, inputs[0], outputs[0], &error),
                   SGMC_BAD_DATA, "row 3001: 'group'");
    inputs[0][X] = NAN;
    assert_refused(sgmc_surrogate_predict(model, 1, inputs[0], outputs[0], &error), SGMC_BAD_DATA,
                   "row 1: 'x'");
    sgmc_surrogate_destroy(model);
}

START_TEST(a_network_classifies_numbered_classes) {
    sgmc_surrogate *model = NULL;
    sgmc_draws *draws = NULL;
    assert_ok(sample(pose("mlp:4", true)));
    assert_ok(sgmc_surrogate_create(&(sgmc_predict_inputs){.run = "run.h5"}, NULL, &model, &error));
    ck_assert_str_eq(model->outputs[2], "p_7");
    for (int side = 0; side < 2; side++) {
        double outputs[7];
        assert_ok(sgmc_surrogate_predict(model, 1, (double[]){side - 0.5, 2, 1}, outputs, &error));
        ck_assert(outputs[0] == side && outputs[1 + side] > 0.8);
    }
    assert_ok(sgmc_draws_create("run.h5", "w1", &draws, &error));
    for (size_t i = 0; i < draws->chains * draws->draws * draws->size; i++)
        assert_that(draws->values[i] == (float)draws->values[i] && draws->values[i] != 0);
    sgmc_draws_destroy(draws);
    sgmc_surrogate_destroy(model);
}

START_TEST(bad_columns_are_named) {
    sgmc_options *options = pose("linear", false);
    assert_refused(sgmc_options_add_column(options, "z", table[0], 3, 1, &error), SGMC_BAD_DATA,
                   "'z' has 3 rows");
    table[41][X] = NAN;
    assert_refused(sample(options), SGMC_BAD_DATA, "row 42");
    options = pose("linear", false);
    table[41][X] = NAN;
    assert_ok(sgmc_options_set(options, "drop-missing", NULL, &error));
    assert_ok(sample(options));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, draws_come_back_with_their_names);
    tcase_add_test(tests, a_surrogate_takes_levels_and_offsets_for_any_number_of_rows);
    tcase_add_test(tests, a_network_classifies_numbered_classes);
    tcase_add_test(tests, bad_columns_are_named);
}
