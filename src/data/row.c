#include "data/row.h"

#include "data/levels.h"
#include "data/number.h"
#include "data/shards.h"

#include <math.h>
#include <string.h>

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
    return SGMC_BAD_CELL(
        load, field, load->data->rows, "'%s' is not a %snumber; %s%s", sgmc_cell_show(cell).text,
        kind == SGMC_CELL_TEXT || kind == SGMC_CELL_ANSWER ? "" : "plain ", advice, otherwise);
}

/* Between semicolons 1.234 may well be a thousand and more, until some cell shows otherwise. */
static bool has_doubtful_point(const sgmc_row_reader *reader, sgmc_cell cell) {
    return !reader->mark_shown && reader->records->separator == ';' &&
           memchr(cell.text, '.', cell.length);
}

/* A cell of a numeric column that is not plainly a finite number. Missing ones become NaN. */
static sgmc_status read_unusual(sgmc_row_reader *reader, const sgmc_field *field, sgmc_cell cell,
                                double *value) {
    sgmc_load *load = reader->load;
    sgmc_cell_kind kind = sgmc_cell_read(cell, load->mark, value);
    /* After many rows of whole numbers, the first fraction may have a decimal comma. */
    if (kind == SGMC_CELL_FORMATTED && !reader->mark_shown && reader->records->separator != ',' &&
        !sgmc_cell_is_grouped(cell, ',') && sgmc_cell_read(cell, ',', value) == SGMC_CELL_NUMBER) {
        load->mark = ',';
        reader->mark_shown = true;
        return SGMC_OK;
    }
    if (kind == SGMC_CELL_NUMBER && has_doubtful_point(reader, cell)) {
        if (sgmc_cell_is_grouped(cell, '.'))
            return not_a_number(load, field, cell, kind);
        reader->mark_shown = true;
    }
    if (kind == SGMC_CELL_NUMBER ||
        (field->truth && (kind == SGMC_CELL_TRUTH || kind == SGMC_CELL_ANSWER)))
        return SGMC_OK;
    if (kind != SGMC_CELL_MISSING)
        return not_a_number(load, field, cell, kind);
    *value = NAN;
    return SGMC_OK;
}

/* Where a field's value goes in the row at `place`, unless it is a factor. */
static double *destination(const sgmc_load *load, const sgmc_field *field, size_t place) {
    double *array = field->role == SGMC_ROLE_NUMERIC ? load->data->numeric
                                                     : sgmc_load_doubles(load, field->role);
    return array + place * load->widths[field->role] + field->slot;
}

static void store_code(const sgmc_load *load, const sgmc_field *field, size_t place,
                       uint32_t code) {
    if (field->role == SGMC_ROLE_FACTOR)
        load->data->codes[place * load->widths[SGMC_ROLE_FACTOR] + field->slot] = code;
    else
        *destination(load, field, place) = code;
}

/* Stores a cell in the row after the last, and sets `missing` if it has no value. */
static sgmc_status read_cell(sgmc_row_reader *reader, sgmc_field *field, sgmc_cell cell,
                             bool *missing) {
    sgmc_load *load = reader->load;
    const size_t place = sgmc_data_held(load->data);
    if (field->coded) {
        uint32_t code = 0;
        SGMC_TRY(sgmc_levels_code_text(load, field, load->data->rows, cell, &code));
        *missing = code == SGMC_NO_CODE;
        store_code(load, field, place, code);
        return SGMC_OK;
    }
    double *value = destination(load, field, place);
    if (!sgmc_number_parse(cell.text, cell.length, load->mark, value) || !isfinite(*value) ||
        has_doubtful_point(reader, cell))
        SGMC_TRY(read_unusual(reader, field, cell, value));
    *missing = isnan(*value);
    return SGMC_OK;
}

