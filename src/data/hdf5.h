/* The HDF5 library as every part of sgmc uses it. */
#ifndef SGMC_DATA_HDF5_H
#define SGMC_DATA_HDF5_H

#include "core/error.h"

#include <hdf5.h>

/* Stops HDF5 from printing errors and from flushing files at exit. Call it before any other HDF5
 * function, the H5T_ and H5P_ constants included; calling it again does no harm. */
void sgmc_hdf5_setup(void);

/* Sets HDF5 up and opens a file for reading without a lock, so that its writer is not disturbed.
 * Gives SGMC_BAD_FILE if the system cannot open it, and SGMC_BAD_DATA if it is not HDF5 or is cut
 * off. Close it with H5Fclose. */
sgmc_status sgmc_hdf5_open(const char *path, hid_t *file, sgmc_error *error);

#endif
