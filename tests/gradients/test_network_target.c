/* Networks as targets: gradients by finite differences, batches, and where the weights start. */
#include "support/posed.h"

static const char *const activations[] = {"relu", "tanh", "silu"};
static const char *const likelihoods[] = {"target=real likelihood=gaussian",
                                          "target=real,other likelihood=gaussian",
                                          "target=real",
                                          "target=real,count,other likelihood=heteroscedastic",
                                          "target=binary",
                                          "target=many"};
static const char *const shapes[] = {"5", "17,3", "4,19,6"};
static const char *const extras[] = {"features=a",
                                     "features=a,b,one,g,h weights=weight",
                                     "features=g prior=normal(0,0.5)",
                                     "features=a,h prior=normal(1,0.5) weights=weight",
                                     "features=a,b prior=student_t(3,0.1,0.2)",
                                     "features=a,b prior=cauchy(0,0.3) prior-only",
                                     "features=b,g prior=laplace(0,0.2) no-standardize"};

static sgmc_target *create(sgmc_problem *problem, size_t batch) {
    problem->batch = batch;
    sgmc_target *target = sgmc_target_create(problem, &test_pool);
    ck_assert_ptr_nonnull(target);
    return target;
}

START_TEST(gradients_match_differences) {
    for (size_t i = 0; i < SGMC_COUNT(extras); i++) {
        sgmc_problem *problem =
            pose(60, read_options("model=mlp:%s activation=%s %s %s", shapes[(i + _i / 3) % 3],
                                  activations[_i % 3], likelihoods[_i / 3], extras[i]));
        problem->sampled_scales = i == 1;
        sgmc_target *target = create(problem, (size_t[]){1, 7, 17, 33}[(i + _i) % 4]);
        float *position = random_floats(target->size, -0.4, 0.4);
        if (problem->sampled_scales)
            target->methods->draw_scales(target, &test_random, position);
        target->methods->next_batch(target, &test_random);
        assert_gradient(target, position, 1, 0x1p-8, 0.02);
    }
}

/* Wide layers reach the sink in several pieces. */
START_TEST(wide_layers_match_differences) {
    sgmc_target *target = create(
        pose(60, read_options("model=mlp:191,181 activation=silu target=many features=a,g")), 21);
    target->methods->next_batch(target, &test_random);
    assert_gradient(target, random_floats(target->size, -0.15, 0.15), 1, 0x1p-4, 0.01);
}

START_TEST(an_epoch_of_batches_averages_to_all_rows) {
    enum { ROWS = 63, BATCH = 9, BATCHES = ROWS / BATCH };
    sgmc_problem *problem =
        pose(ROWS, read_options("model=mlp:6,5 features=a,g weights=weight %s", likelihoods[_i]));
    sgmc_target *whole = create(problem, ROWS), *batched = create(problem, BATCH);
    const float *position = random_floats(whole->size, -0.5, 0.5);
    float *left = random_floats(whole->size, 0, 0), *part = random_floats(whole->size, 0, 0);
    whole->methods->next_batch(whole, &test_random);
    double energy = sgmc_target_gradient(whole, position, 1, left);
    for (int batch = 0; batch < BATCHES; batch++) {
        batched->methods->next_batch(batched, &test_random);
        energy -= sgmc_target_gradient(batched, position, 1, part) / BATCHES;
        for (size_t i = 0; i < whole->size; i++)
            left[i] -= part[i] / BATCHES;
    }
    assert_near(energy, 0, 1e-3);
    for (size_t i = 0; i < whole->size; i++)
        assert_near(left[i], 0, 1e-3);
}

typedef struct {
    float *position;
    const float *gradient;
    size_t covered;
} spoiler;

static void compare_and_spoil(void *context, const sgmc_piece *piece) {
    spoiler *s = context;
    for (size_t i = 0, at = piece->offset; i < piece->count; i++, at++, s->covered++) {
        assert_near(piece->gradient[i] + piece->precision * s->position[at], s->gradient[at], 1e-4);
        s->position[at] = NAN;
    }
}

START_TEST(a_sink_may_move_what_it_has_been_handed) {
    sgmc_target *target =
        create(pose(60, read_options("model=mlp:131,101 features=a,g %s", likelihoods[_i])), 9);
    float *gradient = random_floats(target->size, 0, 0);
    spoiler s = {random_floats(target->size, -0.1, 0.1), gradient, 0};
    target->methods->next_batch(target, &test_random);
    sgmc_target_gradient(target, s.position, 1, gradient);
    target->methods->evaluate(target, s.position, 1, compare_and_spoil, &s);
    ck_assert_uint_eq(s.covered, target->size);
}

enum { IN = 120, OUT = 200 };
static const struct {
    const char *option;
    double variance, kurtosis;
    size_t inputs;
} starts[] = {{"", 1.0 / IN, 3, IN},
              {"init=xavier", 2.0 / (IN + OUT), 3, IN},
              {"init=he", 2.0 / IN, 3, IN},
              {"init=uniform", 1.0 / (3 * IN), 1.8, IN},
              {"init=sparse", 1.0 / 15, 3, 15}};

START_TEST(weights_start_as_init_says) {
    sgmc_problem *problem = pose(
        20, read_options("model=mlp:%d,%d target=real features=a %s", IN, OUT, starts[_i].option));
    sgmc_target *target = create(problem, 4);
    const sgmc_layer *layer = &problem->model->network->layers[1];
    float *position = random_floats(target->size, 0, 0);
    sgmc_random_start(&test_random, 1);
    target->methods->start(target, &test_random, position);
    const double count = (double)(OUT * starts[_i].inputs);
    double sum = 0, squares = 0, fourths = 0;
    for (size_t row = 0; row < OUT; row++) {
        size_t inputs = 0;
        for (size_t column = 0; column < IN; column++) {
            const double z =
                position[layer->weights + row * IN + column] / sqrt(starts[_i].variance);
            inputs += z != 0;
            sum += z;
            squares += z * z;
            fourths += pow(z, 4);
        }
        assert_that(inputs == starts[_i].inputs && position[layer->biases + row] == 0);
    }
    assert_near(sum / count, 0, 4 / sqrt(count));
    assert_near(squares / count, 1, 4 * sqrt(2 / count));
    assert_near(fourths / count, starts[_i].kurtosis, 4 * sqrt(96 / count));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, gradients_match_differences, 0, 3 * SGMC_COUNT(likelihoods));
    tcase_add_test(tests, wide_layers_match_differences);
    tcase_add_loop_test(tests, an_epoch_of_batches_averages_to_all_rows, 0,
                        SGMC_COUNT(likelihoods));
    tcase_add_loop_test(tests, a_sink_may_move_what_it_has_been_handed, 0, SGMC_COUNT(likelihoods));
    tcase_add_loop_test(tests, weights_start_as_init_says, 0, SGMC_COUNT(starts));
}
