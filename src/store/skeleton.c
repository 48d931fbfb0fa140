#include "store/skeleton.h"

#include "store/description.h"

#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

enum {
    /* Wider blocks are split, which keeps chunks under HDF5's 4 GB and one parameter's history
     * within a small part of the file. */
    CHUNK_BYTES = 64 << 20,
    METADATA_BYTES = 64 << 10,
    HEADER_BYTES = 512, /* above what the object header of a dataset takes */
    NUMBERING_PIECE = 1 << 13,
};

typedef struct {
    const sgmc_run_header *header;
    const sgmc_format *format;
    sgmc_pool *pool;
    sgmc_skeleton *skeleton;
    hid_t file;
    int64_t *numbers; /* [NUMBERING_PIECE] */
    bool failed;
} builder;

/* HDF5 rejects a negative identifier, so a run of calls needs one check, at its end. */
static hid_t check(builder *build, hid_t result) {
    build->failed |= result < 0;
    return result;
}

static hid_t create_access(size_t metadata_bytes) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    /* Newer versions have checksums and an "open" flag, and neither survives a kill. */
    H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110);
    H5Pset_cache(access, 0, 0, 0, 1);
    H5Pset_sieve_buf_size(access, 0);
    H5Pset_meta_block_size(access, metadata_bytes);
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

/* The shape of a growing variable's chunks; returns their elements for one draw. */
static size_t shape_chunk(const sgmc_variable *variable, hsize_t *chunk) {
    size_t draws = variable->axes[0].length, count = 1;
    size_t room = SGMC_MAX(CHUNK_BYTES / (draws * variable->width), 1);
    chunk[0] = draws;
    chunk[1] = 1;
    for (int axis = variable->rank - 1; axis >= 2; axis--) {
        size_t length = variable->axes[axis].length, pieces = (length + room - 1) / room;
        chunk[axis] = (length + pieces - 1) / pieces;
        count *= chunk[axis];
        room = pieces > 1 ? 1 : room / length;
    }
    return count;
}

/* Creates a dataset that no group names yet. One that grows starts with no draws. */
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
        extent[0] = 0;
        limit[0] = H5S_UNLIMITED;
        shape_chunk(variable, chunk);
        H5Pset_chunk(creation, variable->rank, chunk);
    }
    H5Pset_fill_time(creation, grows ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC);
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

static uint64_t find_chunk(builder *build, hid_t dataset, const hsize_t *corner) {
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    unsigned filters = 0;
    check(build, H5Dget_chunk_info_by_coord(dataset, corner, &filters, &address, &size));
    build->failed |= address == HADDR_UNDEF;
    return address;
}

/* Appends the variable's tiles; only counts them while there is no array for them. */
static void find_tiles(builder *build, hid_t dataset, const sgmc_variable *variable) {
    sgmc_skeleton *skeleton = build->skeleton;
    hsize_t chunk[4], corner[4] = {0}, shape[4];
    size_t width = variable->width, stride = variable->count ? shape_chunk(variable, chunk) : 0;
    for (size_t first = 0, count = 0; first < variable->count; first += count) {
        count = sgmc_format_find_box(variable->rank - 2, variable->axes + 2, first, stride,
                                     corner + 2, shape);
        size_t index = skeleton->tile_count++;
        if (!skeleton->tiles)
            continue;
        uint64_t *addresses = SGMC_TAKE(build->pool, uint64_t, build->header->chains);
        build->failed |= !addresses;
        for (corner[1] = 0; corner[1] < build->header->chains && !build->failed; corner[1]++)
            addresses[corner[1]] = find_chunk(build, dataset, corner);
        skeleton->tiles[index] = (sgmc_tile){variable->offset + first * width, count * width,
                                             stride * width, width, addresses};
    }
}

/* Lists what grows, with each group's `draw` coordinate before its first variable. */
static size_t list_growing(const builder *build, sgmc_variable *list) {
    size_t count = 0;
    const sgmc_format *format = build->format;
    for (size_t i = 0; i < format->growing_count; i++) {
        /* Starting at the blocks makes /posterior the first group. */
        const sgmc_variable *variable =
            &format->growing[(SGMC_GROWING_BLOCKS + i) % format->growing_count];
        if (!variable->count)
            continue;
        if (!count || strcmp(variable->group, list[count - 1].group) != 0)
            list[count++] = (sgmc_variable){.group = variable->group,
                                            .name = variable->axes[0].name,
                                            .type = H5T_NATIVE_INT64,
                                            .width = sizeof(int64_t),
                                            .rank = 1,
                                            .axes = {variable->axes[0]}};
        list[count++] = *variable;
    }
    return count;
}

