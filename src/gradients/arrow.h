/* A whitening basis for a regression whose coefficients are mostly the levels of one factor. The
 * rest are the border. It is as exact as a square basis, in levels times border numbers:
 *
 *     border's move = corner y_border        a level's move = unit y_level - ties (border's move)
 */
#ifndef SGMC_GRADIENTS_ARROW_H
#define SGMC_GRADIENTS_ARROW_H

#include <stddef.h>

enum { SGMC_MOST_BORDER = 500 };

/* Vectors, and `unit`, are [levels + border], in the coefficients' own order. */
typedef struct {
    size_t first, levels; /* the factor's coefficients */
    size_t border;
    double *ties;   /* [levels][border] */
    double *corner; /* [border][border], upper triangular and column-major */
} sgmc_arrow;

/* The coefficient at a place in the border. */
static inline size_t sgmc_arrow_column(const sgmc_arrow *arrow, size_t place) {
    return place < arrow->first ? place : place + arrow->levels;
}

/* theta += basis y */
void sgmc_arrow_add_product(const sgmc_arrow *arrow, const double *unit, const double *y,
                            double *theta);
/* vector = basis' vector */
void sgmc_arrow_transpose(const sgmc_arrow *arrow, const double *unit, double *vector);
/* vector = basis^-1 vector */
void sgmc_arrow_solve(const sgmc_arrow *arrow, const double *unit, double *vector);

/* border = the border's part of the vector, less ties' times the levels' part. */
void sgmc_arrow_reduce(const sgmc_arrow *arrow, const double *vector, double *border);

/* The norm of a row of the basis: a coefficient's sd. */
double sgmc_arrow_sd(const sgmc_arrow *arrow, const double *unit, size_t coefficient);

#endif
