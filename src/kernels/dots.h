/* Products in double precision, for a regression's rows. */
#ifndef SGMC_KERNELS_DOTS_H
#define SGMC_KERNELS_DOTS_H

#include "core/element.h"

/* c[i][j] += the dot product of a[i] and b[j], rows of k doubles, for i < m and j < n. */
typedef struct {
    size_t m, n, k;
    const double *a, *b;
    double *c;
    size_t a_row, b_row, c_row;
} sgmc_dots;

typedef struct {
    /* Unlike a serial BLAS, it may run on several threads at once. */
    void (*add)(const sgmc_dots *dots);
} sgmc_dot_kernels;

#endif
