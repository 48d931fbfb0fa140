/* Sharing the work of a command that is not sampling among the cores. */
#ifndef SGMC_CORE_THREADS_H
#define SGMC_CORE_THREADS_H

#include <stddef.h>

enum { SGMC_MOST_THREADS = 256 };

/* $OMP_NUM_THREADS if it is set, and else the cores that this process may run on. */
size_t sgmc_threads_available(void);

/* `thread` counts from 0, which is the caller's. A task that shares the work with other threads
 * must call neither BLAS nor HDF5, whose serial builds have no locks. */
typedef void sgmc_task(void *context, size_t thread, size_t index);

/* Runs the task once for each index below `count`, on at most `threads` threads. */
void sgmc_threads_run(size_t threads, size_t count, sgmc_task *task, void *context);

#endif
