#include "store/netcdf.h"

#include "store/description.h"

#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

enum { METADATA_BYTES = 64 << 10, NUMBERING_PIECE = 1 << 13 };

hid_t sgmc_netcdf_check(sgmc_netcdf *netcdf, hid_t result) {
    netcdf->failed |= result < 0;
    return result;
}

static hid_t create_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    /* Newer versions have checksums and an "open" flag, and neither survives a kill. */
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
    H5Pset_cache(access, 0, 0, 0, 1);
    H5Pset_sieve_buf_size(access, 0);
    H5Pset_meta_block_size(access, METADATA_BYTES);
    /* A write that a kill cuts short ends at a page, and so never inside a number. */
    H5Pset_alignment(access, 1, sizeof(double));
    return access;
}

static hid_t create_ordered(hid_t kind) {
    hid_t creation = H5Pcreate(kind);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

sgmc_netcdf sgmc_netcdf_create(const char *path) {
    hid_t creation = create_ordered(H5P_FILE_CREATE), access = create_access();
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return (sgmc_netcdf){file, file < 0};
}

hid_t sgmc_netcdf_open_group(sgmc_netcdf *netcdf, const char *name) {
    if (H5Lexists(netcdf->file, name, H5P_DEFAULT) > 0)
        return sgmc_netcdf_check(netcdf, H5Gopen2(netcdf->file, name, H5P_DEFAULT));
    hid_t creation = create_ordered(H5P_GROUP_CREATE);
    hid_t group = sgmc_netcdf_check(
        netcdf, H5Gcreate2(netcdf->file, name, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    return group;
}

/* Creates a dataset that no group names yet.  */
static hid_t create_dataset(sgmc_netcdf *netcdf, const sgmc_variable *variable,
                            sgmc_storage storage) {
    hsize_t extent[4] = {0}, limit[4] = {0};
    for (int axis = 0; axis < variable->rank; axis++)
        extent[axis] = limit[axis] = variable->axes[axis].length;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5T_class_t kind = H5Tget_class(variable->type);
    if (kind == H5T_FLOAT)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN});
    if (storage.grows) {
        extent[0] = 1;
        limit[0] = H5S_UNLIMITED;
    }
    if (storage.chunk)
        H5Pset_chunk(creation, variable->rank, storage.chunk);
    H5Pset_fill_time(creation, storage.blank ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC);
    hid_t space = H5Screate_simple(variable->rank, extent, limit);
    hid_t dataset = sgmc_netcdf_check(
        netcdf, H5Dcreate_anon(netcdf->file, variable->type, space, creation, H5P_DEFAULT));
    H5Sclose(space);
    H5Pclose(creation);
    return dataset;
}

/* Chains and draws count from 0, as in ArviZ; other positions from 1, as in parameters' names. */
static void write_numbers(sgmc_netcdf *netcdf, hid_t scale, const sgmc_axis *axis) {
    const int64_t origin = strcmp(axis->name, "chain") != 0 && strcmp(axis->name, "draw") != 0;
    int64_t numbers[NUMBERING_PIECE];
    hid_t space = H5Dget_space(scale);
    for (hsize_t first = 0; first < axis->length && !netcdf->failed; first += NUMBERING_PIECE) {
        hsize_t count = SGMC_MIN(axis->length - first, NUMBERING_PIECE);
        for (hsize_t i = 0; i < count; i++)
            numbers[i] = origin + (int64_t)(first + i);
        hid_t piece = H5Screate_simple(1, &count, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL);
        sgmc_netcdf_check(netcdf,
                          H5Dwrite(scale, H5T_NATIVE_INT64, piece, space, H5P_DEFAULT, numbers));
        H5Sclose(piece);
    }
    H5Sclose(space);
}

static void link_scale(sgmc_netcdf *netcdf, hid_t scale, hid_t group, const char *name) {
    sgmc_netcdf_check(netcdf, H5Olink(scale, group, name, H5P_DEFAULT, H5P_DEFAULT));
    sgmc_netcdf_check(netcdf, H5DSset_scale(scale, name));
}

static hid_t open_scale(sgmc_netcdf *netcdf, hid_t group, const sgmc_axis *axis) {
    if (H5Lexists(group, axis->name, H5P_DEFAULT) > 0)
        return sgmc_netcdf_check(netcdf, H5Dopen2(group, axis->name, H5P_DEFAULT));
    hid_t text = sgmc_description_text_type();
    sgmc_variable variable = {
        .type = axis->labels ? text : H5T_NATIVE_INT64, .rank = 1, .axes = {*axis}};
    hid_t scale = create_dataset(netcdf, &variable, (sgmc_storage){0});
    if (axis->labels)
        sgmc_netcdf_check(netcdf, H5Dwrite(scale, text, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                           (const void *)axis->labels));
    else
        write_numbers(netcdf, scale, axis);
    H5Tclose(text);
    link_scale(netcdf, scale, group, axis->name);
    return scale;
}

hid_t sgmc_netcdf_define(sgmc_netcdf *netcdf, const sgmc_variable *variable, sgmc_storage storage) {
    hid_t dataset = create_dataset(netcdf, variable, storage);
    hid_t group = sgmc_netcdf_open_group(netcdf, variable->group);
    const bool coordinate =
        variable->rank == 1 && strcmp(variable->name, variable->axes[0].name) == 0;
    if (coordinate)
        link_scale(netcdf, dataset, group, variable->name);
    else
        sgmc_netcdf_check(netcdf,
                          H5Olink(dataset, group, variable->name, H5P_DEFAULT, H5P_DEFAULT));
    for (int axis = 0; axis < variable->rank && !coordinate && !netcdf->failed; axis++) {
        hid_t scale = open_scale(netcdf, group, &variable->axes[axis]);
        sgmc_netcdf_check(netcdf, H5DSattach_scale(dataset, scale, (unsigned)axis));
        H5Dclose(scale);
    }
    H5Gclose(group);
    return dataset;
}
