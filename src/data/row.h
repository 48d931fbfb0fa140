/* Turns the rows of a table into values, once each column's role and kind is known. */
#ifndef SGMC_DATA_ROW_H
#define SGMC_DATA_ROW_H

#include "data/load.h"
#include "data/records.h"

/* Lives in the load's pool. */
typedef struct {
    sgmc_load *load;
    sgmc_records *records;
    bool mark_shown; /* some cell has shown which decimal mark the file uses */
    size_t *runs;    /* [fields] how many from each on hold numbers for neighbouring slots */
} sgmc_row_reader;

sgmc_status sgmc_row_reader_start(sgmc_row_reader *reader, sgmc_load *load, sgmc_records *records,
                                  bool mark_shown);

/* Adds a record, with a cell for each field, to arrays that have room for it; or drops it. */
sgmc_status sgmc_row_read(sgmc_row_reader *reader, const sgmc_record *record);

/* Does the same, much faster, for the rows at the cursor. Stops before the first that has anything
 * but plain numbers and known levels, or that the buffer or the arrays have no room for. */
sgmc_status sgmc_rows_read_usual(sgmc_row_reader *reader);

#endif
