/* Symmetric matrices that, once reordered, are a band with a full border: the Hessians of most
 * hierarchical and time-series models, and as special cases diagonal and dense matrices. Only the
 * lower triangle is stored, by rows, and a Cholesky factor C has the same shape. */
#ifndef SGMC_GRADIENTS_BAND_H
#define SGMC_GRADIENTS_BAND_H

#include "core/memory.h"

#include <stdint.h>

typedef struct {
    size_t size;
    size_t banded, width; /* so many rows come first, reaching so far left of the diagonal */
    size_t *order;        /* [size] the coordinate that each row stands for */
} sgmc_band;

/* Check the pool after each of these two. This one has the coordinates' own order. */
sgmc_band sgmc_band_create(size_t size, size_t banded, sgmc_pool *pool);
/* A small shape that covers a symmetric pattern: bit j of row i of links[size][words], where words
 * is size / 64 + 1. */
sgmc_band sgmc_band_cover(size_t size, const uint64_t *links, sgmc_pool *pool);

/* Entry (i, j), for j from the row's first column to i, is at sgmc_band_row(band, i) + j. */
static inline size_t sgmc_band_first(const sgmc_band *band, size_t i) {
    return i < band->banded && i > band->width ? i - band->width : 0;
}

static inline size_t sgmc_band_row(const sgmc_band *band, size_t i) {
    const size_t n = band->banded;
    return i < n ? (i + 1) * band->width : n * (band->width + 1) + (i * (i + 1) - n * (n + 1)) / 2;
}

static inline size_t sgmc_band_entries(const sgmc_band *band) {
    return sgmc_band_row(band, band->size);
}

/* Overwrites a matrix by C. Returns log det C, or NaN unless the matrix is positive definite. */
double sgmc_band_factor(const sgmc_band *band, double *matrix);

typedef enum {
    SGMC_BAND_TIMES,            /* C v */
    SGMC_BAND_TRANSPOSED_TIMES, /* C' v */
    SGMC_BAND_SOLVE,            /* C^-1 v */
    SGMC_BAND_TRANSPOSED_SOLVE, /* C'^-1 v */
    SGMC_BAND_SYMMETRIC_TIMES,  /* the whole symmetric matrix times v */
} sgmc_band_operation;

/* Replaces vector[size], which is in the coordinates' own order. `scratch` has 2 size. */
void sgmc_band_apply(const sgmc_band *band, const double *matrix, sgmc_band_operation operation,
                     double *vector, double *scratch);

#endif
