#include <sgmc/draws.h>

#include "core/room.h"
#include "models/layout.h"
#include "store/reader.h"

#include <string.h>

typedef struct {
    sgmc_draws draws; /* first, so that a pointer to it is a pointer to this */
    sgmc_pool pool;
} owned_draws;

/* In place, from the end, where the doubles overtake no float that is still to be read. */
static void widen(double *values, size_t count) {
    for (size_t i = count; i-- > 0;) {
        float narrow = 0;
        memcpy(&narrow, (const char *)values + i * sizeof narrow, sizeof narrow);
        values[i] = narrow;
    }
}

static sgmc_status read_draws(sgmc_reader *reader, const char *path, const char *name,
                              sgmc_pool *pool, sgmc_draws *draws, sgmc_error *error) {
    const sgmc_run_header *header = sgmc_reader_header(reader);
    const sgmc_layout *layout = &header->layout;
    size_t first = 0;
    while (name && first < layout->block_count && strcmp(layout->blocks[first].name, name) != 0)
        first++;
    if (first == layout->block_count)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s has no block of parameters '%s'; 'sgmc summary' lists them", path,
                         name);
    const size_t count = sgmc_reader_draw_count(reader);
    const size_t size = name ? layout->blocks[first].count : layout->size;
    SGMC_TRY(sgmc_room_require((double)(header->chains * count) * (double)size * sizeof(double),
                               "the draws", "read one block at a time", error));
    const char **names = SGMC_TAKE(pool, const char *, size);
    double *values = SGMC_TAKE(pool, double, (header->chains * count * size));
    *draws = (sgmc_draws){header->chains, count, size, names, values};
    for (size_t named = 0, block = first; named < size && !pool->failed; block++)
        for (size_t i = 0; i < layout->blocks[block].count; i++)
            names[named++] = sgmc_element_name(&layout->blocks[block], i, pool);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t chain = 0; chain < header->chains && count; chain++, values += count * size) {
        SGMC_TRY(name ? sgmc_reader_get_block(reader, first, chain, 0, count, values, error)
                      : sgmc_reader_get_draws(reader, chain, 0, count, values, error));
        if (layout->element == SGMC_FLOAT)
            widen(values, count * size);
    }
    return SGMC_OK;
}

sgmc_status sgmc_draws_create(const char *path, const char *block, sgmc_draws **draws,
                              sgmc_error *error) {
    *draws = NULL;
    sgmc_reader *reader = NULL;
    SGMC_TRY(sgmc_reader_create(path, &reader, error));
    sgmc_pool pool = {0};
    owned_draws *owned = SGMC_TAKE(&pool, owned_draws, 1);
    const sgmc_status status = owned ? read_draws(reader, path, block, &pool, &owned->draws, error)
                                     : SGMC_OUT_OF_MEMORY(error);
    sgmc_reader_destroy(reader);
    if (status != SGMC_OK) {
        sgmc_pool_release(&pool);
        return status;
    }
    owned->pool = pool;
    *draws = &owned->draws;
    return SGMC_OK;
}

void sgmc_draws_destroy(sgmc_draws *draws) {
    if (draws)
        sgmc_pool_release(&((owned_draws *)draws)->pool);
}
