/* Rows of a regression's design matrix, a slab at a time, and the products with them. */
#ifndef SGMC_MODELS_DESIGN_H
#define SGMC_MODELS_DESIGN_H

#include "models/regression.h"

/* The most rows in a slab, and the distance between the rows of an [outputs][rows] array. */
enum { SGMC_SLAB = 256 };

typedef struct {
    const sgmc_model *model;
    const sgmc_data *data;
    sgmc_scaling scaling;
    bool raw;        /* columns, offset and target in the data's own units */
    size_t row_size; /* doubles from one row of a slab to the next */
    double *scratch; /* [SGMC_SLAB][row_size], for the products that need it */
} sgmc_design;

typedef struct {
    size_t count;
    double *dense;    /* [count][row_size] */
    int32_t *columns; /* [factor_count][SGMC_SLAB] the indicator that is 1; -1 at the baseline */
    double *targets;  /* scaled, or a class's index */
    double *offsets;  /* scaled; 0 without --offset */
    double *weights;  /* 1 without --weights */
} sgmc_slab;

/* Check the pool after each. A slab holds up to `capacity` rows, at most SGMC_SLAB. */
sgmc_design sgmc_design_create(const sgmc_model *model, const sgmc_data *data, bool raw,
                               sgmc_pool *pool);
sgmc_slab sgmc_slab_create(const sgmc_design *design, size_t capacity, sgmc_pool *pool);

/* How many full slabs fit in `bytes`; at least one. */
size_t sgmc_slabs_within(const sgmc_design *design, size_t bytes);

void sgmc_slab_load(const sgmc_design *design, sgmc_slab *slab, size_t count, const size_t *rows);
/* Loads as many of the rows first, first + step, ... below `end` as fit. */
void sgmc_slab_load_range(const sgmc_design *design, sgmc_slab *slab, size_t first, size_t end,
                          size_t step);

/* eta[outputs][SGMC_SLAB] = X theta, plus the offsets if asked. */
void sgmc_slab_multiply(const sgmc_design *design, const sgmc_slab *slab, const double *theta,
                        bool with_offsets, double *eta);
/* gradient[outputs][width] += X' slopes[outputs][SGMC_SLAB] */
void sgmc_slab_add_gradient(const sgmc_design *design, const sgmc_slab *slab, const double *slopes,
                            double *gradient);
/* The lower triangle of gram[width][stride] += sign X' diag(weights) X, with weights from 0. */
void sgmc_slab_add_gram(const sgmc_design *design, const sgmc_slab *slab, const double *weights,
                        double sign, double *gram, size_t stride);
/* diagonal[width] += the diagonal of X' diag(weights) X */
void sgmc_slab_add_squares(const sgmc_design *design, const sgmc_slab *slab, const double *weights,
                           double *diagonal);
/* forms[i] = x_i' matrix x_i, for a symmetric matrix[width][stride]. */
void sgmc_slab_forms(const sgmc_design *design, const sgmc_slab *slab, const double *matrix,
                     size_t stride, double *forms);

/* The cumulant A(eta) of each row, and its gradient, the mean, [outputs][SGMC_SLAB]. Not for the
 * Gaussian family. */
void sgmc_slab_cumulants(const sgmc_model *model, size_t count, const double *eta,
                         double *cumulants, double *means);

#endif
