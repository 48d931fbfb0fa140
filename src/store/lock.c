#include "store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The last holder may have removed the file between our opening and our locking it. */
static bool was_removed(int descriptor) {
    struct stat held;
    return fstat(descriptor, &held) == 0 && held.st_nlink == 0;
}

static sgmc_status take(sgmc_lock *lock, const char *guarded, sgmc_error *error) {
    char target[PATH_MAX];
    snprintf(lock->path, sizeof lock->path, "%s.lock",
             realpath(guarded, target) ? target : guarded);
    while (!lock->held) {
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (lock->descriptor < 0)
            return sgmc_path_fail_write(guarded, errno, error);
        /* Any other failure means a file system without locks, as some clusters mount theirs. */
        bool busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        lock->held = !busy && !was_removed(lock->descriptor);
        if (!lock->held)
            close(lock->descriptor);
        if (busy)
            return SGMC_FAIL(error, SGMC_BAD_FILE,
                             "another run is writing %s; wait for it, or choose another output",
                             guarded);
    }
    return SGMC_OK;
}

sgmc_status sgmc_lock_take(sgmc_lock *lock, const char *path, bool may_exist, sgmc_error *error) {
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s is a device or a pipe; a run needs an ordinary file", path);
    SGMC_TRY(take(lock, path, error));
    if (!may_exist && access(path, F_OK) == 0)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s exists; choose another output, or replace it with --force", path);
    return SGMC_OK;
}

void sgmc_lock_release(sgmc_lock *lock) {
    if (!lock->held)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    lock->held = false;
}
