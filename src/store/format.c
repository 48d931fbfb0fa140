#include "store/format.h"

#include <string.h>

enum {
    /* Wider blocks are split, which keeps chunks under HDF5's 4 GB and one parameter's history
     * within a small part of the file. */
    CHUNK_BYTES = 64 << 20,
    /* Every axis has coordinates, so a checkpoint's words come in lines, to keep those short. */
    LINE_WORDS = 64,
};

static const char *seal_labels[] = {"checksum", "draws", "serial"};

static const char *const stat_names[SGMC_STAT_COUNT] = {
    [SGMC_STAT_STEP_SIZE] = "step_size",       [SGMC_STAT_ENERGY] = "energy",
    [SGMC_STAT_TEMPERATURE] = "temperature",   [SGMC_STAT_ACCEPTANCE] = "acceptance_rate",
    [SGMC_STAT_DIVERGENT] = "divergent_share", [SGMC_STAT_PROBE_NOISE] = "probe_noise",
};

static const char *const part_stat_names[SGMC_PART_STAT_COUNT] = {
    [SGMC_PART_KINETIC] = "kinetic_temperature",
    [SGMC_PART_CONFIGURATIONAL] = "configurational_temperature",
    [SGMC_PART_RMS] = "rms",
    [SGMC_PART_PRIOR_SD] = "prior_sd",
};

static const char *stein_labels[SGMC_STEIN_COUNT] = {
    [SGMC_STEIN_GRADIENT] = "gradient",
    [SGMC_STEIN_GRADIENT_ERROR] = "gradient_error",
    [SGMC_STEIN_SPREAD] = "spread",
    [SGMC_STEIN_SPREAD_ERROR] = "spread_error",
};

static sgmc_variable scalar(const char *group, const char *name, hid_t type) {
    return (sgmc_variable){
        .group = group, .name = name, .type = type, .width = H5Tget_size(type), .count = 1};
}

static sgmc_variable along(sgmc_variable variable, sgmc_axis axis) {
    variable.axes[variable.rank++] = axis;
    variable.count *= axis.length;
    return variable;
}

static sgmc_variable per_chain(const sgmc_run_header *header, const char *group, const char *name,
                               hid_t type) {
    sgmc_variable variable = scalar(group, name, type);
    variable.axes[variable.rank++] = (sgmc_axis){"chain", header->chains, NULL};
    variable.per_chain = true;
    return variable;
}

static sgmc_variable per_draw(const sgmc_run_header *header, const char *group, const char *name,
                              hid_t type, size_t offset) {
    sgmc_variable variable = per_chain(header, group, name, type);
    variable.axes[variable.rank++] = variable.axes[0];
    variable.axes[0] = (sgmc_axis){"draw", header->draws, NULL};
    variable.offset = offset;
    return variable;
}

