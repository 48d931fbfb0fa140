/* Stochastic-gradient Langevin dynamics (Welling and Teh, 2011):
 * theta <- theta - h grad U + sqrt(2 h T) z. */
#include "samplers/langevin.h"

#include <math.h>

enum { WARMUP = 2000, MOST_WHITE_THIN = 1000, MOST_THIN = 200 };

/* A Gaussian forgets its position in about two of its variances' worth of time. */
static uint64_t choose_thin(const sgmc_problem *problem, int schedule, double step_size) {
    const double slowing = schedule == SGMC_SCHEDULE_CONSTANT   ? 1
                           : schedule == SGMC_SCHEDULE_CYCLICAL ? 3
                                                                : 7;
    const double steps = 2 * slowing * pow(sgmc_problem_width(problem), 2) / step_size;
    return (uint64_t)fmin(ceil(steps),
                          problem->frame == SGMC_FRAME_WHITE ? MOST_WHITE_THIN : MOST_THIN);
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    sgmc_schedule *schedule = &recipe->schedule;
    SGMC_TRY(
        sgmc_plan_gradient(problem, options->step_size.given || problem->model->network, error));
    recipe->vectors = options->step_size.given ? 0 : SGMC_LANGEVIN_VECTORS;
    *schedule =
        (sgmc_schedule){schedule->kind, .warm_cycles = 2,         .cycles = 6,      .floor = 0.1,
                        .share = 0.5,   .draws = schedule->draws, .warmup = WARMUP, .thin = 40};
    if (problem->checked && options->step_size.given) {
        schedule->thin =
            choose_thin(problem, options->schedule ? options->schedule : schedule->kind,
                        options->step_size.value);
        schedule->warmup = SGMC_MAX(WARMUP, 50 * schedule->thin);
    }
    schedule->thin_open = problem->checked && !options->step_size.given;
    return sgmc_schedule_plan(schedule, options, sgmc_steps_per_epoch(problem),
                              problem->checked ? 0 : sgmc_plan_budget(problem), error);
}

static void step(sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    sgmc_langevin_tuner *tuner = w->state;
    if (problem->options->step_size.given) {
        sgmc_langevin_step(w, problem->options->step_size.value);
        return;
    }
    sgmc_langevin_step_tuned(w, tuner, w->step < w->schedule.warmup);
    sgmc_walker_hold_late(w, NULL);
    if (w->schedule.thin_open && w->step + 1 == w->schedule.warmup)
        sgmc_schedule_set_thin(&w->schedule,
                               choose_thin(problem, w->schedule.kind, tuner->step_size));
}

const sgmc_sampler_kind sgmc_sgld = {
    .name = "sgld",
    .summary = "Langevin dynamics with minibatch gradients",
    .traits = SGMC_HAS_POSTERIOR | SGMC_HAS_BATCHES | SGMC_HAS_STEP_SIZE | SGMC_HAS_SCHEDULE,
    .state_size = sizeof(sgmc_langevin_tuner),
    .plan = plan,
    .step = step,
};
