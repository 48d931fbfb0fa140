#include "data/copies.h"

#include <string.h>
#include <xxhash.h>

/* Shares: of all rows that are copies, and of distinct rows that repeat another's features. */
static const double least_copies = 0.05, most_replicates = 0.2;

typedef struct {
    char *values;
    size_t bytes; /* in a row */
} columns;

enum { FEATURE_ARRAYS = 2, ARRAYS = 3 };
/* So few distinct rows are the cells of a design, whose repeats are real. */
enum { LEAST_DISTINCT = 32 };

/* Counts the rows that differ in the first `count` arrays, by 64-bit hashes, and marks the first of
 * each kind. `slots` has room for twice the rows. */
static size_t mark_firsts(const columns *arrays, size_t count, size_t rows, uint64_t *slots,
                          bool *first) {
    size_t distinct = 0;
    memset(slots, 0, 2 * rows * sizeof *slots);
    for (size_t i = 0; i < rows; i++) {
        uint64_t hash = 0;
        for (size_t a = 0; a < count; a++)
            if (arrays[a].bytes)
                hash = XXH3_64bits_withSeed(arrays[a].values + i * arrays[a].bytes, arrays[a].bytes,
                                            hash);
        hash += !hash;
        size_t slot = hash % (2 * rows);
        while (slots[slot] && slots[slot] != hash)
            slot = slot + 1 < 2 * rows ? slot + 1 : 0;
        distinct += first[i] = !slots[slot];
        slots[slot] = hash;
    }
    return distinct;
}

static void keep_firsts(const columns *array, size_t rows, const bool *first) {
    for (size_t i = 0, kept = 0; i < rows && array->bytes; i++)
        if (first[i])
            memmove(array->values + kept++ * array->bytes, array->values + i * array->bytes,
                    array->bytes);
}

sgmc_status sgmc_data_drop_copies(sgmc_data *data, sgmc_schema *schema,
                                  const sgmc_listener *listener, sgmc_error *error) {
    const size_t rows = data->rows;
    const columns arrays[ARRAYS] = {{data->numeric, schema->numeric_count * data->element},
                                    {(char *)data->codes, schema->factor_count * sizeof(uint32_t)},
                                    {(char *)data->targets, schema->target_count * sizeof(double)}};
    sgmc_pool pool = {0};
    uint64_t *slots = SGMC_TAKE(&pool, uint64_t, 2 * rows);
    bool *first = SGMC_TAKE(&pool, bool, rows);
    const bool failed = pool.failed;
    const size_t inputs = failed ? rows : mark_firsts(arrays, FEATURE_ARRAYS, rows, slots, first);
    const size_t distinct = inputs == rows ? rows : mark_firsts(arrays, ARRAYS, rows, slots, first);
    if (distinct >= LEAST_DISTINCT && (double)(rows - distinct) > least_copies * (double)rows &&
        (double)(distinct - inputs) < most_replicates * (double)distinct) {
        for (size_t a = 0; a < ARRAYS; a++)
            keep_firsts(&arrays[a], rows, first);
        data->rows = schema->rows = distinct;
        sgmc_note(listener,
                  "%zu rows are exact copies of others and count once, or the network would take "
                  "them for noiseless; to count them all, give --weights a column of ones",
                  rows - distinct);
    }
    sgmc_pool_release(&pool);
    return failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}
