/* Writes the log-likelihood of each row under each draw, as a file that arviz.loo accepts. */
#ifndef SGMC_STORE_POINTWISE_H
#define SGMC_STORE_POINTWISE_H

#include "core/error.h"

#include <stddef.h>

typedef struct sgmc_pointwise sgmc_pointwise;

/* Nothing happens to `path` before the commit. The writer needs destroying even after a failure. */
sgmc_status sgmc_pointwise_create(const char *path, size_t chains, size_t draws, size_t rows,
                                  sgmc_pointwise **pointwise, sgmc_error *error);
/* Appends a row: values[chains][draws], each to be multiplied by `weight`. */
sgmc_status sgmc_pointwise_put_row(sgmc_pointwise *self, const double *values, double weight,
                                   sgmc_error *error);
/* Follows the last row, and puts the file in place. */
sgmc_status sgmc_pointwise_commit(sgmc_pointwise *self, sgmc_error *error);
/* Discards an uncommitted file. Accepts null. */
void sgmc_pointwise_destroy(sgmc_pointwise *self);

#endif
