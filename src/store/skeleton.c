#include "store/skeleton.h"

#include "store/description.h"
#include "store/extents.h"
#include "store/netcdf.h"

/* Lengthens the file by pages that HDF5 will not use, and returns their address. */
static uint64_t set_aside(sgmc_netcdf *netcdf, size_t bytes) {
    haddr_t end = 0;
    sgmc_netcdf_check(netcdf, H5Fget_eoa(netcdf->file, &end));
    sgmc_netcdf_check(netcdf, H5Fincrement_filesize(netcdf->file, SGMC_PAGE_BYTES + bytes));
    return sgmc_round_up(end, SGMC_PAGE_BYTES);
}

bool sgmc_skeleton_create(const char *path, const sgmc_run_header *header,
                          const sgmc_format *format, uint64_t *room) {
    sgmc_netcdf netcdf = sgmc_netcdf_create(path);
    for (size_t i = 0; i < format->stored_count && !netcdf.failed; i++) {
        hsize_t chunk[4];
        sgmc_format_shape_chunk(&format->stored[i], chunk);
        H5Dclose(sgmc_netcdf_define(&netcdf, &format->stored[i],
                                    (sgmc_storage){chunk, .grows = true, .blank = true}));
    }
    for (size_t i = 0; i < SGMC_FIXED_COUNT && !netcdf.failed; i++)
        if (format->fixed[i].count)
            H5Dclose(sgmc_netcdf_define(&netcdf, &format->fixed[i],
                                        (sgmc_storage){.blank = i == SGMC_FIXED_CHECKPOINTS}));
    hid_t model = sgmc_netcdf_open_group(&netcdf, "model");
    netcdf.failed = netcdf.failed || !sgmc_description_write(netcdf.file, model, header);
    H5Gclose(model);
    *room = set_aside(&netcdf, format->stored_count * SGMC_EXTENT_BYTES);
    sgmc_netcdf_check(&netcdf, H5Fclose(netcdf.file));
    return !netcdf.failed;
}
