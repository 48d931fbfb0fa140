#include "store/file.h"

#include "core/moments.h"
#include "core/watch.h"
#include "store/description.h"
#include "store/extents.h"
#include "store/plan.h"
#include "store/skeleton.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A chunk holds every draw of at least one number, in under 4 GB. */
enum { MOST_DRAWS = 500 * 1000 * 1000 };

static sgmc_status describe(sgmc_file *file, sgmc_error *error) {
    file->record_size = sgmc_record_shape_of(&file->header).size;
    if (!sgmc_format_describe(&file->header, &file->pool, &file->format))
        return SGMC_OUT_OF_MEMORY(error);
    file->scratch = SGMC_TAKE(&file->pool, double, SGMC_SCRATCH_COUNT);
    file->extents = SGMC_TAKE(&file->pool, uint64_t, file->format.stored_count);
    return file->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

static bool find_extents(sgmc_file *file) {
    for (size_t i = 0; i < file->format.stored_count; i++)
        if (!(file->extents[i] = sgmc_extents_find(&file->disk, file->map.headers[i])))
            return false;
    return true;
}

/* An HDF5 dataset cannot have chunks and no rows, so a row of NaN shows until the first commit. */
static void write_blank_row(sgmc_file *file, const sgmc_tile *tile) {
    size_t filled = SGMC_MIN(tile->bytes, SGMC_SCRATCH_BYTES);
    for (size_t i = 0; i < filled / tile->width; i++) {
        if (tile->width == sizeof(float))
            ((float *)file->scratch)[i] = NAN;
        else
            ((double *)file->scratch)[i] = NAN;
    }
    for (size_t chain = 0; chain < file->header.chains; chain++)
        for (size_t done = 0; done < tile->bytes; done += filled)
            sgmc_disk_write(&file->disk, tile->addresses[chain] + done, file->scratch,
                            SGMC_MIN(filled, tile->bytes - done));
}

static bool build(sgmc_file *file) {
    const char *draft = file->disk.file.draft;
    uint64_t room = 0;
    hid_t id = H5I_INVALID_HID;
    if (!sgmc_skeleton_create(draft, &file->header, &file->format, &room) ||
        sgmc_hdf5_open(draft, &id, &(sgmc_error){""}) != SGMC_OK)
        return false;
    const bool mapped = sgmc_map_find(id, &file->format, &file->pool, &file->map);
    H5Fclose(id);
    if (mapped)
        sgmc_extents_gather(&file->disk, file->map.headers, file->format.stored_count, room);
    return mapped && find_extents(file);
}

sgmc_status sgmc_file_create(sgmc_file *file, const char *path, const sgmc_run_header *header,
                             sgmc_error *error) {
    if (!header->chains || !header->draws || header->draws > MOST_DRAWS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a run file holds at least one chain, of 1 to %d draws; change --draws",
                         MOST_DRAWS);
    file->header = *header;
    sgmc_description_hold(header);
    SGMC_TRY(describe(file, error));
    SGMC_TRY(sgmc_disk_begin(&file->disk, path, sgmc_plan_bytes(header), error));
    errno = 0;
    if (!build(file))
        sgmc_disk_fail(&file->disk);
    if (file->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_disk_reserve(&file->disk);
    for (size_t i = 0; i < file->map.tile_count && !file->disk.failure; i++)
        write_blank_row(file, &file->map.tiles[i]);
    if (header->inputs)
        sgmc_file_put(file, sgmc_format_find_all(&file->format, SGMC_FIXED_INPUTS), header->inputs);
    return sgmc_disk_check(&file->disk, error);
}

static sgmc_status read_layout(sgmc_file *file, hid_t id, const char *path, sgmc_error *error) {
    SGMC_TRY(sgmc_description_read(id, path, &file->pool, &file->header, error));
    SGMC_TRY(describe(file, error));
    if (sgmc_map_find(id, &file->format, &file->pool, &file->map) && find_extents(file))
        return SGMC_OK;
    if (file->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    return SGMC_FAIL(
        error, SGMC_BAD_DATA,
        "%s is damaged, or another tool has rewritten it; use the file as sgmc left it", path);
}

sgmc_status sgmc_file_open(sgmc_file *file, const char *path, bool to_write, sgmc_error *error) {
    hid_t id = H5I_INVALID_HID;
    sgmc_watch(path);
    sgmc_status status = sgmc_hdf5_open(path, &id, error);
    if (status == SGMC_OK)
        status = sgmc_disk_open(&file->disk, path, to_write, error);
    if (status == SGMC_OK)
        status = read_layout(file, id, path, error);
    H5Fclose(id);
    sgmc_watch(NULL);
    SGMC_TRY(status);
    file->numbered = file->shown =
        sgmc_format_count_draws(sgmc_file_get_whole(file, SGMC_FIXED_STATE, 0), file->map.draws);
    return sgmc_disk_check(&file->disk, error);
}

void sgmc_file_close(sgmc_file *file) {
    sgmc_disk_close(&file->disk);
    sgmc_description_release(&file->header);
    sgmc_pool_release(&file->pool);
}

void sgmc_file_put(sgmc_file *file, sgmc_span span, const void *values) {
    const size_t width = file->format.fixed[span.fixed].width;
    sgmc_disk_write(&file->disk, file->map.fixed[span.fixed] + span.first * width, values,
                    span.count * width);
}

void sgmc_file_get(sgmc_file *file, sgmc_span span, void *values) {
    const size_t width = file->format.fixed[span.fixed].width;
    sgmc_disk_read(&file->disk, file->map.fixed[span.fixed] + span.first * width, values,
                   span.count * width);
}

void sgmc_file_put_whole(sgmc_file *file, sgmc_fixed fixed, size_t index, uint64_t value) {
    sgmc_file_put(file, (sgmc_span){fixed, index, 1}, &value);
}

uint64_t sgmc_file_get_whole(sgmc_file *file, sgmc_fixed fixed, size_t index) {
    uint64_t value = 0;
    sgmc_file_get(file, (sgmc_span){fixed, index, 1}, &value);
    return value;
}

static void put_tile(sgmc_file *file, const sgmc_tile *tile, uint64_t address, size_t count,
                     const char *records) {
    size_t most = SGMC_MAX(SGMC_SCRATCH_BYTES / tile->stride, 1);
    for (size_t first = 0; first < count; first += most) {
        size_t rows = SGMC_MIN(most, count - first);
        const char *source = records + first * file->record_size + tile->offset;
        if (rows > 1) {
            char *gathered = file->scratch;
            for (size_t row = 0; row < rows; row++)
                memcpy(gathered + row * tile->stride, source + row * file->record_size,
                       tile->bytes);
            source = gathered;
        }
        sgmc_disk_write(&file->disk, address + first * tile->stride, source,
                        (rows - 1) * tile->stride + tile->bytes);
    }
}

void sgmc_file_put_records(sgmc_file *file, size_t chain, size_t first, size_t count,
                           const char *records) {
    for (size_t i = 0; i < file->map.tile_count; i++) {
        const sgmc_tile *tile = &file->map.tiles[i];
        put_tile(file, tile, tile->addresses[chain] + first * tile->stride, count, records);
    }
}

void sgmc_file_number(sgmc_file *file, size_t draws) {
    int64_t *numbers = file->scratch;
    while (file->numbered < draws) {
        const size_t first = file->numbered, count = SGMC_MIN(SGMC_SCRATCH_COUNT, draws - first);
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)(first + i);
        for (size_t i = 0; i < file->map.numbering_count; i++)
            sgmc_disk_write(&file->disk, file->map.numberings[i] + first * sizeof *numbers, numbers,
                            count * sizeof *numbers);
        file->numbered += count;
    }
}

void sgmc_file_show(sgmc_file *file, size_t draws) {
    if (draws <= file->shown)
        return;
    sgmc_extents_set(&file->disk, file->extents, file->format.stored_count, draws);
    file->shown = draws;
}

uint64_t sgmc_file_pool_moments(sgmc_file *file, const uint64_t *counts) {
    enum { PIECE = SGMC_SCRATCH_COUNT / 4 };
    double *mean = file->scratch, *squares = mean + PIECE;
    double *chain_mean = squares + PIECE, *chain_variance = chain_mean + PIECE;
    size_t size = file->header.layout.size;
    uint64_t total = 0;
    for (size_t first = 0; first < size; first += PIECE) {
        size_t count = SGMC_MIN(PIECE, size - first);
        memset(mean, 0, sizeof(double) * 2 * PIECE);
        total = 0;
        for (size_t chain = 0; chain < file->header.chains; chain++) {
            size_t element = chain * size + first;
            sgmc_file_get(file, (sgmc_span){SGMC_FIXED_CHAIN_MEAN, element, count}, chain_mean);
            sgmc_file_get(file, (sgmc_span){SGMC_FIXED_CHAIN_VARIANCE, element, count},
                          chain_variance);
            sgmc_moments_merge(count, total, mean, squares, counts[chain], chain_mean,
                               chain_variance);
            total += counts[chain];
        }
        if (!total)
            break;
        sgmc_moments_variance(count, total, squares, squares);
        sgmc_file_put(file, (sgmc_span){SGMC_FIXED_POOLED_MEAN, first, count}, mean);
        sgmc_file_put(file, (sgmc_span){SGMC_FIXED_POOLED_VARIANCE, first, count}, squares);
    }
    return total;
}
