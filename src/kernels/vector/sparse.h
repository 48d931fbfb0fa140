/* Products that skip the zeros of one factor, as ReLU, dropout and indicators make them. Each sum
 * takes its terms in the same order as a dense product's. Both functions return false, having done
 * nothing, where a dense product would be quicker. */
#ifndef SGMC_KERNELS_VECTOR_SPARSE_H
#define SGMC_KERNELS_VECTOR_SPARSE_H

#include "kernels/layers.h"
#include "kernels/vector/vector.h"

#include <stdbool.h>

#define multiply_sparse_a SGMC_FOR_SET(sgmc_multiply_sparse_a)
#define multiply_sparse_b SGMC_FOR_SET(sgmc_multiply_sparse_b)

bool multiply_sparse_a(const sgmc_product *product);

/* c = max(product + bias[i], floor), or, given `gates` shaped as c in place of `bias`, the product
 * where a gate is positive and 0 elsewhere. */
bool multiply_sparse_b(const sgmc_product *product, const float *bias, float floor,
                       const float *gates);

#endif
