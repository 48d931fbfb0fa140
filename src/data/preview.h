/* The first records of a table, and what they show of its separator and its decimal mark. */
#ifndef SGMC_DATA_PREVIEW_H
#define SGMC_DATA_PREVIEW_H

#include "data/records.h"

/* Lasts until the buffer of the records is next filled. Release `pool` when done. */
typedef struct {
    sgmc_record *records; /* comments included */
    size_t count;
    size_t width;     /* the usual number of cells, without columns at the end that stay empty */
    double agreement; /* the share of records with the usual number of cells */
    bool overlong;    /* some record has more */
    char mark;        /* the decimal mark, or 0 if no cell shows it */
    sgmc_pool pool;
} sgmc_preview;

/* Looks at the records after the cursor, which does not move. Replaces what `preview` held. */
sgmc_status sgmc_preview_take(sgmc_records *records, sgmc_preview *preview, sgmc_error *error);

/* The same at the start of a table: first sets the separator, and skips a `sep=` line. */
sgmc_status sgmc_preview_start(sgmc_records *records, sgmc_preview *preview, sgmc_error *error);

sgmc_cell_kind sgmc_preview_kind(const sgmc_preview *preview, sgmc_cell cell);

/* Counts the kinds of cell in a column, from record `first` on. */
void sgmc_preview_tally(const sgmc_preview *preview, size_t first, size_t column,
                        size_t kinds[SGMC_CELL_KINDS]);

#endif
