/* Creates every object of a run file and finds where its numbers go. After this no metadata is
 * allocated, and the numbers can be written without HDF5. */
#ifndef SGMC_STORE_SKELETON_H
#define SGMC_STORE_SKELETON_H

#include "store/format.h"

/* Neighbouring elements of a record that share a chunk. A chunk holds them for all the draws of
 * one chain. */
typedef struct {
    size_t offset, bytes; /* in a record */
    size_t stride;        /* from one draw to the next; above `bytes` at the edge of a block */
    size_t width;         /* of an element */
    uint64_t *addresses;  /* [chains] */
} sgmc_tile;

enum { SGMC_DRAW_GROUPS = 3 };

typedef struct {
    size_t tile_count;
    sgmc_tile *tiles;
    uint64_t fixed[SGMC_FIXED_COUNT]; /* addresses */
    size_t numbering_count;
    uint64_t numberings[SGMC_DRAW_GROUPS]; /* addresses of the `draw` coordinates: int64 */
    size_t growing_count;
    const char **growing; /* the paths of all that grows, those coordinates included */
} sgmc_skeleton;

/* The file is closed on return. It has an extent of one draw, which is not yet written; fixed
 * datasets hold NaN or 0. False, with errno set where the system refused, on failure. */
bool sgmc_skeleton_create(const char *path, const sgmc_run_header *header,
                          const sgmc_format *format, sgmc_pool *pool, sgmc_skeleton *skeleton);

/* Opens the file for sgmc_skeleton_extend. Negative on failure. */
hid_t sgmc_skeleton_open(const char *path);

/* Sets a growing dataset's number of draws, which reaches the file with the next flush. */
bool sgmc_skeleton_extend(hid_t dataset, size_t draws);

#endif
