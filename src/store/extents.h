/* The number of draws that each growing dataset shows, changed without HDF5.
 *
 * Linux gives up a buffered write between two pages when the process is killed, and HDF5 keeps each
 * extent in its dataset's own header, so a flush can leave datasets of different lengths. Here the
 * extents of a new file are moved side by side, and a page of them changes in one write. */
#ifndef SGMC_STORE_EXTENTS_H
#define SGMC_STORE_EXTENTS_H

#include "store/disk.h"

#include <stddef.h>

enum {
    SGMC_PAGE_BYTES = 4096, /* the smallest page of any Linux */
    SGMC_EXTENT_BYTES = 80, /* the most that one takes when gathered */
};

/* Each takes the addresses of the datasets' object headers, and records a failure in `disk`. */

/* Moves the extents, in order, to the unused pages that start at `room`. */
void sgmc_extents_gather(sgmc_disk *disk, const uint64_t *headers, size_t count, uint64_t room);
/* The address of a dataset's extent, or 0 if its header is of a kind that has a checksum. */
uint64_t sgmc_extents_find(sgmc_disk *disk, uint64_t header);

/* Sets the extents at these addresses, in order, with one write for neighbours in a page. */
void sgmc_extents_set(sgmc_disk *disk, const uint64_t *addresses, size_t count, uint64_t draws);

#endif
