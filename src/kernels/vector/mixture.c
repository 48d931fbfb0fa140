#include "kernels/mixture.h"
#include "kernels/vector/doubles.h"

static const double ROOT_TWO_PI = 2.5066282746310002;

static sgmc_description describe(const double *values, size_t count) {
    /* Summing distances from one of the values keeps a tiny spread around a large mean. */
    double origin = values[0];
    doubles sum = {0}, squares = {0}, low = all(origin), high = low;
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles x = fetch(values, i, count, origin), distance = x - origin;
        sum += distance;
        squares += distance * distance;
        low = smaller(low, x);
        high = larger(high, x);
    }
    double shift = total(sum) / (double)count;
    double variance = total(squares) / (double)count - shift * shift;
    return (sgmc_description){origin + shift, variance < 0 ? 0 : variance, -largest(-low),
                              largest(high)};
}

static double log_sum_exp(const double *values, size_t count) {
    double peak = describe(values, count).high;
    if (isinf(peak))
        return peak;
    doubles sum = {0};
    for (size_t i = 0; i < count; i += DOUBLE_LANES)
        sum += decay_to_zero(fetch(values, i, count, -INFINITY) - peak);
    return peak + log(total(sum));
}

static void exponentials(const double *values, size_t count, double *results) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES)
        put(results, i, count, SLEEF_EXP(fetch(values, i, count, 0)));
}

static void logarithms(const double *values, size_t count, double *results) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES)
        put(results, i, count, SLEEF_LOG(fetch(values, i, count, 1)));
}

static void reciprocals(const double *values, size_t count, double *results) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES)
        put(results, i, count, 1 / fetch(values, i, count, 1));
}

static void add_probabilities(const double *logs, size_t count, double *sums, double *entropies) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        /* The floor avoids 0 times infinity. */
        doubles log_p = larger(all(2 * NEGLIGIBLE_LOG), fetch(logs, i, count, 0)),
                p = decay_to_zero(log_p);
        put(sums, i, count, fetch(sums, i, count, 0) + p);
        put(entropies, i, count, fetch(entropies, i, count, 0) - p * log_p);
    }
}

static void normal_log_densities(const double *means, const double *sds, const double *log_sds,
                                 size_t count, double value, double *results) {
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles z = (value - fetch(means, i, count, 0)) / fetch(sds, i, count, 1);
        put(results, i, count, -0.5 * z * z - fetch(log_sds, i, count, 0) - log(ROOT_TWO_PI));
    }
}

static void poisson_log_masses(const double *log_rates, const double *rates, size_t count,
                               double value, double *results) {
    int sign = 0;
    double log_factorial = lgamma_r(value + 1, &sign);
    for (size_t i = 0; i < count; i += DOUBLE_LANES)
        put(results, i, count,
            value * fetch(log_rates, i, count, 0) - fetch(rates, i, count, 0) - log_factorial);
}

/* Returns Phi(z), and sets `bell` to exp(-z^2 / 2). Their ratio in the tail is a polynomial in
 * t = 4 / (4 + |z|), fitted at Chebyshev nodes: this costs a fraction of SLEEF's erfc. */
INLINE doubles standard_cdf(doubles z, doubles *bell) {
    doubles distance = smaller(all(36), (doubles)((longs)z & INT64_MAX));
    *bell = decay(-0.5 * distance * distance);
    doubles t = 4 / (4 + distance), t2 = t * t, t4 = t2 * t2;
    doubles low = (0.09973564115490537 + 0.09973247260257756 * t) +
                  t2 * (0.09356027861741037 + 0.08041182438613803 * t);
    doubles middle = (0.06775439760244838 + 0.023758814784330208 * t) +
                     t2 * (0.0850593260211333 - 0.1284044040486564 * t);
    doubles high = (0.20123737831050106 - 0.20815965694542696 * t) +
                   t2 * (0.1112740028330608 - 0.02866255422085569 * t) + t4 * 0.0027024787917260744;
    doubles tail = *bell * t * (low + t4 * (middle + t4 * high));
    return choose_doubles(z > 0, 1 - tail, tail);
}

static sgmc_cdf_point normal_cdf(const sgmc_components *components, double value) {
    size_t count = components->count;
    doubles cdf = {0}, density = {0}, bell;
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles inverse_sd = fetch(components->inverse_scales, i, count, 0);
        doubles z = (value - fetch(components->locations, i, count, value)) * inverse_sd;
        doubles weight = fetch(components->weights, i, count, 0);
        cdf += weight * standard_cdf(z, &bell);
        density += weight * inverse_sd * bell;
    }
    return (sgmc_cdf_point){total(cdf), total(density) / ROOT_TWO_PI};
}

/* A Poisson count is at most k when a Gamma(a = k + 1) variable exceeds the rate. That has the
 * probability Phi(-r*) (Barndorff-Nielsen, 1986), with t = log(rate / a),
 *     eta = sign(t) sqrt(2 (e^t - 1 - t)),  r* = eta sqrt(a) + log((e^t - 1) / eta) / (eta
 * sqrt(a)). Both terms are series in t here. Beyond |t| = 1 the probability is 0 or 1. */
