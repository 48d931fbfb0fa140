#include "data/load.h"

#include "data/limits.h"
#include "data/shards.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sgmc_status sgmc_load_create_fields(sgmc_load *load, size_t count) {
    if (count > SGMC_MAX_COLUMNS)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s has %zu columns, and the limit is %d",
                         load->request->path, count, SGMC_MAX_COLUMNS);
    load->fields = SGMC_TAKE(&load->pool, sgmc_field, count);
    if (!load->fields)
        return SGMC_OUT_OF_MEMORY(load->error);
    load->field_count = count;
    for (size_t i = 0; i < count; i++)
        load->fields[i] = (sgmc_field){.path = load->request->path, .position = i + 1};
    return SGMC_OK;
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
            status = SGMC_FAIL(load->error, SGMC_BAD_DATA,
                               "%s, column %zu: the name '%s' is a duplicate of an earlier "
                               "column's; rename one of them",
                               field->path, field->position, field->name);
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

sgmc_status sgmc_load_reserve(sgmc_load *load, size_t rows) {
    sgmc_data *data = load->data;
    const size_t *widths = load->widths;
    sgmc_data grown = {.rows = data->rows, .peers = data->peers, .element = data->element};
    grown.numeric = regrow(&grown, rows, data->numeric, widths[SGMC_ROLE_NUMERIC] * data->element);
    grown.codes = regrow(&grown, rows, data->codes, widths[SGMC_ROLE_FACTOR] * sizeof(uint32_t));
    grown.targets = regrow(&grown, rows, data->targets, widths[SGMC_ROLE_TARGET] * sizeof(double));
    grown.offset = regrow(&grown, rows, data->offset, widths[SGMC_ROLE_OFFSET] * sizeof(double));
    grown.weights = regrow(&grown, rows, data->weights, widths[SGMC_ROLE_WEIGHTS] * sizeof(double));
    sgmc_pool_release(&data->pool);
    *data = grown;
    load->capacity = rows;
    if (data->pool.failed)
        return SGMC_FAIL(load->error, SGMC_FAILED,
                         "out of memory for about %zu rows of %zu columns from %s; use fewer, or "
                         "allow more memory",
                         rows, load->field_count - widths[SGMC_ROLE_NONE], load->request->path);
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
    if (load->landmark_count == load->landmark_capacity) {
        size_t capacity = SGMC_MAX(2 * load->landmark_capacity, 64);
        sgmc_landmark *landmarks = realloc(load->landmarks, capacity * sizeof *landmarks);
        if (!landmarks)
            return SGMC_OUT_OF_MEMORY(load->error);
        load->landmarks = landmarks;
        load->landmark_capacity = capacity;
    }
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
    if (field->dataset)
        sgmc_error_format(load->error, "%s, dataset %s, row %zu, column %zu: %s", field->path,
                          field->dataset, line, field->position, fault);
    else if (load->table && field->name &&
             strcmp(field->name, sgmc_number_show((double)field->position).text) != 0)
        sgmc_error_format(load->error, "%s, line %zu, column %zu (%s): %s", field->path, line,
                          field->position, sgmc_cell_show(sgmc_cell_of(field->name)).text, fault);
    else
        sgmc_error_format(load->error, "%s, %s %zu, column %zu: %s", field->path,
                          load->table ? "line" : "row", line, field->position, fault);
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
    json_decref(load->source);
    sgmc_pool_release(&load->pool);
}
