/* Every number is written once, at its address, and only then shown: draws by the extent of their
 * datasets, and the rest by a count or a flag. */
#include "store/writer.h"

#include "core/moments.h"
#include "store/disk.h"
#include "store/plan.h"
#include "store/skeleton.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    SCRATCH_COUNT = 1 << 15, /* doubles */
    SCRATCH_BYTES = SCRATCH_COUNT * sizeof(double),
    QUEUE_BYTES = 4 << 20, /* of all chains together */
    /* A chunk holds every draw of at least one number, in under 4 GB. */
    MOST_DRAWS = 500 * 1000 * 1000,
};

typedef struct {
    size_t written, queued; /* draws in the file, and after those in `queue` */
    char *queue;            /* small records wait here, to share their system calls */
    uint64_t moment_count;
    bool finished, shown;
} chain_state;

struct sgmc_writer {
    const sgmc_run_header *header;
    sgmc_format format;
    sgmc_skeleton skeleton;
    sgmc_disk disk;
    hid_t file;      /* open only to change extents */
    hid_t *datasets; /* [skeleton.growing_count] */
    size_t record_size, queue_capacity;
    size_t committed;       /* draws of each chain */
    size_t finished, shown; /* chains */
    chain_state *chains;
    void *scratch;
    sgmc_pool pool;
};

static uint64_t address_of(const sgmc_writer *writer, sgmc_fixed fixed, size_t element) {
    return writer->skeleton.fixed[fixed] + element * writer->format.fixed[fixed].width;
}

static void put_fixed(sgmc_writer *writer, sgmc_fixed fixed, size_t first, size_t count,
                      const void *values) {
    sgmc_disk_write(&writer->disk, address_of(writer, fixed, first), values,
                    count * writer->format.fixed[fixed].width);
}

static void put_flag(sgmc_writer *writer, sgmc_fixed fixed, size_t index, uint64_t value) {
    put_fixed(writer, fixed, index, 1, &value);
}

/* An HDF5 dataset cannot have chunks and no rows, so a row of NaN shows until the first commit. */
static void write_blank_row(sgmc_writer *writer, const sgmc_tile *tile) {
    size_t filled = SGMC_MIN(tile->bytes, SCRATCH_BYTES);
    for (size_t i = 0; i < filled / tile->width; i++) {
        if (tile->width == sizeof(float))
            ((float *)writer->scratch)[i] = NAN;
        else
            ((double *)writer->scratch)[i] = NAN;
    }
    for (size_t chain = 0; chain < writer->header->chains; chain++)
        for (size_t done = 0; done < tile->bytes; done += filled)
            sgmc_disk_write(&writer->disk, tile->addresses[chain] + done, writer->scratch,
                            SGMC_MIN(filled, tile->bytes - done));
}

static bool open_datasets(sgmc_writer *writer) {
    const sgmc_skeleton *skeleton = &writer->skeleton;
    writer->file = sgmc_skeleton_open(writer->disk.file.draft);
    writer->datasets = SGMC_TAKE(&writer->pool, hid_t, skeleton->growing_count);
    if (writer->file < 0 || !writer->datasets)
        return false;
    for (size_t i = 0; i < skeleton->growing_count; i++)
        if ((writer->datasets[i] = H5Dopen2(writer->file, skeleton->growing[i], H5P_DEFAULT)) < 0)
            return false;
    return true;
}

