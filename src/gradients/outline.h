/* Products with a square, column-major matrix that skip its zeros, a strip of columns at a time.
 * A triangle costs half of the square, and the diagonal part that a large factor makes next to
 * nothing. */
#ifndef SGMC_GRADIENTS_OUTLINE_H
#define SGMC_GRADIENTS_OUTLINE_H

#include <stddef.h>

enum { SGMC_STRIP = 32, SGMC_MOST_STRIPS = 96 };

/* The rows, `first` up to `end`, in which each strip has anything. Plain data. */
typedef struct {
    size_t size; /* at most SGMC_STRIP SGMC_MOST_STRIPS */
    struct {
        int first, end;
    } strips[SGMC_MOST_STRIPS];
} sgmc_outline;

void sgmc_outline_trace(sgmc_outline *outline, const double *matrix, size_t size);

/* y += matrix x */
void sgmc_outline_add_product(const sgmc_outline *outline, const double *matrix, const double *x,
                              double *y);
/* y = matrix' x */
void sgmc_outline_transposed_product(const sgmc_outline *outline, const double *matrix,
                                     const double *x, double *y);
/* y = matrix x, for a symmetric matrix. Zeros above the diagonal are not needed. */
void sgmc_outline_symmetric_product(const sgmc_outline *outline, const double *matrix,
                                    const double *x, double *y);

#endif
