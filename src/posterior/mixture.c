#include "posterior/mixture.h"

#include "core/normal.h"
#include "posterior/condense.h"

#include <math.h>
#include <string.h>

enum {
    PASSES_PER_QUANTILE = 3,
    PASSES_PER_CRPS = 60,
    PRODUCTS_PER_CDF = 30, /* what a component's distribution function costs, in multiply-adds */
    MAX_NODES = SGMC_MAX_ORDER * SGMC_MAX_ORDER,
};

/* Further out than any level that may be asked for. */
static const double FULL_REACH = 7;

sgmc_mixture *sgmc_mixture_create(const sgmc_kernels *kernels, size_t draws, sgmc_mixture_use use,
                                  sgmc_pool *pool) {
    sgmc_mixture *mixture = SGMC_TAKE(pool, sgmc_mixture, 1);
    if (!mixture)
        return NULL;
    *mixture = (sgmc_mixture){
        .kernels = kernels,
        .use = use,
        .draws = draws,
        .rates = SGMC_TAKE(pool, double, draws),
        .logged_sds = SGMC_TAKE(pool, double, draws),
        .log_sds = SGMC_TAKE(pool, double, draws),
        .nodes = SGMC_TAKE(pool, double, MAX_NODES),
        .scales = SGMC_TAKE(pool, double, SGMC_MAX(draws, MAX_NODES)),
        .weights = SGMC_TAKE(pool, double, MAX_NODES),
        .equal_weights = SGMC_TAKE(pool, double, draws),
    };
    if (pool->failed)
        return NULL;
    for (size_t i = 0; i < draws; i++)
        mixture->equal_weights[i] = 1 / (double)draws;
    return mixture;
}

static sgmc_chebyshev_axis axis_over(const double *values, sgmc_description range) {
    double radius = (range.high - range.low) / 2;
    return (sgmc_chebyshev_axis){values, range.low + radius, radius, 1};
}

static bool condensing_pays(const sgmc_mixture *mixture, const sgmc_chebyshev_axis axes[2]) {
    if (mixture->use.far_tails || SGMC_MAX(axes[0].order, axes[1].order) > SGMC_MAX_ORDER)
        return false;
    size_t passes =
        mixture->use.quantiles * PASSES_PER_QUANTILE + mixture->use.crps * PASSES_PER_CRPS;
    size_t nodes = axes[0].order * axes[1].order;
    return nodes * (mixture->draws / PRODUCTS_PER_CDF + passes) < passes * mixture->draws;
}

/* Returns whether the components were condensed, and then leaves the second axis in `scales`. */
static bool choose_components(sgmc_mixture *mixture, const sgmc_chebyshev_axis axes[2]) {
    mixture->components = (sgmc_components){mixture->draws, mixture->locations, mixture->scales,
                                            mixture->equal_weights};
    if (!condensing_pays(mixture, axes))
        return false;
    sgmc_condense(mixture->kernels, axes, mixture->draws, mixture->nodes, mixture->scales,
                  mixture->weights);
    mixture->components = (sgmc_components){axes[0].order * axes[1].order, mixture->nodes,
                                            mixture->scales, mixture->weights};
    return true;
}

static bool set_moments(sgmc_mixture *mixture, double noise_variance) {
    mixture->mean = mixture->centers.mean;
    mixture->sd_epistemic = sqrt(mixture->centers.variance);
    mixture->sd = sqrt(mixture->centers.variance + noise_variance);
    return isfinite(mixture->mean) && isfinite(mixture->sd);
}

bool sgmc_mixture_set_gaussian(sgmc_mixture *mixture, const double *means, const double *sds) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    mixture->discrete = false;
    mixture->locations = means;
    mixture->sds = sds;
    mixture->centers = kernels->describe(means, mixture->draws);
    sgmc_description widths = mixture->widths = kernels->describe(sds, mixture->draws);
    if (!set_moments(mixture, widths.mean * widths.mean + widths.variance) ||
        !isnormal(widths.low) || widths.low < 0)
        return false;

    sgmc_chebyshev_axis axes[2] = {axis_over(means, mixture->centers), axis_over(sds, widths)};
    axes[0].order = sgmc_order_for_shift(axes[0].radius / widths.low);
    /* Phi(x / sd) is bounded within 45 degrees of the positive sds: this ellipse fits there. */
    axes[1].order = sgmc_order_for_strip(sqrt(widths.low) * sqrt(widths.high / 2) / axes[1].radius);
    const double *component_sds = choose_components(mixture, axes) ? mixture->scales : sds;
    kernels->reciprocals(component_sds, mixture->components.count, mixture->scales);
    return true;
}

static void tabulate_counts(sgmc_mixture *mixture, bool condensed) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    sgmc_interval reach = sgmc_mixture_reach(mixture, FULL_REACH);
    mixture->tabulated = 0;
    if (reach.low >= SGMC_TABULATED_COUNTS)
        return;
    mixture->tabulated = (size_t)fmin(reach.high + 1, SGMC_TABULATED_COUNTS);
    if (condensed)
        kernels->exponentials(mixture->nodes, mixture->components.count, mixture->scales);
    kernels->poisson_masses(condensed ? mixture->scales : mixture->rates,
                            mixture->components.weights, mixture->components.count,
                            mixture->tabulated, mixture->table);
    for (size_t count = 1; count < mixture->tabulated; count++)
        mixture->table[count] += mixture->table[count - 1];
}