static sgmc_status create_file(sgmc_writer *writer, const char *path, bool replace,
                               sgmc_error *error) {
    sgmc_disk *disk = &writer->disk;
    SGMC_TRY(sgmc_disk_begin(disk, path, replace, sgmc_plan_bytes(writer->header), error));
    errno = 0;
    if (!sgmc_skeleton_create(disk->file.draft, writer->header, &writer->format, &writer->pool,
                              &writer->skeleton) ||
        !open_datasets(writer))
        sgmc_disk_fail(disk);
    if (writer->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_disk_reserve(disk);
    for (size_t i = 0; i < writer->skeleton.tile_count && !disk->failure; i++)
        write_blank_row(writer, &writer->skeleton.tiles[i]);
    return sgmc_disk_install(disk, error);
}

static bool take_memory(sgmc_writer *writer) {
    size_t chains = writer->header->chains;
    writer->record_size = sgmc_record_shape_of(writer->header).size;
    writer->queue_capacity = SGMC_MIN(QUEUE_BYTES / chains, SCRATCH_BYTES) / writer->record_size;
    size_t queue_bytes = writer->queue_capacity * writer->record_size;
    char *queues = sgmc_pool_take(&writer->pool, chains, queue_bytes);
    writer->chains = SGMC_TAKE(&writer->pool, chain_state, chains);
    writer->scratch = SGMC_TAKE(&writer->pool, double, SCRATCH_COUNT);
    if (writer->pool.failed)
        return false;
    for (size_t chain = 0; chain < chains; chain++)
        writer->chains[chain].queue = queues + chain * queue_bytes;
    return sgmc_format_describe(writer->header, &writer->pool, &writer->format);
}

sgmc_status sgmc_writer_create(const char *path, bool replace, const sgmc_run_header *header,
                               sgmc_writer **writer, sgmc_error *error) {
    *writer = NULL;
    if (!header->chains || !header->draws || header->draws > MOST_DRAWS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a run file holds at least one chain, of 1 to %d draws; change --draws",
                         MOST_DRAWS);
    sgmc_pool pool = {0};
    sgmc_writer *created = SGMC_TAKE(&pool, sgmc_writer, 1);
    if (!created)
        return SGMC_OUT_OF_MEMORY(error);
    created->pool = pool;
    created->header = header;
    sgmc_status status = take_memory(created) ? create_file(created, path, replace, error)
                                              : SGMC_OUT_OF_MEMORY(error);
    if (status == SGMC_OK)
        *writer = created;
    else
        sgmc_writer_destroy(created);
    return status;
}

static void write_tile(sgmc_writer *writer, const sgmc_tile *tile, uint64_t address, size_t count,
                       const char *records) {
    size_t most = SGMC_MAX(SCRATCH_BYTES / tile->stride, 1);
    for (size_t first = 0; first < count; first += most) {
        size_t rows = SGMC_MIN(most, count - first);
        const char *source = records + first * writer->record_size + tile->offset;
        if (rows > 1) {
            char *gathered = writer->scratch;
            for (size_t row = 0; row < rows; row++)
                memcpy(gathered + row * tile->stride, source + row * writer->record_size,
                       tile->bytes);
            source = gathered;
        }
        sgmc_disk_write(&writer->disk, address + first * tile->stride, source,
                        (rows - 1) * tile->stride + tile->bytes);
    }
}

static void write_records(sgmc_writer *writer, size_t chain, size_t count, const char *records) {
    for (size_t i = 0; i < writer->skeleton.tile_count; i++) {
        const sgmc_tile *tile = &writer->skeleton.tiles[i];
        uint64_t address = tile->addresses[chain] + writer->chains[chain].written * tile->stride;
        write_tile(writer, tile, address, count, records);
    }
    writer->chains[chain].written += count;
}

static void drain_queue(sgmc_writer *writer, size_t chain) {
    chain_state *state = &writer->chains[chain];
    write_records(writer, chain, state->queued, state->queue);
    state->queued = 0;
}

static size_t draws_of(const chain_state *state) {
    return state->written + state->queued;
}

static sgmc_status check_running(const sgmc_writer *writer, size_t chain, sgmc_error *error) {
    if (chain < writer->header->chains && !writer->chains[chain].finished)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_FAILED, "the run file has no running chain %zu", chain + 1);
}

sgmc_status sgmc_writer_put_draws(sgmc_writer *writer, size_t chain, size_t count,
                                  const void *records, sgmc_error *error) {
    SGMC_TRY(check_running(writer, chain, error));
    chain_state *state = &writer->chains[chain];
    if (count > writer->header->draws - draws_of(state))
        return SGMC_FAIL(error, SGMC_FAILED, "chain %zu has more than the %zu draws planned",
                         chain + 1, writer->header->draws);
    if (state->queued + count > writer->queue_capacity)
        drain_queue(writer, chain);
    if (count >= writer->queue_capacity) {
        write_records(writer, chain, count, records);
    } else if (count) {
        memcpy(state->queue + state->queued * writer->record_size, records,
               count * writer->record_size);
        state->queued += count;
    }
    return sgmc_disk_check(&writer->disk, error);
}

sgmc_status sgmc_writer_put_array(sgmc_writer *writer, size_t chain, sgmc_chain_array which,
                                  size_t index, const void *values, sgmc_error *error) {
    SGMC_TRY(check_running(writer, chain, error));
    if (which == SGMC_CHAIN_DEVIATION && index >= writer->header->deviation_count)
        return SGMC_FAIL(error, SGMC_FAILED, "the run file has no deviation %zu", index + 1);
    sgmc_span span = sgmc_format_find_array(writer->header, chain, which, index);
    put_fixed(writer, span.fixed, span.first, span.count, values);
    return sgmc_disk_check(&writer->disk, error);
}

sgmc_status sgmc_writer_finish_chain(sgmc_writer *writer, size_t chain,
                                     const sgmc_chain_report *report, sgmc_error *error) {
    SGMC_TRY(check_running(writer, chain, error));
    for (sgmc_fixed fixed = 0; fixed < SGMC_FIXED_CHAIN_COUNT; fixed++) {
        const sgmc_variable *field = &writer->format.fixed[fixed];
        put_fixed(writer, fixed, chain * field->count, field->count,
                  (const char *)report + field->offset);
    }
    writer->chains[chain].moment_count = report->moment_count;
    writer->chains[chain].finished = true;
    writer->finished++;
    return sgmc_disk_check(&writer->disk, error);
}

