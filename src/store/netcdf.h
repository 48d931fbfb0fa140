/* Builds an HDF5 file by netCDF's conventions, which is what ArviZ and xarray need. */
#ifndef SGMC_STORE_NETCDF_H
#define SGMC_STORE_NETCDF_H

#include "store/format.h"

/* HDF5 rejects a negative identifier, so a run of calls needs one check, at its end. */
typedef struct {
    hid_t file;
    bool failed;
} sgmc_netcdf;

/* Notes a failure, and returns `result`. */
hid_t sgmc_netcdf_check(sgmc_netcdf *netcdf, hid_t result);

/* Close its file with H5Fclose. */
sgmc_netcdf sgmc_netcdf_create(const char *path);
/* Creates the group if need be. Close it with H5Gclose. */
hid_t sgmc_netcdf_open_group(sgmc_netcdf *netcdf, const char *name);

typedef struct {
    const hsize_t *chunk; /* or null */
    bool grows;           /* along its first axis, from a length of 1 */
    bool blank;           /* it is not filled with NaN or 0 */
} sgmc_storage;

/* Creates a dataset with all its space, and coordinates for every axis that its group lacks. One
 * that is named after its only axis is that coordinate. Close it with H5Dclose. */
hid_t sgmc_netcdf_define(sgmc_netcdf *netcdf, const sgmc_variable *variable, sgmc_storage storage);

#endif
