/* A run file's bytes: put in place whole, then written at known addresses. */
#ifndef SGMC_STORE_DISK_H
#define SGMC_STORE_DISK_H

#include "core/path.h"

#include <stdint.h>

/* Zero-initialise to start. The first failure sticks, and turns what follows into nothing, so a
 * flag is never written after the data that it stands for was lost. */
typedef struct {
    sgmc_replacement file;
    bool open;
    int descriptor;
    int failure;     /* an errno value */
    bool unreadable; /* it was a read that failed */
} sgmc_disk;

/* Opens an empty draft, file.draft, if the disk has room for `bytes`. */
sgmc_status sgmc_disk_begin(sgmc_disk *disk, const char *path, double bytes, sgmc_error *error);
/* Or opens the file that is there. */
sgmc_status sgmc_disk_open(sgmc_disk *disk, const char *path, bool to_write, sgmc_error *error);
/* Makes the file system set aside the draft's whole length. */
void sgmc_disk_reserve(sgmc_disk *disk);
/* Makes the draft durable and gives it its name. It stays open. */
sgmc_status sgmc_disk_install(sgmc_disk *disk, sgmc_error *error);
/* Removes a draft that was not installed. */
void sgmc_disk_close(sgmc_disk *disk);

void sgmc_disk_write(sgmc_disk *disk, uint64_t address, const void *bytes, size_t count);
void sgmc_disk_read(sgmc_disk *disk, uint64_t address, void *bytes, size_t count);
void sgmc_disk_sync(sgmc_disk *disk);

/* Records errno as the failure, or an I/O error if errno is 0. */
void sgmc_disk_fail(sgmc_disk *disk);
sgmc_status sgmc_disk_check(const sgmc_disk *disk, sgmc_error *error);

#endif
