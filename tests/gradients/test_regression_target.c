/* Regressions as targets: gradients by finite differences, and estimates that are unbiased. */
#include "gradients/estimator.h"
#include "support/posed.h"

static const char *const families[] = {"model=linear target=real offset=offset",
                                       "model=logistic target=binary offset=offset",
                                       "model=poisson target=count offset=offset",
                                       "model=softmax target=class", "model=softmax target=many"};
static const char *const designs[] = {
    "features=a,b",
    "features=a,one,b,g,h weights=weight",
    "features=a,b no-intercept prior=normal(0.3,0.5)",
    "features=a,g,h no-intercept prior=student_t(3,0.2,0.1)",
    "features=a,one,g no-intercept",
    "features=a,one,g no-intercept prior=cauchy(0,0.3) weights=weight",
    "features=g prior=laplace(0.1,0.3) prior-intercept=student_t(4,1,2)",
    "features=a,h prior=flat prior-intercept=flat no-standardize",
    "features=a,g prior-only",
    "features=b,one,h prior-only no-intercept prior=student_t(5,1,2)",
    "features=a prior-only prior=laplace(1,2) prior-intercept=cauchy(1,2)"};
static const char *const sigma_priors[] = {"normal(1,2)", "cauchy(0,1)", "exponential(3)"};

/* Off the center by about an sd, on a grid on which the differences' steps are exact. */
static float *point_in(const sgmc_problem *problem, size_t size) {
    float *position = random_floats(size, -1.5, 1.5);
    for (size_t i = 0; i < size; i++) {
        if (problem->frame <= SGMC_FRAME_CENTER)
            position[i] *= (float)fmin(problem->fit.unit[i], 1);
        if (problem->frame == SGMC_FRAME_ORIGIN)
            position[i] += (float)problem->fit.center[i];
        position[i] = roundf(position[i] * 0x1p16F) * 0x1p-16F;
    }
    return position;
}

static void check_frames_and_estimators(sgmc_problem *problem) {
    for (int frame = SGMC_FRAME_ORIGIN; frame <= SGMC_FRAME_WHITE; frame++)
        for (int method = SGMC_GRADIENT_PLAIN; method <= SGMC_GRADIENT_FULL; method++) {
            problem->frame = frame;
            problem->gradient = method;
            problem->batch = 37;
            sgmc_target *target = sgmc_target_create(problem, &test_pool);
            target->methods->next_batch(target, &test_random);
            assert_gradient(target, point_in(problem, target->size), method % 2 ? 0.4 : 1, 0x1p-15,
                            1e-4);
            sgmc_pool_release(&test_pool);
        }
}

START_TEST(gradients_match_differences) {
    for (size_t i = 0; i < SGMC_COUNT(designs); i++)
        check_frames_and_estimators(
            pose(i % 2 ? 300 : 90, read_options("%s %s prior-sigma=%s", families[_i], designs[i],
                                                sigma_priors[i % SGMC_COUNT(sigma_priors)])));
}

enum { ROWS = 3000, BATCHES = 1500, MOST_SIZE = 40 };

/* Estimates of each slope, and last of the energy's rise from the center, on one batch. */
static void estimate(sgmc_estimator *estimator, const sgmc_problem *problem, const double *theta,
                     double *values) {
    const double base = sgmc_estimator_evaluate(estimator, problem->fit.center, values);
    values[problem->model->regression->size] =
        sgmc_estimator_evaluate(estimator, theta, values) - base;
}

/* Returns the variance of the first slope. */
static double check_unbiased(const sgmc_problem *problem, int method, const double *theta,
                             const double *exact) {
    const size_t size = problem->model->regression->size;
    sgmc_estimator *estimator =
        sgmc_estimator_create(problem->model, problem->data, &problem->fit, method, 25, &test_pool);
    if (method == SGMC_GRADIENT_CONTROL_VARIATE)
        sgmc_estimator_grow(estimator, 2);
    double values[MOST_SIZE], sums[MOST_SIZE] = {0}, squares[MOST_SIZE] = {0};
    for (int batch = 0; batch < BATCHES; batch++) {
        sgmc_estimator_next_batch(estimator, &test_random);
        estimate(estimator, problem, theta, values);
        for (size_t i = 0; i <= size; i++) {
            sums[i] += values[i] - exact[i];
            squares[i] += pow(values[i] - exact[i], 2);
        }
    }
    for (size_t i = 0; i <= size; i++)
        assert_near(sums[i], 0, 4.5 * sqrt(squares[i]) + 1e-7 * BATCHES);
    return squares[0] / BATCHES;
}

START_TEST(estimates_average_to_the_sum_over_rows) {
    const sgmc_problem *problem = pose(ROWS, read_options("%s %s", families[_i], designs[1]));
    const size_t size = problem->model->regression->size;
    double theta[MOST_SIZE], exact[MOST_SIZE];
    for (size_t i = 0; i < size; i++)
        theta[i] = problem->fit.center[i] + random_between(-6, 6) * problem->fit.unit[i];
    estimate(sgmc_estimator_create(problem->model, problem->data, &problem->fit,
                                   SGMC_GRADIENT_PLAIN, ROWS, &test_pool),
             problem, theta, exact);
    const double plain = check_unbiased(problem, SGMC_GRADIENT_PLAIN, theta, exact);
    const double controlled = check_unbiased(problem, SGMC_GRADIENT_CONTROL_VARIATE, theta, exact);
    ck_assert_double_lt(controlled, 0.01 * plain);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gradients_match_differences, 0, SGMC_COUNT(families));
    tcase_add_loop_test(tests, estimates_average_to_the_sum_over_rows, 0, SGMC_COUNT(families));
}
