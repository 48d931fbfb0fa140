/* The mean and sd of each column of an array, and the array's hash, in one pass over memory. */
#ifndef SGMC_DATA_SURVEY_H
#define SGMC_DATA_SURVEY_H

#include "core/error.h"
#include "core/peers.h"

typedef struct {
    const void *values; /* [rows][columns] */
    sgmc_element element;
    size_t rows, columns;
    sgmc_peers *peers; /* that hold its other rows, and survey it together */
} sgmc_matrix;

/* Fills `means` and `sds` [columns]. An sd is not finite if its column holds a value that is not,
 * or one too large to square. Equal values give equal results in every element type. `hash`, if
 * not null, takes in the array, as by sgmc_survey_hash. */
sgmc_status sgmc_survey(const sgmc_matrix *matrix, double *means, double *sds, uint64_t *hash,
                        sgmc_error *error);

/* A hash of `seed`, and of the bytes and the number of each row. It does not depend on how the rows
 * are dealt. */
uint64_t sgmc_survey_hash(const sgmc_matrix *matrix, uint64_t seed);

#endif
