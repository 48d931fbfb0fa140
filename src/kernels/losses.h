/* Negative log-likelihoods of a batch. Every array is padded to SGMC_PADDING with finite values,
 * and the padding of `weights` is zero. Arrays of several rows are `stride` apart. */
#ifndef SGMC_KERNELS_LOSSES_H
#define SGMC_KERNELS_LOSSES_H

#include <stddef.h>

/* One output of a regression. `targets` and `weights` need no padding. */
typedef struct {
    size_t count;
    double label; /* y is 1 where the target is this class; with 0, y is the target itself */
    const double *targets, *weights, *eta, *mean;
    const double *cumulant; /* null to leave it out */
    double *slopes;
} sgmc_canonical;

typedef struct {
    /* These two return the weighted sum of losses, and replace their inputs by its gradient. */
    /* Variance exp(log_variance) + floor; without the constant log(2 pi) / 2. */
    double (*gaussian)(size_t count, float *mean, float *log_variance, float floor,
                       const float *targets, const float *weights);
    double (*categorical)(size_t classes, size_t count, float *logits, size_t stride,
                          const float *labels, const float *weights);

    /* For a regression the loss is A(eta) - y eta. These give A, and its gradient, the mean. */
    void (*poisson_cumulant)(size_t count, const double *eta, double *cumulant, double *mean);
    /* `outputs` logits beside a baseline class whose logit is 0. */
    void (*softmax_cumulant)(size_t outputs, size_t count, const double *eta, size_t stride,
                             double *cumulant, double *mean);
    /* Returns the weighted sum of A - y eta, and fills its slopes. Rows of weight 0 give 0. */
    double (*canonical)(const sgmc_canonical *given);
} sgmc_loss_kernels;

#endif
