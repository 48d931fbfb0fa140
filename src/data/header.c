#include "data/header.h"

#include "data/number.h"
#include "data/roles.h"

#include <math.h>
#include <string.h>

typedef struct {
    sgmc_load *load;
    const sgmc_preview *preview;
    sgmc_header mode;
    const char *wanted; /* a name that the header must hold, or null */
} search;

typedef enum { ROW_DATA, ROW_NAMES, ROW_UNCLEAR } row_kind;

static bool is_comment(const sgmc_preview *preview, size_t index) {
    return sgmc_record_is_comment(&preview->records[index], preview->width);
}

static bool same_text(sgmc_cell a, sgmc_cell b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* Whether a cell of record `index` comes again lower in its column. */
static bool recurs(const sgmc_preview *preview, size_t index, size_t column) {
    for (size_t i = index + 1; i < preview->count; i++) {
        if (column < preview->records[i].count &&
            same_text(preview->records[i].cells[column], preview->records[index].cells[column]))
            return true;
    }
    return false;
}

static bool is_fraction(const sgmc_preview *preview, sgmc_cell cell) {
    double value = 0;
    return sgmc_cell_read(cell, preview->mark == ',' ? ',' : '.', &value) == SGMC_CELL_NUMBER &&
           value != floor(value);
}

static bool is_over_numbers(const sgmc_preview *preview, size_t index, size_t column) {
    size_t kinds[SGMC_CELL_KINDS];
    sgmc_preview_tally(preview, index + 1, column, kinds);
    return kinds[SGMC_CELL_NUMBER] + kinds[SGMC_CELL_TRUTH] >
           kinds[SGMC_CELL_TEXT] + kinds[SGMC_CELL_ANSWER];
}

/* pandas names columns 0, 1, 2, ... when it has nothing better. */
static bool counts_from_zero(const sgmc_record *record) {
    size_t first = record->cells[0].length == 0;
    for (size_t i = first; i < record->filled; i++) {
        if (!sgmc_cell_is(record->cells[i], sgmc_number_show((double)(i - first)).text))
            return false;
    }
    return record->filled > 1;
}

static row_kind judge_row(const sgmc_preview *preview, size_t index) {
    const sgmc_record *record = &preview->records[index];
    bool numbers = false, fractions = false, text_over_numbers = false, lone_text = false;
    for (size_t i = 0; i < record->filled; i++) {
        sgmc_cell_kind kind = sgmc_preview_kind(preview, record->cells[i]);
        numbers |= kind == SGMC_CELL_NUMBER;
        fractions |= is_fraction(preview, record->cells[i]);
        if ((kind == SGMC_CELL_TEXT || kind == SGMC_CELL_ANSWER) && !text_over_numbers) {
            text_over_numbers = is_over_numbers(preview, index, i);
            lone_text = lone_text || !recurs(preview, index, i);
        }
    }
    if (!numbers)
        return text_over_numbers || lone_text ? ROW_NAMES : ROW_DATA;
    if (text_over_numbers || (lone_text && !fractions) || counts_from_zero(record))
        return ROW_UNCLEAR;
    return ROW_DATA;
}

/* A record without the # that makes it a comment, as NumPy puts before a header. */
static sgmc_record uncomment(sgmc_record record, char separator) {
    sgmc_cell *first = &record.cells[0];
    if (first->quoted || first->length == 0 || first->text[0] != '#')
        return record;
    if (first->length > 1) {
        *first = sgmc_cell_trim((sgmc_cell){.text = first->text + 1, .length = first->length - 1});
    } else if (separator == SGMC_BLANKS) {
        record.cells++;
        record.count--;
        record.filled--;
    }
    return record;
}

static bool holds_wanted(const search *s, const sgmc_record *record) {
    for (size_t i = 0; i < record->filled && s->wanted; i++) {
        if (sgmc_cell_is(record->cells[i], s->wanted))
            return true;
    }
    return false;
}

/* The first record that is a row of the table, not a title or a comment; or the count. */
static size_t find_top(const search *s) {
    const sgmc_preview *preview = s->preview;
    size_t top = preview->count;
    for (size_t i = 0; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        if (is_comment(preview, i))
            continue;
        bool full = record->filled == preview->width;
        size_t numbers = 0;
        for (size_t j = 0; j < record->filled; j++)
            numbers += sgmc_preview_kind(preview, record->cells[j]) == SGMC_CELL_NUMBER;
        bool mostly_numbers = 2 * numbers > record->filled;
        if (full && holds_wanted(s, record) && (top == preview->count || numbers == 0))
            return i;
        if (full || mostly_numbers)
            top = SGMC_MIN(top, i);
        if (full && mostly_numbers)
            break;
    }
    return top;
}

/* R's write.table gives no name, and no cell in the header, to its column of row names. */
static bool lacks_row_name_cell(const sgmc_preview *preview, const sgmc_record *header,
                                size_t top) {
    if (header->count + 1 != preview->width || (header->count == 1 && !header->cells[0].quoted))
        return false;
    for (size_t i = top; i < preview->count; i++) {
        if (is_fraction(preview, preview->records[i].cells[0]) || recurs(preview, i, 0))
            return false;
    }
    return true;
}

static sgmc_status name_field(sgmc_load *load, sgmc_field *field, sgmc_cell name, size_t line) {
    if (!sgmc_cell_is_utf8(name))
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s, line %zu, column %zu: the name '%s' is not UTF-8 text; save the file "
                         "as UTF-8",
                         field->path, line, field->position, sgmc_cell_show(name).text);
    field->name = name.length > 0 ? sgmc_cell_copy(&load->pool, name)
                                  : sgmc_pool_format(&load->pool, "%zu", field->position);
    return field->name ? SGMC_OK : SGMC_OUT_OF_MEMORY(load->error);
}

