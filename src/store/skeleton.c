#include "store/skeleton.h"

#include "store/description.h"
#include "store/extents.h"

#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

enum { METADATA_BYTES = 64 << 10, NUMBERING_PIECE = 1 << 13 };

typedef struct {
    const sgmc_format *format;
    hid_t file;
    int64_t *numbers; /* [NUMBERING_PIECE] */
    bool failed;
} builder;

/* HDF5 rejects a negative identifier, so a run of calls needs one check, at its end. */
static hid_t check(builder *build, hid_t result) {
    build->failed |= result < 0;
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

static hid_t open_group(builder *build, const char *name) {
    if (H5Lexists(build->file, name, H5P_DEFAULT) > 0)
        return check(build, H5Gopen2(build->file, name, H5P_DEFAULT));
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    hid_t group = check(build, H5Gcreate2(build->file, name, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    return group;
}

/* Creates a dataset that no group names yet. One that grows starts with one draw. */
static hid_t create_dataset(builder *build, const sgmc_variable *variable, bool grows) {
    hsize_t extent[4] = {0}, limit[4] = {0}, chunk[4] = {0};
    for (int axis = 0; axis < variable->rank; axis++)
        extent[axis] = limit[axis] = variable->axes[axis].length;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5T_class_t kind = H5Tget_class(variable->type);
    if (kind == H5T_FLOAT)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){NAN});
    if (grows) {
        extent[0] = 1;
        limit[0] = H5S_UNLIMITED;
        sgmc_format_shape_chunk(variable, chunk);
        H5Pset_chunk(creation, variable->rank, chunk);
    }
    const bool blank = grows || variable == &build->format->fixed[SGMC_FIXED_CHECKPOINTS];
    H5Pset_fill_time(creation, blank ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC);
    hid_t space = H5Screate_simple(variable->rank, extent, limit);
    hid_t dataset =
        check(build, H5Dcreate_anon(build->file, variable->type, space, creation, H5P_DEFAULT));
    H5Sclose(space);
    H5Pclose(creation);
    return dataset;
}

/* Chains and draws count from 0, as in ArviZ; other positions from 1, as in parameters' names. */
static void write_numbers(builder *build, hid_t scale, const sgmc_axis *axis) {
    int64_t origin = strcmp(axis->name, "chain") != 0;
    hid_t space = H5Dget_space(scale);
    for (hsize_t first = 0; first < axis->length && !build->failed; first += NUMBERING_PIECE) {
        hsize_t count = SGMC_MIN(axis->length - first, NUMBERING_PIECE);
        for (hsize_t i = 0; i < count; i++)
            build->numbers[i] = origin + (int64_t)(first + i);
        hid_t piece = H5Screate_simple(1, &count, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, NULL, &count, NULL);
        check(build, H5Dwrite(scale, H5T_NATIVE_INT64, piece, space, H5P_DEFAULT, build->numbers));
        H5Sclose(piece);
    }
    H5Sclose(space);
}

static void link_scale(builder *build, hid_t scale, hid_t group, const char *name) {
    check(build, H5Olink(scale, group, name, H5P_DEFAULT, H5P_DEFAULT));
    check(build, H5DSset_scale(scale, name));
}

static hid_t open_scale(builder *build, hid_t group, const sgmc_axis *axis) {
    if (H5Lexists(group, axis->name, H5P_DEFAULT) > 0)
        return check(build, H5Dopen2(group, axis->name, H5P_DEFAULT));
    hid_t text = sgmc_description_text_type();
    sgmc_variable variable = {
        .type = axis->labels ? text : H5T_NATIVE_INT64, .rank = 1, .axes = {*axis}};
    hid_t scale = create_dataset(build, &variable, false);
    if (axis->labels)
        check(build,
              H5Dwrite(scale, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, (const void *)axis->labels));
    else
        write_numbers(build, scale, axis);
    H5Tclose(text);
    link_scale(build, scale, group, axis->name);
    return scale;
}

/* Names the dataset, and gives every axis its coordinates. */
static void link_variable(builder *build, hid_t dataset, const sgmc_variable *variable) {
    hid_t group = open_group(build, variable->group);
    check(build, H5Olink(dataset, group, variable->name, H5P_DEFAULT, H5P_DEFAULT));
    for (int axis = 0; axis < variable->rank && !build->failed; axis++) {
        hid_t scale = open_scale(build, group, &variable->axes[axis]);
        check(build, H5DSattach_scale(dataset, scale, (unsigned)axis));
        H5Dclose(scale);
    }
    H5Gclose(group);
}

static void create_growing(builder *build, const sgmc_variable *variable) {
    hid_t dataset = create_dataset(build, variable, true);
    if (variable->rank > 1) {
        link_variable(build, dataset, variable);
    } else {
        hid_t group = open_group(build, variable->group);
        link_scale(build, dataset, group, variable->name);
        H5Gclose(group);
    }
    H5Dclose(dataset);
}

static void create_fixed(builder *build, const sgmc_variable *variable) {
    hid_t dataset = create_dataset(build, variable, false);
    link_variable(build, dataset, variable);
    H5Dclose(dataset);
}

/* Lengthens the file by pages that HDF5 will not use, and returns their address. */
static uint64_t set_aside(builder *build, size_t bytes) {
    haddr_t end = 0;
    check(build, H5Fget_eoa(build->file, &end));
    check(build, H5Fincrement_filesize(build->file, SGMC_PAGE_BYTES + bytes));
    return sgmc_round_up(end, SGMC_PAGE_BYTES);
}

bool sgmc_skeleton_create(const char *path, const sgmc_run_header *header,
                          const sgmc_format *format, sgmc_pool *pool, uint64_t *room) {
    builder build = {.format = format};
    if (!(build.numbers = SGMC_TAKE(pool, int64_t, NUMBERING_PIECE)))
        return false;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    hid_t access = create_access();
    build.file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    if (build.file < 0)
        return false;
    for (size_t i = 0; i < format->stored_count && !build.failed; i++)
        create_growing(&build, &format->stored[i]);
    for (size_t i = 0; i < SGMC_FIXED_COUNT && !build.failed; i++)
        if (format->fixed[i].count)
            create_fixed(&build, &format->fixed[i]);
    hid_t model = open_group(&build, "model");
    build.failed = build.failed || !sgmc_description_write(build.file, model, header);
    H5Gclose(model);
    *room = set_aside(&build, format->stored_count * SGMC_EXTENT_BYTES);
    check(&build, H5Fclose(build.file));
    return !build.failed;
}
