/* How much memory and disk this process may still use. Linux lends more memory than it has and
 * kills the borrower later, so a large allocation that succeeds proves nothing. */
#ifndef SGMC_CORE_ROOM_H
#define SGMC_CORE_ROOM_H

#include "core/error.h"

#include <stddef.h>

/* In bytes: the least that the machine, the job's control group and `ulimit -v` leave, less a
 * margin for the libraries. It reads several system files, so ask once for a large need. */
double sgmc_room_left(void);

/* The same for an array that takes over `held` bytes from another, by sgmc_memory_move. */
double sgmc_room_to_move(double held);

/* Fails, with both figures, unless `bytes` more fit: "`what` needs 3.2 GB of memory, and 1.1 GB is
 * available; `advice`". */
sgmc_status sgmc_room_require(double bytes, const char *what, const char *advice,
                              sgmc_error *error);

/* Call this before BLAS or LAPACK. OpenBLAS maps its work space at first use, and retries for ever
 * if that is refused. */
sgmc_status sgmc_room_for_blas(sgmc_error *error);

/* Refuses, before the work is done, results that are past the limit, or that the disk of the
 * existing file `path` has no room for. Each number takes `bytes`. */
sgmc_status sgmc_room_for_results(const char *path, double numbers, size_t bytes,
                                  sgmc_error *error);

/* A size such as "3.2 GB". */
typedef struct {
    char text[24];
} sgmc_size_text;
sgmc_size_text sgmc_size_show(double bytes);

#endif
