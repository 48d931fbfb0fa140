/* Single random numbers, chains' seeds, and the normal distribution. */
#include "core/normal.h"
#include "support/numbers.h"

enum { DRAWS = 200000 };

START_TEST(normal_draws_fill_each_decile) {
    double deciles[10] = {0};
    for (int i = 0; i < DRAWS; i++)
        deciles[(int)(10 * sgmc_normal_cdf(sgmc_random_normal(&test_random)))]++;
    for (int i = 0; i < 10; i++)
        assert_near(deciles[i], 0.1 * DRAWS, 4.5 * sqrt(0.09 * DRAWS));
}

static const int shapes[] = {1, 2, 7, 400};

/* With a whole shape k, P(X > x) is the chance of fewer than k Poisson events at the rate x. */
START_TEST(gamma_draws_have_the_right_quantiles) {
    const double shape = shapes[_i];
    double above[4] = {0};
    const double cuts[] = {shape - 0.9 * sqrt(shape), shape, shape + sqrt(shape),
                           shape + 3 * sqrt(shape)};
    for (int i = 0; i < DRAWS; i++) {
        const double x = sgmc_random_gamma(&test_random, shape);
        assert_that(x > 0);
        for (int c = 0; c < 4; c++)
            above[c] += x > cuts[c];
    }
    for (int c = 0; c < 4; c++) {
        double p = 0;
        for (int k = 0; k < shapes[_i]; k++)
            p += exp(k * log(cuts[c]) - cuts[c] - lgamma(k + 1));
        assert_near(above[c] / DRAWS, p, 4.5 * sqrt(p * (1 - p) / DRAWS));
    }
}

START_TEST(neighbouring_seeds_and_chains_start_apart) {
    enum { SIDE = 16, WORDS = SIDE * SIDE * SGMC_RANDOM_LANES };
    static uint64_t starts[WORDS];
    for (size_t i = 0; i < SIDE * SIDE; i++) {
        sgmc_random random;
        sgmc_random_start(&random, sgmc_random_chain_seed(i / SIDE, i % SIDE));
        for (size_t lane = 0; lane < SGMC_RANDOM_LANES; lane++)
            starts[i * SGMC_RANDOM_LANES + lane] =
                (uint64_t)random.lanes[0][lane] << 32 | random.lanes[1][lane];
    }
    for (size_t i = 0; i < WORDS; i++)
        for (size_t j = 0; j < i; j++)
            assert_that(starts[i] != starts[j]);
}

START_TEST(the_normal_quantile_inverts_the_distribution) {
    assert_near(sgmc_normal_quantile(0.975), 1.959963984540054, 1e-13);
    assert_near(sgmc_normal_density(1), 0.24197072451914337, 1e-15);
    for (int step = -370; step < 20; step++)
        assert_near(sgmc_normal_quantile(sgmc_normal_cdf(0.1 * step)), 0.1 * step, 1e-12);
    ck_assert(sgmc_normal_quantile(0) == -INFINITY && sgmc_normal_quantile(1) == INFINITY);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, normal_draws_fill_each_decile);
    tcase_add_loop_test(tests, gamma_draws_have_the_right_quantiles, 0, SGMC_COUNT(shapes));
    tcase_add_test(tests, neighbouring_seeds_and_chains_start_apart);
    tcase_add_test(tests, the_normal_quantile_inverts_the_distribution);
}
