/* A run file whose numbers are read and written at their addresses. Failures stick in its disk. */
#ifndef SGMC_STORE_FILE_H
#define SGMC_STORE_FILE_H

#include "store/disk.h"
#include "store/map.h"

enum { SGMC_SCRATCH_COUNT = 1 << 15, SGMC_SCRATCH_BYTES = SGMC_SCRATCH_COUNT * sizeof(double) };

/* Zero-initialise to start, and close it even after a failure. It must not move. */
typedef struct {
    sgmc_run_header header;
    sgmc_format format;
    sgmc_map map;
    sgmc_disk disk;
    uint64_t *extents; /* [format.stored_count] addresses */
    size_t record_size;
    size_t numbered, shown; /* draws that have coordinates, and that readers see */
    void *scratch;          /* [SGMC_SCRATCH_BYTES], which any call may overwrite */
    sgmc_pool pool;
} sgmc_file;

/* Builds a draft, with all its space reserved, for sgmc_disk_install. What `header` points to must
 * outlive the file. */
sgmc_status sgmc_file_create(sgmc_file *file, const char *path, const sgmc_run_header *header,
                             sgmc_error *error);
/* Changes nothing in the file. */
sgmc_status sgmc_file_open(sgmc_file *file, const char *path, bool to_write, sgmc_error *error);
void sgmc_file_close(sgmc_file *file);

/* Elements of a fixed dataset; and one that is a whole number. */
void sgmc_file_put(sgmc_file *file, sgmc_span span, const void *values);
void sgmc_file_get(sgmc_file *file, sgmc_span span, void *values);
void sgmc_file_put_whole(sgmc_file *file, sgmc_fixed fixed, size_t index, uint64_t value);
uint64_t sgmc_file_get_whole(sgmc_file *file, sgmc_fixed fixed, size_t index);

void sgmc_file_put_records(sgmc_file *file, size_t chain, size_t first, size_t count,
                           const char *records);

/* Showing draws takes two calls, with a sync between them. It never hides any. */
void sgmc_file_number(sgmc_file *file, size_t draws);
void sgmc_file_show(sgmc_file *file, size_t draws);

/* Pools the moments of chains with these counts[chains], in chain order and a piece at a time.
 * Returns the pooled count, which it leaves to the caller to write. */
uint64_t sgmc_file_pool_moments(sgmc_file *file, const uint64_t *counts);

#endif