static hid_t element_type(const sgmc_run_header *header) {
    return header->layout.element == SGMC_FLOAT ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

static void describe_growing(const sgmc_run_header *header, sgmc_variable *growing) {
    sgmc_record_shape shape = sgmc_record_shape_of(header);
    hid_t real = H5T_NATIVE_DOUBLE;
    for (size_t i = 0; i < SGMC_STAT_COUNT; i++)
        growing[SGMC_GROWING_STATS + i] =
            per_draw(header, "sample_stats", stat_names[i], real, shape.stats + i * sizeof(double));
    for (size_t i = 0; i < SGMC_PART_STAT_COUNT; i++) {
        size_t offset = shape.part_stats + i * header->parts.length * sizeof(double);
        growing[SGMC_GROWING_PART_STATS + i] = along(
            per_draw(header, "sample_stats", part_stat_names[i], real, offset), header->parts);
    }
    growing[SGMC_GROWING_PROBE] = along(per_draw(header, "probe", "prediction", real, shape.probe),
                                        (sgmc_axis){"probe_row", header->probe_count, NULL});
    for (size_t i = 0; i < header->layout.block_count; i++) {
        const sgmc_block *block = &header->layout.blocks[i];
        sgmc_variable variable = per_draw(header, "posterior", block->name, element_type(header),
                                          shape.draw + block->offset * header->layout.element);
        for (int axis = 0; axis < block->rank; axis++)
            variable = along(variable, block->axes[axis]);
        growing[SGMC_GROWING_BLOCKS + i] = variable;
    }
}

static void describe_report(const sgmc_run_header *header, sgmc_variable *fixed) {
    hid_t whole = H5T_NATIVE_INT64, real = H5T_NATIVE_DOUBLE;
    const struct {
        const char *group, *name;
        hid_t type;
        size_t offset;
    } fields[] = {
        [SGMC_FIXED_SEED] = {"chains", "seed", H5T_NATIVE_UINT64,
                             offsetof(sgmc_chain_report, seed)},
        [SGMC_FIXED_WARMUP] = {"chains", "warmup", whole, offsetof(sgmc_chain_report, warmup)},
        [SGMC_FIXED_THIN] = {"chains", "thin", whole, offsetof(sgmc_chain_report, thin)},
        [SGMC_FIXED_BATCH] = {"chains", "batch", whole, offsetof(sgmc_chain_report, batch)},
        [SGMC_FIXED_GRADIENTS] = {"chains", "gradients", whole,
                                  offsetof(sgmc_chain_report, gradients)},
        [SGMC_FIXED_STEP_SIZE] = {"chains", "step_size", real,
                                  offsetof(sgmc_chain_report, step_size)},
        [SGMC_FIXED_SECONDS] = {"chains", "seconds", real, offsetof(sgmc_chain_report, seconds)},
        [SGMC_FIXED_NOISE_SD] = {"chains", "noise_sd", real, offsetof(sgmc_chain_report, noise_sd)},
        [SGMC_FIXED_NOISE_ANISOTROPY] = {"chains", "noise_anisotropy", real,
                                         offsetof(sgmc_chain_report, noise_anisotropy)},
        [SGMC_FIXED_NOISE_TAIL_INDEX] = {"chains", "noise_tail_index", real,
                                         offsetof(sgmc_chain_report, noise_tail_index)},
        [SGMC_FIXED_TRACE] = {"chains", "trace", real, offsetof(sgmc_chain_report, trace)},
        [SGMC_FIXED_CHAIN_COUNT] = {"moments", "chain_count", whole,
                                    offsetof(sgmc_chain_report, moment_count)},
    };
    for (size_t i = 0; i < SGMC_COUNT(fields); i++) {
        fixed[i] = per_chain(header, fields[i].group, fields[i].name, fields[i].type);
        fixed[i].offset = fields[i].offset;
    }
    fixed[SGMC_FIXED_TRACE] =
        along(fixed[SGMC_FIXED_TRACE], (sgmc_axis){"trace_point", SGMC_TRACE_LENGTH, NULL});
}

static void describe_results(const sgmc_run_header *header, sgmc_variable *fixed) {
    hid_t whole = H5T_NATIVE_INT64, real = H5T_NATIVE_DOUBLE;
    sgmc_axis parameter = {"parameter", header->layout.size, NULL};
    sgmc_axis deviation = {"deviation", header->deviation_count, NULL};
    sgmc_axis statistic = {"statistic", SGMC_STEIN_COUNT, stein_labels};
    sgmc_axis direction = {"direction", header->direction_count, NULL};
    fixed[SGMC_FIXED_FINISHED] = per_chain(header, "chains", "finished", whole);
    fixed[SGMC_FIXED_CHAIN_MEAN] =
        along(per_chain(header, "moments", "chain_mean", real), parameter);
    fixed[SGMC_FIXED_CHAIN_VARIANCE] =
        along(per_chain(header, "moments", "chain_variance", real), parameter);
    fixed[SGMC_FIXED_DEVIATIONS] =
        along(along(per_chain(header, "moments", "deviations", element_type(header)), deviation),
              parameter);
    fixed[SGMC_FIXED_STEIN] =
        along(along(per_chain(header, "chains", "stein", real), statistic), direction);
    fixed[SGMC_FIXED_POOLED_COUNT] = scalar("moments", "count", whole);
    fixed[SGMC_FIXED_POOLED_MEAN] = along(scalar("moments", "mean", real), parameter);
    fixed[SGMC_FIXED_POOLED_VARIANCE] = along(scalar("moments", "variance", real), parameter);
    fixed[SGMC_FIXED_STATE] = scalar("run", "state", whole);
}

static void describe_state(const sgmc_run_header *header, sgmc_variable *fixed) {
    const size_t line_bytes = LINE_WORDS * sizeof(uint64_t);
    sgmc_axis slot = {"slot", header->state_bytes ? SGMC_SLOTS : 0, NULL};
    sgmc_axis field = {"field", SGMC_COUNT(seal_labels), seal_labels};
    sgmc_axis line = {"line", (header->state_bytes + line_bytes - 1) / line_bytes, NULL};
    sgmc_axis word = {"word", LINE_WORDS, NULL};
    sgmc_axis row = {"row", header->input_rows, NULL},
              column = {"column", header->input_columns, NULL};
    fixed[SGMC_FIXED_SEALS] =
        along(along(per_chain(header, "checkpoints", "seal", H5T_NATIVE_UINT64), slot), field);
    fixed[SGMC_FIXED_CHECKPOINTS] = along(
        along(along(per_chain(header, "checkpoints", "state", H5T_NATIVE_UINT64), slot), line),
        word);
    fixed[SGMC_FIXED_INPUTS] =
        along(along(scalar("model", "inputs", H5T_NATIVE_DOUBLE), row), column);
}

static void list_stored(sgmc_format *format) {
    const char *group = "";
    format->stored_count = 0;
    for (size_t i = 0; i < format->growing_count; i++) {
        const sgmc_variable *variable =
            &format->growing[(SGMC_GROWING_BLOCKS + i) % format->growing_count];
        if (!variable->count)
            continue;
        if (strcmp(variable->group, group) != 0)
            format->stored[format->stored_count++] =
                along(scalar(variable->group, variable->axes[0].name, H5T_NATIVE_INT64),
                      variable->axes[0]);
        format->stored[format->stored_count++] = *variable;
        group = variable->group;
    }
}

bool sgmc_format_describe(const sgmc_run_header *header, sgmc_pool *pool, sgmc_format *format) {
    sgmc_hdf5_setup();
    format->growing_count = SGMC_GROWING_BLOCKS + header->layout.block_count;
    format->growing = SGMC_TAKE(pool, sgmc_variable, format->growing_count);
    format->stored = SGMC_TAKE(pool, sgmc_variable, 2 * format->growing_count);
    if (pool->failed)
        return false;
    describe_growing(header, format->growing);
    describe_report(header, format->fixed);
    describe_results(header, format->fixed);
    describe_state(header, format->fixed);
    list_stored(format);
    return true;
}

hid_t sgmc_format_open(hid_t file, const sgmc_variable *variable, size_t *draws) {
    /* A chunk spans a whole chain, so caching it would read far more than was asked for. */
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 0, 0, 1);
    hid_t group = H5Gopen2(file, variable->group, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(group, variable->name, access);
    H5Gclose(group);
    H5Pclose(access);
    hsize_t extent[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(dataset);
    bool fits = H5Sget_simple_extent_dims(space, extent, NULL) == variable->rank;
    H5Sclose(space);
    for (int axis = draws ? 1 : 0; axis < variable->rank; axis++)
        fits = fits && extent[axis] == variable->axes[axis].length;
    if (draws)
        *draws = SGMC_MIN(*draws, extent[0]);
    if (!fits)
        H5Dclose(dataset);
    return fits ? dataset : H5I_INVALID_HID;
}

size_t sgmc_format_bytes(const sgmc_variable *variable) {
    return (variable->per_chain ? variable->axes[0].length : 1) * variable->count * variable->width;
}

size_t sgmc_format_shape_chunk(const sgmc_variable *variable, hsize_t *chunk) {
    size_t draws = variable->axes[0].length, count = 1;
    size_t room = SGMC_MAX(CHUNK_BYTES / (draws * variable->width), 1);
    chunk[0] = draws;
    if (variable->rank > 1)
        chunk[1] = 1;
    for (int axis = variable->rank - 1; axis >= 2; axis--) {
        size_t length = variable->axes[axis].length, pieces = (length + room - 1) / room;
        chunk[axis] = (length + pieces - 1) / pieces;
        count *= chunk[axis];
        room = pieces > 1 ? 1 : room / length;
    }
    return count;
}

sgmc_span sgmc_format_find_all(const sgmc_format *format, sgmc_fixed fixed) {
    const sgmc_variable *variable = &format->fixed[fixed];
    return (sgmc_span){fixed, 0, sgmc_format_bytes(variable) / variable->width};
}

sgmc_span sgmc_format_find_array(const sgmc_run_header *header, size_t chain,
                                 sgmc_chain_array which, size_t index) {
    size_t size = header->layout.size, stein = SGMC_STEIN_COUNT * header->direction_count;
    if (which == SGMC_CHAIN_STEIN)
        return (sgmc_span){SGMC_FIXED_STEIN, chain * stein, stein};
    if (which == SGMC_CHAIN_DEVIATION)
        return (sgmc_span){SGMC_FIXED_DEVIATIONS, (chain * header->deviation_count + index) * size,
                           size};
    return (sgmc_span){which == SGMC_CHAIN_MEAN ? SGMC_FIXED_CHAIN_MEAN : SGMC_FIXED_CHAIN_VARIANCE,
                       chain * size, size};
}

size_t sgmc_format_find_box(int rank, const sgmc_axis *axes, size_t first, size_t limit,
                            hsize_t *corner, hsize_t *shape) {
    size_t count = 1;
    bool inner_whole = true;
    for (int axis = rank - 1; axis >= 0; axis--) {
        size_t length = axes[axis].length, position = first % length;
        first /= length;
        corner[axis] = position;
        shape[axis] = inner_whole ? SGMC_MIN(length - position, limit / count) : 1;
        inner_whole = inner_whole && shape[axis] == length;
        count *= shape[axis];
    }
    return count;
}
