/* The predictive distribution of one value: an equal mixture of a component for each draw. */
#ifndef SGMC_POSTERIOR_MIXTURE_H
#define SGMC_POSTERIOR_MIXTURE_H

#include "core/memory.h"
#include "kernels/kernels.h"

/* Counts below this are tabulated exactly; from it on, the kernels' expansion is good to 1e-6. */
enum { SGMC_TABULATED_COUNTS = SGMC_MAX_MASSES };

/* Levels of quantiles lie at least this far from 0 and from 1. */
#define SGMC_LEVEL_MARGIN 1e-9

/* What will be asked of a mixture, which decides whether condensing it pays. */
typedef struct {
    size_t quantiles;
    bool far_tails; /* a level lies outside 0.001 to 0.999 */
    bool crps;
} sgmc_mixture_use;

typedef struct {
    double mean, sd;
    double sd_epistemic; /* of the components' means */

    /* The rest is private to mixture.c, crps.c and simulated.c. */
    const sgmc_kernels *kernels;
    sgmc_mixture_use use;
    size_t draws;
    bool discrete;
    const double *locations, *sds; /* [draws] as set: means or log rates */
    double *rates;                 /* [draws] */
    double *sorted; /* [draws] simulated values, which then stand for all the rest; or null */
    double *logged_sds, *log_sds; /* [draws] the last sds whose logarithms were taken */
    sgmc_description centers;     /* of the means or rates */
    sgmc_description widths;      /* of the Gaussians' sds */
    sgmc_components components;   /* the draws, or their condensed form */
    double *nodes, *scales, *weights, *equal_weights;
    size_t tabulated;                    /* 0 where every such count is too unlikely to matter */
    double table[SGMC_TABULATED_COUNTS]; /* the distribution function */
} sgmc_mixture;

/* Lives in `pool`; null when out of memory. */
sgmc_mixture *sgmc_mixture_create(const sgmc_kernels *kernels, size_t draws, sgmc_mixture_use use,
                                  sgmc_pool *pool);

/* The arrays are [draws], and must outlive the questions below. These return false, and leave the
 * mixture unusable, unless its mean and variance are finite and every sd is positive. */
bool sgmc_mixture_set_gaussian(sgmc_mixture *mixture, const double *means, const double *sds);
bool sgmc_mixture_set_poisson(sgmc_mixture *mixture, const double *log_rates);

/* From each draw's mean and one random value. It has no log-likelihoods, and stays of this kind. */
bool sgmc_mixture_set_simulated(sgmc_mixture *mixture, const double *means, const double *values);

/* Writes each draw's log density or log mass at `value`. `each` may be the means or log rates, if
 * this is the last question. */
void sgmc_mixture_log_likelihoods(sgmc_mixture *mixture, double value, double *each);

/* The least value at which the distribution function reaches `level`. */
double sgmc_mixture_quantile(const sgmc_mixture *mixture, double level);

/* The probability of less than a value, and of no more than it. They differ only for counts. */
typedef struct {
    double below, through;
} sgmc_rank;
sgmc_rank sgmc_mixture_rank(const sgmc_mixture *mixture, double value);

/* Whether the value lies between the quantiles at `tail` and 1 - `tail`, both included. */
static inline bool sgmc_rank_is_covered(sgmc_rank rank, double tail) {
    return rank.through >= tail && rank.below < 1 - tail;
}

/* The continuous ranked probability score: the integral of (F(x) - [x >= value])^2. */
double sgmc_mixture_crps(const sgmc_mixture *mixture, double value);

/* The same three, of simulated values. */
double sgmc_simulated_quantile(const sgmc_mixture *mixture, double level);
sgmc_rank sgmc_simulated_rank(const sgmc_mixture *mixture, double value);
double sgmc_simulated_crps(const sgmc_mixture *mixture, double value);

/* The distribution function and its slope. For counts, these are smooth in `value`, which must be
 * at least SGMC_TABULATED_COUNTS - 1. */
sgmc_cdf_point sgmc_mixture_at(const sgmc_mixture *mixture, double value);

/* An interval that holds every component out to `sds` of its own sds, or the same tail mass. */
typedef struct {
    double low, high;
} sgmc_interval;
sgmc_interval sgmc_mixture_reach(const sgmc_mixture *mixture, double sds);

#endif
