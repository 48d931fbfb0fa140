#include "data/hdf5.h"

#include "core/room.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void sgmc_hdf5_setup(void) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* The errno of reading the file's first byte, or 0. */
static int read_failure(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return errno;
    int failure = fgetc(file) == EOF && ferror(file) ? errno : 0;
    fclose(file);
    return failure;
}

sgmc_status sgmc_hdf5_open(const char *path, hid_t *file, sgmc_error *error) {
    /* Starved of memory, HDF5 fails as if the file were damaged. */
    SGMC_TRY(sgmc_room_require(1e6, "opening an HDF5 file", "allow more memory", error));
    sgmc_hdf5_setup();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    *file = H5Fopen(path, H5F_ACC_RDONLY, access);
    H5Pclose(access);
    if (*file >= 0)
        return SGMC_OK;
    int failure = read_failure(path);
    if (failure)
        return SGMC_FAIL(error, SGMC_BAD_FILE, "cannot read %s: %s", path, strerror(failure));
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s is not an HDF5 file, or is cut off or damaged; check the name, or copy "
                     "the file again",
                     path);
}
