/* Quantiles and CRPS of random mixtures, from narrow to wild, against brute force. */
#include "core/normal.h"
#include "core/random.h"
#include "posterior/mixture.h"
#include "support/suite.h"

#include <math.h>

enum { MAX_DRAWS = 401, CASES = 150 };

static const size_t DRAW_COUNTS[] = {1, 2, 7, 61, MAX_DRAWS};
static const double LEVELS[] = {0.001, 0.05, 0.5, 0.95, 0.999};

static sgmc_random generator;
static sgmc_pool pool;
static size_t draws;
static double locations[MAX_DRAWS], sds[MAX_DRAWS];

static double log_uniform(double low, double high) {
    return low * pow(high / low, sgmc_random_uniform(&generator));
}

static sgmc_mixture *begin_case(int index, bool far_tails) {
    sgmc_pool_release(&pool);
    sgmc_random_start(&generator, (uint64_t)index);
    draws = DRAW_COUNTS[index % SGMC_COUNT(DRAW_COUNTS)];
    sgmc_mixture_use use = {.quantiles = 5, .far_tails = far_tails, .crps = true};
    return sgmc_mixture_create(sgmc_kernels_best(), draws, use, &pool);
}

/* One bell, four far-apart chains, or heavy tails. */
static double scatter(int index, size_t draw) {
    double z = sgmc_random_normal(&generator);
    if (index % 3 == 1)
        return (double)(draw % 4) + z / 30;
    return index % 3 ? z / sgmc_random_normal(&generator) / 3 : z;
}

static double gaussian_cdf(double x) {
    double sum = 0;
    for (size_t i = 0; i < draws; i++)
        sum += sgmc_normal_cdf((x - locations[i]) / sds[i]);
    return sum / (double)draws;
}

static double mean_distance(double mean, double sd) {
    return mean * (2 * sgmc_normal_cdf(mean / sd) - 1) + 2 * sd * sgmc_normal_density(mean / sd);
}

static double gaussian_crps(double value) {
    double to_value = 0, between = 0;
    for (size_t i = 0; i < draws; i++) {
        to_value += mean_distance(locations[i] - value, sds[i]);
        for (size_t j = 0; j <= i; j++)
            between += (j < i ? 1 : 0.5) *
                       mean_distance(locations[i] - locations[j], hypot(sds[i], sds[j]));
    }
    return (to_value - between / (double)draws) / (double)draws;
}

static void assert_crps(const sgmc_mixture *mixture, double value, double expected) {
    ck_assert_double_eq_tol(sgmc_mixture_crps(mixture, value), expected, 1e-4 * expected + 1e-12);
}

START_TEST(gaussians_match_closed_forms) {
    for (int index = 0; index < CASES; index++) {
        sgmc_mixture *mixture = begin_case(index, false);
        double unit = log_uniform(1e-6, 1e9), center = 1e4 * unit;
        double spread = log_uniform(1e-3, 100), variety = log_uniform(1e-3, 2) * (index % 7 > 0);
        for (size_t i = 0; i < draws; i++) {
            locations[i] = center + unit * spread * scatter(index, i);
            sds[i] = unit * exp(variety * sgmc_random_normal(&generator));
        }
        ck_assert(sgmc_mixture_set_gaussian(mixture, locations, sds));
        for (size_t i = 0; i < SGMC_COUNT(LEVELS); i++) {
            double quantile = sgmc_mixture_quantile(mixture, LEVELS[i]);
            ck_assert_double_eq_tol(gaussian_cdf(quantile), LEVELS[i], 1e-6);
            ck_assert(sgmc_rank_is_covered(sgmc_mixture_rank(mixture, quantile), 0.06) ==
                      (LEVELS[i] == 0.5));
        }
        double value = center + 2 * mixture->sd * scatter(2, 0);
        assert_crps(mixture, value, gaussian_crps(value));
    }
}
END_TEST

static double poisson_mass(double count) {
    double sum = 0, log_factorial = lgamma(count + 1);
    for (size_t i = 0; i < draws; i++)
        sum += exp(count * locations[i] - exp(locations[i]) - log_factorial);
    return sum / (double)draws;
}

