/* A library to preload into sgmc. It counts the writes to a run file that is in place, and before
 * number $SGMC_FAULT_AT, from 0, it kills the process; or, with $SGMC_FAULT_FULL, fills the disk.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_run_file(int descriptor) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const ssize_t length = readlink(link, path, sizeof path - 1);
    return length > 3 && strcmp(path + length - 3, ".h5") == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t address) {
    static long writes;
    const char *at = getenv("SGMC_FAULT_AT");
    if (at && is_run_file(descriptor) && writes++ >= strtol(at, NULL, 10)) {
        if (!getenv("SGMC_FAULT_FULL"))
            raise(SIGKILL);
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, descriptor, bytes, count, address);
}

/* The name that a build with _FILE_OFFSET_BITS=64 calls, as one on conda's HDF5 is. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
ssize_t pwrite64(int, const void *, size_t, off_t) __attribute__((alias("pwrite")));