static bool stays_empty(const sgmc_preview *preview, size_t first, size_t column) {
    for (size_t i = first; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        if (column < record->count && record->cells[column].length > 0 && !is_comment(preview, i))
            return false;
    }
    return true;
}

/* What pandas and readr call a first column without a name, each time they read and save it. */
static bool stands_for_row_names(sgmc_cell name) {
    static const char again[] = "Unnamed: 0.";
    return sgmc_cell_is(name, "Unnamed: 0") || sgmc_cell_is(name, "...1") ||
           (name.length > strlen(again) && memcmp(name.text, again, strlen(again)) == 0);
}

/* Names the fields from `header`, after `unnamed` columns that it has no cell for. The rows of
 * data start at record `first`. */
static sgmc_status use_header(const search *s, const sgmc_record *header, size_t unnamed,
                              size_t first) {
    sgmc_load *load = s->load;
    size_t named = SGMC_MAX(header->filled, SGMC_MIN(header->count, s->preview->width - unnamed));
    SGMC_TRY(sgmc_load_create_fields(load, unnamed + named));
    for (size_t i = 0; i < load->field_count; i++) {
        sgmc_cell name = i < unnamed ? sgmc_cell_of("") : header->cells[i - unnamed];
        if (name.length == 0 && stays_empty(s->preview, first, i))
            continue;
        if ((i == 0 && name.length == 0) || stands_for_row_names(name))
            sgmc_note(load->listener, "%s: column %zu has no name, so it is left out as row names",
                      load->request->path, i + 1);
        else
            SGMC_TRY(name_field(load, &load->fields[i], name, header->start.line));
    }
    load->header_line = header->start.line;
    json_object_set_new(load->source, "header", json_true());
    return SGMC_OK;
}

static sgmc_status use_numbers(const search *s) {
    SGMC_TRY(sgmc_load_create_fields(s->load, s->preview->width));
    return sgmc_roles_number(s->load, s->preview->width);
}

/* Record `top` is data. The one before it may still be the header, if it is commented out or has
 * another number of cells. Sets `found` if it is. */
