#include "store/reader.h"

#include "core/watch.h"
#include "store/description.h"
#include "store/format.h"

#include <string.h>

enum { SCRATCH_COUNT = 1 << 16, SHORT_DRAW = 256 }; /* elements */

struct sgmc_reader {
    const char *path;
    sgmc_run_header header;
    sgmc_format format;
    hid_t file;
    hid_t *growing; /* [format.growing_count]; these and the next are 0 where not stored */
    hid_t fixed[SGMC_FIXED_COUNT];
    int64_t state;
    int64_t *finished; /* [chains] */
    size_t draw_count;
    void *scratch;
    sgmc_pool pool;
};

static sgmc_status fail_variable(const sgmc_reader *reader, const sgmc_variable *variable,
                                 sgmc_error *error) {
    char name[256];
    snprintf(name, sizeof name, "/%s/%s", variable->group, variable->name);
    return sgmc_description_fail(reader->path, name, error);
}

/* Checks the dataset's shape. `draws`, for one that grows, is lowered to its extent. */
static sgmc_status open_variable(sgmc_reader *reader, const sgmc_variable *variable, hid_t *dataset,
                                 size_t *draws, sgmc_error *error) {
    if (!variable->count)
        return SGMC_OK;
    sgmc_watch(reader->path);
    *dataset = sgmc_format_open(reader->file, variable, draws);
    return *dataset >= 0 ? SGMC_OK : fail_variable(reader, variable, error);
}

static bool read_box(const sgmc_reader *reader, hid_t dataset, int rank, const hsize_t *corner,
                     const hsize_t *shape, hid_t type, void *values) {
    sgmc_watch(reader->path);
    hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(rank, shape, NULL);
    bool read =
        (!rank || H5Sselect_hyperslab(space, H5S_SELECT_SET, corner, NULL, shape, NULL) >= 0) &&
        H5Dread(dataset, type, memory, space, H5P_DEFAULT, values) >= 0;
    H5Sclose(memory);
    H5Sclose(space);
    sgmc_watch(NULL);
    return read;
}

/* The span must be a box, as a chain's share of a dataset is. */
static sgmc_status read_fixed(sgmc_reader *reader, sgmc_span span, void *values,
                              sgmc_error *error) {
    const sgmc_variable *variable = &reader->format.fixed[span.fixed];
    hsize_t corner[4] = {0}, shape[4] = {0};
    if (!span.count)
        return SGMC_OK;
    sgmc_format_find_box(variable->rank, variable->axes, span.first, span.count, corner, shape);
    if (read_box(reader, reader->fixed[span.fixed], variable->rank, corner, shape, variable->type,
                 values))
        return SGMC_OK;
    return fail_variable(reader, variable, error);
}

