/* The standard normal distribution. */
#ifndef SGMC_CORE_NORMAL_H
#define SGMC_CORE_NORMAL_H

double sgmc_normal_density(double x);
double sgmc_normal_cdf(double x);
/* Good to about 1e-14, for p from 1e-300 to 1 - 1e-16. Infinite at 0 and 1. */
double sgmc_normal_quantile(double p);

#endif
