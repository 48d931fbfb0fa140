#include "data/fixture.h"

#include <stdlib.h>
#include <unistd.h>

#define TABLE(...) ((sgmc_data_request){.path = "t.csv", __VA_ARGS__})

/* One table, saved in many ways. */
static const char *const spellings[] = {
    "x,g,y\n1.5,b,10\n-2,a,20\n0,b,30\n",
    "\xEF\xBB\xBFx,g,y\r\n1.5,b,10\r\n-2,a,20\r\n0,b,30",
    "x,g,y\r1.5,b,10\r-2,a,20\r0,b,30\r",
    "\"x\",\"g\",\"y\"\n\"1.5\",\"b\",10\n-2, \"a\" ,20\n0,b,30\n",
    " x , g , y \n\n 1.5 , b , 10\xC2\xA0\n,,\n-2,a ,20\n0,b,30\n\n",
    "Trial 7,,\nby me\n\nx,g,y\n1.5,b,10\n# a remark, \"open\n-2,a,20\n0,b,30\n",
    "sep=;\nx;g;y\n1,5;b;10\n-2;a;20\n0;b;30\n",
    "x;g;y;\n1,5;b;10,0;\n-2,0;a;20,0;\n0,0;b;30,0;\n",
    "x\tg\ty\n1.5\tb\t10\n-2\ta\t20\n0\tb\t30\n",
    "my trial data of today\n  x   g\ty\n 1.5  b  10 \n-2\t\ta 20\n0 b 30\n",
    "# x g y\n+0.15D+01 b 1e1\n−2 a 20.\n0 b 30\n",
    ",x,g,y\n0,1.5,b,10\n1,-2,a,20\n2,0,b,30\n",
    "\"x\" \"g\" \"y\"\n\"1\" 1.5 \"b\" 10\n\"2\" -2 \"a\" 20\n\"3\" 0 \"b\" 30\n",
    "Y,x,g\n10,1.5,b\n20,-2,a\n30,0,b\n",
};

START_TEST(every_spelling_gives_the_same_table) {
    write_bytes("t.csv", spellings[_i / 2], strlen(spellings[_i / 2]), _i % 2);
    loaded t = load(TABLE(.target = "y"));
    ck_assert_uint_eq(t.data.rows, 3);
    ck_assert(t.schema->numeric_count == 1 && t.schema->factor_count == 1);
    ck_assert_str_eq(t.schema->numeric[0].name, "x");
    assert_values(t.data.numeric, double, 1.5, -2, 0);
    assert_values(t.data.targets, double, 10, 20, 30);
    assert_values(t.data.codes, uint32_t, 1, 0, 1);
    ck_assert_str_eq(t.schema->factors[0].levels[0], "a");
    ck_assert_uint_eq(t.schema->factors[0].level_rows[1], 2);
    ck_assert(t.schema->targets[0].mean == 20 && t.schema->targets[0].sd == 10);
    unload(&t);
}
END_TEST

