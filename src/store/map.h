/* Where a run file's numbers lie. With this they are written and copied without HDF5. */
#ifndef SGMC_STORE_MAP_H
#define SGMC_STORE_MAP_H

#include "store/format.h"

/* Neighbouring elements of a record that share a chunk. A chunk holds them for all the draws of
 * one chain. */
typedef struct {
    size_t offset, bytes; /* in a record */
    size_t stride;        /* from one draw to the next; above `bytes` at the edge of a block */
    size_t width;         /* of an element */
    uint64_t *addresses;  /* [chains] */
} sgmc_tile;

typedef struct {
    size_t tile_count;
    sgmc_tile *tiles;
    uint64_t fixed[SGMC_FIXED_COUNT];
    size_t numbering_count;
    uint64_t *numberings; /* the `draw` coordinates: int64 */
    uint64_t *headers;    /* [format.stored_count] the object headers of all that grows */
    size_t draws;         /* the shortest extent */
} sgmc_map;

/* False if the pool fails, or a dataset is not stored as sgmc_skeleton_create stores it. */
bool sgmc_map_find(hid_t file, const sgmc_format *format, sgmc_pool *pool, sgmc_map *map);

#endif
