/* The datasets of a run file, as a table that its writer and its reader both follow. */
#ifndef SGMC_STORE_FORMAT_H
#define SGMC_STORE_FORMAT_H

#include "data/hdf5.h"
#include "store/contents.h"

enum { SGMC_FORMAT = 1 };

/* The values of /run/state. */
typedef enum { SGMC_STATE_EMPTY, SGMC_STATE_STARTED, SGMC_STATE_FINISHED } sgmc_run_state;

typedef struct {
    const char *group, *name;
    hid_t type;
    size_t width; /* of an element, in bytes */
    int rank;
    sgmc_axis axes[4];
    size_t count;  /* elements for one chain, or one draw of one chain; 0 if it is not stored */
    size_t offset; /* bytes into the record or the report that it comes from */
    bool per_chain;
} sgmc_variable;

enum { SGMC_SLOTS = 2 };

/* What makes a slot a checkpoint. A write that is cut short leaves out the serial. */
typedef struct {
    uint64_t checksum, draws;
    uint64_t serial; /* from 1 */
} sgmc_seal;

/* Datasets of a fixed size. */
typedef enum {
    SGMC_FIXED_SEED,
    SGMC_FIXED_WARMUP,
    SGMC_FIXED_THIN,
    SGMC_FIXED_BATCH,
    SGMC_FIXED_GRADIENTS,
    SGMC_FIXED_STEP_SIZE,
    SGMC_FIXED_SECONDS,
    SGMC_FIXED_NOISE_SD,
    SGMC_FIXED_NOISE_ANISOTROPY,
    SGMC_FIXED_NOISE_TAIL_INDEX,
    SGMC_FIXED_TRACE,
    SGMC_FIXED_CHAIN_COUNT, /* this and those above are the fields of a report */
    SGMC_FIXED_FINISHED,
    SGMC_FIXED_CHAIN_MEAN,
    SGMC_FIXED_CHAIN_VARIANCE,
    SGMC_FIXED_DEVIATIONS,
    SGMC_FIXED_STEIN,
    SGMC_FIXED_POOLED_COUNT,
    SGMC_FIXED_POOLED_MEAN,
    SGMC_FIXED_POOLED_VARIANCE,
    SGMC_FIXED_STATE,
    SGMC_FIXED_INPUTS,
    SGMC_FIXED_SEALS,
    SGMC_FIXED_CHECKPOINTS,
    SGMC_FIXED_COUNT
} sgmc_fixed;

/* Indices of the datasets that grow by a row with each draw. They lie in the order of a record. */
enum {
    SGMC_GROWING_STATS = 0,
    SGMC_GROWING_PART_STATS = SGMC_GROWING_STATS + SGMC_STAT_COUNT,
    SGMC_GROWING_PROBE = SGMC_GROWING_PART_STATS + SGMC_PART_STAT_COUNT,
    SGMC_GROWING_BLOCKS,
};

typedef struct {
    size_t growing_count;
    sgmc_variable *growing; /* with the axes (draw, chain, ...) */
    /* Those that are stored, /posterior first, each group's led by its `draw` coordinate. */
    size_t stored_count;
    sgmc_variable *stored;
    sgmc_variable fixed[SGMC_FIXED_COUNT];
} sgmc_format;

/* False when out of memory. `header` must outlive the table. */
bool sgmc_format_describe(const sgmc_run_header *header, sgmc_pool *pool, sgmc_format *format);

/* Opens a variable's dataset, or returns a negative if it has another shape. `draws`, for one that
 * grows, is lowered to its extent. */
hid_t sgmc_format_open(hid_t file, const sgmc_variable *variable, size_t *draws);

/* The draws in a file with this /run/state and extent. Its first row starts as a placeholder. */
static inline size_t sgmc_format_count_draws(uint64_t state, size_t extent) {
    return state == SGMC_STATE_EMPTY && extent == 1 ? 0 : extent;
}

/* The size of a fixed dataset. */
size_t sgmc_format_bytes(const sgmc_variable *variable);
/* The shape of a growing variable's chunks; returns their elements for one draw. */
size_t sgmc_format_shape_chunk(const sgmc_variable *variable, hsize_t *chunk);

/* Where a chain's array lies, in elements of a fixed dataset. */
typedef struct {
    sgmc_fixed fixed;
    size_t first, count;
} sgmc_span;

sgmc_span sgmc_format_find_all(const sgmc_format *format, sgmc_fixed fixed);
sgmc_span sgmc_format_find_array(const sgmc_run_header *header, size_t chain,
                                 sgmc_chain_array which, size_t index);

/* The longest run of at most `limit` elements, from `first` on, that is a box in a row-major
 * array. Fills the box's corner and shape, and returns its number of elements. */
size_t sgmc_format_find_box(int rank, const sgmc_axis *axes, size_t first, size_t limit,
                            hsize_t *corner, hsize_t *shape);

#endif