/* Writes the pooled mean and variance, and returns their count. */
static uint64_t pool_moments(sgmc_writer *writer) {
    enum { PIECE = SCRATCH_COUNT / 4 };
    double *mean = writer->scratch, *squares = mean + PIECE;
    double *chain_mean = squares + PIECE, *chain_variance = chain_mean + PIECE;
    size_t size = writer->header->layout.size;
    uint64_t total = 0;
    for (size_t first = 0; first < size; first += PIECE) {
        size_t count = SGMC_MIN(PIECE, size - first);
        memset(mean, 0, sizeof(double) * 2 * PIECE);
        total = 0;
        for (size_t chain = 0; chain < writer->header->chains; chain++) {
            size_t element = chain * size + first, bytes = count * sizeof(double);
            sgmc_disk_read(&writer->disk, address_of(writer, SGMC_FIXED_CHAIN_MEAN, element),
                           chain_mean, bytes);
            sgmc_disk_read(&writer->disk, address_of(writer, SGMC_FIXED_CHAIN_VARIANCE, element),
                           chain_variance, bytes);
            uint64_t added = writer->chains[chain].moment_count;
            sgmc_moments_merge(count, total, mean, squares, added, chain_mean, chain_variance);
            total += added;
        }
        if (!total)
            break;
        sgmc_moments_variance(count, total, squares, squares);
        put_fixed(writer, SGMC_FIXED_POOLED_MEAN, first, count, mean);
        put_fixed(writer, SGMC_FIXED_POOLED_VARIANCE, first, count, squares);
    }
    return total;
}

static void number_draws(sgmc_writer *writer, size_t draws) {
    int64_t *numbers = writer->scratch;
    for (size_t first = writer->committed; first < draws; first += SCRATCH_COUNT) {
        size_t count = SGMC_MIN(SCRATCH_COUNT, draws - first);
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)(first + i);
        for (size_t i = 0; i < writer->skeleton.numbering_count; i++)
            sgmc_disk_write(&writer->disk, writer->skeleton.numberings[i] + first * sizeof *numbers,
                            numbers, count * sizeof *numbers);
    }
}

static void show_draws(sgmc_writer *writer, size_t draws) {
    if (writer->disk.failure || draws == writer->committed)
        return;
    errno = 0;
    bool extended = true;
    for (size_t i = 0; i < writer->skeleton.growing_count && extended; i++)
        extended = sgmc_skeleton_extend(writer->datasets[i], draws);
    if (!extended || H5Fflush(writer->file, H5F_SCOPE_LOCAL) < 0)
        sgmc_disk_fail(&writer->disk);
    writer->committed = draws;
}

static void show_chains(sgmc_writer *writer) {
    for (size_t chain = 0; chain < writer->header->chains; chain++) {
        chain_state *state = &writer->chains[chain];
        if (!state->finished || state->shown)
            continue;
        put_flag(writer, SGMC_FIXED_CHAIN_COUNT, chain, state->moment_count);
        put_flag(writer, SGMC_FIXED_FINISHED, chain, 1);
        state->shown = true;
    }
    writer->shown = writer->finished;
}

sgmc_status sgmc_writer_commit(sgmc_writer *writer, sgmc_error *error) {
    size_t chains = writer->header->chains, draws = writer->header->draws;
    for (size_t chain = 0; chain < chains; chain++)
        draws = SGMC_MIN(draws, draws_of(&writer->chains[chain]));
    if (draws == writer->committed && writer->shown == writer->finished)
        return sgmc_disk_check(&writer->disk, error);

    for (size_t chain = 0; chain < chains; chain++)
        drain_queue(writer, chain);
    number_draws(writer, draws);
    bool last = writer->finished == chains;
    uint64_t pooled = last ? pool_moments(writer) : 0;
    sgmc_disk_sync(&writer->disk);

    show_draws(writer, draws);
    show_chains(writer);
    if (last)
        put_flag(writer, SGMC_FIXED_POOLED_COUNT, 0, pooled);
    if (draws)
        put_flag(writer, SGMC_FIXED_STATE, 0, last ? SGMC_STATE_FINISHED : SGMC_STATE_STARTED);
    sgmc_disk_sync(&writer->disk);
    return sgmc_disk_check(&writer->disk, error);
}

void sgmc_writer_destroy(sgmc_writer *writer) {
    if (!writer)
        return;
    for (size_t i = 0; writer->datasets && i < writer->skeleton.growing_count; i++)
        if (writer->datasets[i] > 0)
            H5Dclose(writer->datasets[i]);
    if (writer->file > 0)
        H5Fclose(writer->file);
    sgmc_disk_close(&writer->disk);
    sgmc_pool_release(&writer->pool);
}
