/* A predictive distribution that is known only by one random value for each draw. */
#include "posterior/mixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

bool sgmc_mixture_set_simulated(sgmc_mixture *mixture, const double *means, const double *values) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    const sgmc_description centers = kernels->describe(means, mixture->draws);
    double noise = 0;
    for (size_t i = 0; i < mixture->draws; i++)
        noise += (values[i] - means[i]) * (values[i] - means[i]) / (double)mixture->draws;
    mixture->mean = centers.mean;
    mixture->sd_epistemic = sqrt(centers.variance);
    mixture->sd = sqrt(centers.variance + noise);
    if (!isfinite(mixture->mean + mixture->sd))
        return false;
    mixture->sorted = memcpy(mixture->rates, values, mixture->draws * sizeof(double));
    qsort(mixture->sorted, mixture->draws, sizeof(double), ascending);
    return true;
}

double sgmc_simulated_quantile(const sgmc_mixture *mixture, double level) {
    return mixture->sorted[(size_t)ceil(level * (double)mixture->draws) - 1];
}

sgmc_rank sgmc_simulated_rank(const sgmc_mixture *mixture, double value) {
    size_t below = 0, through = 0;
    for (size_t i = 0; i < mixture->draws; i++) {
        below += mixture->sorted[i] < value;
        through += mixture->sorted[i] <= value;
    }
    return (sgmc_rank){(double)below / (double)mixture->draws,
                       (double)through / (double)mixture->draws};
}

/* Twice the mean pinball loss of the order statistics. */
double sgmc_simulated_crps(const sgmc_mixture *mixture, double value) {
    const double draws = (double)mixture->draws;
    double sum = 0;
    for (size_t i = 0; i < mixture->draws; i++)
        sum += (mixture->sorted[i] - value) *
               ((value < mixture->sorted[i]) - ((double)i + 0.5) / draws);
    return 2 * sum / draws;
}