static const struct {
    const char *text, *phrase;
    sgmc_target_rule rule;
} faults[] = {
    {"x,y\n1,2\n\noops,3\n4,5\n", "t.csv, line 4, column 1 (x): 'oops' is not a number", 0},
    {"x,y\n1,2\nNA,3\n", "line 3, column 1 (x): 'NA' is a missing", 0},
    {"x,y\na,2\n,3\n", "line 3, column 1 (x): the value is missing", 0},
    {"x,y\n1,2\n2,1e999\n", "line 3, column 2 (y): '1e999'", 0},
    {"x,y\n1,2\n1e200,3\n", "line 3, column 1 (x): 1e+200 is too large", 0},
    {"x,y\n1.5,2\n2.5,2\nTRUE,3\n", "line 4, column 1 (x): 'TRUE'", 0},
    {"x,y\n1,2\n3,4\n5", "line 4, column 2: the row ends", 0},
    {"x,y\n1,2\n3,4\n5,6,7\n", "line 4, column 3: the row has 3 cells", 0},
    {"x,y\na,2\na,3\n\"b,4\n", "line 4, column 1: the quote", 0},
    {"x,y\n\"a\nb\",2\nc,z\n", "line 4, column 2", 0},
    {"x,y\n5%,2\n5%,3\n", "percent", 0},
    {"x;y\n1,234;2\n12;3\n", "thousands", 0},
    {"x;y\n1,234;2,345\n2,111;3,456\n", "line 2, column 1 (x): '1,234'", 0},
    {"x,y\n<0.1,2\n<0.1,3\n<0.1,1\n0.5,5\n0.7,1\n", "line 2, column 1 (x): '<0.1'", 0},
    {"x;y\n1.234;2\n12;3\n", "thousands", 0},
    {"x,y\ncaf\xE9,2\n", "line 2, column 1 (x): 'caf?' is not UTF-8", 0},
    {"\xE9,y\n1,2\n", "line 1, column 1: the name '?' is not UTF-8", 0},
    {"\xFF\xFEx", "UTF-16", 0},
    {"PK\x03\x04", ".xlsx", 0},
    {"x,x,y\n1,2,3\n", "column 2: the name 'x' is a duplicate", 0},
    {"x,y\nAA,1\nAA,2\nAa,3\n", "line 4, column 1 (x): 'Aa' and 'AA'", 0},
    {"0,1,2\n4,5,6\n", "--header or --no-header", 0},
    {"1,2\n4,5,6\n7,8,9\n", "line 1, column 3: the row ends", 0},
    {"x,y\n", "no rows", 0},
    {"\n \n", "empty", 0},
    {"x,y\n1,2\n2,-1\n", "line 3, column 2 (y): -1 is not a count", SGMC_TARGET_COUNT},
    {"x,y\n1,0\n\n2,0.5\n", "line 4, column 2 (y): 0.5 is not a class", SGMC_TARGET_CLASSES},
    {"x,y\n1,0\n1,1\n2,7\n1,0\n1,1\n", "line 4, column 2 (y): '7' is one of 3", SGMC_TARGET_BINARY},
    {"x,y\n1,a\n2,a\n", "constant", SGMC_TARGET_CLASSES},
};

START_TEST(a_fault_is_named_and_placed) {
    write_text("t.csv", faults[_i].text);
    assert_refused(TABLE(.target = "last", .target_rule = faults[_i].rule), NULL, SGMC_BAD_DATA,
                   faults[_i].phrase);
}
END_TEST

START_TEST(options_give_columns_their_roles) {
    write_text("t.csv", "id,a,\"b,c\",k,o,w,y,z\nu,1,TRUE,10,.5,1,7,8\nv,2,false,9.0,.25,0,9,6\n");
    loaded t = load(TABLE(.target = "last,7", .several_targets = true, .drop = "ID",
                          .categorical = "k", .offset = "o", .weights = "w"));
    assert_values(t.data.numeric, double, 1, 1, 2, 0);
    assert_values(t.data.targets, double, 8, 7, 6, 9);
    ck_assert(t.data.offset[1] == 0.25 && t.data.weights[0] == 1);
    ck_assert_str_eq(t.schema->factors[0].levels[0], "9");
    ck_assert_str_eq(t.schema->weights, "w");
    unload(&t);
    t = load(TABLE(.target = "y", .features = "b,c"));
    ck_assert(t.schema->numeric_count == 1 && !t.data.codes);
    unload(&t);
    t = load(TABLE(.target = "y", .features = ""));
    ck_assert(t.data.rows == 2 && !t.data.numeric);
    unload(&t);

    assert_refused(TABLE(.target = NULL), NULL, SGMC_BAD_OPTIONS, "--target");
    assert_refused(TABLE(.target = "y,z"), NULL, SGMC_BAD_OPTIONS, "takes one");
    assert_refused(TABLE(.target = "y", .drop = "y"), NULL, SGMC_BAD_OPTIONS, "again by --drop");
    assert_refused(TABLE(.target = "y", .categorical = "y"), NULL, SGMC_BAD_OPTIONS, "neither");
    assert_refused(TABLE(.target = "y", .labels = "l"), NULL, SGMC_BAD_OPTIONS, "--labels");
    assert_refused(TABLE(.target = "9"), NULL, SGMC_BAD_DATA, "no column '9'");
    assert_refused((sgmc_data_request){.path = "absent"}, NULL, SGMC_BAD_FILE, "absent");
    assert_refused((sgmc_data_request){.path = "."}, NULL, SGMC_BAD_FILE, "directory");
    write_text("t.csv", "w,y\n1,1\n-1,2\n");
    assert_refused(TABLE(.target = "y", .weights = "w"), NULL, SGMC_BAD_DATA, "line 3, column 1");
}
END_TEST

