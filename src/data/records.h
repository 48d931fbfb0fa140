/* Cuts the text of a table into records of cells. */
#ifndef SGMC_DATA_RECORDS_H
#define SGMC_DATA_RECORDS_H

#include "data/cell.h"
#include "data/input.h"

/* As a separator, any run of spaces and tabs. */
#define SGMC_BLANKS ' '

typedef struct {
    const char *at;
    size_t line;
    /* Rows so far whose cells are all empty, as in ",,", and the line of the last. A blank line is
     * not one. */
    size_t hollow_rows, hollow_line;
} sgmc_cursor;

typedef struct {
    sgmc_cursor start;
    sgmc_cell *cells;
    size_t count;
    size_t filled;      /* the count without empty cells at the end */
    size_t stray_quote; /* a column, from 1, whose quote is not closed at its end; or 0 */
} sgmc_record;

/* Cells and cursors point into the buffer, and last until it is next filled. */
typedef struct {
    sgmc_input *input;
    char separator;
    sgmc_cursor cursor;    /* may be set back to the start of a record in the buffer */
    char *memory, *buffer; /* the buffer lies in the memory, between margins */
    const char *end;
    size_t buffer_size;
    bool ended; /* the buffer holds the end of the input */
    sgmc_cell *cells;
    size_t cell_capacity;
} sgmc_records;

/* Close the records whatever this returns. */
sgmc_status sgmc_records_open(sgmc_records *records, sgmc_input *input, sgmc_error *error);
void sgmc_records_close(sgmc_records *records);

/* Fills the buffer with enough lines after the cursor to judge the table by. */
sgmc_status sgmc_records_look_ahead(sgmc_records *records, sgmc_error *error);

/* The next record in the buffer that is not empty, or false. Its cells last until the next call. */
bool sgmc_records_scan(sgmc_records *records, sgmc_record *record);
/* The same, filling the buffer as needed. At the end of the input the record has no cells. */
sgmc_status sgmc_records_next(sgmc_records *records, sgmc_record *record, sgmc_error *error);

/* For a reader that takes a usual row in place, without a record. The last two move a copy of
 * the cursor, and return false for anything that needs sgmc_records_next. */

bool sgmc_records_may_be_comment(const sgmc_records *records);
/* Reads a cell, and stops at its end. */
bool sgmc_records_take_cell(const sgmc_records *records, sgmc_cursor *cursor, sgmc_cell *cell);
/* Passes the end of a row, with any empty cells before it. */
bool sgmc_records_end_row(const sgmc_records *records, sgmc_cursor *cursor);

/* A line that starts with # is a comment, unless it has `width` cells and the # begins a word, as
 * in #N/A or #ff0000. A `width` of 0 matches any. */
bool sgmc_record_is_comment(const sgmc_record *record, size_t width);

#endif
