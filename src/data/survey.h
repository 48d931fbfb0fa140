/* The mean and sd of each column of an array, and the array's hash, in one pass over memory. */
#ifndef SGMC_DATA_SURVEY_H
#define SGMC_DATA_SURVEY_H

#include "core/element.h"
#include "core/error.h"

typedef struct {
    const void *values; /* [rows][columns] */
    sgmc_element element;
    size_t rows, columns;
} sgmc_matrix;

/* Fills `means` and `sds` [columns]. An sd is not finite if its column holds a value that is not,
 * or one too large to square. Equal values give equal results in every element type. `hash`, if
 * not null, seeds the hash of the array's bytes and is replaced by it. */
sgmc_status sgmc_survey(const sgmc_matrix *matrix, double *means, double *sds, uint64_t *hash,
                        sgmc_error *error);

#endif