static void place_growing(builder *build, hid_t dataset, const sgmc_variable *variable) {
    sgmc_skeleton *skeleton = build->skeleton;
    build->failed |= !sgmc_skeleton_extend(dataset, 1);
    if (variable->rank > 1) {
        link_variable(build, dataset, variable);
        find_tiles(build, dataset, variable);
        return;
    }
    hid_t group = open_group(build, variable->group);
    link_scale(build, dataset, group, variable->name);
    H5Gclose(group);
    skeleton->numberings[skeleton->numbering_count++] = find_chunk(build, dataset, &(hsize_t){0});
}

static void create_growing(builder *build) {
    sgmc_skeleton *skeleton = build->skeleton;
    size_t room = build->format->growing_count + SGMC_DRAW_GROUPS;
    for (size_t i = 0; i < build->format->growing_count; i++)
        find_tiles(build, H5I_INVALID_HID, &build->format->growing[i]);
    skeleton->tiles = SGMC_TAKE(build->pool, sgmc_tile, skeleton->tile_count);
    skeleton->tile_count = 0;
    skeleton->growing = SGMC_TAKE(build->pool, const char *, room);
    sgmc_variable *list = SGMC_TAKE(build->pool, sgmc_variable, room);
    hid_t *datasets = SGMC_TAKE(build->pool, hid_t, room);
    if (build->pool->failed)
        return;
    skeleton->growing_count = list_growing(build, list);
    /* With their headers back to back, a flush changes all the extents in one write. */
    for (size_t i = 0; i < skeleton->growing_count; i++)
        datasets[i] = create_dataset(build, &list[i], true);
    for (size_t i = 0; i < skeleton->growing_count; i++) {
        skeleton->growing[i] = sgmc_pool_format(build->pool, "%s/%s", list[i].group, list[i].name);
        if (!build->failed)
            place_growing(build, datasets[i], &list[i]);
        H5Dclose(datasets[i]);
    }
}

static void create_fixed(builder *build) {
    for (size_t i = 0; i < SGMC_FIXED_COUNT && !build->failed; i++) {
        const sgmc_variable *variable = &build->format->fixed[i];
        if (!variable->count)
            continue;
        hid_t dataset = create_dataset(build, variable, false);
        link_variable(build, dataset, variable);
        build->skeleton->fixed[i] = H5Dget_offset(dataset);
        build->failed |= build->skeleton->fixed[i] == HADDR_UNDEF;
        H5Dclose(dataset);
    }
}

bool sgmc_skeleton_create(const char *path, const sgmc_run_header *header,
                          const sgmc_format *format, sgmc_pool *pool, sgmc_skeleton *skeleton) {
    *skeleton = (sgmc_skeleton){0};
    builder build = {.header = header, .format = format, .pool = pool, .skeleton = skeleton};
    if (!(build.numbers = SGMC_TAKE(pool, int64_t, NUMBERING_PIECE)))
        return false;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(creation, false);
    hid_t access = create_access(METADATA_BYTES + HEADER_BYTES * format->growing_count);
    build.file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    if (build.file < 0)
        return false;
    create_growing(&build);
    create_fixed(&build);
    hid_t model = open_group(&build, "model");
    build.failed = build.failed || !sgmc_description_write(build.file, model, header);
    H5Gclose(model);
    check(&build, H5Fclose(build.file));
    return !build.failed && !pool->failed;
}

hid_t sgmc_skeleton_open(const char *path) {
    hid_t access = create_access(METADATA_BYTES);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, access);
    H5Pclose(access);
    return file;
}

bool sgmc_skeleton_extend(hid_t dataset, size_t draws) {
    hsize_t extent[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    bool known = H5Sget_simple_extent_dims(space, extent, NULL) > 0;
    H5Sclose(space);
    extent[0] = draws;
    return known && H5Dset_extent(dataset, extent) >= 0;
}
