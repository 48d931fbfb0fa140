/* What the libFuzzer harnesses share. tests/bench/fuzz.py builds and runs them. */
#ifndef SGMC_TESTS_FUZZ_H
#define SGMC_TESTS_FUZZ_H

#include "data/data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), abort()))

/* A file in memory. Close `descriptor` when done. */
typedef struct {
    int descriptor;
    char path[32];
} memory_file;

static inline memory_file create_file(const void *bytes, size_t size) {
    memory_file file = {.descriptor = memfd_create("fuzz", 0)};
    REQUIRE(write(file.descriptor, bytes, size) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

static inline void check_arrays(const sgmc_data *data, const sgmc_schema *schema) {
    REQUIRE(data->rows > 0);
    for (size_t i = 0; i < data->rows * schema->numeric_count; i++)
        REQUIRE(isfinite(sgmc_element_get(data->element, data->numeric, i)));
    for (size_t i = 0; i < data->rows * schema->factor_count; i++)
        REQUIRE(data->codes[i] < schema->factors[i % schema->factor_count].level_count);
    for (size_t i = 0; i < data->rows * schema->target_count; i++) {
        const double classes = (double)schema->targets[0].level_count, target = data->targets[i];
        REQUIRE(classes > 0 ? target >= 0 && target < classes : isfinite(target));
    }
}

static inline bool same_bytes(const void *a, const void *b, size_t size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

/* Read as new data, through the schema as a run file keeps it, the training file must be refused
 * or give the very same rows. */
static inline void check_second_reading(const sgmc_data_request *request, const sgmc_data *first,
                                        const sgmc_schema *schema) {
    json_t *json = sgmc_schema_encode(schema);
    sgmc_schema *stored = NULL;
    sgmc_data again;
    sgmc_error error;
    REQUIRE(sgmc_schema_decode(json, &stored, &error) == SGMC_OK);
    if (sgmc_data_load_like(request, stored, true, NULL, &again, &error) == SGMC_OK) {
        const size_t rows = first->rows;
        REQUIRE(again.rows == rows);
        REQUIRE(same_bytes(again.numeric, first->numeric,
                           rows * schema->numeric_count * first->element));
        REQUIRE(same_bytes(again.codes, first->codes, rows * schema->factor_count * 4));
        for (size_t i = 0; i < rows * schema->target_count; i++)
            REQUIRE(again.targets[i] == first->targets[i]);
        sgmc_data_release(&again);
    }
    sgmc_schema_destroy(stored);
    json_decref(json);
}

static inline void check_load(const sgmc_data_request *request) {
    sgmc_data data;
    sgmc_schema *schema = NULL;
    sgmc_error error = {""};
    if (sgmc_data_load(request, NULL, &data, &schema, &error) != SGMC_OK) {
        REQUIRE(error.message[0] != '\0');
        return;
    }
    check_arrays(&data, schema);
    check_second_reading(request, &data, schema);
    sgmc_schema_destroy(schema);
    sgmc_data_release(&data);
}

#endif
