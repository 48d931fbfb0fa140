#include "store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The last holder may have removed the file between our opening and our locking it. */
static bool was_removed(int descriptor) {
    struct stat held;
    return fstat(descriptor, &held) == 0 && held.st_nlink == 0;
}

sgmc_status sgmc_lock_take(sgmc_lock *lock, const char *guarded, sgmc_error *error) {
    snprintf(lock->path, sizeof lock->path, "%s.lock", guarded);
    while (!lock->held) {
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (lock->descriptor < 0)
            return sgmc_path_fail_write(lock->path, errno, error);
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

void sgmc_lock_release(sgmc_lock *lock) {
    if (!lock->held)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    lock->held = false;
}