static sgmc_status open_datasets(sgmc_reader *reader, sgmc_error *error) {
    const sgmc_format *format = &reader->format;
    size_t chains = reader->header.chains;
    for (size_t i = 0; i < SGMC_FIXED_COUNT; i++)
        SGMC_TRY(open_variable(reader, &format->fixed[i], &reader->fixed[i], NULL, error));
    reader->growing = SGMC_TAKE(&reader->pool, hid_t, format->growing_count);
    reader->finished = SGMC_TAKE(&reader->pool, int64_t, chains);
    reader->scratch = SGMC_TAKE(&reader->pool, double, SCRATCH_COUNT);
    if (reader->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    /* A live writer changes the extents, then the chains' flags, then the state. Reading them in
     * the opposite order never finds a claim that is ahead of the data. */
    SGMC_TRY(read_fixed(reader, (sgmc_span){SGMC_FIXED_STATE, 0, 1}, &reader->state, error));
    SGMC_TRY(
        read_fixed(reader, (sgmc_span){SGMC_FIXED_FINISHED, 0, chains}, reader->finished, error));
    reader->draw_count = reader->header.draws;
    for (size_t i = 0; i < format->growing_count; i++)
        SGMC_TRY(open_variable(reader, &format->growing[i], &reader->growing[i],
                               &reader->draw_count, error));
    reader->draw_count = sgmc_format_count_draws((uint64_t)reader->state, reader->draw_count);
    return SGMC_OK;
}

static sgmc_status open_file(sgmc_reader *reader, const char *path, sgmc_error *error) {
    sgmc_watch(path);
    SGMC_TRY(sgmc_hdf5_open(path, &reader->file, error));
    SGMC_TRY(sgmc_description_read(reader->file, path, &reader->pool, &reader->header, error));
    reader->path = sgmc_pool_format(&reader->pool, "%s", path);
    if (!reader->path || !sgmc_format_describe(&reader->header, &reader->pool, &reader->format))
        return SGMC_OUT_OF_MEMORY(error);
    return open_datasets(reader, error);
}

sgmc_status sgmc_reader_create(const char *path, sgmc_reader **reader, sgmc_error *error) {
    *reader = NULL;
    sgmc_pool pool = {0};
    sgmc_reader *created = SGMC_TAKE(&pool, sgmc_reader, 1);
    if (!created)
        return SGMC_OUT_OF_MEMORY(error);
    created->pool = pool;
    sgmc_status status = open_file(created, path, error);
    sgmc_watch(NULL);
    if (status == SGMC_OK)
        *reader = created;
    else
        sgmc_reader_destroy(created);
    return status;
}

static void close_datasets(const hid_t *datasets, size_t count) {
    for (size_t i = 0; datasets && i < count; i++)
        if (datasets[i] > 0)
            H5Dclose(datasets[i]);
}

void sgmc_reader_destroy(sgmc_reader *reader) {
    if (!reader)
        return;
    sgmc_watch(reader->path);
    close_datasets(reader->growing, reader->format.growing_count);
    close_datasets(reader->fixed, SGMC_FIXED_COUNT);
    if (reader->file > 0)
        H5Fclose(reader->file);
    sgmc_watch(NULL);
    sgmc_description_release(&reader->header);
    sgmc_pool_release(&reader->pool);
}

const sgmc_run_header *sgmc_reader_header(const sgmc_reader *reader) {
    return &reader->header;
}

size_t sgmc_reader_draw_count(const sgmc_reader *reader) {
    return reader->draw_count;
}

bool sgmc_reader_finished(const sgmc_reader *reader) {
    return reader->state == SGMC_STATE_FINISHED;
}

/* Some draws of one chain, and a box of the elements of one growing variable. */
typedef struct {
    size_t variable, chain, first_draw, draws;
    size_t first, count; /* elements */
} slab;

/* Shrinks the slab's `count` to a box, and reads values[draws][count]. */
static sgmc_status read_slab(sgmc_reader *reader, slab *part, void *values, sgmc_error *error) {
    const sgmc_variable *variable = &reader->format.growing[part->variable];
    hsize_t corner[4] = {part->first_draw, part->chain}, shape[4] = {part->draws, 1};
    part->count = sgmc_format_find_box(variable->rank - 2, variable->axes + 2, part->first,
                                       part->count, corner + 2, shape + 2);
    if (read_box(reader, reader->growing[part->variable], variable->rank, corner, shape,
                 variable->type, values))
        return SGMC_OK;
    return fail_variable(reader, variable, error);
}

/* Puts the block's draws `stride` bytes apart. */
static sgmc_status read_block(sgmc_reader *reader, size_t block, size_t chain, size_t first,
                              size_t count, char *values, size_t stride, sgmc_error *error) {
    const sgmc_layout *layout = &reader->header.layout;
    if (chain >= reader->header.chains || first > reader->draw_count ||
        count > reader->draw_count - first)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "%s has %zu chains of %zu draws, and no more",
                         reader->path, reader->header.chains, reader->draw_count);
    size_t elements = layout->blocks[block].count, bytes = elements * layout->element;
    size_t most = SGMC_MAX(SCRATCH_COUNT * sizeof(double) / bytes, 1);
    for (size_t done = 0; done < count; done += most) {
        size_t rows = SGMC_MIN(most, count - done);
        slab part = {SGMC_GROWING_BLOCKS + block, chain, first + done, rows, 0, elements};
        char *target = values + done * stride;
        SGMC_TRY(read_slab(reader, &part, rows > 1 ? reader->scratch : target, error));
        for (size_t row = 0; rows > 1 && row < rows; row++)
            memcpy(target + row * stride, (char *)reader->scratch + row * bytes, bytes);
    }
    return SGMC_OK;
}

sgmc_status sgmc_reader_get_draws(sgmc_reader *reader, size_t chain, size_t first, size_t count,
                                  void *draws, sgmc_error *error) {
    const sgmc_layout *layout = &reader->header.layout;
    for (size_t block = 0; block < layout->block_count; block++)
        SGMC_TRY(read_block(reader, block, chain, first, count,
                            (char *)draws + layout->blocks[block].offset * layout->element,
                            layout->size * layout->element, error));
    return SGMC_OK;
}

sgmc_status sgmc_reader_get_block(sgmc_reader *reader, size_t block, size_t chain, size_t first,
                                  size_t count, void *values, sgmc_error *error) {
    const sgmc_layout *layout = &reader->header.layout;
    return read_block(reader, block, chain, first, count, values,
                      layout->blocks[block].count * layout->element, error);
}