bool sgmc_mixture_set_poisson(sgmc_mixture *mixture, const double *log_rates) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    mixture->discrete = true;
    mixture->locations = log_rates;
    kernels->exponentials(log_rates, mixture->draws, mixture->rates);
    mixture->centers = kernels->describe(mixture->rates, mixture->draws);
    if (!set_moments(mixture, mixture->centers.mean))
        return false;

    sgmc_chebyshev_axis axis = axis_over(log_rates, kernels->describe(log_rates, mixture->draws));
    sgmc_chebyshev_axis axes[2] = {axis, axis};
    /* In the log rate, a Poisson is 1 / sqrt(rate) wide, and bounded within pi / 2 of the line. */
    size_t for_large = sgmc_order_for_shift(axis.radius * sqrt(mixture->centers.high + 1));
    size_t for_small = sgmc_order_for_strip(1 / axis.radius);
    axes[0].order = SGMC_MAX(for_large, for_small);
    tabulate_counts(mixture, choose_components(mixture, axes));
    return true;
}

void sgmc_mixture_log_likelihoods(sgmc_mixture *mixture, double value, double *each) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    size_t draws = mixture->draws;
    if (mixture->discrete) {
        kernels->poisson_log_masses(mixture->locations, mixture->rates, draws, value, each);
        return;
    }
    /* Most models give every row the same sds. */
    if (memcmp(mixture->logged_sds, mixture->sds, draws * sizeof(double)) != 0) {
        memcpy(mixture->logged_sds, mixture->sds, draws * sizeof(double));
        kernels->logarithms(mixture->sds, draws, mixture->log_sds);
    }
    kernels->normal_log_densities(mixture->locations, mixture->sds, mixture->log_sds, draws, value,
                                  each);
}

sgmc_cdf_point sgmc_mixture_at(const sgmc_mixture *mixture, double value) {
    const sgmc_mixture_kernels *kernels = mixture->kernels->mixture;
    return (mixture->discrete ? kernels->poisson_cdf : kernels->normal_cdf)(&mixture->components,
                                                                            value);
}

sgmc_interval sgmc_mixture_reach(const sgmc_mixture *mixture, double sds) {
    double low = mixture->centers.low, high = mixture->centers.high;
    if (!mixture->discrete)
        return (sgmc_interval){low - sds * mixture->widths.high, high + sds * mixture->widths.high};
    return (sgmc_interval){fmax(floor(low - sds * sqrt(low)), 0),
                           ceil(high + sds * sqrt(high) + sds * sds / 3)};
}

/* Newton's method on the probit of the distribution function, which is a straight line for one
 * Gaussian. It bisects where a step would leave the bracket or has stopped shrinking. */
static double solve(const sgmc_mixture *mixture, double level, sgmc_interval bracket,
                    double tolerance) {
    double goal = sgmc_normal_quantile(level), moved = INFINITY;
    double x = fmin(fmax(mixture->mean + goal * mixture->sd, bracket.low), bracket.high);
    for (;;) {
        sgmc_cdf_point point = sgmc_mixture_at(mixture, x);
        *(point.cdf < level ? &bracket.low : &bracket.high) = x;
        double step = INFINITY;
        if (point.cdf > 0 && point.cdf < 1 && point.density > 0) {
            double probit = sgmc_normal_quantile(point.cdf);
            step = (goal - probit) * sgmc_normal_density(probit) / point.density;
        }
        if (fabs(step) <= tolerance)
            return x + step;
        if (!(x + step > bracket.low && x + step < bracket.high) || fabs(step) > moved / 2)
            step = bracket.low + (bracket.high - bracket.low) / 2 - x;
        if (!(x + step > bracket.low && x + step < bracket.high))
            return bracket.high;
        moved = fabs(step);
        x += step;
    }
}

double sgmc_mixture_quantile(const sgmc_mixture *mixture, double level) {
    if (mixture->sorted)
        return sgmc_simulated_quantile(mixture, level);
    sgmc_interval bracket = sgmc_mixture_reach(mixture, FULL_REACH);
    /* The error that a last step leaves is about its square, in sds of the narrowest component. */
    if (!mixture->discrete)
        return solve(mixture, level, bracket, 1e-3 * mixture->widths.low);
    for (size_t count = 0; count < mixture->tabulated; count++)
        if (mixture->table[count] >= level)
            return (double)count;
    if (bracket.high < SGMC_TABULATED_COUNTS)
        return bracket.high;
    bracket.low = fmax(bracket.low, SGMC_TABULATED_COUNTS - 1);
    return fmax(ceil(solve(mixture, level, bracket, 1e-2)), SGMC_TABULATED_COUNTS);
}

static double cdf(const sgmc_mixture *mixture, double value) {
    if (!mixture->discrete || value >= SGMC_TABULATED_COUNTS)
        return sgmc_mixture_at(mixture, value).cdf;
    if (value < 0 || !mixture->tabulated)
        return 0;
    return mixture->table[SGMC_MIN((size_t)value, mixture->tabulated - 1)];
}

sgmc_rank sgmc_mixture_rank(const sgmc_mixture *mixture, double value) {
    if (mixture->sorted)
        return sgmc_simulated_rank(mixture, value);
    double through = cdf(mixture, value);
    return (sgmc_rank){mixture->discrete ? cdf(mixture, value - 1) : through, through};
}