START_TEST(dropped_rows_leave_no_trace) {
    write_text("t.csv", "x,g,y\n1,b,2\n3,a,4\n");
    loaded clean = load(TABLE(.target = "y"));
    write_text("t.csv", "x,g,y\nNA,z,1\n1,b,2\ninf,c,1\n5,,1\n3,a,4\n6,d,-\n");
    loaded t = load(TABLE(.target = "y", .drop_missing = true));
    ck_assert(t.data.rows == 2 && t.schema->factors[0].level_count == 2);
    ck_assert_uint_eq(t.data.fingerprint, clean.data.fingerprint);
    unload(&t);
    write_text("t.csv", "x,g,y\n1,a,2\n3,b,4\n");
    t = load(TABLE(.target = "y"));
    ck_assert_uint_ne(t.data.fingerprint, clean.data.fingerprint);
    unload(&t);
    unload(&clean);
}
END_TEST

static const struct {
    const char *text, *first, *last; /* the levels, or null for a real target */
    sgmc_target_rule rule;
} classes[] = {
    {"y\n1\n1\n", "0", "1", SGMC_TARGET_BINARY},
    {"y\n1\n-1\n", "-1", "1", SGMC_TARGET_BINARY},
    {"y\nYes\nno\nYes\nYES\n", "no", "Yes", SGMC_TARGET_BINARY},
    {"y\nTRUE\nFALSE\n", "FALSE", "TRUE", SGMC_TARGET_GUESS},
    {"y\n10\n2\n9\n", "2", "10", SGMC_TARGET_CLASSES},
    {"y\n1\n0\n", "0", "1", SGMC_TARGET_GUESS},
    {"y\n\"z, \"\"q\"\"\"\nNew York\n", "New York", "z, \"q\"", SGMC_TARGET_GUESS},
    {"y\n1\n2.5\n1\n1\n", NULL, NULL, SGMC_TARGET_GUESS},
};

START_TEST(classes_are_sorted) {
    write_text("t.csv", classes[_i].text);
    loaded t = load(TABLE(.target = "y", .target_rule = classes[_i].rule));
    const sgmc_column *y = t.schema->targets;
    ck_assert_pstr_eq(y->level_count ? y->levels[0] : NULL, classes[_i].first);
    ck_assert_pstr_eq(y->level_count ? y->levels[y->level_count - 1] : NULL, classes[_i].last);
    ck_assert_double_eq(t.data.targets[0], y->level_count ? (double)y->level_count - 1 : 1);
    unload(&t);
}
END_TEST

START_TEST(a_few_whole_numbers_need_a_likelihood) {
    write_text("t.csv", "y\n1\n2\n3\n1\n2\n3\n");
    assert_refused(TABLE(.target = "y", .target_rule = SGMC_TARGET_GUESS), NULL, SGMC_BAD_OPTIONS,
                   "--likelihood");
}
END_TEST

