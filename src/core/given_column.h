/* Data that the calling program holds, in place of a file. */
#ifndef SGMC_CORE_GIVEN_COLUMN_H
#define SGMC_CORE_GIVEN_COLUMN_H

#include <stddef.h>

/* One of a list, all of the same length. */
typedef struct sgmc_given_column {
    const char *name;
    const double *values; /* row r is at r * stride */
    size_t rows, stride;
    size_t number; /* from 0 */
    const struct sgmc_given_column *previous;
} sgmc_given_column;

#endif