/* Reads the whole history of the slab's box, to which its `count` shrinks. */
static sgmc_status read_history(sgmc_reader *reader, slab *part, double *values,
                                sgmc_error *error) {
    sgmc_element element = (sgmc_element)reader->format.growing[part->variable].width;
    size_t draws = reader->draw_count, length = reader->header.chains * draws;
    /* Enough draws at a time that the transposition writes whole cache lines. */
    part->count = SGMC_MIN(part->count, SCRATCH_COUNT / 16);
    /* Part of a draw costs a system call for each, so short draws are read whole. */
    slab whole = {.variable = part->variable,
                  .count = reader->format.growing[part->variable].count};
    slab *read = whole.count <= SHORT_DRAW ? &whole : part;
    size_t most = SCRATCH_COUNT / SGMC_MAX(read->count, 1), skipped = part->first - read->first;
    for (read->chain = 0; read->chain < reader->header.chains; read->chain++) {
        for (read->first_draw = 0; read->first_draw < draws; read->first_draw += read->draws) {
            read->draws = SGMC_MIN(most, draws - read->first_draw);
            SGMC_TRY(read_slab(reader, read, reader->scratch, error));
            double *start = values + read->chain * draws + read->first_draw;
            for (size_t i = 0; i < part->count; i++)
                for (size_t row = 0; row < read->draws; row++)
                    start[i * length + row] =
                        sgmc_element_get(element, reader->scratch, row * read->count + skipped + i);
        }
    }
    return SGMC_OK;
}

sgmc_status sgmc_reader_get_series(sgmc_reader *reader, sgmc_series which, size_t first,
                                   size_t count, double *values, sgmc_error *error) {
    const size_t ranges[][2] = {
        [SGMC_SERIES_PARAMETER] = {SGMC_GROWING_BLOCKS, reader->format.growing_count},
        [SGMC_SERIES_STAT] = {SGMC_GROWING_STATS, SGMC_GROWING_PART_STATS},
        [SGMC_SERIES_PART_STAT] = {SGMC_GROWING_PART_STATS, SGMC_GROWING_PROBE},
        [SGMC_SERIES_PROBE] = {SGMC_GROWING_PROBE, SGMC_GROWING_BLOCKS},
    };
    for (size_t variable = ranges[which][0]; count && variable < ranges[which][1];) {
        size_t elements = reader->format.growing[variable].count;
        if (first >= elements) {
            first -= elements;
            variable++;
            continue;
        }
        slab part = {
            .variable = variable, .first = first, .count = SGMC_MIN(count, elements - first)};
        SGMC_TRY(read_history(reader, &part, values, error));
        values += part.count * reader->header.chains * reader->draw_count;
        first += part.count;
        count -= part.count;
    }
    if (count)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "%s has no such series", reader->path);
    return SGMC_OK;
}

sgmc_status sgmc_reader_get_inputs(sgmc_reader *reader, double *values, sgmc_error *error) {
    return read_fixed(reader, sgmc_format_find_all(&reader->format, SGMC_FIXED_INPUTS), values,
                      error);
}

static bool has_finished(const sgmc_reader *reader, size_t chain) {
    return chain < reader->header.chains && reader->finished[chain];
}

sgmc_status sgmc_reader_get_report(sgmc_reader *reader, size_t chain, sgmc_chain_report *report,
                                   sgmc_error *error) {
    *report = (sgmc_chain_report){0};
    if (!has_finished(reader, chain))
        return SGMC_OK;
    for (sgmc_fixed fixed = 0; fixed <= SGMC_FIXED_CHAIN_COUNT; fixed++) {
        const sgmc_variable *field = &reader->format.fixed[fixed];
        SGMC_TRY(read_fixed(reader, (sgmc_span){fixed, chain * field->count, field->count},
                            (char *)report + field->offset, error));
    }
    return SGMC_OK;
}

sgmc_status sgmc_reader_get_array(sgmc_reader *reader, size_t chain, sgmc_chain_array which,
                                  size_t index, void *values, sgmc_error *error) {
    if (!has_finished(reader, chain))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "chain %zu of %s has not finished, so its moments are still changing",
                         chain + 1, reader->path);
    if (which == SGMC_CHAIN_DEVIATION && index >= reader->header.deviation_count)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "%s has no deviation %zu", reader->path,
                         index + 1);
    return read_fixed(reader, sgmc_format_find_array(&reader->header, chain, which, index), values,
                      error);
}
