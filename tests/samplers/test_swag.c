/* SWAG's draws against the Gaussian of its own snapshots. */
#include "samplers/sampler.h"
#include "support/posed.h"

enum { SIZE = 4, MOST_SNAPSHOTS = 100, DRAWS = 100000 };

typedef struct {
    size_t count;
    double mean[SIZE], variance[SIZE];
    double deviations[MOST_SNAPSHOTS][SIZE]; /* from the mean so far */
} snapshots;

static void watch_snapshots(sgmc_walker *walker, snapshots *seen) {
    double sums[SIZE] = {0}, squares[SIZE] = {0};
    while (walker->step < walker->schedule.warmup) {
        assert_that(sgmc_walker_step(walker));
        if (!walker->snapshot)
            continue;
        assert_that(seen->count < MOST_SNAPSHOTS && 2 * walker->step > walker->schedule.warmup);
        double draw[SIZE];
        walker->target->methods->export(walker->target, walker->position, draw, NULL);
        sgmc_walker_add_to_moments(walker, draw);
        const double n = (double)++seen->count;
        for (size_t i = 0; i < SIZE; i++) {
            const double x = walker->position[i];
            seen->mean[i] = (sums[i] += x) / n;
            seen->variance[i] = ((squares[i] += x * x) - sums[i] * seen->mean[i]) / (n - 1);
            seen->deviations[seen->count - 1][i] = x - seen->mean[i];
        }
    }
}

static double covariance(const snapshots *seen, size_t rank, size_t i, size_t j) {
    const double diagonal = i == j ? seen->variance[i] : 0;
    double low_rank = 0;
    for (size_t k = seen->count - rank; k < seen->count; k++)
        low_rank += seen->deviations[k][i] * seen->deviations[k][j] / ((double)rank - 1);
    return rank ? (diagonal + low_rank) / 2 : diagonal;
}

static void check_draws(sgmc_walker *walker, const snapshots *seen, size_t rank) {
    double sums[SIZE] = {0}, products[SIZE][SIZE] = {0};
    for (int draw = 0; draw < DRAWS; draw++) {
        walker->recipe->kind->draw(walker);
        const float *x = walker->position;
        for (size_t i = 0; i < SIZE; i++) {
            sums[i] += x[i] - seen->mean[i];
            for (size_t j = 0; j < SIZE; j++)
                products[i][j] += (x[i] - seen->mean[i]) * (x[j] - seen->mean[j]);
        }
    }
    for (size_t i = 0; i < SIZE; i++) {
        const double sd = sqrt(covariance(seen, rank, i, i));
        assert_near(sums[i] / DRAWS, 0, 4.5 * sd / sqrt(DRAWS));
        for (size_t j = 0; j < SIZE; j++)
            assert_near(products[i][j] / DRAWS, covariance(seen, rank, i, j),
                        4.5 * sd * sqrt(2 * covariance(seen, rank, j, j) / DRAWS));
    }
}

START_TEST(draws_have_the_covariance_of_the_snapshots) {
    const size_t rank = (size_t[]){0, 2, 7}[_i];
    sgmc_problem *problem =
        pose(200, read_options("model=linear target=real features=a,b sampler=swag swag-rank=%zu "
                               "learning-rate=0.005 batch=10 warmup=1001",
                               rank));
    static sgmc_recipe recipe;
    static snapshots seen;
    sgmc_walker walker;
    sgmc_error error;
    assert_ok(sgmc_recipe_plan(problem, 1, &recipe, &error));
    assert_ok(sgmc_walker_create(problem, &recipe, 1, &walker, &error));
    ck_assert_uint_eq(walker.target->size, SIZE);
    watch_snapshots(&walker, &seen);
    ck_assert_uint_ge(seen.count, 20);
    check_draws(&walker, &seen, rank);
    for (size_t k = 0; k < rank; k++) {
        recipe.kind->deviation(&walker, k, 1);
        for (size_t i = 0; i < SIZE; i++)
            assert_near(walker.position[i] - seen.mean[i],
                        seen.deviations[seen.count - rank + k][i], 1e-5);
    }
    sgmc_walker_release(&walker);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, draws_have_the_covariance_of_the_snapshots, 0, 3);
}
