/* Rows dealt among peers like cards: of K peers, the one of index r % K holds row r, at place r / K
 * of its arrays. Without peers a row's place is its number. */
#ifndef SGMC_DATA_SHARDS_H
#define SGMC_DATA_SHARDS_H

#include "data/data.h"

/* How many of the rows before `row` this process holds, which is also the place of the next. */
static inline size_t sgmc_data_place(const sgmc_data *data, size_t row) {
    const sgmc_peers *peers = data->peers;
    return peers ? (row + peers->count - 1 - peers->index) / peers->count : row;
}

/* The length of this process's arrays. */
static inline size_t sgmc_data_held(const sgmc_data *data) {
    return sgmc_data_place(data, data->rows);
}

static inline bool sgmc_data_holds(const sgmc_data *data, size_t row) {
    return !data->peers || row % data->peers->count == data->peers->index;
}

static inline size_t sgmc_data_row(const sgmc_data *data, size_t place) {
    return place * sgmc_peers_count(data->peers) + sgmc_peers_index(data->peers);
}

/* Replaces rows[count] by the places of those that this process holds, and returns their number. */
size_t sgmc_data_own(const sgmc_data *data, size_t count, size_t *rows);

/* The bytes that a row takes in each array, in the order of sgmc_data's members. */
enum { SGMC_DATA_ARRAYS = 5 };
typedef struct {
    size_t bytes[SGMC_DATA_ARRAYS];
} sgmc_row_shape;

sgmc_row_shape sgmc_row_shape_of(const sgmc_data *data, size_t numeric, size_t factors,
                                 size_t targets);
sgmc_row_shape sgmc_row_shape_in(const sgmc_data *data, const sgmc_schema *schema);
void sgmc_data_arrays(sgmc_data *data, sgmc_row_shape shape, sgmc_movable arrays[SGMC_DATA_ARRAYS]);

/* The peers call the rest together. */

/* Gives every peer the same rows[count], in `copy`. Release that even on failure. */
sgmc_status sgmc_data_fetch(const sgmc_data *data, sgmc_row_shape shape, size_t count,
                            const size_t *rows, sgmc_data *copy, sgmc_error *error);

/* A set of rows, a bit for each. Peers that mark different rows can complete it. */
static inline size_t sgmc_marks_bytes(size_t rows) {
    return rows / 8 + 1;
}

static inline void sgmc_marks_add(uint8_t *marks, size_t row) {
    marks[row / 8] |= (uint8_t)(1U << row % 8);
}

static inline bool sgmc_marks_have(const uint8_t *marks, size_t row) {
    return marks[row / 8] >> row % 8 & 1;
}

/* Keeps the marked rows only, in their order, and deals them anew. */
sgmc_status sgmc_data_select(sgmc_data *data, sgmc_row_shape shape, const uint8_t *marks,
                             sgmc_error *error);

#endif
