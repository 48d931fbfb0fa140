/* Files and loads for the data suites. */
#ifndef SGMC_TESTS_DATA_FIXTURE_H
#define SGMC_TESTS_DATA_FIXTURE_H

#include "data/data.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    sgmc_data data;
    sgmc_schema *schema;
} loaded;

/* The array must start with exactly these values. */
#define assert_values(array, type, ...)                                                            \
    do {                                                                                           \
        const type expected[] = {__VA_ARGS__};                                                     \
        for (size_t at = 0; at < SGMC_COUNT(expected); at++)                                       \
            ck_assert_double_eq(((const type *)(array))[at], expected[at]);                        \
    } while (0)

static inline void write_bytes(const char *path, const void *bytes, size_t size, bool gzip) {
    gzFile file = gzopen(path, gzip ? "wb1" : "wbT");
    ck_assert_int_eq(gzwrite(file, bytes, (unsigned)size), size);
    ck_assert_int_eq(gzclose(file), Z_OK);
}

static inline void write_text(const char *path, const char *text) {
    write_bytes(path, text, strlen(text), false);
}

static inline loaded load(sgmc_data_request request) {
    loaded result = {0};
    sgmc_error error;
    assert_ok(sgmc_data_load(&request, NULL, &result.data, &result.schema, &error));
    return result;
}

static inline void unload(loaded *result) {
    sgmc_data_release(&result->data);
    sgmc_schema_destroy(result->schema);
}

/* Loading must fail with `status` and a message that holds `phrase`. `like` may be null. */
static inline void assert_refused(sgmc_data_request request, const sgmc_schema *like,
                                  sgmc_status status, const char *phrase) {
    loaded result;
    sgmc_error error = {"no error"};
    sgmc_status got = like ? sgmc_data_load_like(&request, like, true, NULL, &result.data, &error)
                           : sgmc_data_load(&request, NULL, &result.data, &result.schema, &error);
    ck_assert_msg(got == status && strstr(error.message, phrase), "wanted %d, '%s'; got %d, '%s'",
                  status, phrase, got, error.message);
}

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
}

static inline double next_uniform(uint64_t *state) {
    return (double)(next_random(state) >> 11) * 0x1p-53;
}

#endif
