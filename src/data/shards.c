#include "data/shards.h"

#include <string.h>

/* Rows change hands in blocks of about this size. */
enum { BLOCK_BYTES = 1 << 20 };

size_t sgmc_data_own(const sgmc_data *data, size_t count, size_t *rows) {
    if (!data->peers)
        return count;
    const size_t peers = data->peers->count, index = data->peers->index;
    size_t own = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t row = rows[i];
        rows[own] = row / peers;
        own += row % peers == index;
    }
    return own;
}

sgmc_row_shape sgmc_row_shape_of(const sgmc_data *data, size_t numeric, size_t factors,
                                 size_t targets) {
    return (sgmc_row_shape){{numeric * data->element, factors * sizeof(uint32_t),
                             targets * sizeof(double), data->offset ? sizeof(double) : 0,
                             data->weights ? sizeof(double) : 0}};
}

sgmc_row_shape sgmc_row_shape_in(const sgmc_data *data, const sgmc_schema *schema) {
    return sgmc_row_shape_of(data, schema->numeric_count, schema->factor_count,
                             schema->target_count);
}

void sgmc_data_arrays(sgmc_data *data, sgmc_row_shape shape,
                      sgmc_movable arrays[SGMC_DATA_ARRAYS]) {
    void *slots[] = {&data->numeric, &data->codes, &data->targets, &data->offset, &data->weights};
    for (size_t a = 0; a < SGMC_DATA_ARRAYS; a++)
        arrays[a] = (sgmc_movable){slots[a], sgmc_data_held(data) * shape.bytes[a]};
}

static char *array_of(const sgmc_data *data, size_t a) {
    void *arrays[] = {data->numeric, data->codes, data->targets, data->offset, data->weights};
    return arrays[a];
}

static void fetch_array(const sgmc_data *data, size_t a, size_t bytes, size_t count,
                        const size_t *rows, char *copy) {
    for (size_t i = 0; i < count; i++) {
        if (sgmc_data_holds(data, rows[i]))
            memcpy(copy + i * bytes, array_of(data, a) + sgmc_data_place(data, rows[i]) * bytes,
                   bytes);
        else
            memset(copy + i * bytes, 0, bytes);
    }
    sgmc_peers_complete(data->peers, copy, count * bytes);
}

sgmc_status sgmc_data_fetch(const sgmc_data *data, sgmc_row_shape shape, size_t count,
                            const size_t *rows, sgmc_data *copy, sgmc_error *error) {
    sgmc_movable arrays[SGMC_DATA_ARRAYS];
    *copy = (sgmc_data){.rows = count, .element = data->element};
    sgmc_data_arrays(copy, shape, arrays);
    for (size_t a = 0; a < SGMC_DATA_ARRAYS; a++) {
        if (!shape.bytes[a])
            continue;
        char *array = sgmc_pool_take(&copy->pool, count, shape.bytes[a]);
        if (!array)
            return SGMC_OUT_OF_MEMORY(error);
        memcpy(arrays[a].slot, &array, sizeof array);
        fetch_array(data, a, shape.bytes[a], count, rows, array);
    }
    return SGMC_OK;
}

/* Makes rows[count] the rows from `first` on. No row moves up, so none is overwritten unread. */
static void move_block(sgmc_data *data, sgmc_row_shape shape, size_t count, const size_t *rows,
                       size_t first, char *block) {
    for (size_t a = 0; a < SGMC_DATA_ARRAYS; a++) {
        const size_t bytes = shape.bytes[a];
        if (!bytes)
            continue;
        fetch_array(data, a, bytes, count, rows, block);
        for (size_t i = 0; i < count; i++)
            if (sgmc_data_holds(data, first + i))
                memcpy(array_of(data, a) + sgmc_data_place(data, first + i) * bytes,
                       block + i * bytes, bytes);
    }
}

sgmc_status sgmc_data_select(sgmc_data *data, sgmc_row_shape shape, const uint8_t *marks,
                             sgmc_error *error) {
    size_t widest = sizeof(size_t), kept = 0;
    for (size_t a = 0; a < SGMC_DATA_ARRAYS; a++)
        widest = SGMC_MAX(widest, shape.bytes[a]);
    const size_t most = BLOCK_BYTES / widest + 1;
    sgmc_pool pool = {0};
    size_t *rows = SGMC_TAKE(&pool, size_t, most);
    char *block = sgmc_pool_take(&pool, most, widest);
    if (pool.failed) {
        sgmc_pool_release(&pool);
        return SGMC_OUT_OF_MEMORY(error);
    }
    while (kept < data->rows && sgmc_marks_have(marks, kept))
        kept++;
    for (size_t row = kept; row < data->rows;) {
        size_t count = 0;
        for (; row < data->rows && count < most; row++) {
            rows[count] = row;
            count += sgmc_marks_have(marks, row);
        }
        move_block(data, shape, count, rows, kept, block);
        kept += count;
    }
    data->rows = kept;
    sgmc_pool_release(&pool);
    return SGMC_OK;
}
