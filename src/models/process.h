/* The linear algebra of exact Gaussian-process regression (Rasmussen and Williams, 2006).
 *
 * A *kernel* is an array [features + 2]: a lengthscale for each feature, the signal's sd and the
 * noise's sd, all in the data's units. */
#ifndef SGMC_MODELS_PROCESS_H
#define SGMC_MODELS_PROCESS_H

#include "core/memory.h"
#include "kernels/kernels.h"

/* What follows the features, in a kernel and in a row. */
enum { SGMC_SIGNAL, SGMC_NOISE };
enum { SGMC_ROW_TARGET, SGMC_ROW_WEIGHT };

typedef struct {
    size_t count;
    size_t features, numeric; /* the numeric ones come first; the others are indices of levels */
    double *values;           /* [count][features + 2]; a weight is a positive precision */
    const double *centers;    /* [features] taken off before scaling, to keep the digits */
    double mean;              /* of the prior */
} sgmc_process_rows;

/* The log marginal likelihood is the sum of the three. */
typedef struct {
    double data_fit;   /* -y' K^-1 y / 2 */
    double complexity; /* -log det K / 2 */
    double constant;   /* -rows log(2 pi) / 2 */
} sgmc_process_evidence;

typedef struct {
    sgmc_process_rows rows;
    const sgmc_correlation_kernels *kernels;
    double *kernel;
    bool conditioned, differentiated; /* at `kernel` */
    sgmc_process_evidence evidence;
    /* The rest is private, and in units of the lengthscales and the signal's sd. */
    sgmc_points points;
    size_t stride;        /* of the matrices, which are column-major and hold a lower triangle */
    double *factor;       /* of K */
    double *correlations; /* kept only for gradients */
    double *whitened;     /* [rows.count] factor^-1 y */
    double *noises, *slopes, *point, *column;
} sgmc_process;

/* Check the pool afterwards. The rows, of which there may be none, must outlive the result. */
sgmc_process sgmc_process_create(const sgmc_process_rows *rows, bool for_gradients,
                                 sgmc_pool *pool);

/* Factorises K and finds the evidence, unless that is done for this kernel. False if the kernel is
 * not positive and finite, or overflows. */
bool sgmc_process_condition(sgmc_process *process, const double *kernel);

/* The log marginal likelihood, or -INFINITY where conditioning fails. Unless `slopes` is null, it
 * receives the gradient with respect to the logs of the kernel's elements, and the process, which
 * must be for gradients, is not left conditioned. */
double sgmc_process_log_likelihood(sgmc_process *process, const double *kernel, double *slopes);

/* The rest need a conditioned process. */

/* The noise's variance in a row, over the signal's. It has a floor, which keeps K invertible. */
double sgmc_process_noise(const sgmc_process *process, double weight);

/* For inputs[count][features]: the posterior means, and links[count][rows.count], whose products
 * are what the training rows take from the prior's correlations. */
void sgmc_process_project(sgmc_process *process, size_t count, const double *inputs, double *means,
                          double *links);

/* The lower triangle of the posterior covariance[count][count] of the function at those inputs,
 * over the signal's variance. False when out of memory. */
bool sgmc_process_covary(const sgmc_process *process, size_t count, const double *inputs,
                         const double *links, double *covariance);

#endif
