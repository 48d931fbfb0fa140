/* SWAG (Maddox et al., 2019): a Gaussian fitted to snapshots of SGD with momentum, whose covariance
 * is (diagonal + D D' / (K - 1)) / 2, D holding the last K snapshots' deviations from the running
 * mean. An untuned regression takes its iterates from Langevin steps in whitened coordinates,
 * which is SGD whose noise has the posterior's own shape. */
#include "samplers/langevin.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { RANK = 20, SNAPSHOTS = 40, WHITE_SNAPSHOTS = 1000, WHITE_STEPS = 80000, RAMP_STEPS = 200 };

/* Counted back from the walker's last vector. The deviations come before these. */
enum { VELOCITY = 1, OWN_VECTORS = VELOCITY };

typedef struct {
    sgmc_langevin_tuner tuner;
} state;

static float *own(const sgmc_walker *w, size_t which) {
    return w->vectors[w->recipe->vectors - which];
}

static float *deviation_vector(const sgmc_walker *w, size_t index) {
    return own(w, OWN_VECTORS + 1 + index);
}

static uint64_t planned_snapshots(const sgmc_problem *problem, size_t rank) {
    return SGMC_MAX(problem->decays ? SNAPSHOTS : WHITE_SNAPSHOTS, 2 * rank);
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const sgmc_network *net = problem->model->network;
    problem->decays = !sgmc_problem_findings(problem).whitened || options->learning_rate.given ||
                      options->momentum.given || options->weight_decay.given;
    SGMC_TRY(sgmc_plan_gradient(problem, problem->decays, error));
    const double rows = (double)problem->data->rows;
    if (problem->decays) {
        problem->frame = SGMC_FRAME_ORIGIN;
        problem->checked = false;
        problem->decay = rows * SGMC_OR(options->weight_decay, !net          ? 0
                                                               : net->images ? 5e-4
                                                                             : 1 / rows);
    }
    uint64_t steps =
        SGMC_OR(options->warmup, problem->decays ? sgmc_plan_budget(problem) : WHITE_STEPS);
    if (options->epochs.given)
        steps = (uint64_t)fmin(ceil(options->epochs.value * sgmc_steps_per_epoch(problem)), 1e15);
    if (steps < 4)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "swag needs at least 4 steps; raise --epochs or --warmup, or lower --batch");
    /* Every draw comes after the last step. */
    recipe->schedule = (sgmc_schedule){SGMC_SCHEDULE_CONSTANT,
                                       1,
                                       1,
                                       .share = 1,
                                       .draws = SGMC_OR(options->draws, recipe->schedule.draws),
                                       .warmup = steps,
                                       .first_temperature = 1,
                                       .last_temperature = 1};
    recipe->claim = SGMC_CLAIM_APPROXIMATION;
    recipe->deviation_count = SGMC_MIN(SGMC_OR(options->swag_rank, RANK), steps / 2);
    if (recipe->deviation_count == 1)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--swag-rank is 0, for a diagonal, or at least 2");
    recipe->vectors =
        (problem->decays ? 0 : SGMC_LANGEVIN_VECTORS) + OWN_VECTORS + recipe->deviation_count;
    return SGMC_OK;
}

static void descend(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    const sgmc_problem *problem = w->target->problem;
    w->updates->descend(piece, 1 / (float)problem->data->rows, (float)w->step_size,
                        (float)SGMC_OR(problem->options->momentum, 0.9), own(w, VELOCITY),
                        w->position, &w->sums[piece->part]);
}

/* Untuned, a Gaussian loss's curvature grows as its variance shrinks, so the rate follows the size
 * of the gradient until the snapshots begin. */
static double choose_rate(sgmc_walker *w, state *s) {
    const sgmc_problem *problem = w->target->problem;
    if (problem->options->learning_rate.given)
        return problem->options->learning_rate.value;
    const double ramp =
        fmin(1, ((double)w->step + 1) / fmin(RAMP_STEPS, (double)w->schedule.warmup / 8));
    if (problem->model->family == SGMC_CATEGORICAL)
        return 0.05 * ramp;
    const double speed = cblas_snrm2((int)w->target->size, own(w, VELOCITY), 1);
    s->tuner.squares += 0.01 * (speed * speed - s->tuner.squares);
    return ramp * fmin(0.01, 0.005 / sqrt(fmax(s->tuner.squares, 0.25 * speed * speed) + 1e-12));
}

/* The snapshot is not yet in the moments. */
static void take_deviation(sgmc_walker *w) {
    float *deviation = deviation_vector(w, w->moment_count % w->recipe->deviation_count);
    const double share = (double)w->moment_count / (double)(w->moment_count + 1);
    for (size_t i = 0; i < w->target->size; i++)
        deviation[i] =
            (float)(share * (w->position[i] - w->mean[sgmc_moment_index(w->target->problem, i)]));
}

static void step(sgmc_walker *w) {
    state *s = w->state;
    const sgmc_problem *problem = w->target->problem;
    const uint64_t steps = w->schedule.warmup, left = steps - 1 - w->step;
    if (problem->decays) {
        w->step_size = choose_rate(w, s);
        w->target->methods->next_batch(w->target, &w->random);
        w->energy = w->target->methods->evaluate(w->target, w->position, 1, descend, w);
        sgmc_walker_hold_late(w, own(w, VELOCITY));
    } else {
        sgmc_langevin_step_tuned(w, &s->tuner, w->step < steps / 2);
    }
    /* Snapshots are evenly spaced over the second half. */
    const uint64_t count =
        SGMC_MIN(planned_snapshots(problem, w->recipe->deviation_count), steps / 2);
    const uint64_t every = steps / 2 / count;
    w->snapshot = left % every == 0 && left / every < count;
    if (w->snapshot && w->recipe->deviation_count)
        take_deviation(w);
    if (!left) /* which makes room for the draws */
        sgmc_memory_discard(own(w, VELOCITY), w->target->size * sizeof(float));
}

static void draw(sgmc_walker *w) {
    const size_t rank = w->recipe->deviation_count;
    const double share = (rank ? 0.5 : 1) / (double)(w->moment_count - 1);
    w->updates->normals(&w->random, w->target->size, w->position);
    for (size_t i = 0; i < w->target->size; i++) {
        const size_t at = sgmc_moment_index(w->target->problem, i);
        w->position[i] = (float)(w->mean[at] + sqrt(share * w->squares[at]) * w->position[i]);
    }
    for (size_t k = 0; k < rank; k++)
        cblas_saxpy((int)w->target->size,
                    (float)(sgmc_random_normal(&w->random) / sqrt(2 * ((double)rank - 1))),
                    deviation_vector(w, k), 1, w->position, 1);
}

static void deviation(sgmc_walker *w, size_t index, float share) {
    const float *values =
        deviation_vector(w, (w->moment_count + index) % w->recipe->deviation_count);
    for (size_t i = 0; i < w->target->size; i++)
        w->position[i] =
            (float)w->mean[sgmc_moment_index(w->target->problem, i)] + share * values[i];
}

const sgmc_sampler_kind sgmc_swag = {
    .name = "swag",
    .summary = "a Gaussian fitted to the iterates of SGD: quick, and approximate",
    .traits = SGMC_HAS_OPTIMISER | SGMC_HAS_BATCHES | SGMC_HAS_DEVIATIONS,
    .averages = true,
    .state_size = sizeof(state),
    .plan = plan,
    .step = step,
    .draw = draw,
    .deviation = deviation,
};
