#include "data/load.h"

#include "core/room.h"
#include "data/limits.h"
#include "data/shards.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SURELY_FITS = 1 << 20 }; /* bytes */

sgmc_status sgmc_load_create_fields(sgmc_load *load, size_t count) {
    if (count > SGMC_MAX_COLUMNS)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s has %zu columns, and the limit is %d; keep fewer, and check that rows "
                         "end in line breaks",
                         load->request->path, count, SGMC_MAX_COLUMNS);
    load->fields = SGMC_TAKE(&load->pool, sgmc_field, count);
    if (!load->fields)
        return SGMC_OUT_OF_MEMORY(load->error);
    load->field_count = count;
    for (size_t i = 0; i < count; i++)
        load->fields[i] = (sgmc_field){.path = load->request->path, .position = i + 1};
    return SGMC_OK;
}

sgmc_status sgmc_load_duplicate(const sgmc_load *load, const sgmc_field *field) {
    char line[32] = "";
    if (load->header_line)
        snprintf(line, sizeof line, ", line %zu", load->header_line);
    return SGMC_FAIL(
        load->error, SGMC_BAD_DATA,
        "%s%s, column %zu: the name '%s' is a duplicate of an earlier column's; rename one of them",
        field->path, line, field->position, sgmc_cell_show(sgmc_cell_of(field->name)).text);
}

static sgmc_status refuse_twins(const sgmc_load *load) {
    sgmc_dictionary seen = {0};
    sgmc_status status = SGMC_OK;
    for (size_t i = 0; i < load->field_count && status == SGMC_OK; i++) {
        const sgmc_field *field = &load->fields[i];
        if (field->role == SGMC_ROLE_NONE)
            continue;
        uint32_t known = seen.count;
        uint32_t code = sgmc_dictionary_add(&seen, field->name, strlen(field->name));
        if (code == SGMC_NO_CODE)
            status = SGMC_OUT_OF_MEMORY(load->error);
        else if (code < known)
            status = sgmc_load_duplicate(load, field);
    }
    sgmc_dictionary_release(&seen);
    return status;
}

sgmc_status sgmc_load_index_fields(sgmc_load *load) {
    for (size_t i = 0; i < load->field_count; i++) {
        sgmc_field *field = &load->fields[i];
        if (!load->like && field->role != SGMC_ROLE_TARGET)
            field->slot = load->widths[field->role];
        load->widths[field->role]++;
    }
    for (size_t role = SGMC_ROLE_NUMERIC; role < SGMC_ROLES; role++)
        load->by_role[role] = SGMC_TAKE(&load->pool, sgmc_field *, load->widths[role]);
    if (load->pool.failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t i = 0; i < load->field_count; i++) {
        sgmc_field *field = &load->fields[i];
        if (field->role != SGMC_ROLE_NONE)
            load->by_role[field->role][field->slot] = field;
    }
    return load->like ? SGMC_OK : refuse_twins(load);
}

/* An array in `grown` with room for `capacity` rows, which takes over the rows of `old`. */
static void *regrow(sgmc_data *grown, size_t capacity, void *old, size_t row_bytes) {
    /* A row that another peer will hold is read into the place after the last. */
    const size_t places = sgmc_data_place(grown, capacity) + 1;
    void *array = row_bytes ? sgmc_pool_take(&grown->pool, places, row_bytes) : NULL;
    if (array && old)
        sgmc_memory_move(array, old, sgmc_data_held(grown) * row_bytes);
    return array;
}

static sgmc_status too_large(const sgmc_load *load, size_t rows, double bytes, double room) {
    return SGMC_FAIL(
        load->error, SGMC_FAILED,
        "%s needs %s of memory for %s%zu rows of %zu columns, and %s is available; "
        "allow more, %s",
        load->request->path, sgmc_size_show(bytes).text, load->table ? "about " : "", rows,
        load->field_count - load->widths[SGMC_ROLE_NONE], sgmc_size_show(room).text,
        load->like ? "or split the file"
                   : "use fewer columns, or spread it over nodes with --ranks-per-chain");
}

