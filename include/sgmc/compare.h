/* Divergences between the posteriors of two runs, and between their predictions. */
#ifndef SGMC_COMPARE_H
#define SGMC_COMPARE_H

#include <sgmc/divergence.h>
#include <sgmc/predict.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zero-initialise, then set `runs`. */
typedef struct {
    const char *runs[2];
    bool shared; /* compare the parameters that both runs have, where one has others too */
    /* With `data` set, the predictions for its rows are compared as well. `run` is ignored. */
    sgmc_predict_inputs predictions;
} sgmc_compare_inputs;

/* A figure that makes no sense for the pair is NaN, and has a reason. Otherwise that is null. */
typedef struct {
    double value;
    const char *reason;
} sgmc_divergence;

/* Each KL is KL(first run || second run), in nats. */
typedef struct {
    size_t parameters; /* that were matched by name */
    /* Between Gaussians with the means and covariances of all of each run's draws. */
    sgmc_divergence kl_diagonal, kl_full;
    sgmc_divergence jensen_shannon, bhattacharyya, wasserstein2;
    bool full; /* those three use full covariances, and not only the variances */
    /* Between mixtures with a Gaussian for each chain. Undefined if there is a reason. */
    sgmc_kl_estimates kl_mixture;
    const char *mixture_reason;
    bool mixture_full;
    sgmc_divergence kl_predictive; /* the mean over rows */
} sgmc_comparison;

/* The runs may be unfinished. Memory does not grow with their draws. */
sgmc_status sgmc_comparison_create(const sgmc_compare_inputs *inputs, const sgmc_listener *listener,
                                   sgmc_comparison **comparison, sgmc_error *error);
/* Accepts null. */
void sgmc_comparison_destroy(sgmc_comparison *comparison);

#ifdef __cplusplus
}
#endif
#endif
