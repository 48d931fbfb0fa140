#include "data/records.h"

#include "data/limits.h"
#include "data/number.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* Line breaks follow the text, so that scanning a word at a time needs no other bound. */
enum { PADDING = SGMC_NUMBER_PADDING, FIRST_BUFFER = 256 << 10, LINES_AHEAD = 32 };

static bool is_break(char c) {
    return c == '\n' || c == '\r';
}

static bool ends_cell(char c, char separator) {
    return c == separator || is_break(c) || (c == '\t' && separator == SGMC_BLANKS);
}

static size_t count_breaks(const char *at, const char *end) {
    size_t breaks = 0;
    for (; at < end; at++)
        breaks += (*at == '\n') | ((*at == '\r') & (at[1] != '\n'));
    return breaks;
}

static const char *skip_spaces(const char *at, char separator) {
    while (*at == ' ' || (*at == '\t' && separator != '\t'))
        at++;
    return at;
}

static const char *find_cell_end(const char *at, char separator) {
    const uint64_t ones = 0x0101010101010101;
    for (;;) {
        uint64_t word = 0;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        /* The lowest bit of `stops` marks the first separator, or the first byte up to CR. */
        uint64_t others = word ^ (ones * (unsigned char)separator);
        uint64_t stops = ((others - ones) & ~others) | ((word - ones * ('\r' + 1)) & ~word);
        stops &= ones << 7;
        if (!stops) {
            at += sizeof word;
            continue;
        }
        at += __builtin_ctzll(stops) / 8;
        if (ends_cell(*at, separator))
            return at;
        at++;
    }
}

/* The quote that closes a cell whose text starts at `at`, or `end`. Counts line breaks on the way.
 */
static const char *find_closing_quote(const char *at, const char *end, size_t *line) {
    for (; (at = find_cell_end(at, '"')) < end; at++) {
        if (*at != '"')
            *line += count_breaks(at, at + 1);
        else if (*++at != '"')
            return at - 1;
    }
    return end;
}

static bool is_graphic_ascii(char c) {
    return (signed char)c > ' ';
}

static sgmc_cell make_cell(const char *start, const char *end, bool quoted) {
    sgmc_cell cell = {.text = start, .length = (uint32_t)(end - start), .quoted = quoted};
    if (start < end && is_graphic_ascii(start[0]) && is_graphic_ascii(end[-1]))
        return cell;
    return sgmc_cell_trim(cell);
}

/* Adds the quoted cell at the cursor, and moves past it; or returns false, if it is malformed. */
static bool scan_quoted(const sgmc_records *records, sgmc_cursor *cursor, sgmc_cell *cell) {
    size_t line = cursor->line;
    const char *closing = find_closing_quote(cursor->at + 1, records->end, &line);
    const char *after = closing;
    if (closing < records->end)
        after = records->separator == SGMC_BLANKS ? closing + 1
                                                  : skip_spaces(closing + 1, records->separator);
    if ((closing == records->end && records->ended) || !ends_cell(*after, records->separator))
        return false;
    *cell = make_cell(cursor->at + 1, closing, true);
    cursor->line = line;
    cursor->at = after;
    return true;
}

bool sgmc_records_may_be_comment(const sgmc_records *records) {
    const char first = *skip_spaces(records->cursor.at, records->separator);
    /* A no-break space or a control character may hide the #. */
    return first == '#' || first == '\xC2' || ((unsigned char)first < ' ' && first != '\t');
}

bool sgmc_records_take_cell(const sgmc_records *records, sgmc_cursor *cursor, sgmc_cell *cell) {
    const char *start = cursor->at = skip_spaces(cursor->at, records->separator);
    if (*start == '"')
        return scan_quoted(records, cursor, cell);
    cursor->at = find_cell_end(start, records->separator);
    *cell = make_cell(start, cursor->at, false);
    return cursor->at > start || records->separator != SGMC_BLANKS;
}

bool sgmc_records_end_row(const sgmc_records *records, sgmc_cursor *cursor) {
    const char *at = cursor->at;
    while (*at == records->separator || *at == ' ')
        at++;
    /* A CR at the very end of the buffer may be half of a CRLF. */
    if (!is_break(*at) || (!records->ended && at + 1 >= records->end))
        return false;
    at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    cursor->at = SGMC_MIN(at, records->end);
    cursor->line++;
    return true;
}

static bool grow_cells(sgmc_records *records) {
    size_t capacity = SGMC_MAX(2 * records->cell_capacity, 64);
    sgmc_cell *cells = NULL;
    if (capacity <= SGMC_MAX_COLUMNS)
        cells = realloc(records->cells, capacity * sizeof *cells);
    if (!cells)
        return false;
    records->cells = cells;
    records->cell_capacity = capacity;
    return true;
}

