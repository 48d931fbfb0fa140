#include "store/map.h"

#include "core/watch.h"

#include <string.h>

typedef struct {
    hid_t file;
    hsize_t file_bytes;
    sgmc_pool *pool;
    sgmc_map *map;
    bool failed;
} finder;

static uint64_t check_range(finder *find, haddr_t address, size_t bytes) {
    find->failed |= !address || address > find->file_bytes || bytes > find->file_bytes - address;
    return address;
}

static hid_t open_dataset(finder *find, const sgmc_variable *variable, size_t *draws) {
    hid_t dataset = sgmc_format_open(find->file, variable, draws), type = H5Dget_type(dataset);
    find->failed |= dataset < 0 || H5Tequal(type, variable->type) <= 0;
    H5Tclose(type);
    return dataset;
}

static void check_chunks(finder *find, hid_t dataset, const sgmc_variable *variable) {
    hsize_t expected[4] = {0}, chunk[4] = {0};
    sgmc_format_shape_chunk(variable, expected);
    hid_t creation = H5Dget_create_plist(dataset);
    find->failed |= H5Pget_chunk(creation, variable->rank, chunk) != variable->rank ||
                    memcmp(chunk, expected, sizeof chunk) != 0 || H5Pget_nfilters(creation) != 0;
    H5Pclose(creation);
}

static uint64_t find_chunk(finder *find, hid_t dataset, const hsize_t *corner, size_t bytes) {
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    unsigned filters = 0;
    sgmc_watch_renew();
    if (!find->failed)
        H5Dget_chunk_info_by_coord(dataset, corner, &filters, &address, &size);
    return check_range(find, address, bytes);
}

/* Appends the variable's tiles; only counts them while there is no array for them. */
static void find_tiles(finder *find, hid_t dataset, const sgmc_variable *variable) {
    sgmc_map *map = find->map;
    hsize_t chunk[4], corner[4] = {0}, shape[4];
    const size_t width = variable->width, stride = sgmc_format_shape_chunk(variable, chunk);
    const size_t draws = variable->axes[0].length, chains = variable->axes[1].length;
    for (size_t first = 0, count = 0; first < variable->count && !find->failed; first += count) {
        count = sgmc_format_find_box(variable->rank - 2, variable->axes + 2, first, stride,
                                     corner + 2, shape);
        size_t index = map->tile_count++;
        if (!map->tiles)
            continue;
        uint64_t *addresses = SGMC_TAKE(find->pool, uint64_t, chains);
        find->failed |= !addresses;
        for (corner[1] = 0; corner[1] < chains && !find->failed; corner[1]++)
            addresses[corner[1]] = find_chunk(find, dataset, corner, draws * stride * width);
        map->tiles[index] = (sgmc_tile){variable->offset + first * width, count * width,
                                        stride * width, width, addresses};
    }
}

static void find_growing(finder *find, const sgmc_variable *variable, uint64_t *header) {
    sgmc_map *map = find->map;
    hid_t dataset = open_dataset(find, variable, &map->draws);
    hobj_ref_t reference = 0; /* which is the header's address, in every version of HDF5 */
    H5Rcreate(&reference, dataset, ".", H5R_OBJECT, -1);
    *header = check_range(find, reference, 1);
    check_chunks(find, dataset, variable);
    if (variable->rank > 1)
        find_tiles(find, dataset, variable);
    else
        map->numberings[map->numbering_count++] =
            find_chunk(find, dataset, &(hsize_t){0}, variable->axes[0].length * variable->width);
    H5Dclose(dataset);
}

static uint64_t find_fixed(finder *find, const sgmc_variable *variable) {
    hid_t dataset = open_dataset(find, variable, NULL);
    const haddr_t address = H5Dget_offset(dataset);
    H5Dclose(dataset);
    return check_range(find, address, sgmc_format_bytes(variable));
}

bool sgmc_map_find(hid_t file, const sgmc_format *format, sgmc_pool *pool, sgmc_map *map) {
    *map = (sgmc_map){.draws = format->stored[0].axes[0].length};
    finder find = {.file = file, .pool = pool, .map = map};
    H5Fget_filesize(file, &find.file_bytes);
    for (size_t i = 0; i < SGMC_FIXED_COUNT && !find.failed; i++)
        if (format->fixed[i].count)
            map->fixed[i] = find_fixed(&find, &format->fixed[i]);
    for (size_t i = 0; i < format->stored_count; i++)
        if (format->stored[i].rank > 1)
            find_tiles(&find, H5I_INVALID_HID, &format->stored[i]);
    map->tiles = SGMC_TAKE(pool, sgmc_tile, map->tile_count);
    map->tile_count = 0;
    map->numberings = SGMC_TAKE(pool, uint64_t, format->stored_count);
    map->headers = SGMC_TAKE(pool, uint64_t, format->stored_count);
    for (size_t i = 0; i < format->stored_count && !pool->failed && !find.failed; i++)
        find_growing(&find, &format->stored[i], &map->headers[i]);
    return !find.failed && !pool->failed;
}
