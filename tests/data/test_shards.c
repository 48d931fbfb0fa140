/* Peers that load together must end with one reader's schema, fingerprint, rows and errors. */
#include "data/copies.h"
#include "data/fixture.h"
#include "data/shards.h"
#include "support/threaded_peers.h"

#include <math.h>

typedef struct {
    sgmc_data_request request;
    bool drop_copies;
    loaded results[MOST_PEERS];
    sgmc_status statuses[MOST_PEERS];
    sgmc_error errors[MOST_PEERS];
    sgmc_peers peers[MOST_PEERS];
} job;

static void load_shard(sgmc_peers *peers, void *context) {
    job *j = context;
    const size_t i = sgmc_peers_index(peers);
    loaded *result = &j->results[i];
    sgmc_data_request request = j->request;
    request.peers = peers;
    j->statuses[i] = sgmc_data_load(&request, NULL, &result->data, &result->schema, &j->errors[i]);
    if (j->statuses[i] == SGMC_OK && j->drop_copies)
        j->statuses[i] = sgmc_data_drop_copies(&result->data, result->schema, NULL, &j->errors[i]);
    if (peers) {
        j->peers[i] = *peers;
        result->data.peers = &j->peers[i];
    }
}

static void assert_same_columns(const sgmc_column *a, const sgmc_column *b, size_t count) {
    for (size_t j = 0; j < count; j++) {
        ck_assert_double_le(fabs(a[j].mean - b[j].mean), 1e-13 * (fabs(a[j].mean) + a[j].sd));
        ck_assert_double_le(fabs(a[j].sd - b[j].sd), 1e-7 * a[j].sd);
        ck_assert_uint_eq(a[j].level_count, b[j].level_count);
        for (size_t i = 0; i < a[j].level_count; i++) {
            ck_assert_str_eq(a[j].levels[i], b[j].levels[i]);
            ck_assert_uint_eq(a[j].level_rows[i], b[j].level_rows[i]);
        }
    }
}

static void assert_shard_of(const loaded *whole, const loaded *shard) {
    const sgmc_schema *a = whole->schema, *b = shard->schema;
    ck_assert_uint_eq(shard->data.rows, whole->data.rows);
    ck_assert_uint_eq(shard->data.fingerprint, whole->data.fingerprint);
    assert_same_columns(a->numeric, b->numeric, a->numeric_count);
    assert_same_columns(a->factors, b->factors, a->factor_count);
    assert_same_columns(a->targets, b->targets, 1);
    for (size_t place = 0; place < sgmc_data_held(&shard->data); place++) {
        const size_t row = sgmc_data_row(&shard->data, place);
        const size_t bytes = a->numeric_count * whole->data.element;
        ck_assert_mem_eq((char *)shard->data.numeric + place * bytes,
                         (char *)whole->data.numeric + row * bytes, bytes);
        ck_assert(shard->data.targets[place] == whole->data.targets[row]);
        ck_assert(!a->factor_count || shard->data.codes[place] == whole->data.codes[row]);
    }
}

/* Returns the number of rows. */
static size_t assert_dealt(sgmc_data_request request, bool drop_copies, size_t peers) {
    job alone = {.request = request, .drop_copies = drop_copies}, together = alone;
    load_shard(NULL, &alone);
    ck_assert_msg(alone.statuses[0] == SGMC_OK, "%s", alone.errors[0].message);
    run_peers(peers, load_shard, &together);
    for (size_t i = 0; i < peers; i++) {
        ck_assert_msg(together.statuses[i] == SGMC_OK, "%s", together.errors[i].message);
        assert_shard_of(&alone.results[0], &together.results[i]);
        unload(&together.results[i]);
    }
    const size_t rows = alone.results[0].data.rows;
    unload(&alone.results[0]);
    return rows;
}