/* False if the line goes on past the buffer, or has too many cells. */
static bool scan_line(sgmc_records *records, sgmc_record *record) {
    const char separator = records->separator;
    sgmc_cursor cursor = records->cursor;
    *record = (sgmc_record){.start = cursor};
    bool prose = cursor.at[0] == '#' && cursor.at[1] == ' ';
    size_t count = 0;
    for (;; cursor.at++) {
        if (count == records->cell_capacity && !grow_cells(records)) {
            record->count = count + 1;
            return false;
        }
        sgmc_cell *cell = &records->cells[count++];
        const char *start = cursor.at = skip_spaces(cursor.at, separator);
        bool quoted = *start == '"' && !prose;
        if (!quoted || !scan_quoted(records, &cursor, cell)) {
            if (quoted && !record->stray_quote)
                record->stray_quote = count;
            cursor.at = find_cell_end(start, separator);
            *cell = make_cell(start, cursor.at, false);
        }
        if (separator == SGMC_BLANKS && is_break(*skip_spaces(cursor.at, separator)))
            cursor.at = skip_spaces(cursor.at, separator);
        if (is_break(*cursor.at))
            break;
    }
    if (!sgmc_records_end_row(records, &cursor))
        return false;
    record->cells = records->cells;
    record->count = count;
    while (count > 0 && records->cells[count - 1].length == 0)
        count--;
    record->filled = count;
    if (count == 0 && (record->count > 1 || record->cells[0].quoted)) {
        cursor.hollow_rows++;
        cursor.hollow_line = record->start.line;
    }
    records->cursor = cursor;
    return true;
}

bool sgmc_records_scan(sgmc_records *records, sgmc_record *record) {
    while (records->cursor.at < records->end) {
        if (!scan_line(records, record))
            return false;
        if (record->filled > 0)
            return true;
    }
    *record = (sgmc_record){.start = records->cursor};
    return false;
}

/* Moves the text after the cursor to the front of a buffer of `size`, and reads on. */
static sgmc_status fill(sgmc_records *records, size_t size, sgmc_error *error) {
    size_t kept = 0;
    if (records->buffer) {
        kept = (size_t)(records->end - records->cursor.at);
        memmove(records->buffer, records->cursor.at, kept);
    }
    if (!records->buffer || size != records->buffer_size) {
        char *memory = realloc(records->memory, PADDING + size + PADDING);
        if (!memory)
            return SGMC_OUT_OF_MEMORY(error);
        records->memory = memset(memory, '\n', PADDING);
        records->buffer = memory + PADDING;
        records->buffer_size = size;
    }
    size_t held = kept + sgmc_input_read(records->input, records->buffer + kept, size - kept);
    memset(records->buffer + held, '\n', PADDING);
    records->cursor.at = records->buffer;
    records->end = records->buffer + held;
    records->ended = held < size;
    if (!records->ended)
        return SGMC_OK;
    size_t last_line = records->cursor.line + count_breaks(records->buffer, records->end);
    return sgmc_input_check(records->input, "line", last_line, error);
}

sgmc_status sgmc_records_open(sgmc_records *records, sgmc_input *input, sgmc_error *error) {
    *records = (sgmc_records){.input = input, .separator = ',', .cursor.line = 1};
    SGMC_TRY(fill(records, FIRST_BUFFER, error));
    if (memcmp(records->buffer, "\xEF\xBB\xBF", 3) == 0)
        records->cursor.at += 3;
    return SGMC_OK;
}

void sgmc_records_close(sgmc_records *records) {
    free(records->memory);
    free(records->cells);
}

sgmc_status sgmc_records_look_ahead(sgmc_records *records, sgmc_error *error) {
    if (!records->ended)
        SGMC_TRY(fill(records, records->buffer_size, error));
    while (!records->ended && records->buffer_size < SGMC_MAX_LINE_BYTES &&
           count_breaks(records->cursor.at, records->end) < LINES_AHEAD)
        SGMC_TRY(fill(records, 2 * records->buffer_size, error));
    return SGMC_OK;
}

sgmc_status sgmc_records_next(sgmc_records *records, sgmc_record *record, sgmc_error *error) {
    while (!sgmc_records_scan(records, record)) {
        const char *path = records->input->path;
        size_t line = records->cursor.line;
        if (record->count > SGMC_MAX_COLUMNS)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s, line %zu: more than %d columns, which is the limit; keep fewer, "
                             "and check that rows end in line breaks",
                             path, line, SGMC_MAX_COLUMNS);
        if (record->count > 0)
            return SGMC_OUT_OF_MEMORY(error);
        if (records->ended)
            break;
        size_t size = records->buffer_size * (records->cursor.at == records->buffer ? 2 : 1);
        if (size > SGMC_MAX_LINE_BYTES)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s, line %zu: the row is longer than the limit of %d MiB; look for a "
                             "quote that is not closed",
                             path, line, SGMC_MAX_LINE_BYTES >> 20);
        SGMC_TRY(fill(records, size, error));
    }
    return SGMC_OK;
}

bool sgmc_record_is_comment(const sgmc_record *record, size_t width) {
    const sgmc_cell *first = &record->cells[0];
    if (first->quoted || first->length == 0 || first->text[0] != '#')
        return false;
    bool fits = width == 0 || (record->filled <= width && record->count >= width);
    return !fits || (unsigned char)first->text[1] <= ' ' || first->text[1] == '#';
}
