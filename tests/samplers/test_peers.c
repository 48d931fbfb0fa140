/* Peers that share a problem's rows: their fit and gradients are those of one process, and under
 * every sampler their chains stay alike to the bit, so that one's checkpoint serves all. */
#include "samplers/sampler.h"
#include "support/posed.h"
#include "support/threaded_peers.h"

#include <string.h>
#include <xxhash.h>

typedef struct job job;
struct job {
    const sgmc_problem *whole;
    void (*work)(job *j, sgmc_problem *shared, size_t index);
    uint64_t hashes[MOST_PEERS];
};

static void pose_shard(sgmc_peers *peers, void *context) {
    job *j = context;
    const sgmc_options *options = j->whole->options;
    sgmc_options named = *options;
    sgmc_data data;
    sgmc_schema *schema = NULL;
    sgmc_model *model = NULL;
    sgmc_problem problem;
    sgmc_error error;
    named.data = "posed.csv";
    assert_ok(sgmc_model_load(j->whole->model->kind, &named, peers, NULL, &data, &schema, &error));
    assert_ok(sgmc_model_create(options, &data, schema, NULL, &model, &error));
    assert_ok(sgmc_problem_create(options, model, &data, &problem, &error));
    if (problem.methods->fit)
        assert_ok(problem.methods->fit(&problem, NULL, &error));
    j->work(j, &problem, peers->index);
    sgmc_problem_release(&problem);
    sgmc_model_destroy(model);
    sgmc_schema_destroy(schema);
    sgmc_data_release(&data);
}

/* Each peer's work leaves a hash, and all must be the same. */
static void share(const sgmc_problem *whole, size_t peers,
                  void (*work)(job *j, sgmc_problem *shared, size_t index)) {
    job j = {whole, .work = work};
    run_peers(peers, pose_shard, &j);
    for (size_t i = 1; i < peers; i++)
        ck_assert_msg(j.hashes[i] == j.hashes[0], "%s: peer %zu differs",
                      whole->options->command_line, i);
}

/* The mean over `batches` of the gradient at a fixed point, then that of the energy, then those of
 * the gradient's squares. */
static double *mean_gradient(const sgmc_problem *problem, int method, size_t batch, int batches) {
    sgmc_problem chosen = *problem;
    chosen.gradient = method;
    chosen.batch = batch;
    chosen.decays = problem->options->batch_norm; /* only optimisers take it */
    chosen.frame = SGMC_FRAME_DIAGONAL;
    sgmc_random random;
    sgmc_random_start(&random, 1);
    float *position = random_floats(problem->size, 0, 0),
          *gradient = copy_floats(position, problem->size);
    double *mean = SGMC_TAKE(&test_pool, double, 2 * problem->size + 1);
    for (size_t i = 0; i < problem->size; i++)
        position[i] = (float)(sgmc_random_normal(&random) * (problem->model->network ? 0.5 : 3));
    sgmc_target *target = sgmc_target_create(&chosen, &test_pool);
    for (int b = 0; b < batches; b++) {
        target->methods->next_batch(target, &random);
        mean[problem->size] += sgmc_target_gradient(target, position, 1, gradient) / batches;
        for (size_t i = 0; i < problem->size; i++) {
            mean[i] += (double)gradient[i] / batches;
            mean[problem->size + 1 + i] += pow(gradient[i], 2) / batches;
        }
    }
    return mean;
}

static void assert_same_gradient(const double *got, const double *whole, size_t size) {
    const double share = 1e-4;
    double largest = 0;
    for (size_t i = 0; i < size; i++)
        largest = fmax(largest, fabs(whole[i]));
    for (size_t i = 0; i < size; i++)
        ck_assert_double_le(fabs(got[i] - whole[i]), share * largest);
    ck_assert_double_le(fabs(got[size] - whole[size]), share * fabs(whole[size]));
}

/* A batch of 3 often leaves a peer with no row. */
static void compare_batches(job *j, sgmc_problem *shared, size_t index) {
    const size_t batches[] = {3, 70, shared->data->rows};
    for (size_t i = shared->options->batch_norm; i < SGMC_COUNT(batches); i++) {
        const double *got = mean_gradient(shared, SGMC_GRADIENT_PLAIN, batches[i], 5);
        assert_same_gradient(got, mean_gradient(j->whole, SGMC_GRADIENT_PLAIN, batches[i], 5),
                             shared->size);
        j->hashes[index] += XXH3_64bits(got, (shared->size + 1) * sizeof *got);
    }
}

static const char *const models[] = {
    "model=logistic target=binary features=a,b,g offset=offset weights=weight",
    "model=mlp:9,5 target=real,other features=a,b,g activation=tanh",
    "model=dirichlet target=many",
    "model=poisson target=count features=a,g,h offset=offset prior=flat",
    "model=softmax target=class features=a,b,h",
    "model=linear target=real features=a,one,b,g offset=offset weights=weight",
    "model=mlp:300,200 target=many features=a,b,g weights=weight activation=silu",
    "model=mlp:9,5 target=class features=a,b,g activation=tanh batch-norm"};
enum { REGRESSION, NETWORK, DENSITY };

