#include "store/disk.h"

#include "core/room.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { EAGER_BYTES = 512 << 10 };

static sgmc_status check_room(const sgmc_disk *disk, double bytes, sgmc_error *error) {
    struct statvfs system;
    struct rlimit limit;
    double room = bytes;
    const char *bound = "its disk has";
    /* Some network file systems report no size at all. */
    if (fstatvfs(disk->descriptor, &system) == 0 && system.f_blocks > 0)
        room = (double)system.f_bavail * (double)system.f_frsize;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (double)limit.rlim_cur < room) {
        room = (double)limit.rlim_cur;
        bound = "the limit on a file's size (ulimit -f) leaves";
    }
    if (bytes <= room)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_FILE,
                     "%s needs %s, and %s room for %s; make room, write it elsewhere, or "
                     "lower --draws or --chains",
                     disk->file.target, sgmc_size_show(bytes).text, bound,
                     sgmc_size_show(room).text);
}

static sgmc_status fail(const char *path, bool reading, int cause, sgmc_error *error) {
    return reading ? SGMC_FAIL(error, SGMC_BAD_FILE, "cannot read %s: %s", path, strerror(cause))
                   : sgmc_path_fail_write(path, cause, error);
}

static sgmc_status open_descriptor(sgmc_disk *disk, const char *path, bool to_write,
                                   sgmc_error *error) {
    disk->descriptor = open(path, (to_write ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    disk->open = disk->descriptor >= 0;
    return disk->open ? SGMC_OK : fail(disk->file.target, !to_write, errno, error);
}

sgmc_status sgmc_disk_begin(sgmc_disk *disk, const char *path, double bytes, sgmc_error *error) {
    SGMC_TRY(sgmc_replacement_begin(&disk->file, path, error));
    SGMC_TRY(open_descriptor(disk, disk->file.draft, true, error));
    return check_room(disk, bytes, error);
}

sgmc_status sgmc_disk_open(sgmc_disk *disk, const char *path, bool to_write, sgmc_error *error) {
    snprintf(disk->file.target, sizeof disk->file.target, "%s", path);
    return open_descriptor(disk, path, to_write, error);
}

void sgmc_disk_reserve(sgmc_disk *disk) {
    struct stat file;
    if (fstat(disk->descriptor, &file) != 0)
        sgmc_disk_fail(disk);
    else if (!disk->failure)
        disk->failure = posix_fallocate(disk->descriptor, 0, file.st_size);
}

/* Not every file system can sync a folder, and the run can go on without it. */
static void sync_folder(const char *path) {
    char copy[PATH_MAX];
    memcpy(copy, path, strlen(path) + 1);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

sgmc_status sgmc_disk_install(sgmc_disk *disk, sgmc_error *error) {
    sgmc_disk_sync(disk);
    SGMC_TRY(sgmc_disk_check(disk, error));
    SGMC_TRY(sgmc_replacement_commit(&disk->file, error));
    sync_folder(disk->file.target);
    return SGMC_OK;
}

void sgmc_disk_close(sgmc_disk *disk) {
    if (disk->open)
        close(disk->descriptor);
    disk->open = false;
    sgmc_replacement_abandon(&disk->file);
}

/* The bytes that a pread or pwrite moved; records its failure. */
static size_t moved(sgmc_disk *disk, ssize_t result) {
    if (result == 0)
        disk->failure = EIO;
    else if (result < 0 && errno != EINTR)
        sgmc_disk_fail(disk);
    return result > 0 ? (size_t)result : 0;
}

void sgmc_disk_write(sgmc_disk *disk, uint64_t address, const void *bytes, size_t count) {
    for (size_t done = 0; done < count && !disk->failure;)
        done += moved(disk, pwrite(disk->descriptor, (const char *)bytes + done, count - done,
                                   (off_t)(address + done)));
    /* The disk then works while the chains do, and a commit has little to wait for. */
    if (count >= EAGER_BYTES)
        sync_file_range(disk->descriptor, (off_t)address, (off_t)count, SYNC_FILE_RANGE_WRITE);
}

void sgmc_disk_read(sgmc_disk *disk, uint64_t address, void *bytes, size_t count) {
    for (size_t done = 0; done < count && !disk->failure;) {
        done += moved(disk, pread(disk->descriptor, (char *)bytes + done, count - done,
                                  (off_t)(address + done)));
        disk->unreadable = disk->failure;
    }
}

void sgmc_disk_sync(sgmc_disk *disk) {
    if (!disk->failure && fdatasync(disk->descriptor) != 0)
        sgmc_disk_fail(disk);
}

void sgmc_disk_fail(sgmc_disk *disk) {
    if (!disk->failure)
        disk->failure = errno ? errno : EIO;
}

sgmc_status sgmc_disk_check(const sgmc_disk *disk, sgmc_error *error) {
    return disk->failure ? fail(disk->file.target, disk->unreadable, disk->failure, error)
                         : SGMC_OK;
}
