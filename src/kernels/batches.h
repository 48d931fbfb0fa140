/* Kernels that choose a batch's rows, and copy them into it. */
#ifndef SGMC_KERNELS_BATCHES_H
#define SGMC_KERNELS_BATCHES_H

#include "core/element.h"

/* to[i][j] = (from[rows[i]][j] - center[j]) inverse_scale[j], for i < count and j < width. */
typedef struct {
    sgmc_element element;
    const void *from;
    size_t width;
    const double *center, *inverse_scale;
} sgmc_scaling;

/* A keyed permutation of a grid's cells: a Feistel network (Black and Rogaway, 2002). */
enum { SGMC_GRID_KEYS = 6, SGMC_PERMUTED = 32 };
typedef struct {
    int32_t height, width; /* below 2^23 */
    uint32_t keys[SGMC_GRID_KEYS];
} sgmc_grid;

typedef struct {
    /* Where SGMC_PERMUTED cells of a line go, from `column` on; those past its end, anywhere. */
    void (*permute)(const sgmc_grid *grid, int32_t line, int32_t column, int32_t *lines,
                    int32_t *columns);
    void (*gather_floats)(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row);
    void (*gather_doubles)(const sgmc_scaling *scaling, size_t count, const size_t *rows,
                           double *to, size_t to_row);
} sgmc_batch_kernels;

#endif