static sgmc_status try_header_above(const search *s, size_t top, char separator, bool *found) {
    const sgmc_preview *preview = s->preview;
    bool comment = is_comment(preview, top - 1);
    sgmc_record above = uncomment(preview->records[top - 1], separator);
    bool wanted = holds_wanted(s, &above);
    if (comment) {
        *found = above.filled == preview->width && (wanted || s->mode == SGMC_HEADER_PRESENT);
        return *found ? use_header(s, &above, 0, top) : SGMC_OK;
    }
    bool row_names = s->mode != SGMC_HEADER_ABSENT && lacks_row_name_cell(preview, &above, top);
    *found = row_names || wanted;
    if (*found)
        return use_header(s, &above, row_names, top);
    size_t line = preview->records[top].start.line;
    if (above.start.line + 1 < line && above.filled == 1)
        return SGMC_OK;
    return SGMC_FAIL(s->load->error, SGMC_BAD_DATA,
                     "%s, line %zu: this line has %zu cells, but the rows from line %zu on have "
                     "%zu; give it a cell for each column, or start it with # if it is a title",
                     s->load->request->path, above.start.line, above.filled, line, preview->width);
}

static const char *wanted_name(sgmc_load *load) {
    const sgmc_schema *like = load->like;
    if (like && like->numeric_count + like->factor_count > 0)
        return like->numeric_count > 0 ? like->numeric[0].name : like->factors[0].name;
    if (like)
        return like->target_count > 0 ? like->targets[0].name : NULL;
    const char *target = load->request->target;
    size_t count = 0;
    char **items = sgmc_list_split(&load->pool, target ? target : "", &count);
    double position = 0;
    if (count == 0 || strcmp(items[0], "last") == 0 ||
        sgmc_number_parse(items[0], strlen(items[0]), '.', &position))
        return NULL;
    return items[0];
}

static search begin_search(sgmc_load *load, const sgmc_preview *preview) {
    search s = {.load = load, .preview = preview, .mode = load->request->header};
    const json_t *source = load->like ? load->like->source : NULL;
    bool had_header = json_is_true(json_object_get(source, "header"));
    if (s.mode == SGMC_HEADER_GUESS && !had_header &&
        json_is_true(json_object_get(source, "table")))
        s.mode = SGMC_HEADER_ABSENT;
    if (s.mode != SGMC_HEADER_ABSENT && (!load->like || had_header))
        s.wanted = wanted_name(load);
    return s;
}

/* Under --no-header, only a line that could be a row lacking cells needs a second look. */
static bool may_have_header_above(const search *s, size_t top) {
    if (top == 0 || s->mode != SGMC_HEADER_ABSENT)
        return top > 0;
    return s->preview->records[top - 1].filled > 1 && !is_comment(s->preview, top - 1);
}

/* Names the fields, and moves `top` past the header if it is one. */
static sgmc_status name_fields(const search *s, size_t *top, char separator) {
    const sgmc_record *record = &s->preview->records[*top];
    row_kind kind = holds_wanted(s, record) ? ROW_NAMES : judge_row(s->preview, *top);
    if (kind != ROW_NAMES && may_have_header_above(s, *top)) {
        bool found = false;
        SGMC_TRY(try_header_above(s, *top, separator, &found));
        if (found)
            return SGMC_OK;
    }
    if (s->mode != SGMC_HEADER_GUESS)
        kind = s->mode == SGMC_HEADER_PRESENT ? ROW_NAMES : ROW_DATA;
    if (kind == ROW_UNCLEAR)
        return SGMC_FAIL(s->load->error, SGMC_BAD_DATA,
                         "%s, line %zu: this could be the columns' names or a row of data; say "
                         "which with --header or --no-header",
                         s->load->request->path, record->start.line);
    if (kind == ROW_DATA)
        return use_numbers(s);
    sgmc_record header = uncomment(*record, separator);
    return use_header(s, &header, 0, ++*top);
}

sgmc_status sgmc_header_read(sgmc_load *load, const sgmc_preview *preview, sgmc_records *records) {
    search s = begin_search(load, preview);
    size_t top = find_top(&s);
    sgmc_record record;
    if (top == preview->count) {
        /* A first line past a limit also leaves the preview empty; reading it says which. */
        SGMC_TRY(sgmc_records_next(records, &record, load->error));
        return SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s is empty: it has no rows of data",
                         load->request->path);
    }
    size_t first = top;
    SGMC_TRY(name_fields(&s, &first, records->separator));
    records->cursor = preview->records[top].start;
    if (first > top)
        sgmc_records_scan(records, &record);
    return SGMC_OK;
}
