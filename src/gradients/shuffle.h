/* Rows in a new random order every epoch. The order is a keyed permutation, computed as it is
 * needed, so a chain keeps nothing per row. */
#ifndef SGMC_GRADIENTS_SHUFFLE_H
#define SGMC_GRADIENTS_SHUFFLE_H

#include "core/random.h"
#include "kernels/batches.h"

typedef struct {
    uint64_t rows;
    sgmc_grid grid;       /* holds them, with less than a line to spare */
    int32_t line, column; /* the next cell */
    int32_t lines[SGMC_PERMUTED], columns[SGMC_PERMUTED]; /* where its run of cells goes */
} sgmc_shuffle;

sgmc_shuffle sgmc_shuffle_create(size_t rows);
/* The next `count` rows, running on into the next epoch. */
void sgmc_shuffle_take(sgmc_shuffle *shuffle, sgmc_random *random, size_t count, size_t *rows);

/* Starts a new epoch, so that the next rows are independent of the last. */
void sgmc_shuffle_restart(sgmc_shuffle *shuffle);

#endif