START_TEST(long_columns_are_judged_by_all_their_rows) {
    FILE *file = fopen("t.csv", "w");
    fputs("id;day;site;early;late;y\n", file);
    for (int i = 0; i < 5000; i++)
        fprintf(file, "r%d;2024-%02d-%02d;s%d;%s;%s;%s\n", i, i % 12 + 1, i % 25 + 1, i % 1000,
                i < 1500 ? "low" : "3", i == 4000 ? "x" : "3", i == 4999 ? "2,5" : "1");
    fclose(file);
    assert_refused(TABLE(.target = "y", .features = "id"), NULL, SGMC_BAD_DATA, "--drop");
    assert_refused(TABLE(.target = "y", .features = "day"), NULL, SGMC_BAD_DATA, "--categorical");
    assert_refused(TABLE(.target = "y", .features = "early"), NULL, SGMC_BAD_DATA, "line 2, col");
    assert_refused(TABLE(.target = "y", .features = "late"), NULL, SGMC_BAD_DATA, "line 4002, ");
    loaded t = load(TABLE(.target = "y", .features = "id,site", .categorical = "id"));
    ck_assert(t.schema->factors[0].level_count == 5000 && t.schema->factors[1].level_count == 1000);
    ck_assert_double_eq(t.data.targets[4999], 2.5);
    unload(&t);
}
END_TEST

START_TEST(new_data_is_matched_by_name) {
    write_text("t.csv", "a,b,g,w,y\n1,2,red,1,no\n3,4,blue,1,yes\n");
    loaded t = load(TABLE(.target = "y", .weights = "w", .target_rule = SGMC_TARGET_BINARY));
    write_text("t.csv", "note,G,b,Y,a\nNA,RED,6,Yes,5\n");
    sgmc_data data;
    sgmc_error error;
    assert_ok(sgmc_data_load_like(&TABLE(.labels = NULL), t.schema, true, NULL, &data, &error));
    assert_values(data.numeric, double, 5, 6);
    ck_assert(data.codes[0] == 1 && data.targets[0] == 1 && !data.weights);
    sgmc_data_release(&data);
    write_text("t.csv", "a,b,g,y\n1,2,red,no\n1,2,green,no\n");
    assert_refused(TABLE(.labels = NULL), t.schema, SGMC_BAD_DATA, "line 3, column 3 (g): 'green'");
    write_text("t.csv", "a,g,y\n1,red,no\n");
    assert_refused(TABLE(.labels = NULL), t.schema, SGMC_BAD_DATA, "no column 'b'");
    unload(&t);
}
END_TEST

START_TEST(new_data_without_a_header_may_lack_the_target) {
    write_text("t.csv", "9,1,2\n8,3,4\n");
    loaded t = load(TABLE(.target = "1"));
    write_text("t.csv", "0,1\n");
    sgmc_data data;
    sgmc_error error;
    assert_ok(sgmc_data_load_like(&TABLE(.labels = NULL), t.schema, false, NULL, &data, &error));
    assert_values(data.numeric, double, 0, 1);
    sgmc_data_release(&data);
    write_text("t.csv", "5,6,7,8\n");
    assert_refused(TABLE(.labels = NULL), t.schema, SGMC_BAD_DATA, "has 4 columns");
    unload(&t);
}
END_TEST

START_TEST(a_pipe_is_read) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], "x,y\n1,2\n", 8), 8);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    loaded t = load((sgmc_data_request){.path = "-", .target = "y"});
    ck_assert(t.data.rows == 1 && t.data.targets[0] == 2);
    unload(&t);
}
END_TEST

