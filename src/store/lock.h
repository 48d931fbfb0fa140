/* Keeps a second writer away from a run file, by a lock that dies with its process. The lock is on
 * a file beside the run file, so readers never meet it. */
#ifndef SGMC_STORE_LOCK_H
#define SGMC_STORE_LOCK_H

#include "core/path.h"

/* A zeroed one may be released. */
typedef struct {
    bool held;
    int descriptor;
    char path[PATH_MAX + sizeof ".lock"];
} sgmc_lock;

/* Guards the file that `path` leads to, which is an error (SGMC_BAD_OPTIONS) if it exists, unless
 * `may_exist`. Release the lock even on failure. */
sgmc_status sgmc_lock_take(sgmc_lock *lock, const char *path, bool may_exist, sgmc_error *error);
/* Also removes the lock's file. */
void sgmc_lock_release(sgmc_lock *lock);

#endif