sgmc_status sgmc_load_reserve(sgmc_load *load, size_t rows, size_t spare) {
    sgmc_data *data = load->data;
    const size_t *widths = load->widths;
    const size_t numeric = widths[SGMC_ROLE_NUMERIC] * data->element,
                 codes = widths[SGMC_ROLE_FACTOR] * sizeof(uint32_t),
                 targets = widths[SGMC_ROLE_TARGET] * sizeof(double),
                 offset = widths[SGMC_ROLE_OFFSET] * sizeof(double),
                 weights = widths[SGMC_ROLE_WEIGHTS] * sizeof(double);
    const double row_bytes = (double)(numeric + codes + targets + offset + weights) /
                             (double)sgmc_peers_count(data->peers);
    const double bytes = row_bytes * (double)rows;
    double room = INFINITY;
    if (bytes + row_bytes * (double)spare > SURELY_FITS) {
        room = fmax(sgmc_room_to_move(row_bytes * (double)data->rows), SURELY_FITS);
        if (bytes > room)
            return too_large(load, rows, bytes, room);
        spare = (size_t)fmin((double)spare, (room - bytes) / row_bytes);
    }
    const size_t capacity = load->capacity = rows + spare;
    sgmc_data grown = {.rows = data->rows, .peers = data->peers, .element = data->element};
    grown.numeric = regrow(&grown, capacity, data->numeric, numeric);
    grown.codes = regrow(&grown, capacity, data->codes, codes);
    grown.targets = regrow(&grown, capacity, data->targets, targets);
    grown.offset = regrow(&grown, capacity, data->offset, offset);
    grown.weights = regrow(&grown, capacity, data->weights, weights);
    sgmc_pool_release(&data->pool);
    *data = grown;
    return data->pool.failed ? SGMC_OUT_OF_MEMORY(load->error) : SGMC_OK;
}

/* `items`, or a larger copy if its `capacity` is used up; null when out of memory. */
static void *room_for_one_more(void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    *capacity = SGMC_MAX(2 * *capacity, 64);
    return reallocarray(items, *capacity, size);
}

sgmc_status sgmc_load_drop_row(sgmc_load *load, size_t kept) {
    if (load->like) {
        size_t *gaps =
            room_for_one_more(load->gaps, load->dropped, &load->gap_capacity, sizeof *gaps);
        if (!gaps)
            return SGMC_OUT_OF_MEMORY(load->error);
        load->gaps = gaps;
        gaps[load->dropped] = kept;
    }
    load->dropped++;
    return SGMC_OK;
}

double *sgmc_load_doubles(const sgmc_load *load, sgmc_role role) {
    if (role == SGMC_ROLE_TARGET)
        return load->data->targets;
    return role == SGMC_ROLE_OFFSET ? load->data->offset : load->data->weights;
}

size_t sgmc_load_line(const sgmc_load *load, size_t row) {
    for (size_t i = load->landmark_count; i-- > 0;) {
        if (load->landmarks[i].row <= row)
            return load->landmarks[i].line + (row - load->landmarks[i].row);
    }
    return row + 1;
}

sgmc_status sgmc_load_place_row(sgmc_load *load, size_t row, size_t line) {
    if (sgmc_load_line(load, row) == line)
        return SGMC_OK;
    /* A row that was dropped leaves its number to the next. */
    if (load->landmark_count > 0 && load->landmarks[load->landmark_count - 1].row == row)
        load->landmark_count--;
    sgmc_landmark *landmarks = room_for_one_more(load->landmarks, load->landmark_count,
                                                 &load->landmark_capacity, sizeof *landmarks);
    if (!landmarks)
        return SGMC_OUT_OF_MEMORY(load->error);
    load->landmarks = landmarks;
    load->landmarks[load->landmark_count++] = (sgmc_landmark){row, line};
    return SGMC_OK;
}

void sgmc_load_describe(const sgmc_load *load, const sgmc_field *field, size_t row,
                        const char *format, ...) {
    char fault[sizeof load->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    size_t line = sgmc_load_line(load, row);
    const char *unit = load->table && !load->request->given ? "line" : "row";
    if (field->dataset)
        sgmc_error_format(load->error, "%s, dataset %s, row %zu, column %zu: %s", field->path,
                          field->dataset, line, field->position, fault);
    else if (load->table && field->name &&
             strcmp(field->name, sgmc_number_show((double)field->position).text) != 0)
        sgmc_error_format(load->error, "%s, %s %zu, column %zu (%s): %s", field->path, unit, line,
                          field->position, sgmc_cell_show(sgmc_cell_of(field->name)).text, fault);
    else
        sgmc_error_format(load->error, "%s, %s %zu, column %zu: %s", field->path, unit, line,
                          field->position, fault);
}

sgmc_status sgmc_load_missing(const sgmc_load *load, const sgmc_field *field, size_t row,
                              const char *text) {
    const char *advice = "fill it in, or leave out such rows with --drop-missing";
    if (text[0] == '\0')
        return SGMC_BAD_CELL(load, field, row, "the value is missing; %s", advice);
    return SGMC_BAD_CELL(load, field, row, "'%s' is a missing or non-finite value; %s", text,
                         advice);
}

sgmc_status sgmc_load_refuse(const sgmc_load *load, bool given, const char *option,
                             const char *format) {
    if (!given)
        return SGMC_OK;
    return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                     "%s does not apply to %s, which is %s; leave it out", option,
                     load->request->path, format);
}

void sgmc_load_release(sgmc_load *load) {
    for (size_t i = 0; i < load->field_count; i++)
        sgmc_dictionary_release(&load->fields[i].levels);
    free(load->landmarks);
    free(load->gaps);
    json_decref(load->source);
    sgmc_pool_release(&load->pool);
}
