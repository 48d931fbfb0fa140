/* Networks under dropout, batch normalisation and the local reparameterisation. */
#include "support/posed.h"

#include <string.h>

static const char *const activations[] = {"relu", "tanh", "silu"};
static const char *const likelihoods[] = {"target=real,other likelihood=gaussian", "target=real",
                                          "target=many"};
static const char *const shapes[] = {"5", "17,3", "4,19,6"};

static sgmc_target *create(int turn, const char *more, float dropout, bool spread, size_t batch) {
    sgmc_problem *problem =
        pose(60, read_options("model=mlp:%s activation=%s %s features=a,b,g weights=weight %s",
                              shapes[(turn + turn / 3) % 3], activations[turn % 3],
                              likelihoods[turn / 3], more));
    problem->batch = batch;
    problem->dropout = dropout;
    problem->spread = spread;
    sgmc_target *target = sgmc_target_create(problem, &test_pool);
    ck_assert_ptr_nonnull(target);
    target->methods->next_batch(target, &test_random);
    return target;
}

START_TEST(dropout_matches_differences) {
    sgmc_target *target = create(_i, "", 0.3F, false, 19);
    assert_gradient(target, random_floats(target->size, -0.4, 0.4), 1, 0x1p-8, 0.02);
}

static const sgmc_target_methods *own_methods;

/* The stored statistics get no piece of the gradient; this gives them zeros. */
static double whole_gradient(sgmc_target *target, const float *position, double temperature,
                             sgmc_sink *sink, void *context) {
    static const float zeros[64];
    for (const sgmc_layer *layer = target->problem->model->network->layers; layer->norm; layer++)
        sink(context, &(sgmc_piece){layer->norm + SGMC_NORM_MEANS * layer->out, 2 * layer->out,
                                    .gradient = zeros});
    return own_methods->evaluate(target, position, temperature, sink, context);
}

START_TEST(batch_norm_matches_differences) {
    sgmc_target *target = create(_i, "batch-norm", _i % 2 ? 0.2F : 0, false, _i % 4 ? 21 : 32);
    own_methods = target->methods;
    target->methods = &(sgmc_target_methods){.evaluate = whole_gradient};
    assert_gradient(target, random_floats(target->size, -0.9, 0.9), 1, 0x1p-9, 0.02);
}

/* A target whose position is the means, then the variances. */
typedef struct {
    sgmc_target base, *network;
} spread_target;

typedef struct {
    sgmc_sink *sink;
    void *context;
} relay;

static void without_prior(void *context, const sgmc_piece *piece) {
    const relay *to = context;
    to->sink(to->context, &(sgmc_piece){piece->offset, piece->count, .gradient = piece->gradient});
}

static double evaluate_spread(sgmc_target *target, const float *position, double temperature,
                              sgmc_sink *sink, void *context) {
    sgmc_target *network = ((spread_target *)target)->network;
    (void)temperature;
    return network->methods->evaluate_spread(network, position, position + network->size,
                                             without_prior, &(relay){sink, context});
}

static spread_target spread_of(sgmc_target *network, float **position, double least, double most) {
    static const sgmc_target_methods methods = {.evaluate = evaluate_spread};
    *position = random_floats(2 * network->size, least, most);
    memcpy(*position, random_floats(network->size, -0.4, 0.4), network->size * sizeof(float));
    return (spread_target){{&methods, network->problem, .size = 2 * network->size}, network};
}

START_TEST(local_noise_matches_differences) {
    float *position = NULL;
    spread_target target = spread_of(create(_i, "", 0, true, 19), &position, 0.02, 0.06);
    assert_gradient(&target.base, position, 1, 0x1p-10, 0.02);
}

static void ignore(void *context, const sgmc_piece *piece) {
    (void)context, (void)piece;
}

START_TEST(local_noise_has_the_mean_loss_of_drawn_weights) {
    enum { DRAWS = 20000 };
    float *position = NULL;
    sgmc_target *network = create(4 * _i, "", 0, true, 60);
    spread_target target = spread_of(network, &position, 0.01, 0.05);
    float *weights = random_floats(network->size, 0, 0);
    const double certain = network->methods->evaluate(network, position, 1, ignore, NULL);
    double local = 0, gap = 0, squares = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        network->methods->next_batch(network, &test_random);
        for (size_t i = 0; i < network->size; i++)
            weights[i] = position[i] + sqrtf(position[network->size + i]) *
                                           (float)sgmc_random_normal(&test_random);
        const double loss = evaluate_spread(&target.base, position, 1, ignore, NULL);
        const double difference =
            loss - network->methods->evaluate(network, weights, 1, ignore, NULL);
        local += loss / DRAWS;
        gap += difference / DRAWS;
        squares += difference * difference / DRAWS;
    }
    const double error = sqrt(squares / DRAWS);
    assert_near(gap, 0, 5 * error);
    /* Noise that was 20% too small would lose this much of the loss that it adds. */
    assert_that(0.36 * (local - certain) > 5 * error);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, dropout_matches_differences, 0, 9);
    tcase_add_loop_test(tests, batch_norm_matches_differences, 0, 9);
    tcase_add_loop_test(tests, local_noise_matches_differences, 0, 9);
    tcase_add_loop_test(tests, local_noise_has_the_mean_loss_of_drawn_weights, 0, 3);
}
