/* The description of a made-up target's noise, whose covariance is known. */
#include "gradients/noise.h"
#include "support/numbers.h"

/* Each coordinate has noise of variance 1 of its own, and of this variance shared with all. */
static const double shared = 0.01;
static float *gradient;

static bool next_batch(sgmc_target *target, sgmc_random *random) {
    const double common = sqrt(shared) * sgmc_random_normal(random);
    sgmc_kernels_best()->updates->normals(random, target->size, gradient);
    for (size_t i = 0; i < target->size; i++)
        gradient[i] += (float)(common + (double)(i % 5));
    return true;
}

static double evaluate(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context) {
    (void)position, (void)temperature;
    for (size_t end = target->size, count = 0; end; end -= count) {
        count = random_size(1, SGMC_MIN(end, 700));
        sink(context, &(sgmc_piece){end - count, count, .gradient = gradient + end - count});
    }
    target->gradients++;
    return 0;
}

static const size_t sizes[] = {40, 2047, 10007};

START_TEST(the_figures_are_those_of_the_covariance) {
    static const sgmc_target_methods methods = {.next_batch = next_batch, .evaluate = evaluate};
    const sgmc_data data = {.rows = 1000};
    const sgmc_problem problem = {.data = &data};
    sgmc_target target = {&methods, &problem, sizes[_i], .batch = 100, .gradients = 80000};
    gradient = random_floats(target.size, 0, 0);
    sgmc_noise *noise = sgmc_noise_create(target.size, &test_pool);
    sgmc_random_start(&test_random, 1);
    size_t rounds = 0;
    while (sgmc_noise_sample(noise, &target, &test_random, NULL, 1))
        rounds++;
    ck_assert_uint_eq(rounds, 200); /* of eight gradients: 2% */
    ck_assert_uint_eq(target.gradients, 80000);
    const sgmc_noise_figures found = sgmc_noise_describe(noise);
    const double anisotropy = 1 + ((double)target.size - 1) * pow(shared / (1 + shared), 2);
    assert_near(found.sd, sqrt(1 + shared), 0.02);
    assert_near(found.anisotropy, anisotropy, 0.25 * anisotropy);
    assert_near(found.tail_index, 2, 0.1);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_figures_are_those_of_the_covariance, 0, SGMC_COUNT(sizes));
}
