#include "samplers/average.h"

#include <inttypes.h>
#include <math.h>

enum { IDEAL_SNAPSHOTS = 1000, CYCLES = 5 };
/* The rate at the end of a cycle, relative to its start. */
static const double usual_floor = 0.1;

static double choose_start(const sgmc_problem *problem, double usual, double steps) {
    const sgmc_options *options = problem->options;
    const double start = SGMC_OR(options->swa_start, usual);
    return floor(start * (start < 1               ? steps
                          : options->epochs.given ? sgmc_steps_per_epoch(problem)
                                                  : 1));
}

sgmc_status sgmc_average_plan(sgmc_problem *problem, sgmc_recipe *recipe,
                              sgmc_average_defaults usual, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    if (options->swa_cycle.given && options->schedule == SGMC_SCHEDULE_CONSTANT)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a constant rate has no cycles; drop --swa-cycle or --schedule");
    SGMC_TRY(sgmc_descent_plan(problem, recipe, SGMC_OPTIMIZER_SGD, error));
    SGMC_TRY(sgmc_descent_plan_steps(
        problem, recipe, options->swa_cycle.given ? SGMC_SCHEDULE_CYCLICAL : SGMC_SCHEDULE_CONSTANT,
        SGMC_SCHEDULE_POLYNOMIAL, error));
    const uint64_t steps = recipe->schedule.warmup;
    const double start = choose_start(problem, usual.start, (double)steps);
    if (start >= (double)steps)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--swa-start %g is not before the run's end; give a share of the run, "
                         "such as 0.75",
                         options->swa_start.value);
    const uint64_t span = steps - (uint64_t)start;
    const uint64_t least = recipe->optimiser.kind ? 1 : IDEAL_SNAPSHOTS;
    const uint64_t wanted = SGMC_MAX(SGMC_MAX(usual.snapshots, usual.needed), least);
    const uint64_t every = SGMC_OR(options->swa_every, SGMC_MAX(span / wanted, 1));
    recipe->average =
        (sgmc_average){.start = (uint64_t)start,
                       .every = every,
                       .count = (span + every - 1) / every,
                       .cycle = SGMC_OR(options->swa_cycle, SGMC_MAX(span / CYCLES, 2))};
    if (recipe->average.count < usual.needed)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "%s would average %" PRIu64 " iterates, and needs %" PRIu64
            "; raise --epochs or --warmup, or lower --swa-start, --swa-every or --draws",
            recipe->kind->name, recipe->average.count, usual.needed);
    if (options->swa_rate.given && !recipe->optimiser.rate)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--swa-rate needs a --learning-rate above 0");
    recipe->average.factor = options->swa_rate.given
                                 ? options->swa_rate.value / recipe->optimiser.rate
                             : recipe->schedule.kind == SGMC_SCHEDULE_CYCLICAL ? usual_floor
                             : options->learning_rate.given                    ? 1
                                                                               : usual.factor;
    return SGMC_OK;
}

/* Cycles, like snapshots, are counted back from the last step. A constant rate moves to --swa-rate
 * in the second half of the steps before the averaging. */
static double choose_factor(const sgmc_walker *w, uint64_t left) {
    const sgmc_average *average = &w->recipe->average;
    const bool cyclical = w->schedule.kind == SGMC_SCHEDULE_CYCLICAL;
    double to_go = 0; /* on the way from the optimiser's rate to the last */
    if (w->step < average->start)
        to_go = cyclical ? 1 : fmin(2 - 2 * (double)w->step / (double)average->start, 1);
    else if (cyclical)
        to_go = (double)(left % average->cycle) / (double)average->cycle;
    return average->factor + to_go * (1 - average->factor);
}

void sgmc_average_step(sgmc_walker *w) {
    const sgmc_average *average = &w->recipe->average;
    const uint64_t left = sgmc_schedule_total(&w->schedule) - 1 - w->step;
    sgmc_descent_step(w, choose_factor(w, left));
    w->snapshot = w->step >= average->start && left % average->every == 0;
}