/* Each table spans several buffers, so cells, quotes and line ends fall across their edges. */
START_TEST(random_tables_read_back_exactly) {
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    static const char *const written[] = {"\"a,;\t \"\"b\"\"\"", "\"c\r\nd\"", "é"};
    static const char *const levels[] = {"a,;\t \"b\"", "c\nd", "é"};
    char separator = ",;\t "[_i % 4];
    uint64_t state = (uint64_t)_i, replay = state;
    size_t columns = _i == 5 ? 20000 : 1 + (size_t)_i, rows = 60000 / columns;
    gzFile file = gzopen("t.csv", _i % 2 ? "wb1" : "wbT");
    for (size_t j = 0; j < columns; j++)
        gzprintf(file, "x%zu%c", j, separator);
    gzprintf(file, "g%cy", separator);
    for (size_t i = 0; i < rows; i++) {
        gzputs(file, line_ends[_i % 3]);
        for (size_t j = 0; j < columns; j++)
            gzprintf(file, "%.17g%c", next_uniform(&state) - 0.5, separator);
        gzprintf(file, "%s%c%zu", written[i % 3], separator, i);
    }
    gzclose(file);
    loaded t = load(TABLE(.target = "y"));
    ck_assert_uint_eq(t.data.rows, rows);
    size_t wrong = 0;
    for (size_t i = 0; i < rows * columns; i++)
        wrong += ((double *)t.data.numeric)[i] != next_uniform(&replay) - 0.5;
    for (size_t i = 0; i < rows; i++)
        wrong += t.data.targets[i] != (double)i ||
                 strcmp(t.schema->factors[0].levels[t.data.codes[i]], levels[i % 3]) != 0;
    ck_assert_uint_eq(wrong, 0);
    unload(&t);
    if (_i % 2) {
        ck_assert_int_eq(truncate("t.csv", 300000 >> _i), 0);
        assert_refused(TABLE(.target = "y"), NULL, SGMC_BAD_DATA, "gzip data is cut off");
    }
}
END_TEST

START_TEST(mangled_tables_are_read_or_refused) {
    static const char noise[] = ",;\t \"\n\r#.-0Nx\xC2\xA0";
    uint64_t state = 1;
    for (size_t trial = 0; trial < 1500; trial++) {
        char *text = strdup(spellings[trial % SGMC_COUNT(spellings)]);
        size_t size = strlen(text);
        for (size_t i = 0; i <= trial % 5; i++)
            text[next_random(&state) % size] = noise[next_random(&state) % (sizeof noise - 1)];
        write_bytes("t.csv", text, trial % 7 ? size : next_random(&state) % size, false);
        free(text);
        sgmc_data_request request =
            TABLE(.target = trial % 2 ? "y" : "1", .header = (sgmc_header)(trial % 3),
                  .drop_missing = trial % 11 < 5);
        loaded t;
        sgmc_error error;
        if (sgmc_data_load(&request, NULL, &t.data, &t.schema, &error) != SGMC_OK) {
            ck_assert_msg(strstr(error.message, "t.csv"), "%s", error.message);
            continue;
        }
        json_t *json = sgmc_schema_encode(t.schema);
        ck_assert(json && t.data.rows > 0);
        json_decref(json);
        unload(&t);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_spelling_gives_the_same_table, 0, 2 * SGMC_COUNT(spellings));
    tcase_add_loop_test(tests, a_fault_is_named_and_placed, 0, SGMC_COUNT(faults));
    tcase_add_test(tests, options_give_columns_their_roles);
    tcase_add_test(tests, dropped_rows_leave_no_trace);
    tcase_add_loop_test(tests, classes_are_sorted, 0, SGMC_COUNT(classes));
    tcase_add_test(tests, a_few_whole_numbers_need_a_likelihood);
    tcase_add_test(tests, long_columns_are_judged_by_all_their_rows);
    tcase_add_test(tests, new_data_is_matched_by_name);
    tcase_add_test(tests, new_data_without_a_header_may_lack_the_target);
    tcase_add_test(tests, a_pipe_is_read);
    tcase_add_loop_test(tests, random_tables_read_back_exactly, 0, 8);
    tcase_add_test(tests, mangled_tables_are_read_or_refused);
}
