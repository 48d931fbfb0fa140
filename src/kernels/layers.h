/* Kernels that take a batch through a network's layers. */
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

typedef struct {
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
} sgmc_layer_kernels;

#endif
