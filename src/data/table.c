/* Reads a table in one pass. The first rows decide which columns hold numbers. */
#include "data/formats.h"
#include "data/header.h"
#include "data/levels.h"
#include "data/number.h"
#include "data/roles.h"
#include "data/shards.h"

#include <math.h>
#include <string.h>

enum { FIRST_CELLS = 1 << 16 };

typedef struct {
    sgmc_load *load;
    sgmc_records records;
    sgmc_preview preview;
    bool mark_shown; /* some cell has shown which decimal mark the file uses */
} table;

static sgmc_status check_shape(const table *t, const sgmc_record *record) {
    const sgmc_load *load = t->load;
    const char *path = load->request->path;
    size_t line = record->start.line, width = load->field_count;
    if (record->stray_quote)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s, line %zu, column %zu: the quote that opens this cell is not closed "
                         "at its end; close it, and double any quote inside",
                         path, line, record->stray_quote);
    if (record->filled > width)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s, line %zu, column %zu: the row has %zu cells, but the table has %zu "
                         "columns; put quotes round a cell that holds the separator",
                         path, line, width + 1, record->filled, width);
    if (record->count < width)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s, line %zu, column %zu: the row ends after %zu of %zu cells; complete "
                         "or remove it, or copy the file again if it is cut off",
                         path, line, record->count + 1, record->count, width);
    return SGMC_OK;
}

/* The next row, with a cell for each field; at the end, a record with no cells. */
static sgmc_status next_row(table *t, sgmc_record *record) {
    do {
        SGMC_TRY(sgmc_records_next(&t->records, record, t->load->error));
        if (record->count == 0)
            return SGMC_OK;
    } while (sgmc_record_is_comment(record, t->load->field_count));
    return check_shape(t, record);
}

/* Drops the rows before the first complete one, so that the preview shows every column's kind. */
static sgmc_status drop_leading_rows(table *t) {
    sgmc_load *load = t->load;
    for (;; load->dropped++) {
        sgmc_record record;
        SGMC_TRY(next_row(t, &record));
        bool missing = false;
        for (size_t i = 0; i < load->field_count && record.count > 0; i++)
            missing |=
                load->fields[i].role != SGMC_ROLE_NONE && sgmc_cell_is_missing(record.cells[i]);
        if (!missing) {
            t->records.cursor = record.start;
            return SGMC_OK;
        }
    }
}

static void choose_kind(const table *t, sgmc_field *field) {
    const sgmc_load *load = t->load;
    size_t kinds[SGMC_CELL_KINDS];
    sgmc_preview_tally(&t->preview, 0, field->position - 1, kinds);
    size_t numbers = kinds[SGMC_CELL_NUMBER] + kinds[SGMC_CELL_FORMATTED];
    bool text = kinds[SGMC_CELL_TEXT] > numbers + kinds[SGMC_CELL_TRUTH];
    field->truth = kinds[SGMC_CELL_TRUTH] > numbers;
    if (load->like)
        return;
    sgmc_target_rule rule = load->request->target_rule;
    if (field->role == SGMC_ROLE_NUMERIC && text) {
        field->role = SGMC_ROLE_FACTOR;
        field->coded = true;
    } else if (field->role == SGMC_ROLE_TARGET && rule != SGMC_TARGET_REAL &&
               rule != SGMC_TARGET_COUNT) {
        field->coded |= text || field->truth;
    }
}

static sgmc_status not_a_number(const sgmc_load *load, const sgmc_field *field, sgmc_cell cell,
                                sgmc_cell_kind kind) {
    const char *advice = "correct it";
    if (!sgmc_cell_is_utf8(cell))
        advice = "it is not UTF-8 text either, so save the file as UTF-8";
    else if (sgmc_cell_is_grouped(cell, ',') || sgmc_cell_is_grouped(cell, '.'))
        advice = "it could have a thousands separator or a decimal mark, so save the file with "
                 "commas between cells, decimal points and no thousands separators";
    else if (kind == SGMC_CELL_FORMATTED)
        advice = "write numbers with one kind of decimal mark, and without thousands separators, "
                 "currency or percent signs";
    const char *otherwise = "";
    if (!load->like && field->role == SGMC_ROLE_NUMERIC)
        otherwise = ", or name the column in --drop or --categorical";
    else if (!load->like && field->role == SGMC_ROLE_TARGET)
        otherwise = "; a target of classes needs a model for classes, and --categorical if most "
                    "of them are numbers";
    return SGMC_BAD_CELL(load, field, load->data->rows, "'%s' is not a %snumber; %s%s",
                         sgmc_cell_show(cell).text, kind == SGMC_CELL_TEXT ? "" : "plain ", advice,
                         otherwise);
}

/* Between semicolons 1.234 may well be a thousand and more, until some cell shows otherwise. */
static bool has_doubtful_point(const table *t, sgmc_cell cell) {
    return !t->mark_shown && t->records.separator == ';' && memchr(cell.text, '.', cell.length);
}