static void check_counts(const sgmc_mixture *mixture, double value) {
    double quantiles[SGMC_COUNT(LEVELS)];
    for (size_t i = 0; i < SGMC_COUNT(LEVELS); i++)
        quantiles[i] = sgmc_mixture_quantile(mixture, LEVELS[i]);
    sgmc_interval reach = sgmc_mixture_reach(mixture, 7);
    double cdf = 0, crps = fmax(reach.low - value, 0) + fmax(value - reach.high - 1, 0);
    for (size_t k = (size_t)reach.low; k <= (size_t)reach.high; k++) {
        double count = (double)k, before = cdf;
        cdf += poisson_mass(count);
        crps += pow(cdf - (count >= value), 2);
        for (size_t i = 0; i < SGMC_COUNT(LEVELS); i++)
            if (count == quantiles[i])
                ck_assert(before < LEVELS[i] + 1e-6 && cdf > LEVELS[i] - 1e-6);
    }
    ck_assert_double_eq_tol(cdf, 1, 1e-7);
    assert_crps(mixture, value, crps);
    for (size_t i = 0; i < SGMC_COUNT(LEVELS); i++)
        ck_assert(quantiles[i] >= reach.low && quantiles[i] <= reach.high);
    ck_assert(sgmc_rank_is_covered(sgmc_mixture_rank(mixture, quantiles[1]), 0.05));
    ck_assert(sgmc_rank_is_covered(sgmc_mixture_rank(mixture, quantiles[3]), 0.05));
    ck_assert(!sgmc_rank_is_covered(sgmc_mixture_rank(mixture, quantiles[1] - 1), 0.05));
    ck_assert(!sgmc_rank_is_covered(sgmc_mixture_rank(mixture, quantiles[3] + 1), 0.05));
}

START_TEST(poissons_match_sums_over_counts) {
    for (int index = 0; index < CASES; index++) {
        sgmc_mixture *mixture = begin_case(index, false);
        double rate = index % 4 ? log_uniform(1e-4, 1e7) : log_uniform(150, 400);
        double spread = fmin(log_uniform(1e-2, 10) / sqrt(rate), 2);
        for (size_t i = 0; i < draws; i++)
            locations[i] = log(rate) + spread * fmin(scatter(index, i), 4);
        ck_assert(sgmc_mixture_set_poisson(mixture, locations));
        check_counts(mixture, fmax(round(mixture->mean + 2 * mixture->sd * scatter(2, 0)), 0));
    }
}
END_TEST

START_TEST(similar_components_are_condensed) {
    sgmc_mixture *mixture = begin_case(4, false);
    for (size_t i = 0; i < draws; i++) {
        locations[i] = 0.02 * sgmc_random_normal(&generator);
        sds[i] = 1 + 0.01 * sgmc_random_normal(&generator);
    }
    ck_assert(sgmc_mixture_set_gaussian(mixture, locations, sds));
    ck_assert_uint_le(mixture->components.count, 30);
}
END_TEST

START_TEST(far_tails_keep_their_relative_accuracy) {
    sgmc_mixture *mixture = begin_case(4, true);
    for (size_t i = 0; i < draws; i++) {
        locations[i] = 0.1 * sgmc_random_normal(&generator);
        sds[i] = exp(0.1 * sgmc_random_normal(&generator));
    }
    ck_assert(sgmc_mixture_set_gaussian(mixture, locations, sds));
    ck_assert_double_eq_tol(gaussian_cdf(sgmc_mixture_quantile(mixture, 1e-9)), 1e-9, 1e-14);
    ck_assert_double_eq_tol(gaussian_cdf(sgmc_mixture_quantile(mixture, 1 - 1e-9)), 1 - 1e-9,
                            1e-13);
}
END_TEST

START_TEST(one_wild_draw_moves_no_quantile_far) {
    sgmc_mixture *mixture = begin_case(4, false);
    for (size_t i = 0; i < draws; i++)
        locations[i] = i ? log(1000) : log(1e40);
    ck_assert(sgmc_mixture_set_poisson(mixture, locations));
    ck_assert_double_eq(sgmc_mixture_quantile(mixture, 0.5), 1000);
    assert_crps(mixture, 1000, 1e40 / MAX_DRAWS / MAX_DRAWS);
}
END_TEST

START_TEST(overflow_is_refused) {
    sgmc_mixture *mixture = begin_case(1, false);
    ck_assert(!sgmc_mixture_set_poisson(mixture, (double[]){1, 800}));
    ck_assert(!sgmc_mixture_set_gaussian(mixture, (double[]){1, NAN}, (double[]){1, 1}));
    ck_assert(!sgmc_mixture_set_gaussian(mixture, (double[]){1, 2}, (double[]){1, 0}));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, gaussians_match_closed_forms);
    tcase_add_test(tests, poissons_match_sums_over_counts);
    tcase_add_test(tests, similar_components_are_condensed);
    tcase_add_test(tests, far_tails_keep_their_relative_accuracy);
    tcase_add_test(tests, one_wild_draw_moves_no_quantile_far);
    tcase_add_test(tests, overflow_is_refused);
}
