#include "data/fixture.h"

#include <stdlib.h>

/* A schema's JSON after a trip through text. */
static json_t *stored_schema(loaded *t) {
    write_text("t.csv", "x,g,o,y\n0.1,é,1,a\n0.7,b,2,b\n1e-7,b,3,a\n");
    *t = load((sgmc_data_request){
        .path = "t.csv", .target = "y", .offset = "o", .target_rule = SGMC_TARGET_BINARY});
    t->schema->numeric[0].scale = 1.0 / 3;
    json_t *json = sgmc_schema_encode(t->schema);
    char *text = json_dumps(json, 0);
    json_decref(json);
    json = json_loads(text, 0, NULL);
    free(text);
    return json;
}

START_TEST(decoding_gives_the_schema_back) {
    loaded t;
    json_t *json = stored_schema(&t);
    sgmc_schema *back = NULL;
    sgmc_error error;
    assert_ok(sgmc_schema_decode(json, &back, &error));
    ck_assert(back->numeric[0].sd == t.schema->numeric[0].sd && back->numeric[0].scale == 1.0 / 3);
    ck_assert_str_eq(back->factors[0].levels[1], "é");
    ck_assert_str_eq(back->offset, "o");
    json_t *again = sgmc_schema_encode(back);
    ck_assert(json_equal(json, again));
    json_decref(again);
    json_decref(json);
    sgmc_schema_destroy(back);
    unload(&t);
}
END_TEST

static void assert_each_field_is_checked(json_t *json, json_t *object) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        json_t *value = json_incref(json_object_iter_value(at));
        json_object_iter_set_new(object, at, json_pack("[i]", -1));
        sgmc_schema *schema = NULL;
        sgmc_error error;
        ck_assert_msg(sgmc_schema_decode(json, &schema, &error) == SGMC_BAD_DATA && !schema, "%s",
                      json_object_iter_key(at));
        json_object_iter_set_new(object, at, value);
    }
}

START_TEST(a_damaged_field_is_refused) {
    loaded t;
    json_t *json = stored_schema(&t);
    assert_each_field_is_checked(json, json);
    assert_each_field_is_checked(json, json_array_get(json_object_get(json, "factors"), 0));
    json_decref(json);
    unload(&t);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, decoding_gives_the_schema_back);
    tcase_add_test(tests, a_damaged_field_is_refused);
}
