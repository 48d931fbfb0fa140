/* Run files made without a sampler, in which every number follows from where it stands. */
#ifndef SGMC_TESTS_STORED_RUN_H
#define SGMC_TESTS_STORED_RUN_H

#include "store/reader.h"
#include "store/writer.h"

/* A header with the blocks `intercept`, `coef` (three labels) and `w` (rows by columns), two parts,
 * three probes, two directions and two deviations. */
typedef struct {
    sgmc_run_header header;
    sgmc_block blocks[3];
} stored_plan;

void stored_plan_fill(stored_plan *plan, sgmc_element element, size_t chains, size_t draws,
                      size_t rows, size_t columns);

/* The value of a record's `index`th number. A float holds it exactly. */
double stored_value(size_t chain, size_t draw, size_t index);

/* Appends draws first to first + count - 1 in one call. */
void stored_put(sgmc_writer *writer, const sgmc_run_header *header, size_t chain, size_t first,
                size_t count);

/* Sends the moments of all the chain's draws, its other arrays and its report. */
void stored_finish(sgmc_writer *writer, const sgmc_run_header *header, size_t chain);

/* Asserts that all that the reader shows is what those two wrote. */
void stored_check(sgmc_reader *reader);

#endif
