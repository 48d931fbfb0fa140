/* SWAG (Maddox et al., 2019): a Gaussian fitted to snapshots of an optimiser, whose covariance is
 * (diagonal + D D' / (K - 1)) / 2, D holding the last K snapshots' deviations from the running
 * mean. */
#include "samplers/average.h"

#include <cblas.h>
#include <math.h>

enum { RANK = 20, SNAPSHOTS = 40 };

/* The deviations are a ring, after the optimiser's vectors. */
static float *deviation_vector(const sgmc_walker *w, uint64_t index) {
    return w->vectors[sgmc_descent_vectors(w->recipe) + index % w->recipe->deviation_count];
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const uint64_t rank = SGMC_OR(problem->options->swag_rank, RANK);
    if (rank == 1)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--swag-rank is 0, for a diagonal, or at least 2");
    sgmc_average_defaults usual = {0.5, 1, SGMC_MAX(SNAPSHOTS, 2 * rank), 2};
    /* A network that fits numbers goes on drifting along a narrow valley, which the diagonal would
     * take for width in every direction. */
    if (problem->model->network && problem->model->family != SGMC_CATEGORICAL) {
        usual.start = 0.75;
        usual.factor = 0.1;
    }
    SGMC_TRY(sgmc_average_plan(problem, recipe, usual, error));
    recipe->deviation_count = SGMC_MIN(rank, recipe->average.count);
    recipe->vectors += recipe->deviation_count;
    return SGMC_OK;
}

/* The snapshot is not yet in the moments. */
static void take_deviation(sgmc_walker *w) {
    float *deviation = deviation_vector(w, w->moment_count);
    const double share = (double)w->moment_count / (double)(w->moment_count + 1);
    for (size_t i = 0; i < w->target->size; i++)
        deviation[i] = (float)(share * (w->position[i] - sgmc_average_mean(w, i)));
}

static void step(sgmc_walker *w) {
    sgmc_average_step(w);
    if (w->snapshot && w->moment_count + w->recipe->deviation_count >= w->recipe->average.count)
        take_deviation(w);
    if (w->step + 1 == w->schedule.warmup) /* which makes room for the draws */
        sgmc_memory_discard(w->vectors[0], w->target->size * sizeof(float));
}

static void draw(sgmc_walker *w) {
    const size_t rank = w->recipe->deviation_count;
    const double share = (rank ? 0.5 : 1) / (double)(w->moment_count - 1);
    w->updates->normals(&w->random, w->target->size, w->position);
    for (size_t i = 0; i < w->target->size; i++) {
        const size_t at = sgmc_moment_index(w->target->problem, i);
        w->position[i] =
            (float)w->mean[at] + sqrtf((float)(share * w->squares[at])) * w->position[i];
    }
    for (size_t k = 0; k < rank; k++)
        cblas_saxpy((int)w->target->size,
                    (float)(sgmc_random_normal(&w->random) / sqrt(2 * ((double)rank - 1))),
                    deviation_vector(w, k), 1, w->position, 1);
}

static void deviation(sgmc_walker *w, size_t index, float share) {
    const float *values = deviation_vector(w, w->moment_count + index);
    for (size_t i = 0; i < w->target->size; i++)
        w->position[i] = (float)sgmc_average_mean(w, i) + share * values[i];
}

const sgmc_sampler_kind sgmc_swag = {
    .name = "swag",
    .summary = "a Gaussian fitted to the iterates of SGD: quick, and approximate",
    .traits = SGMC_AVERAGE_TRAITS | SGMC_HAS_DEVIATIONS,
    .averages = true,
    .state_size = sizeof(sgmc_descent),
    .plan = plan,
    .step = step,
    .draw = draw,
    .deviation = deviation,
};
