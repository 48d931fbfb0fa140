/* Finds where a table starts, and what its columns are called. */
#ifndef SGMC_DATA_HEADER_H
#define SGMC_DATA_HEADER_H

#include "data/load.h"
#include "data/preview.h"

/* Creates and names the load's fields from the preview of a table's start, and leaves the cursor
 * of `records` on the first row of data. */
sgmc_status sgmc_header_read(sgmc_load *load, const sgmc_preview *preview, sgmc_records *records);

#endif
