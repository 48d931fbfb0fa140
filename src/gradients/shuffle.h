/* Rows in a new random order every epoch. The order is a keyed permutation, computed as it is
 * needed, so a chain keeps nothing per row. */
#ifndef SGMC_GRADIENTS_SHUFFLE_H
#define SGMC_GRADIENTS_SHUFFLE_H

#include "core/random.h"

#include <stddef.h>

enum { SGMC_SHUFFLE_ROUNDS = 4 };

typedef struct {
    uint64_t rows;
    uint32_t height, width; /* a grid that holds them, with less than a line to spare */
    uint32_t line, column;  /* the next cell */
    uint32_t keys[SGMC_SHUFFLE_ROUNDS];
} sgmc_shuffle;

sgmc_shuffle sgmc_shuffle_create(size_t rows);
/* The next `count` rows, running on into the next epoch. */
void sgmc_shuffle_take(sgmc_shuffle *shuffle, sgmc_random *random, size_t count, size_t *rows);

#endif
