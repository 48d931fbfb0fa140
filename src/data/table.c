/* Reads a table in one pass. The first rows decide which columns hold numbers. */
#include "data/formats.h"
#include "data/header.h"
#include "data/roles.h"
#include "data/row.h"

/* So many cells are read before the size of the whole is judged from them. */
enum { FIRST_CELLS = 1 << 20 };

typedef struct {
    sgmc_load *load;
    sgmc_records records;
    sgmc_preview preview;
    sgmc_row_reader reader;
    size_t hollow_rows; /* those that have been dealt with */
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

/* Spreadsheets leave rows of bare separators between and below the data, but pandas writes the same
 * for a row whose values are all missing. It matters where results must line up with the rows. */
static sgmc_status pass_hollow_rows(table *t, const sgmc_record *next) {
    sgmc_load *load = t->load;
    size_t count = next->start.hollow_rows - t->hollow_rows;
    t->hollow_rows += count;
    for (; count > 0 && load->request->drop_missing; count--)
        SGMC_TRY(sgmc_load_drop_row(load, load->data->rows));
    if (count > 0 && !load->with_targets && next->count > 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s, line %zu, column 1: every value of the row is missing; remove it, or "
                         "add --drop-missing, which gives it a prediction of NA",
                         load->request->path, next->start.hollow_line);
    return SGMC_OK;
}

/* The next row, with a cell for each field; at the end, a record with no cells. */
static sgmc_status next_row(table *t, sgmc_record *record) {
    do
        SGMC_TRY(sgmc_records_next(&t->records, record, t->load->error));
    while (record->count > 0 && sgmc_record_is_comment(record, t->load->field_count));
    SGMC_TRY(pass_hollow_rows(t, record));
    return record->count > 0 ? check_shape(t, record) : SGMC_OK;
}

/* Drops the rows before the first complete one, so that the preview shows every column's kind. */
static sgmc_status drop_leading_rows(table *t) {
    sgmc_load *load = t->load;
    for (;;) {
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
        SGMC_TRY(sgmc_load_drop_row(load, 0));
    }
}

static void choose_kind(const table *t, sgmc_field *field) {
    const sgmc_load *load = t->load;
    size_t kinds[SGMC_CELL_KINDS];
    sgmc_preview_tally(&t->preview, 0, field->position - 1, kinds);
    size_t numbers = kinds[SGMC_CELL_NUMBER] + kinds[SGMC_CELL_FORMATTED];
    size_t truths = kinds[SGMC_CELL_TRUTH], words = kinds[SGMC_CELL_TEXT];
    /* Yes and no are levels, unless TRUE or FALSE beside them, or training, makes them 1 and 0. */
    if (truths > 0 || load->like)
        truths += kinds[SGMC_CELL_ANSWER];
    else
        words += kinds[SGMC_CELL_ANSWER];
    bool text = words > numbers + truths;
    field->truth = truths > numbers;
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

/* Room that is never touched costs nothing, so this aims a little above the rows in the file. */
static sgmc_status make_room(const table *t) {
    sgmc_load *load = t->load;
    const size_t rows = load->data->rows;
    if (rows == 0) {
        const size_t cells = SGMC_MIN(FIRST_CELLS, sgmc_input_bound(t->records.input) / 2);
        return sgmc_load_reserve(load, 1, cells / load->field_count + 16);
    }
    const size_t unused = (size_t)(t->records.end - t->records.cursor.at);
    const double progress = sgmc_input_progress(t->records.input, unused);
    if (progress == 0)
        return sgmc_load_reserve(load, rows + rows / 16 + 1, rows);
    const size_t expected = SGMC_MAX((size_t)((double)rows / progress), rows + rows / 64) + 1;
    return sgmc_load_reserve(load, expected, expected / 8);
}

static sgmc_status plan(table *t) {
    sgmc_load *load = t->load;
    SGMC_TRY(sgmc_preview_start(&t->records, &t->preview, load->error));
    SGMC_TRY(sgmc_header_read(load, &t->preview, &t->records));
    t->hollow_rows = t->records.cursor.hollow_rows;
    SGMC_TRY(sgmc_roles_assign(load, load->field_count));
    if (load->request->drop_missing)
        SGMC_TRY(drop_leading_rows(t));
    SGMC_TRY(sgmc_preview_take(&t->records, &t->preview, load->error));
    load->mark = t->preview.mark == ',' ? ',' : '.';
    for (size_t i = 0; i < load->field_count; i++) {
        if (load->fields[i].role != SGMC_ROLE_NONE)
            choose_kind(t, &load->fields[i]);
    }
    sgmc_pool_release(&t->preview.pool);
    SGMC_TRY(sgmc_load_index_fields(load));
    return sgmc_row_reader_start(&t->reader, load, &t->records, t->preview.mark != 0);
}

static sgmc_status read_table(table *t, sgmc_input *input) {
    sgmc_load *load = t->load;
    SGMC_TRY(sgmc_records_open(&t->records, input, load->error));
    SGMC_TRY(plan(t));
    for (;;) {
        SGMC_TRY(sgmc_rows_read_usual(&t->reader));
        sgmc_record record;
        SGMC_TRY(next_row(t, &record));
        if (record.count == 0)
            return SGMC_OK;
        if (load->data->rows == load->capacity)
            SGMC_TRY(make_room(t));
        SGMC_TRY(sgmc_row_read(&t->reader, &record));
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
