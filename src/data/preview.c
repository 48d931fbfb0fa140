#include "data/preview.h"

#include "data/number.h"

#include <string.h>
#include <strings.h>

enum { MOST_RECORDS = 1000, FEWEST_RECORDS = 32, ENOUGH_CELLS = 20000, MOST_COMMENTS = 4000 };

static void collect(sgmc_records *records, sgmc_preview *preview) {
    sgmc_cursor start = records->cursor;
    sgmc_record record;
    size_t rows = 0, cells = 0;
    while (preview->count < MOST_RECORDS + MOST_COMMENTS && rows < MOST_RECORDS &&
           (rows < FEWEST_RECORDS || cells < ENOUGH_CELLS) && sgmc_records_scan(records, &record)) {
        sgmc_cell *copy = SGMC_TAKE(&preview->pool, sgmc_cell, record.count);
        if (!copy)
            break;
        record.cells = memcpy(copy, record.cells, record.count * sizeof *copy);
        preview->records[preview->count++] = record;
        if (!sgmc_record_is_comment(&record, 0)) {
            rows++;
            cells += record.count;
        }
    }
    records->cursor = start;
}

/* The commonest number of cells; the larger of two that are as common. */
static size_t usual_count(sgmc_preview *preview) {
    size_t longest = 0;
    for (size_t i = 0; i < preview->count; i++)
        longest = SGMC_MAX(longest, preview->records[i].count);
    size_t *votes = SGMC_TAKE(&preview->pool, size_t, longest + 1);
    if (!votes)
        return 0;
    size_t usual = 0, voters = 0;
    for (size_t i = 0; i < preview->count; i++) {
        size_t count = preview->records[i].count;
        if (sgmc_record_is_comment(&preview->records[i], 0))
            continue;
        voters++;
        if (++votes[count] + (count > usual) > votes[usual])
            usual = count;
    }
    preview->agreement = voters ? (double)votes[usual] / (double)voters : 0;
    return usual;
}

static void measure_width(sgmc_preview *preview) {
    size_t usual = usual_count(preview);
    for (size_t i = 0; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        if (sgmc_record_is_comment(record, 0))
            continue;
        preview->overlong |= record->filled > usual;
        if (record->count == usual)
            preview->width = SGMC_MAX(preview->width, record->filled);
    }
}

static bool shows_mark(sgmc_cell cell, char mark) {
    double value = 0;
    return memchr(cell.text, mark, cell.length) && cell.text[cell.length - 1] != mark &&
           !sgmc_cell_is_grouped(cell, mark) &&
           sgmc_number_parse(cell.text, cell.length, mark, &value);
}

static void find_mark(sgmc_preview *preview) {
    size_t points = 0, commas = 0;
    for (size_t i = 0; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        for (size_t j = 0; j < record->filled && !sgmc_record_is_comment(record, 0); j++) {
            points += shows_mark(record->cells[j], '.');
            commas += shows_mark(record->cells[j], ',');
        }
    }
    if (points + commas > 0)
        preview->mark = commas > points ? ',' : '.';
}

static sgmc_status take(sgmc_records *records, sgmc_preview *preview, sgmc_error *error) {
    sgmc_pool_release(&preview->pool);
    *preview = (sgmc_preview){0};
    preview->records = SGMC_TAKE(&preview->pool, sgmc_record, MOST_RECORDS + MOST_COMMENTS);
    if (!preview->records)
        return SGMC_OUT_OF_MEMORY(error);
    collect(records, preview);
    measure_width(preview);
    find_mark(preview);
    return preview->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_preview_take(sgmc_records *records, sgmc_preview *preview, sgmc_error *error) {
    SGMC_TRY(sgmc_records_look_ahead(records, error));
    return take(records, preview, error);
}

sgmc_cell_kind sgmc_preview_kind(const sgmc_preview *preview, sgmc_cell cell) {
    double value = 0;
    return sgmc_cell_read(cell, preview->mark == ',' ? ',' : '.', &value);
}

void sgmc_preview_tally(const sgmc_preview *preview, size_t first, size_t column,
                        size_t kinds[SGMC_CELL_KINDS]) {
    memset(kinds, 0, SGMC_CELL_KINDS * sizeof *kinds);
    for (size_t i = first; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        if (column < record->count && !sgmc_record_is_comment(record, preview->width))
            kinds[sgmc_preview_kind(preview, record->cells[column])]++;
    }
}

/* How well a separator cuts the table. */
typedef struct {
    char separator;
    bool splits, has_numbers, overlong;
    double agreement, number_share;
} candidate;

static candidate assess(const sgmc_preview *preview, char separator) {
    size_t rows = 0, cells = 0, numbers = 0;
    for (size_t i = 0; i < preview->count; i++) {
        const sgmc_record *record = &preview->records[i];
        if (sgmc_record_is_comment(record, 0))
            continue;
        size_t found = 0;
        for (size_t j = 0; j < record->filled; j++)
            found += sgmc_preview_kind(preview, record->cells[j]) == SGMC_CELL_NUMBER ||
                     sgmc_cell_is_grouped(record->cells[j], ',');
        /* The header and the title say nothing of how clean the numbers are. */
        cells += found ? record->filled : 0;
        rows += found > 0;
        numbers += found;
    }
    return (candidate){.separator = separator,
                       .splits = preview->width > 1,
                       .has_numbers = rows > 0 && 4 * rows >= preview->count,
                       .overlong = preview->overlong,
                       .agreement = preview->agreement,
                       .number_share = cells ? (double)numbers / (double)cells : 0};
}

/* Separators are tried from the least to the most likely to occur inside a cell, so a later one
 * needs a clear reason to win. */
static bool beats(const candidate *later, const candidate *earlier) {
    if (later->has_numbers != earlier->has_numbers)
        return later->has_numbers && (later->splits || later->number_share == 1);
    if (!later->splits)
        return false;
    if (!earlier->splits)
        return later->separator != SGMC_BLANKS || later->agreement == 1 || later->has_numbers;
    if (later->overlong || later->agreement < earlier->agreement)
        return false;
    return later->agreement > earlier->agreement ||
           (later->number_share == 1 && earlier->number_share < 1);
}

/* Spreadsheets put a line such as sep=; first. */
static bool take_declared_separator(sgmc_records *records) {
    const char *at = records->cursor.at + (records->cursor.at[0] == '"');
    if (strncasecmp(at, "sep=", 4) != 0 || at[4] == '\0' || !strchr("\t;,|: ", at[4]))
        return false;
    sgmc_record line;
    records->separator = at[4];
    return sgmc_records_scan(records, &line);
}

sgmc_status sgmc_preview_start(sgmc_records *records, sgmc_preview *preview, sgmc_error *error) {
    static const char separators[] = {'\t', ';', ',', '|', SGMC_BLANKS};
    SGMC_TRY(sgmc_records_look_ahead(records, error));
    if (take_declared_separator(records))
        return take(records, preview, error);
    candidate best = {.separator = ','};
    size_t bytes = (size_t)(records->end - records->cursor.at);
    for (size_t i = 0; i < SGMC_COUNT(separators); i++) {
        records->separator = separators[i];
        bool runs_of_tabs = separators[i] == SGMC_BLANKS && best.separator == '\t';
        if (!runs_of_tabs && !memchr(records->cursor.at, separators[i], bytes))
            continue;
        SGMC_TRY(take(records, preview, error));
        candidate next = assess(preview, separators[i]);
        if ((next.splits || !best.splits) && beats(&next, &best))
            best = next;
    }
    records->separator = best.separator;
    return take(records, preview, error);
}
