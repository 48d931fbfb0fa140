#include "core/normal.h"

#include <math.h>

double sgmc_normal_density(double x) {
    return exp(-0.5 * x * x) / sqrt(2 * M_PI);
}

double sgmc_normal_cdf(double x) {
    return 0.5 * erfc(-x * M_SQRT1_2);
}

double sgmc_normal_quantile(double p) {
    if (p <= 0 || p >= 1)
        return p <= 0 ? -INFINITY : INFINITY;
    /* Abramowitz and Stegun 26.2.23 is good to 4.5e-4; each Halley step cubes the error. */
    double tail = fmin(p, 1 - p);
    double t = sqrt(-2 * log(tail));
    double x = (2.515517 + t * (0.802853 + t * 0.010328)) /
                   (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
               t;
    for (int i = 0; i < 2; i++) {
        double newton = (sgmc_normal_cdf(x) - tail) / sgmc_normal_density(x);
        x -= newton / (1 + 0.5 * x * newton);
    }
    return p < 0.5 ? x : -x;
}
