#include "samplers/dynamics.h"

#include <math.h>

enum { WARMUP = 2000, WARMUP_DRAWS = 50, USUAL_THIN = 20, MOST_WHITE_THIN = 1000, MOST_THIN = 200 };
/* After the sampler's own vectors: these if it is rescaled, then the gauge's if it is tuned. */
enum { MEAN_SQUARES, SCALES };
/* A given step has diverged once it has multiplied the energy by this, finite or not. */
static const double runaway = 1e6;

static uint64_t choose_thin(const sgmc_problem *problem, int schedule, double steps) {
    const double slowing = schedule == SGMC_SCHEDULE_CYCLICAL     ? 3
                           : schedule == SGMC_SCHEDULE_POLYNOMIAL ? 7
                                                                  : 1;
    return (uint64_t)fmin(fmax(ceil(slowing * steps), 1),
                          problem->frame == SGMC_FRAME_WHITE ? MOST_WHITE_THIN : MOST_THIN);
}

static sgmc_status plan_coordinates(const sgmc_dynamics *dynamics, sgmc_problem *problem,
                                    sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const bool scaled = sgmc_problem_findings(problem).scaled;
    SGMC_TRY(sgmc_plan_gradient(problem, options->step_size.given, error));
    const bool asked = !scaled && options->precondition == SGMC_PRECONDITION_DIAGONAL;
    if (asked && dynamics->rescale == SGMC_RESCALE_NEVER)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler %s takes no preconditioner on a network; drop --precondition",
                         recipe->kind->name);
    recipe->rescaled = asked || dynamics->rescale == SGMC_RESCALE_ALWAYS;
    if (!(recipe->kind->traits & SGMC_HAS_BATCHES))
        sgmc_plan_all_rows(problem);
    return SGMC_OK;
}

sgmc_status sgmc_dynamics_plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_dynamics *dynamics = recipe->kind->dynamics;
    const sgmc_options *options = problem->options;
    sgmc_schedule *schedule = &recipe->schedule;
    SGMC_TRY(plan_coordinates(dynamics, problem, recipe, error));
    const bool gauged = dynamics->bound && !options->step_size.given;
    recipe->vectors =
        dynamics->vectors + recipe->rescaled + (gauged ? recipe->rescaled + SGMC_GAUGE_VECTORS : 0);
    *schedule =
        (sgmc_schedule){schedule->kind,   .warm_cycles = 2,   .cycles = 6,
                        .floor = 0.1,     .share = 0.5,       .draws = schedule->draws,
                        .warmup = WARMUP, .thin = USUAL_THIN, .thin_open = problem->checked};
    if (problem->checked && options->step_size.given) {
        const double time = dynamics->memory(options, sgmc_problem_width(problem));
        schedule->thin = choose_thin(problem, options->schedule, time / options->step_size.value);
        schedule->warmup = SGMC_MAX(WARMUP, WARMUP_DRAWS * schedule->thin);
    }
    return sgmc_schedule_plan(schedule, options, sgmc_steps_per_epoch(problem),
                              problem->checked ? 0 : sgmc_plan_budget(problem), error);
}

/* A preconditioner that follows the chain biases it. So a tuned one stops with warm-up, and the
 * textbook's becomes the mean over all the steps since warm-up. */
static sgmc_rescaling plan_rescaling(const sgmc_dynamics *dynamics, const sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    const sgmc_options *options = problem->options;
    if (!w->recipe->rescaled)
        return (sgmc_rescaling){0};
    double window = 1 / (1 - SGMC_OR(options->smoothing, 0.99));
    if (options->step_size.given)
        window = fmin(window + (double)(w->step - SGMC_MIN(w->step, w->schedule.warmup)),
                      (double)w->step + 1);
    else if (w->step >= w->schedule.warmup)
        window = INFINITY;
    return (sgmc_rescaling){w->vectors[dynamics->vectors + MEAN_SQUARES], (float)(1 / window),
                            (float)SGMC_OR(options->damping, 1e-5), 1 / (float)problem->data->rows};
}