/* A cell of a numeric column that is not plainly a finite number. Missing ones become NaN. */
static sgmc_status read_unusual(table *t, const sgmc_field *field, sgmc_cell cell, double *value) {
    sgmc_load *load = t->load;
    sgmc_cell_kind kind = sgmc_cell_read(cell, load->mark, value);
    /* After many rows of whole numbers, the first fraction may have a decimal comma. */
    if (kind == SGMC_CELL_FORMATTED && !t->mark_shown && t->records.separator != ',' &&
        !sgmc_cell_is_grouped(cell, ',') && sgmc_cell_read(cell, ',', value) == SGMC_CELL_NUMBER) {
        load->mark = ',';
        t->mark_shown = true;
        return SGMC_OK;
    }
    if (kind == SGMC_CELL_NUMBER && has_doubtful_point(t, cell)) {
        if (sgmc_cell_is_grouped(cell, '.'))
            return not_a_number(load, field, cell, kind);
        t->mark_shown = true;
    }
    if (kind == SGMC_CELL_NUMBER || (kind == SGMC_CELL_TRUTH && field->truth))
        return SGMC_OK;
    if (kind != SGMC_CELL_MISSING)
        return not_a_number(load, field, cell, kind);
    *value = NAN;
    return SGMC_OK;
}

/* Stores a cell in the row after the last, and sets `missing` if it has no value. */
static sgmc_status read_cell(table *t, sgmc_field *field, sgmc_cell cell, bool *missing) {
    sgmc_load *load = t->load;
    sgmc_data *data = load->data;
    size_t index = sgmc_data_held(data) * load->widths[field->role] + field->slot;
    double value = 0;
    if (field->coded) {
        uint32_t code = 0;
        SGMC_TRY(sgmc_levels_code_text(load, field, data->rows, cell, &code));
        *missing = code == SGMC_NO_CODE;
        if (field->role == SGMC_ROLE_FACTOR) {
            data->codes[index] = code;
            return SGMC_OK;
        }
        value = code;
    } else if (!sgmc_number_parse(cell.text, cell.length, load->mark, &value) || !isfinite(value) ||
               has_doubtful_point(t, cell)) {
        SGMC_TRY(read_unusual(t, field, cell, &value));
        *missing = isnan(value);
    }
    double *array =
        field->role == SGMC_ROLE_NUMERIC ? data->numeric : sgmc_load_doubles(load, field->role);
    array[index] = value;
    return SGMC_OK;
}

static sgmc_status read_row(table *t, const sgmc_record *record) {
    sgmc_load *load = t->load;
    SGMC_TRY(sgmc_load_place_row(load, load->data->rows, record->start.line));
    bool complete = true;
    for (size_t i = 0; i < load->field_count; i++) {
        sgmc_field *field = &load->fields[i];
        bool missing = false;
        if (field->role != SGMC_ROLE_NONE)
            SGMC_TRY(read_cell(t, field, record->cells[i], &missing));
        if (missing && !load->request->drop_missing)
            return sgmc_load_missing(load, field, load->data->rows,
                                     sgmc_cell_show(record->cells[i]).text);
        complete &= !missing;
    }
    load->data->rows += complete;
    load->dropped += !complete;
    return SGMC_OK;
}

/* Room that is never touched costs nothing, so this aims a little above the rows in the file. */
static size_t next_capacity(const table *t) {
    size_t rows = t->load->data->rows;
    if (rows == 0)
        return FIRST_CELLS / t->load->field_count + 16;
    size_t unused = (size_t)(t->records.end - t->records.cursor.at);
    double progress = sgmc_input_progress(t->records.input, unused);
    double factor = progress > 0 ? SGMC_MAX(1.125 / progress, 1.25) : 2;
    return (size_t)((double)rows * factor) + 1;
}

static sgmc_status plan(table *t) {
    sgmc_load *load = t->load;
    SGMC_TRY(sgmc_preview_start(&t->records, &t->preview, load->error));
    SGMC_TRY(sgmc_header_read(load, &t->preview, &t->records));
    SGMC_TRY(sgmc_roles_assign(load, load->field_count));
    if (load->request->drop_missing)
        SGMC_TRY(drop_leading_rows(t));
    SGMC_TRY(sgmc_preview_take(&t->records, &t->preview, load->error));
    t->mark_shown = t->preview.mark != 0;
    load->mark = t->preview.mark == ',' ? ',' : '.';
    for (size_t i = 0; i < load->field_count; i++) {
        if (load->fields[i].role != SGMC_ROLE_NONE)
            choose_kind(t, &load->fields[i]);
    }
    sgmc_pool_release(&t->preview.pool);
    return sgmc_load_index_fields(load);
}

static sgmc_status read_table(table *t, sgmc_input *input) {
    sgmc_load *load = t->load;
    SGMC_TRY(sgmc_records_open(&t->records, input, load->error));
    SGMC_TRY(plan(t));
    for (;;) {
        sgmc_record record;
        SGMC_TRY(next_row(t, &record));
        if (record.count == 0)
            return SGMC_OK;
        if (load->data->rows == load->capacity)
            SGMC_TRY(sgmc_load_reserve(load, next_capacity(t)));
        SGMC_TRY(read_row(t, &record));
    }
}

sgmc_status sgmc_table_read(sgmc_load *load, sgmc_input *input) {
    SGMC_TRY(sgmc_load_refuse(load, load->request->labels, "--labels", "a table"));
    load->table = true;
    load->data->element = SGMC_DOUBLE;
    json_object_set_new(load->source, "table", json_true());
    table t = {.load = load};
    sgmc_status status = read_table(&t, input);
    sgmc_pool_release(&t.preview.pool);
    sgmc_records_close(&t.records);
    return status;
}