sgmc_status sgmc_row_read(sgmc_row_reader *reader, const sgmc_record *record) {
    sgmc_load *load = reader->load;
    SGMC_TRY(sgmc_load_place_row(load, load->data->rows, record->start.line));
    bool complete = true;
    for (size_t i = 0; i < load->field_count; i++) {
        sgmc_field *field = &load->fields[i];
        bool missing = false;
        if (field->role != SGMC_ROLE_NONE)
            SGMC_TRY(read_cell(reader, field, record->cells[i], &missing));
        if (missing && !load->request->drop_missing)
            return sgmc_load_missing(load, field, load->data->rows,
                                     sgmc_cell_show(record->cells[i]).text);
        complete &= !missing;
    }
    load->data->rows += complete;
    return complete ? SGMC_OK : sgmc_load_drop_row(load, load->data->rows);
}

/* The decimal mark, if a number that has it needs no second look; else 0. */
static char plain_mark(const sgmc_row_reader *reader) {
    const char separator = reader->records->separator, mark = reader->load->mark;
    return (char)(mark == separator || (separator == ';' && !reader->mark_shown) ? 0 : mark);
}

static bool read_usual_cell(const sgmc_row_reader *reader, const sgmc_field *field, size_t place,
                            sgmc_cursor *cursor) {
    sgmc_cell cell;
    if (!sgmc_records_take_cell(reader->records, cursor, &cell))
        return false;
    if (field->role == SGMC_ROLE_NONE)
        return true;
    if (!field->coded)
        return sgmc_cell_read_answer(cell, destination(reader->load, field, place));
    const uint32_t code = sgmc_dictionary_find_padded(&field->levels, cell.text, cell.length);
    store_code(reader->load, field, place, code);
    return code != SGMC_NO_CODE;
}

static bool read_usual_row(const sgmc_row_reader *reader, char mark, sgmc_cursor *cursor) {
    const sgmc_load *load = reader->load;
    const size_t place = sgmc_data_held(load->data);
    const char separator = reader->records->separator;
    for (size_t i = 0;; cursor->at++) {
        const sgmc_field *field = &load->fields[i];
        const size_t run = reader->runs[i];
        if (run > 0)
            cursor->at = sgmc_numbers_scan(cursor->at, run, separator, mark,
                                           destination(load, field, place));
        if (run > 0 ? !cursor->at : !read_usual_cell(reader, field, place, cursor))
            return false;
        i += SGMC_MAX(run, 1);
        if (i == load->field_count)
            return sgmc_records_end_row(reader->records, cursor);
        if (*cursor->at != separator)
            return false;
    }
}

sgmc_status sgmc_rows_read_usual(sgmc_row_reader *reader) {
    sgmc_load *load = reader->load;
    sgmc_records *records = reader->records;
    const char mark = plain_mark(reader);
    /* Only a value tells a row from a blank line. */
    if (load->widths[SGMC_ROLE_NONE] == load->field_count)
        return SGMC_OK;
    for (; load->data->rows < load->capacity; load->data->rows++) {
        sgmc_cursor cursor = records->cursor;
        if (sgmc_records_may_be_comment(records) || !read_usual_row(reader, mark, &cursor))
            break;
        SGMC_TRY(sgmc_load_place_row(load, load->data->rows, records->cursor.line));
        records->cursor = cursor;
    }
    return SGMC_OK;
}

sgmc_status sgmc_row_reader_start(sgmc_row_reader *reader, sgmc_load *load, sgmc_records *records,
                                  bool mark_shown) {
    size_t *runs = SGMC_TAKE(&load->pool, size_t, load->field_count + 1);
    if (!runs)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t i = load->field_count; i-- > 0;) {
        const sgmc_field *field = &load->fields[i];
        if (field->role == SGMC_ROLE_NONE || field->coded || field->truth)
            continue;
        const bool joins =
            runs[i + 1] > 0 && field[1].role == field->role && field[1].slot == field->slot + 1;
        runs[i] = joins ? runs[i + 1] + 1 : 1;
    }
    *reader = (sgmc_row_reader){load, records, mark_shown, runs};
    return SGMC_OK;
}
