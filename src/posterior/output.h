/* Buffered results, as CSV or as bytes, for standard output or a file. */
#ifndef SGMC_POSTERIOR_OUTPUT_H
#define SGMC_POSTERIOR_OUTPUT_H

#include "core/error.h"

#include <stddef.h>

typedef struct sgmc_output sgmc_output;

/* A `path` that is null or "-" is standard output. A file is replaced only by a successful commit,
 * and may not be one of `inputs`, whose entries may be null. */
sgmc_status sgmc_output_create(const char *path, const char *const *inputs, size_t input_count,
                               sgmc_output **output, sgmc_error *error);
/* sgmc_room_for_results, for this output. A number in CSV takes SGMC_LEAST_FIELD_BYTES or more. */
sgmc_status sgmc_output_expect(const sgmc_output *output, double numbers, size_t bytes,
                               sgmc_error *error);
enum { SGMC_LEAST_FIELD_BYTES = 8 };
/* Writes what is buffered and puts the file in place. Only destroy may follow. */
sgmc_status sgmc_output_commit(sgmc_output *output, sgmc_error *error);
/* Discards an uncommitted file. Accepts null. */
void sgmc_output_destroy(sgmc_output *output);

/* The functions below keep their first failure for this one, or the commit, to report. */
sgmc_status sgmc_output_check(const sgmc_output *output, sgmc_error *error);

void sgmc_output_bytes(sgmc_output *output, const void *bytes, size_t count);

/* Each of these writes one CSV field, after a comma unless it is the first of its row. Numbers
 * read back exactly in their own type; whole ones have no decimal point. */
void sgmc_output_double(sgmc_output *output, double value);
void sgmc_output_float(sgmc_output *output, float value);
void sgmc_output_count(sgmc_output *output, size_t value);
/* Quotes the text where CSV needs it, and puts an apostrophe before text that a spreadsheet would
 * run as a formula. Signed numbers are left as they are. */
void sgmc_output_text(sgmc_output *output, const char *text);

void sgmc_output_end_row(sgmc_output *output);

#endif