void sgmc_dynamics_start_squares(sgmc_walker *w, double least, double factor, float *v) {
    w->target->methods->next_batch(w->target, &w->random);
    sgmc_target_gradient(w->target, w->position, w->moment.temperature, v);
    double squares = 0;
    for (size_t i = 0; i < w->target->size; i++)
        squares += v[i] * v[i] / (double)w->target->size;
    for (size_t i = 0; i < w->target->size; i++)
        v[i] = (float)fmax(least, factor * squares);
}

static void tune(const sgmc_dynamics *dynamics, sgmc_walker *w, const sgmc_rescaling *rescaling) {
    sgmc_course *course = w->state;
    if (sgmc_gauge_due(w)) {
        float *scales = rescaling->v ? w->vectors[dynamics->vectors + SCALES] : NULL;
        if (scales && w->step == 0)
            sgmc_dynamics_start_squares(w, 0, 1, rescaling->v);
        if (scales)
            w->updates->scales(rescaling, w->target->size, scales);
        sgmc_gauge_probe(&course->gauge, w, w->vectors + w->recipe->vectors - SGMC_GAUGE_VECTORS,
                         scales);
    }
    course->step_size = dynamics->bound(w, course);
}

static void start(const sgmc_dynamics *dynamics, sgmc_walker *w, sgmc_course *course) {
    const sgmc_problem *problem = w->target->problem;
    course->width = problem->checked ? sgmc_problem_width(problem) : NAN;
    course->step_size = SGMC_OR(problem->options->step_size, 1);
    if (!dynamics->momentum)
        return;
    w->updates->normals(&w->random, w->target->size, w->vectors[0]);
    for (size_t i = 0; i < w->target->size; i++)
        w->vectors[0][i] *= (float)sqrt(w->moment.temperature);
}

/* Rules with a bounded speed never overflow, however large the step. */
static void watch_energy(const sgmc_dynamics *dynamics, sgmc_walker *w, sgmc_course *course) {
    const sgmc_problem *problem = w->target->problem;
    double energy = w->energy, kick = 0;
    for (size_t i = 0; i < problem->parts.length; i++) {
        energy += 0.5 * w->sums[i].prior;
        kick += 0.5 * w->step_size * w->step_size * w->sums[i].squares;
    }
    const double hottest =
        fmax(fmax(w->schedule.first_temperature, w->schedule.last_temperature), 1);
    if (w->step == 0)
        course->most_energy = runaway * (fabs(energy) + (double)problem->size * hottest);
    if (energy + (dynamics->momentum ? kick : 0) > course->most_energy)
        w->energy = INFINITY;
}

static void settle_thin(const sgmc_dynamics *dynamics, sgmc_walker *w, const sgmc_course *course) {
    const sgmc_problem *problem = w->target->problem;
    const double step = course->step_size * (dynamics->pace ? dynamics->pace(w) : 1);
    const double time = dynamics->memory(problem->options, course->width);
    sgmc_schedule_set_thin(&w->schedule, choose_thin(problem, w->schedule.kind, time / step));
}

void sgmc_dynamics_step(sgmc_walker *w) {
    const sgmc_dynamics *dynamics = w->recipe->kind->dynamics;
    sgmc_course *course = w->state;
    const bool textbook = w->target->problem->options->step_size.given;
    if (w->step == 0)
        start(dynamics, w, course);
    /* Annealing moves the target, so the step must follow. */
    course->tuning = !textbook && (w->step < SGMC_MAX(w->schedule.warmup, 1) ||
                                   w->schedule.first_temperature != w->schedule.last_temperature);
    const bool gauged = course->tuning && dynamics->bound;
    const sgmc_rescaling rescaling = plan_rescaling(dynamics, w);
    if (gauged)
        tune(dynamics, w, &rescaling);
    w->step_size = course->step_size * w->moment.factor;
    w->target->methods->next_batch(w->target, &w->random);
    dynamics->move(w, &rescaling);
    if (gauged)
        sgmc_gauge_follow(&course->gauge, w);
    if (textbook)
        watch_energy(dynamics, w, course);
    else if (!w->recipe->kind->metropolis)
        sgmc_walker_hold_late(w, dynamics->momentum ? w->vectors[0] : NULL);
    if (w->schedule.thin_open && w->step + 1 == w->schedule.warmup)
        settle_thin(dynamics, w, course);
}
