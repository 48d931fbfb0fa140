/* Kernels that act on a layer's units between its products: dropout, batch normalisation and the
 * noise of the local reparameterisation. */
#ifndef SGMC_KERNELS_HIDDEN_H
#define SGMC_KERNELS_HIDDEN_H

#include "kernels/layers.h"
#include "kernels/updates.h"

/* What is added to a variance before it divides, as in PyTorch's BatchNorm1d. */
#define SGMC_NORM_EPSILON 1e-5F

/* values[units][stride], of which `count` columns are rows of data; `stride` is padded. Other
 * arrays have this shape unless they say otherwise. */
typedef struct {
    size_t units, count, stride;
    float *values;
} sgmc_units;

/* [units] each. */
typedef struct {
    const float *weights, *biases, *means, *variances;
} sgmc_norm;

typedef struct {
    /* x = f(x) m, where m is 0 with probability `rate` and else 1 / (1 - rate), as `key` decides.
     * `slopes`, unless null, gets f'(x) m. */
    void (*activate)(sgmc_units x, sgmc_activation activation, float rate, uint64_t key,
                     float *slopes);

    /* Each unit's mean, and its variance, dividing by count. */
    void (*measure)(sgmc_units x, float *means, float *variances);
    /* x = weight n + bias, with n the standardised x, which goes to `normal` unless that is null.
     */
    void (*normalise)(sgmc_units x, const sgmc_norm *norm, float *normal);
    /* Carries a gradient, whose padding is zero and stays so, back through those two.
     * gradient[2][units] is that of the weights and the biases. */
    void (*normalise_back)(sgmc_units delta, const sgmc_norm *norm, const float *normal,
                           float *gradient);

    /* squares = x^2; and unless `slopes` is null, square_slopes = 2 x slopes. */
    void (*square)(sgmc_units x, float *squares, const float *slopes, float *square_slopes);
    /* x += sqrt(v) z, and v becomes dx/dv. Rows of `z` are padded, but no further. */
    void (*perturb)(sgmc_units x, const float *z, float *v);
    /* delta += more, unless that is null; then v, from `perturb`, becomes the gradient in v. */
    void (*perturb_back)(sgmc_units delta, const float *more, float *v);

    /* These two need no padding. */
    /* log_sds = min(log_sds, most); variances = exp(2 log_sds) */
    void (*variances)(size_t count, float most, float *log_sds, float *variances);
    /* Given a loss's gradient in the variances, replaces those by the gradient in log sd of
     * loss + precision variance / 2 - log sd. Returns the sum of the last two terms. */
    double (*spread_gradient)(const sgmc_piece *piece, const float *log_sds, float *variances);
} sgmc_hidden_kernels;

#endif