/* Sorted by its class, which the last row alone has, as one row alone has its level. */
START_TEST(random_tables_are_dealt_whole) {
    uint64_t state = (uint64_t)_i;
    const size_t rows = _i < 3 ? 3 : 3 + next_random(&state) % 20000;
    FILE *file = fopen("t.csv", "w");
    fputs("time,constant,group,y\n", file);
    for (size_t row = 0; row < rows; row++) {
        if (row > 0 && next_uniform(&state) < 0.1)
            fputs("1,7.3,gone,NA\n", file);
        fprintf(file, "%.17g,7.3,%s,%zu\n", 1e9 + 1e3 * next_uniform(&state),
                row == 1  ? "once"
                : row % 2 ? "odd"
                          : "even",
                row + 1 == rows ? 9 : 3 * row / rows + 2);
    }
    fclose(file);
    assert_dealt(
        (sgmc_data_request){.path = "t.csv",
                            .target = "y",
                            .drop_missing = true,
                            .target_rule = _i % 2 ? SGMC_TARGET_CLASSES : SGMC_TARGET_REAL},
        false, 2 + (size_t)_i % 5);
}
END_TEST

/* Every first copy falls to one peer of two. */
START_TEST(copies_are_found_across_shards) {
    FILE *file = fopen("t.csv", "w");
    fputs("x,y\n", file);
    for (int row = 0; row < 40000; row++)
        fprintf(file, "%d.5,%d.25\n", row / 2, row / 2 % 77);
    fclose(file);
    const sgmc_data_request request = {.path = "t.csv", .target = "y"};
    ck_assert_uint_eq(assert_dealt(request, true, (size_t)_i), 20000);
}
END_TEST

static const struct {
    const char *text, *weights;
    sgmc_target_rule rule;
} faults[] = {
    {"x,y\n1,1\n2,3\n3,2\n4,2.5\n", NULL, SGMC_TARGET_COUNT},
    {"x,y\n1,1\n2,0\n3,1\n4,7\n5,0\n", NULL, SGMC_TARGET_BINARY},
    {"x,y\n1,1\n2,2\n3,1\n4,2\n5,1\n6,3\n7,1\n", NULL, SGMC_TARGET_GUESS},
    {"x,y\n1,1\n2,2\n\n3,1\n1e300,2\n", NULL, SGMC_TARGET_REAL},
    {"x,y\naa,1\naa,2\naa,1\nAa,2\nother,3\n", NULL, SGMC_TARGET_REAL},
    {"w,y\n1,1\n0,2\n2,1\n-1,2\n", "w", SGMC_TARGET_REAL},
    {"w,y\n0,1\n0,2\n0,1\n", "w", SGMC_TARGET_REAL},
};

START_TEST(a_fault_in_one_shard_gets_the_same_message) {
    write_text("t.csv", faults[_i].text);
    job alone = {.request = {.path = "t.csv",
                             .target = "y",
                             .weights = faults[_i].weights,
                             .target_rule = faults[_i].rule}};
    job together = alone;
    load_shard(NULL, &alone);
    ck_assert_int_ne(alone.statuses[0], SGMC_OK);
    run_peers(2, load_shard, &together);
    ck_assert_int_eq(together.statuses[1], alone.statuses[0]);
    ck_assert_str_eq(together.errors[1].message, alone.errors[0].message);
    unload(&together.results[0]);
}
END_TEST

START_TEST(a_weight_in_one_shard_is_enough) {
    write_text("t.csv", "x,w,y\n1,0,1\n2,2,2\n4,0,1\n");
    assert_dealt((sgmc_data_request){.path = "t.csv", .target = "y", .weights = "w"}, false, 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, random_tables_are_dealt_whole, 0, 8);
    tcase_add_loop_test(tests, copies_are_found_across_shards, 2, 4);
    tcase_add_loop_test(tests, a_fault_in_one_shard_gets_the_same_message, 0, SGMC_COUNT(faults));
    tcase_add_test(tests, a_weight_in_one_shard_is_enough);
}
