/* Kernels that move rows into a batch and through a network's layers. */
#ifndef SGMC_KERNELS_LAYERS_H
#define SGMC_KERNELS_LAYERS_H

#include "core/element.h"

/* Floats in the widest vector. Kernels may read and write a row up to a multiple of this. */
enum { SGMC_PADDING = 16 };
enum { SGMC_PACKED_ROWS = 54 };

typedef enum { SGMC_IDENTITY, SGMC_RELU, SGMC_TANH, SGMC_SILU } sgmc_activation;

/* c[i][j] = sum over p of a[i a_row + p a_step] b[p b_row + j], for i < m, j < n and p < k.
 * `a` is read where it lies, so it may be weights or their transpose. Rows of `b` are padded.
 * Rows of `c` need not be: with c_row = n they come out right, given padding after the last. */
typedef struct {
    size_t m, n, k;
    const float *a, *b;
    float *c;
    size_t a_row, a_step, b_row, c_row;
    /* Optional, with a_row = 1: room for SGMC_PACKED_ROWS k floats. A large `a` is copied there a
     * block at a time, since walking down its columns would miss the cache at every step. */
    float *packed;
} sgmc_product;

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

/* c[i][j] += the dot product of a[i] and b[j], rows of k doubles, for i < m and j < n. */
typedef struct {
    size_t m, n, k;
    const double *a, *b;
    double *c;
    size_t a_row, b_row, c_row;
} sgmc_dots;

typedef struct {
    /* Unlike a serial BLAS, it may run on several threads at once. */
    void (*add_dots)(const sgmc_dots *dots);
    void (*multiply)(const sgmc_product *product);
    /* c = f(product + bias[i]). SiLU also fills `slopes`, shaped as c, with f'. */
    void (*forward)(const sgmc_product *product, const float *bias, sgmc_activation activation,
                    float *slopes);
    /* c = product times f', from `saved`: SiLU's slopes, or else forward's c, which may be this c.
     */
    void (*backward)(const sgmc_product *product, sgmc_activation activation, const float *saved);
    /* to[j][i] = from[i][j]. Both are padded in both directions. */
    void (*transpose)(size_t rows, size_t columns, const float *from, size_t from_row, float *to,
                      size_t to_row);
    /* sums[i] = the sum of row i, whose padding is zero. */
    void (*sum_rows)(size_t rows, size_t columns, const float *from, size_t from_row, float *sums);
    /* Where SGMC_PERMUTED cells of a line go, from `column` on; those past its end, anywhere. */
    void (*permute)(const sgmc_grid *grid, int32_t line, int32_t column, int32_t *lines,
                    int32_t *columns);
    void (*gather_floats)(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row);
    void (*gather_doubles)(const sgmc_scaling *scaling, size_t count, const size_t *rows,
                           double *to, size_t to_row);
} sgmc_layer_kernels;

#endif
