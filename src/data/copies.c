#include "data/copies.h"

#include "data/shards.h"

#include <string.h>
#include <xxhash.h>

/* Shares: of all rows that are copies, and of distinct rows that repeat another's features. */
static const double least_copies = 0.05, most_replicates = 0.2;

enum { FEATURE_ARRAYS = 2, ARRAYS = 3, BLOCK_ROWS = 1 << 14 };
/* So few distinct rows are the cells of a design, whose repeats are real. */
enum { LEAST_DISTINCT = 32 };

/* Rows are told apart by 64-bit hashes, of which each peer remembers its share. */
typedef struct {
    const sgmc_data *data;
    sgmc_row_shape shape;
    uint64_t *hashes; /* [BLOCK_ROWS] */
    uint64_t *slots;
    size_t slot_count, used;
    uint8_t *firsts; /* marks the first row of each kind */
} sieve;

static uint64_t hash_row(const sieve *s, size_t array_count, size_t place) {
    const void *arrays[ARRAYS] = {s->data->numeric, s->data->codes, s->data->targets};
    uint64_t hash = 0;
    for (size_t a = 0; a < array_count; a++)
        if (s->shape.bytes[a])
            hash = XXH3_64bits_withSeed((const char *)arrays[a] + place * s->shape.bytes[a],
                                        s->shape.bytes[a], hash);
    return hash + !hash;
}

static void sift(sieve *s, size_t row, uint64_t hash) {
    const sgmc_peers *peers = s->data->peers;
    if (peers && (hash >> 32) % peers->count != peers->index)
        return;
    size_t slot = hash % s->slot_count;
    while (s->slots[slot] && s->slots[slot] != hash)
        slot = slot + 1 < s->slot_count ? slot + 1 : 0;
    if (s->slots[slot])
        return;
    sgmc_marks_add(s->firsts, row);
    /* One slot stays empty, to end a search. */
    s->slots[slot] = ++s->used < s->slot_count ? hash : 0;
}

/* Counts the rows that differ in the first `array_count` arrays, and marks the first of each. */
static size_t mark_firsts(sieve *s, size_t array_count) {
    const sgmc_data *data = s->data;
    memset(s->slots, 0, s->slot_count * sizeof *s->slots);
    memset(s->firsts, 0, sgmc_marks_bytes(data->rows));
    s->used = 0;
    for (size_t first = 0; first < data->rows; first += BLOCK_ROWS) {
        const size_t count = SGMC_MIN(BLOCK_ROWS, data->rows - first);
        for (size_t i = 0; i < count; i++)
            s->hashes[i] = sgmc_data_holds(data, first + i)
                               ? hash_row(s, array_count, sgmc_data_place(data, first + i))
                               : 0;
        sgmc_peers_complete(data->peers, s->hashes, count * sizeof *s->hashes);
        for (size_t i = 0; i < count; i++)
            sift(s, first + i, s->hashes[i]);
    }
    sgmc_peers_complete(data->peers, s->firsts, sgmc_marks_bytes(data->rows));
    return (size_t)sgmc_peers_total(data->peers, (double)s->used);
}

static bool has_copies(sieve *s) {
    const size_t rows = s->data->rows, inputs = mark_firsts(s, FEATURE_ARRAYS);
    const size_t distinct = inputs == rows ? rows : mark_firsts(s, ARRAYS);
    return distinct >= LEAST_DISTINCT && (double)(rows - distinct) > least_copies * (double)rows &&
           (double)(distinct - inputs) < most_replicates * (double)distinct;
}

sgmc_status sgmc_data_drop_copies(sgmc_data *data, sgmc_schema *schema,
                                  const sgmc_listener *listener, sgmc_error *error) {
    sgmc_pool pool = {0};
    const size_t slot_count = 2 * sgmc_data_held(data) + 64;
    sieve s = {data,
               sgmc_row_shape_in(data, schema),
               .hashes = SGMC_TAKE(&pool, uint64_t, BLOCK_ROWS),
               .slots = SGMC_TAKE(&pool, uint64_t, slot_count),
               .slot_count = slot_count,
               .firsts = SGMC_TAKE(&pool, uint8_t, sgmc_marks_bytes(data->rows))};
    sgmc_status status = pool.failed      ? SGMC_OUT_OF_MEMORY(error)
                         : has_copies(&s) ? sgmc_data_select(data, s.shape, s.firsts, error)
                                          : SGMC_OK;
    if (data->rows < schema->rows)
        sgmc_note(listener,
                  "%zu rows are exact copies of others and count once, or the model would take "
                  "them for noiseless; to count them all, give --weights a column of ones",
                  schema->rows - data->rows);
    schema->rows = data->rows;
    sgmc_pool_release(&pool);
    return status;
}