static sgmc_cdf_point poisson_cdf(const sgmc_components *components, double value) {
    size_t count = components->count;
    double log_a = log(value + 1), root = sqrt(value + 1), inverse_root = 1 / root;
    doubles cdf = {0}, density = {0}, bell;
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles t = fetch(components->locations, i, count, 0) - log_a;
        t = larger(all(-1), smaller(all(1), t));
        doubles eta = t + t * t * (1.0 / 6 + t * (1.0 / 36 + t * (1.0 / 270 + t * (1.0 / 2592))));
        doubles correction = 1.0 / 3 - t * (1.0 / 36);
        doubles weight = fetch(components->weights, i, count, 0);
        cdf += weight * standard_cdf(-root * eta - inverse_root * correction, &bell);
        density += weight * bell;
    }
    return (sgmc_cdf_point){total(cdf), total(density) * inverse_root / ROOT_TWO_PI};
}

static void poisson_masses(const double *rates, const double *weights, size_t count, size_t length,
                           double *masses) {
    doubles sums[SGMC_MAX_MASSES];
    double inverses[SGMC_MAX_MASSES];
    for (size_t k = 0; k < length; k++) {
        sums[k] = all(0);
        inverses[k] = 1 / (double)(k + 1);
    }
    for (size_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles rate = fetch(rates, i, count, 0);
        doubles mass = fetch(weights, i, count, 0) * decay_to_zero(-rate);
        for (size_t k = 0; k < length; k++) {
            sums[k] += mass;
            mass *= rate * inverses[k];
        }
    }
    for (size_t k = 0; k < length; k++)
        masses[k] = total(sums[k]);
}

/* The vectors whose products are summed in registers before they go to memory. */
enum { BUNDLE = 8, BUNDLE_VALUES = BUNDLE * DOUBLE_LANES };

/* Fills terms[degree][BUNDLE] from BUNDLE_VALUES values. */
INLINE void chebyshev_terms(const sgmc_chebyshev_axis *axis, double inverse_radius,
                            const double *values, doubles terms[][BUNDLE]) {
    enum { CHAINS = 4 }; /* recurrences that fit in the registers together */
    for (size_t first = 0; first < BUNDLE; first += CHAINS) {
        doubles x[CHAINS], previous[CHAINS], current[CHAINS];
        for (size_t v = 0; v < CHAINS; v++) {
            x[v] = load_doubles(values + (first + v) * DOUBLE_LANES);
            x[v] = previous[v] = (x[v] - axis->center) * inverse_radius;
            current[v] = terms[0][first + v] = all(1);
        }
        for (size_t degree = 1; degree < axis->order; degree++) {
            for (size_t v = 0; v < CHAINS; v++) {
                doubles next = 2 * x[v] * current[v] - previous[v];
                previous[v] = current[v];
                current[v] = terms[degree][first + v] = next;
            }
        }
    }
}

INLINE void add_products(doubles rows[][BUNDLE], size_t height, doubles columns[][BUNDLE],
                         size_t width, doubles *sums) {
    for (size_t j = 0; j < width; j++) {
        doubles column[BUNDLE];
        for (size_t v = 0; v < BUNDLE; v++)
            column[v] = columns[j][v];
        for (size_t i = 0; i < height; i++) {
            doubles even = sums[i * width + j], odd = {0};
            for (size_t v = 0; v < BUNDLE; v += 2) {
                even += rows[i][v] * column[v];
                odd += rows[i][v + 1] * column[v + 1];
            }
            sums[i * width + j] = even + odd;
        }
    }
}

static void chebyshev_means(const sgmc_chebyshev_axis axes[2], size_t count, double *means) {
    size_t height = axes[0].order, width = axes[1].order;
    doubles sums[SGMC_MAX_ORDER * SGMC_MAX_ORDER], terms[2][SGMC_MAX_ORDER][BUNDLE];
    double inverse_radii[2], last[2][BUNDLE_VALUES];
    size_t whole = count / BUNDLE_VALUES * BUNDLE_VALUES;
    for (int axis = 0; axis < 2; axis++) {
        inverse_radii[axis] = isnormal(axes[axis].radius) ? 1 / axes[axis].radius : 0;
        for (size_t i = 0; i < BUNDLE_VALUES; i++)
            last[axis][i] = whole + i < count ? axes[axis].values[whole + i] : axes[axis].center;
    }
    memset(sums, 0, height * width * sizeof *sums);
    for (size_t first = 0; first < count; first += BUNDLE_VALUES) {
        for (int axis = 0; axis < 2; axis++)
            chebyshev_terms(&axes[axis], inverse_radii[axis],
                            first < whole ? axes[axis].values + first : last[axis], terms[axis]);
        for (size_t j = 0; first == whole && j < width; j++)
            memset((double *)terms[1][j] + (count - whole), 0,
                   (first + BUNDLE_VALUES - count) * sizeof(double));
        add_products(terms[0], height, terms[1], width, sums);
    }
    for (size_t i = 0; i < height * width; i++)
        means[i] = total(sums[i]) / (double)count;
}

const sgmc_mixture_kernels SGMC_FOR_SET(sgmc_mixture) = {
    .describe = describe,
    .log_sum_exp = log_sum_exp,
    .exponentials = exponentials,
    .logarithms = logarithms,
    .reciprocals = reciprocals,
    .add_probabilities = add_probabilities,
    .normal_log_densities = normal_log_densities,
    .poisson_log_masses = poisson_log_masses,
    .normal_cdf = normal_cdf,
    .poisson_cdf = poisson_cdf,
    .poisson_masses = poisson_masses,
    .chebyshev_means = chebyshev_means,
};
