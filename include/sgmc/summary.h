/* Estimates, diagnostics and a verdict, from a run file that may still be growing. */
#ifndef SGMC_SUMMARY_H
#define SGMC_SUMMARY_H

#include <sgmc/status.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Here and below, a figure that cannot be had is NaN. */
typedef struct {
    const char *name;
    double mean, sd, q5, q50, q95;
    double mcse_mean, ess_bulk, ess_tail, r_hat; /* Vehtari et al. (2021) */
} sgmc_estimate;

/* Mean temperatures of a group of coordinates, over the one asked for: both should be 1. */
typedef struct {
    const char *part;
    double kinetic, configurational;
} sgmc_temperatures;

/* What batches add to the gradient, in the sampler's coordinates, over the finished chains. */
typedef struct {
    double sd;         /* of a coordinate, as a root mean square; 0 if the gradient is exact */
    double anisotropy; /* 1 if all directions are alike, up to their number if one has it all */
    double tail_index; /* 2 if it is Gaussian; the lower, the heavier its tails */
} sgmc_gradient_noise;

typedef struct {
    size_t count;
    const char **lines;
} sgmc_remarks;

typedef struct {
    sgmc_remarks problems; /* the run is suspect if there are any */
    sgmc_remarks notes;
    size_t chains, draws; /* the draws that each chain has so far */
    bool finished;
    size_t parameter_count;
    sgmc_estimate *parameters; /* of a network: its scales and a digest of each layer */
    size_t part_count;
    sgmc_temperatures *temperatures;
    /* Of a network's probe predictions: the values that nine rows in ten do better than. */
    double probe_r_hat, probe_ess;
    /* Stein's identities: the largest error of a mean, in sds, and the mean ratio of variances. */
    double stein_gradient, stein_spread;
    sgmc_gradient_noise gradient_noise;
} sgmc_summary;

/* Memory grows with the draws of one parameter, and not with the file. */
sgmc_status sgmc_summary_create(const char *path, sgmc_summary **summary, sgmc_error *error);
/* Accepts null. */
void sgmc_summary_destroy(sgmc_summary *summary);

/* Of a Gaussian process's training rows, at its kernel or at the geometric mean of its kernels. */
typedef struct {
    size_t rows; /* 0 for any other run, for --prior-only, and before the first draw */
    double log_marginal_likelihood; /* the sum of the three terms */
    double data_fit, complexity, constant;
} sgmc_marginal_likelihood;

/* It is no part of a summary because it takes a factorisation: rows^3 / 6 multiply-adds. */
sgmc_status sgmc_marginal_likelihood_find(const char *path, sgmc_marginal_likelihood *found,
                                          sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
