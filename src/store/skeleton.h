/* Creates every object of a run file. After this no metadata is allocated. */
#ifndef SGMC_STORE_SKELETON_H
#define SGMC_STORE_SKELETON_H

#include "store/format.h"

/* The file is closed on return. It has an extent of one draw, which is not yet written; fixed
 * datasets hold NaN or 0. `room` is the address of unused pages for sgmc_extents_gather. False,
 * with errno set where the system refused, on failure. */
bool sgmc_skeleton_create(const char *path, const sgmc_run_header *header,
                          const sgmc_format *format, uint64_t *room);

#endif
