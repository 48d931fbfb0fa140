/* Reads a run file: finished, running or killed. */
#ifndef SGMC_STORE_READER_H
#define SGMC_STORE_READER_H

#include "core/error.h"
#include "store/contents.h"

typedef struct sgmc_reader sgmc_reader;

sgmc_status sgmc_reader_create(const char *path, sgmc_reader **reader, sgmc_error *error);
void sgmc_reader_destroy(sgmc_reader *reader);

/* Owned by the reader. */
const sgmc_run_header *sgmc_reader_header(const sgmc_reader *reader);
/* The draws that each chain had committed when the file was opened; may be 0. */
size_t sgmc_reader_draw_count(const sgmc_reader *reader);
bool sgmc_reader_finished(const sgmc_reader *reader);

/* Whole draws of one chain: draws[count][layout.size], in layout.element. */
sgmc_status sgmc_reader_get_draws(sgmc_reader *reader, size_t chain, size_t first, size_t count,
                                  void *draws, sgmc_error *error);

/* The same for one block of the layout: values[count][the block's count]. */
sgmc_status sgmc_reader_get_block(sgmc_reader *reader, size_t block, size_t chain, size_t first,
                                  size_t count, void *values, sgmc_error *error);

typedef enum {
    SGMC_SERIES_PARAMETER, /* indexed as in the layout */
    SGMC_SERIES_STAT,      /* by sgmc_stat */
    SGMC_SERIES_PART_STAT, /* by sgmc_part_stat * parts.length + part */
    SGMC_SERIES_PROBE,
} sgmc_series;

/* The history of `count` neighbouring scalars: values[count][chains][draw_count]. */
sgmc_status sgmc_reader_get_series(sgmc_reader *reader, sgmc_series which, size_t first,
                                   size_t count, double *values, sgmc_error *error);

/* The stored training rows: values[input_rows][input_columns]. */
sgmc_status sgmc_reader_get_inputs(sgmc_reader *reader, double *values, sgmc_error *error);

/* An unfinished chain has an all-zero report (moment_count is 0) and no arrays, since a live writer
 * replaces them at every checkpoint. */
sgmc_status sgmc_reader_get_report(sgmc_reader *reader, size_t chain, sgmc_chain_report *report,
                                   sgmc_error *error);
sgmc_status sgmc_reader_get_array(sgmc_reader *reader, size_t chain, sgmc_chain_array which,
                                  size_t index, void *values, sgmc_error *error);

#endif
