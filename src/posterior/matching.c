#include "posterior/matching.h"

#include "models/layout.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *label;
    size_t position;
} entry;

static int by_label(const void *a, const void *b) {
    return strcmp(((const entry *)a)->label, ((const entry *)b)->label);
}

static int by_label_then_position(const void *a, const void *b) {
    const int order = by_label(a, b);
    return order ? order : ((const entry *)a)->position < ((const entry *)b)->position ? -1 : 1;
}

static entry *sort_labels(const sgmc_axis *axis, sgmc_pool *pool) {
    entry *entries = SGMC_TAKE(pool, entry, axis->length);
    for (size_t i = 0; !pool->failed && i < axis->length; i++)
        entries[i] = (entry){axis->labels ? axis->labels[i] : sgmc_axis_label(axis, i, pool), i};
    if (!pool->failed)
        qsort(entries, axis->length, sizeof *entries, by_label_then_position);
    return entries;
}

size_t *sgmc_match_axis(const sgmc_axis *from, const sgmc_axis *to, sgmc_pool *pool) {
    const bool numbered = !from->labels && !to->labels;
    size_t *matches = SGMC_TAKE(pool, size_t, from->length);
    const entry *own = numbered ? NULL : sort_labels(from, pool);
    const entry *other = numbered ? NULL : sort_labels(to, pool);
    if (pool->failed)
        return NULL;
    for (size_t i = 0; i < from->length; i++)
        matches[i] = numbered && i < to->length ? i : SGMC_UNMATCHED;
    for (size_t i = 0, j = 0; !numbered && i < from->length && j < to->length;) {
        const int order = by_label(&own[i], &other[j]);
        if (!order)
            matches[own[i].position] = other[j].position;
        i += order <= 0;
        j += order >= 0;
    }
    return matches;
}

static void match_block(const sgmc_block *from, const sgmc_block *to, size_t *matches,
                        sgmc_pool *pool) {
    sgmc_axis own[2] = {{.length = 1}, {.length = 1}}, other[2] = {{.length = 1}, {.length = 1}};
    memcpy(own, from->axes, (size_t)from->rank * sizeof *own);
    memcpy(other, to->axes, (size_t)to->rank * sizeof *other);
    const size_t *rows = sgmc_match_axis(&own[0], &other[0], pool);
    const size_t *columns = sgmc_match_axis(&own[1], &other[1], pool);
    for (size_t i = 0; !pool->failed && i < own[0].length; i++)
        for (size_t j = 0; j < own[1].length; j++)
            if (rows[i] != SGMC_UNMATCHED && columns[j] != SGMC_UNMATCHED)
                matches[i * own[1].length + j] =
                    to->offset + rows[i] * other[1].length + columns[j];
}

size_t *sgmc_match_layout(const sgmc_layout *from, const sgmc_layout *to, sgmc_pool *pool) {
    size_t *matches = SGMC_TAKE(pool, size_t, from->size);
    for (size_t i = 0; matches && i < from->size; i++)
        matches[i] = SGMC_UNMATCHED;
    for (size_t i = 0; matches && i < from->block_count; i++)
        for (size_t j = 0; j < to->block_count; j++) {
            const sgmc_block *own = &from->blocks[i], *other = &to->blocks[j];
            if (own->rank == other->rank && !strcmp(own->name, other->name))
                match_block(own, other, matches + own->offset, pool);
        }
    return pool->failed ? NULL : matches;
}