START_TEST(a_shared_batch_has_the_gradient_of_the_whole) {
    share(pose(301, read_options("%s", models[_i])), 2 + (size_t)_i % 3, compare_batches);
}
END_TEST

static void compare_fits(job *j, sgmc_problem *shared, size_t index) {
    const sgmc_fit *fit = &shared->fit, *whole = &j->whole->fit;
    ck_assert(fit->rows == whole->rows && fit->all_heavy == whole->all_heavy);
    ck_assert(fit->batch == whole->batch && fit->warp_count == whole->warp_count);
    ck_assert_uint_gt(fit->warp_count, 0);
    ck_assert_uint_gt(fit->all_heavy, 0);
    for (size_t i = 0; i < shared->size; i++)
        ck_assert_double_le(fabs(fit->center[i] - whole->center[i]), 1e-6 * whole->unit[i]);
    for (size_t i = 0; i < shared->size * shared->size; i++)
        ck_assert_double_le(fabs(fit->basis[i] - whole->basis[i]), 1e-6);
    j->hashes[index] = XXH3_64bits(fit->basis, shared->size * shared->size * sizeof(double)) +
                       XXH3_64bits(fit->warps, fit->warp_count * sizeof(sgmc_warp));
    /* The peers draw other rows than one process would, so only the means can agree. */
    enum { BATCHES = 200 };
    const double *mean = mean_gradient(shared, SGMC_GRADIENT_CONTROL_VARIATE, 200, BATCHES);
    const double *exact = mean_gradient(j->whole, SGMC_GRADIENT_FULL, 0, 1);
    for (size_t i = 0; i < shared->size; i++) {
        const double variance = fmax(mean[shared->size + 1 + i] - mean[i] * mean[i], 0);
        assert_near(mean[i], exact[i], 5 * sqrt(variance / BATCHES) + 1e-4);
    }
}

/* Some classes never occur with some values of `a`, which makes walls. */
START_TEST(a_shared_fit_is_that_of_the_whole) {
    share(
        pose(2000, read_options("model=softmax target=class features=a,b,count categorical=count")),
        (size_t)_i, compare_fits);
}
END_TEST

static void step_until(sgmc_walker *walker, uint64_t step) {
    while (walker->step < SGMC_MIN(sgmc_schedule_total(&walker->schedule), step))
        assert_that(sgmc_walker_step(walker));
}

/* A new walker that gets the first peer's checkpoint must go on as each peer's own walker does. */
static void walk(job *j, sgmc_problem *shared, size_t index) {
    sgmc_recipe recipe;
    sgmc_walker walker, resumed;
    sgmc_error error;
    assert_ok(sgmc_recipe_plan(shared, 1, &recipe, &error));
    assert_ok(sgmc_walker_create(shared, &recipe, 7, &walker, &error));
    assert_ok(sgmc_walker_create(shared, &recipe, 7, &resumed, &error));
    step_until(&walker, 31);
    const size_t bytes = sgmc_pool_kept_bytes(&walker.pool);
    char *checkpoint = SGMC_TAKE(&test_pool, char, bytes);
    sgmc_pool_save(&walker.pool, 0, bytes, checkpoint);
    sgmc_peers_spread(shared->data->peers, 0, checkpoint, bytes);
    sgmc_pool_restore(&resumed.pool, 0, bytes, checkpoint);
    step_until(&walker, 55);
    step_until(&resumed, 55);
    ck_assert_mem_eq(resumed.position, walker.position, shared->size * sizeof(float));
    j->hashes[index] = XXH3_64bits(walker.position, shared->size * sizeof(float));
    sgmc_walker_release(&walker);
    sgmc_walker_release(&resumed);
}

START_TEST(every_sampler_keeps_the_same_state_on_each_peer) {
    const char *summary = NULL, *sampler = NULL;
    size_t suited = 0;
    for (size_t i = 0; (sampler = sgmc_sampler_at(i, &summary)); i++) {
        sgmc_problem *whole =
            pose(_i == REGRESSION ? 3000 : 300,
                 read_options("%s sampler=%s warmup=50 draws=10", models[_i], sampler));
        sgmc_recipe recipe;
        sgmc_error error;
        if (sgmc_recipe_plan(whole, 1, &recipe, &error) != SGMC_OK)
            continue;
        share(whole, 3, walk);
        suited++;
    }
    ck_assert_uint_ge(suited, 8);
}
END_TEST

static const char *const variants[] = {"gradient=svrg svrg-every=7", "gradient=full", "batch=2",
                                       "prior-only"};

START_TEST(so_does_every_gradient) {
    for (size_t i = 0; i < SGMC_COUNT(variants); i++)
        share(pose(300, read_options("%s %s warmup=50 draws=10", models[_i], variants[i])), 2,
              walk);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_shared_batch_has_the_gradient_of_the_whole, 0, SGMC_COUNT(models));
    tcase_add_loop_test(tests, a_shared_fit_is_that_of_the_whole, 2, 4);
    tcase_add_loop_test(tests, every_sampler_keeps_the_same_state_on_each_peer, 0, DENSITY + 1);
    tcase_add_loop_test(tests, so_does_every_gradient, 0, NETWORK + 1);
}
