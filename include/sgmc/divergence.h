/* Divergences between distributions, in nats. Each KL is KL(p || q), the mean under p of log(p/q).
 * The same inputs give the same figures, those of Monte Carlo methods included. */
#ifndef SGMC_DIVERGENCE_H
#define SGMC_DIVERGENCE_H

#include <sgmc/status.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These return NaN unless the arguments describe distributions. */

/* `p` and `q` are [count] probabilities, or counts: each is divided by its sum. The KL is infinite
 * if q is 0 where p is not. */
double sgmc_kl_discrete(size_t count, const double *p, const double *q);
/* From 0 to log 2. This is the divergence, and not its square root. */
double sgmc_jensen_shannon_discrete(size_t count, const double *p, const double *q);
double sgmc_bhattacharyya_discrete(size_t count, const double *p, const double *q);

double sgmc_kl_exponential(double rate_p, double rate_q);
double sgmc_kl_normal(double mean_p, double sd_p, double mean_q, double sd_q);

typedef struct {
    size_t dimension;
    const double *mean; /* [dimension] */
    /* [dimension] variances if `diagonal`, else a symmetric [dimension][dimension] matrix */
    const double *covariance;
    bool diagonal;
} sgmc_gaussian;

/* The functions below fail with SGMC_BAD_DATA unless the dimensions agree, all values are finite
 * and each covariance is positive definite. Diagonal and full covariances may be mixed. */

sgmc_status sgmc_kl_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q, double *kl,
                             sgmc_error *error);
/* Minus the log of the integral of sqrt(p q). */
sgmc_status sgmc_bhattacharyya_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q,
                                        double *distance, sgmc_error *error);
/* In the units of the means, and not squared. A covariance may be singular. */
sgmc_status sgmc_wasserstein2_gaussian(const sgmc_gaussian *p, const sgmc_gaussian *q,
                                       double *distance, sgmc_error *error);

typedef struct {
    size_t count;
    const sgmc_gaussian *components; /* [count] */
    const double *weights;           /* [count], divided by their sum; null for equal ones */
} sgmc_gaussian_mixture;

/* The KL between mixtures has no closed form. The approximations are those that Hershey and Olsen
 * (2007) compare, and the bounds those of Durrieu, Thiran and Kelly (2012). */
typedef struct {
    double monte_carlo, monte_carlo_se;
    double unscented, matching, minimum, product, variational; /* all but `minimum` may be < 0 */
    double lower_bound, upper_bound;
} sgmc_kl_estimates;

/* `samples` is the number of points drawn from each component, or 0 for a number that suits the
 * size of the problem. */
sgmc_status sgmc_kl_mixture(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q,
                            size_t samples, sgmc_kl_estimates *kl, sgmc_error *error);
/* By Monte Carlo, from 0 to log 2. For two Gaussians, pass mixtures of one component. */
sgmc_status sgmc_jensen_shannon_mixture(const sgmc_gaussian_mixture *p,
                                        const sgmc_gaussian_mixture *q, size_t samples,
                                        double *divergence, sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
