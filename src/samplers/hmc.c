/* Split Hamiltonian Monte Carlo (Shahbaba et al., 2014). The Gaussian part of the
 * energy is a rotation, done exactly; only the rest kicks. A step is one trajectory, of about a
 * quarter turn, with a Metropolis test. `hmc` uses every row, and is exact. `auto` holds one
 * control-variate batch for each trajectory, and grows it in warm-up until its noise is negligible.
 * A posterior of unknown shape gets the trajectories of orbit.h in place of these. */
#include "samplers/orbit.h"

#include <math.h>
#include <string.h>

enum { WARMUP = 400, LEAST_WINDOW = 20, NOISE_WINDOW = 40, MOST_LEAPS = 1024, MOST_THIN = 50 };
/* A network's weights never mix, and its quarter turn is endless, so its work is simply bounded. */
enum { NETWORK_THIN = 5, NETWORK_LEAPS = 128 };
/* Warm-up's windows end at these fractions. The first settles, the last measures autocorrelation,
 * and those between estimate the metric. */
static const double regular_ends[] = {0.1, 0.25, 0.55, 1};
static const double irregular_ends[] = {0.05, 0.11, 0.2, 0.35, 0.65, 1};
/* For orbits. Up to this much work for a chain, in multiply-adds, is spent on better draws. */
enum {
    LONG_WARMUP = 1500,
    USUAL_DRAWS = 1000,
    USUAL_THIN = 4,
    MOST_ORBIT_THIN = 100,
    USUAL_LEAPS = 7
};
static const double goal_smoothness = 0.85, longest_orbit_step = 1.15, most_turning_stretch = 1.25;
static const double most_gaussian_stretch = 1.03, cautious_share = 0.2;
static const double spare_work = 2e9, bearable_correlation = 0.45;
static const double goal_acceptance = 0.92, longest_step = 2, divergence = 1000;
static const double goal_correlation = 0.08, most_noise = 0.01, annealing_gain = 0.05;
/* Tuning shortens a step ten times as fast as it lengthens one. So a step below the first of these
 * that leaves an error below the second is needlessly short, and recovers at the faster rate. */
static const double short_step = 0.2, tiny_error = 0.03;
/* Colder than this, the posterior is too narrow and too far off centre for these coordinates. */
static const double coldest = 1e-4;

enum {
    GRADIENT,
    TRIAL,
    TRIAL_GRADIENT,
    VELOCITY,
    CENTER,
    SCALE, /* of the Gaussian that is rotated about */
    /* Sums over a window, of the offset from the center, the gradient, and squared jumps. */
    SUM,
    SUM_SQUARES,
    SUM_GRADIENT,
    SUM_GRADIENT_SQUARES,
    SUM_JUMPS,
    NOISE, /* sums of squared changes of the gradient between batches */
    VECTORS,
    TURNING = VECTORS, /* this and the rest only for orbits */
    ORBIT
};

typedef struct {
    double energy, temperature; /* at which it and GRADIENT were found */
    double step_size, duration, log_steps;
    double scaled_for;       /* the temperature that SCALE suits */
    double count, gradients; /* of the window */
    double energy_base, energy_sum, energy_squares, energy_jumps;
    size_t window, noise_count;
    /* On an irregular posterior: it has proved so close to Gaussian that orbits would be a waste;
     * it is far from that, and cheap enough for some orbits to take short steps. */
    bool gaussian, cautious;
} state;

static bool is_irregular(const sgmc_walker *w) {
    return w->recipe->vectors > VECTORS;
}

static bool takes_orbits(const sgmc_walker *w, const state *s) {
    return is_irregular(w) && !s->gaussian;
}

static bool takes_batches(const sgmc_walker *w) {
    return w->target->batch < w->target->problem->data->rows &&
           !w->target->problem->options->prior_only;
}

static double gradient_work(const sgmc_problem *problem, size_t batch) {
    const double calls = batch < problem->data->rows ? 3 : 1;
    return calls * (double)batch * sgmc_problem_findings(problem).row_work +
           40 * (double)problem->size;
}

static void plan_orbits(sgmc_problem *problem, sgmc_recipe *recipe) {
    const double affordable = spare_work / (USUAL_LEAPS * gradient_work(problem, problem->batch));
    problem->jumps = problem->frame == SGMC_FRAME_WHITE && problem->gradient == SGMC_GRADIENT_FULL;
    recipe->vectors = ORBIT + SGMC_ORBIT_VECTORS;
    if (problem->gradient == SGMC_GRADIENT_FULL) /* since a batch may grow a great deal */
        recipe->schedule.warmup = (uint64_t)fmin(fmax(affordable, WARMUP), LONG_WARMUP);
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    if (problem->options->precondition == SGMC_PRECONDITION_NONE)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler hmc always scales its coordinates; drop --precondition none");
    const sgmc_real *temperature = &problem->options->temperature;
    if (temperature->given && fmin(temperature->value, temperature->last) < coldest)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "this sampler needs a --temperature of at least %g; use --sampler sgld",
                         coldest);
    SGMC_TRY(sgmc_plan_gradient(problem, false, error));
    problem->checked = true;
    if (!(recipe->kind->traits & SGMC_HAS_BATCHES))
        sgmc_plan_all_rows(problem);
    recipe->vectors = VECTORS;
    recipe->schedule.warmup = WARMUP;
    recipe->schedule.thin = problem->checked ? 2 : NETWORK_THIN;
    recipe->schedule.thin_open = problem->checked;
    if (sgmc_problem_findings(problem).irregular)
        plan_orbits(problem, recipe);
    return sgmc_schedule_plan(&recipe->schedule, problem->options, sgmc_steps_per_epoch(problem), 0,
                              error);
}

/* Draws the trajectory's batch, and finds the energy and gradient there. True if it had to. */
static bool refresh(sgmc_walker *w, state *s) {
    if (!w->target->methods->next_batch(w->target, &w->random) &&
        s->temperature == w->moment.temperature)
        return false;
    memcpy(w->vectors[TRIAL_GRADIENT], w->vectors[GRADIENT], w->target->size * sizeof(float));
    s->temperature = w->moment.temperature;
    s->energy = sgmc_target_gradient(w->target, w->position, s->temperature, w->vectors[GRADIENT]);
    return true;
}

/* The variance that a batch adds in any direction is the heat that it adds there. */
static void watch_noise(sgmc_walker *w, state *s, const float *before) {
    float *noise = w->vectors[NOISE];
    const double size = (double)w->target->size;
    double worst = 0, mean = 0;
    for (size_t i = 0; i < w->target->size; i++) {
        const float change = (w->vectors[GRADIENT][i] - before[i]) * w->vectors[SCALE][i];
        noise[i] += 0.5F * change * change;
        worst = SGMC_MAX(worst, noise[i]);
        mean += noise[i] / size;
    }
    /* Chance alone lifts the worst of many directions above the rest. */
    /* A hierarchy's scales take most of the noise, and are allowed twice as much. */
    worst /= is_irregular(w) ? 2 : 1;
    const double excess = fmax(mean, worst / (1 + 2 * sqrt(log(size) / NOISE_WINDOW))) /
                          (most_noise * NOISE_WINDOW * s->temperature * s->temperature);
    if (++s->noise_count < NOISE_WINDOW && excess < 1)
        return;
    if (!(excess < 1)) {
        w->target->methods->grow_batch(w->target, s->noise_count < NOISE_WINDOW / 2 ? 2 : 1.5);
        s->temperature = NAN;
        refresh(w, s);
    }
    memset(noise, 0, w->target->size * sizeof(float));
    s->noise_count = 0;
}

/* Kicks by the residual force, then returns the kinetic energy. */
static double kick(sgmc_walker *w, const float *position, const float *gradient, double time) {
    const float *center = w->vectors[CENTER], *scale = w->vectors[SCALE];
    const float coldness = (float)(1 / w->moment.temperature);
    float *velocity = w->vectors[VELOCITY];
    double kinetic = 0;
    for (size_t i = 0; i < w->target->size; i++) {
        velocity[i] -= (float)time *
                       (scale[i] * coldness * gradient[i] - (position[i] - center[i]) / scale[i]);
        kinetic += 0.5 * velocity[i] * velocity[i];
    }
    return kinetic;
}

static void rotate(sgmc_walker *w, double angle) {
    const float *center = w->vectors[CENTER], *scale = w->vectors[SCALE];
    const float c = (float)cos(angle), s = (float)sin(angle);
    float *position = w->vectors[TRIAL], *velocity = w->vectors[VELOCITY];
    for (size_t i = 0; i < w->target->size; i++) {
        const float z = (position[i] - center[i]) / scale[i];
        position[i] = center[i] + scale[i] * (c * z + s * velocity[i]);
        velocity[i] = c * velocity[i] - s * z;
    }
}

/* Runs a trajectory into TRIAL. Returns the error in the total energy, and the potential. */
static double travel(sgmc_walker *w, const state *s, double *energy) {
    float *trial = w->vectors[TRIAL], *gradient = w->vectors[TRIAL_GRADIENT];
    const double time = s->duration * (0.8 + 0.4 * sgmc_random_uniform(&w->random));
    const int leaps = (int)fmin(ceil(time / s->step_size),
                                w->target->problem->checked ? MOST_LEAPS : NETWORK_LEAPS);
    const double step = w->step_size = fmin(time / leaps, s->step_size);
    w->updates->normals(&w->random, w->target->size, w->vectors[VELOCITY]);
    memcpy(trial, w->position, w->target->size * sizeof(float));
    const double before = kick(w, trial, w->vectors[GRADIENT], 0) + s->energy / s->temperature;
    double kinetic = kick(w, trial, w->vectors[GRADIENT], step / 2);
    for (int leap = 1; leap <= leaps; leap++) {
        rotate(w, step);
        *energy = sgmc_target_gradient(w->target, trial, s->temperature, gradient);
        if (!(*energy / s->temperature - before < divergence))
            return INFINITY;
        kinetic = kick(w, trial, gradient, leap < leaps ? step : step / 2);
    }
    const double error = kinetic + *energy / s->temperature - before;
    return isnan(error) ? INFINITY : error;
}

/* What a transition, whose end is in TRIAL, came to. */
typedef struct {
    double energy, acceptance;
    double ease; /* above 0 if the step could be longer */
    bool accepted, divergent;
} outcome;

static outcome run_trajectory(sgmc_walker *w, const state *s) {
    outcome out = {0};
    const double error = travel(w, s, &out.energy);
    out.acceptance = fmin(1, exp(-error));
    const bool recovers = s->step_size < short_step && fabs(error) < tiny_error &&
                          !is_irregular(w) && s->window + 1 < SGMC_COUNT(regular_ends) &&
                          w->step < w->schedule.warmup;
    out.ease = recovers ? goal_acceptance : out.acceptance - goal_acceptance;
    out.accepted = sgmc_random_uniform(&w->random) < out.acceptance;
    out.divergent = error > divergence;
    return out;
}

static outcome run_orbit(sgmc_walker *w, const state *s) {
    float **v = w->vectors;
    const size_t bytes = w->target->size * sizeof(float);
    w->step_size = s->step_size * (0.9 + 0.2 * sgmc_random_uniform(&w->random));
    /* Steps at the edge of stability seldom split alike both ways, which could hold a chain fast.
     */
    if (s->cautious && sgmc_random_uniform(&w->random) < cautious_share)
        w->step_size *= pow(8, -sgmc_random_uniform(&w->random));
    /* Far from its center a control variate is all noise, and may fall without end. */
    const double fall = takes_batches(w) ? 50 + 10 * sqrt((double)w->target->size) : INFINITY;
    sgmc_orbit orbit = {v[CENTER],
                        v[SCALE],
                        v[TURNING],
                        v + ORBIT,
                        w->step_size,
                        s->energy - fall * s->temperature,
                        memcpy(v[TRIAL], w->position, bytes),
                        memcpy(v[TRIAL_GRADIENT], v[GRADIENT], bytes),
                        .energy = s->energy};
    sgmc_orbit_run(w, &orbit);
    return (outcome){orbit.undefined ? NAN : orbit.energy, orbit.acceptance,
                     w->step_size < 0.9 * s->step_size ? 0 : orbit.smoothness - goal_smoothness,
                     true, orbit.divergent};
}

/* Adds the move from `position` to the window's sums. */
static void observe(sgmc_walker *w, state *s, const float *next, const float *gradient,
                    double energy) {
    float **v = w->vectors;
    for (size_t i = 0; i < w->target->size; i++) {
        const float offset = next[i] - v[CENTER][i], jump = next[i] - w->position[i];
        const float force = gradient[i] / (float)s->temperature;
        v[SUM][i] += offset;
        v[SUM_SQUARES][i] += offset * offset;
        v[SUM_GRADIENT][i] += force;
        v[SUM_GRADIENT_SQUARES][i] += force * force;
        v[SUM_JUMPS][i] += jump * jump;
    }
    s->energy_base = s->count++ ? s->energy_base : energy;
    s->energy_sum += energy - s->energy_base;
    s->energy_squares += pow(energy - s->energy_base, 2);
    s->energy_jumps += pow(energy - s->energy, 2);
}

static double variance_of(double sum, double squares, double count) {
    return (squares - sum * sum / count) / (count - 1);
}

/* The ratio of the spreads of position and gradient gives a Gaussian's scale and center exactly,
 * from however few draws. */
static void update_metric(sgmc_walker *w, state *s) {
    float **v = w->vectors;
    double stretch = 0;
    for (size_t i = 0; i < w->target->size; i++) {
        const double spread = variance_of(v[SUM][i], v[SUM_SQUARES][i], s->count);
        const double variance =
            sqrt(spread / variance_of(v[SUM_GRADIENT][i], v[SUM_GRADIENT_SQUARES][i], s->count));
        if (!(variance > 0 && isfinite(variance)))
            continue;
        v[CENTER][i] += (float)((v[SUM][i] - variance * v[SUM_GRADIENT][i]) / s->count);
        v[SCALE][i] = (float)sqrt(variance);
        stretch += spread / variance / (double)w->target->size;
    }
    /* Where walls or correlations make the scales too short, a quarter turn is not far enough. */
    s->duration = M_PI_2 * (stretch > 1.2 ? sqrt(stretch) : 1);
}

/* The same for orbits, where only the coordinates that look Gaussian are rotated. Walls can leave
 * a gradient with hardly any spread, so the position's bounds the scale. */
static void update_orbit_metric(sgmc_walker *w, state *s) {
    float **v = w->vectors;
    double mean_stretch = 0;
    bool rough = false;
    for (size_t i = 0; i < w->target->size; i++) {
        const double spread = variance_of(v[SUM][i], v[SUM_SQUARES][i], s->count);
        const double forces = variance_of(v[SUM_GRADIENT][i], v[SUM_GRADIENT_SQUARES][i], s->count);
        const double stretch = sqrt(spread * fmax(forces, 0)),
                     variance = spread / fmax(stretch, 0.05);
        if (!(variance > 0 && isfinite(variance)))
            continue;
        v[TURNING][i] = stretch > 0.5 && stretch < most_turning_stretch + 2 / sqrt(s->count);
        v[CENTER][i] +=
            (float)((v[SUM][i] - v[TURNING][i] * variance * v[SUM_GRADIENT][i]) / s->count);
        v[SCALE][i] = (float)sqrt(variance);
        mean_stretch += stretch / (double)w->target->size;
        rough |= v[TURNING][i] == 0;
    }
    const double orbit_work = USUAL_LEAPS * gradient_work(w->target->problem, w->target->batch);
    const bool dear = USUAL_THIN * USUAL_DRAWS * orbit_work > spare_work;
    s->gaussian = dear && !rough && mean_stretch < most_gaussian_stretch && w->tally.divergent == 0;
    s->cautious = !dear && rough;
}

static double steps_to_forget(double correlation, double goal) {
    if (!(correlation < 1))
        return MOST_THIN;
    return fmin(fmax(ceil(log(goal) / log(fmax(correlation, 1e-3))), 1), MOST_THIN);
}

/* The worst lag-one autocorrelation, less what chance adds to the worst of so many. */
static uint64_t choose_thin(const sgmc_walker *w, const state *s) {
    float **v = w->vectors;
    const double size = (double)w->target->size, chance = sqrt(2 * log(size + 1) / s->count);
    double worst = 1 - s->energy_jumps /
                           (2 * s->count * variance_of(s->energy_sum, s->energy_squares, s->count));
    worst -= (1 - worst * worst) / sqrt(s->count);
    double mean = 0;
    for (size_t i = 0; i < w->target->size; i++) {
        const double correlation =
            1 -
            v[SUM_JUMPS][i] / (2 * s->count * variance_of(v[SUM][i], v[SUM_SQUARES][i], s->count));
        worst = fmax(worst, correlation - 0.8 * chance * (1 - correlation * correlation));
        mean += correlation / size;
    }
    worst = fmax(fmax(worst, mean), 1 - w->tally.accepted / w->tally.steps);
    const double wanted = steps_to_forget(worst, goal_correlation);
    if (!takes_orbits(w, s))
        return (uint64_t)wanted;
    /* A chain that is slow in the bulk is slower still in the tails, which lag one does not show.
     */
    const double generous = wanted * fmax(wanted / (USUAL_THIN + 1), 1);
    const double work =
        s->gradients / s->count * gradient_work(w->target->problem, w->target->batch);
    return (uint64_t)fmax(fmin(fmin(generous, MOST_ORBIT_THIN), spare_work / (USUAL_DRAWS * work)),
                          steps_to_forget(worst, bearable_correlation));
}

static void adapt_step(const sgmc_walker *w, state *s, double ease, double gain) {
    s->step_size = fmin(s->step_size * exp(gain * ease),
                        takes_orbits(w, s) ? longest_orbit_step : longest_step);
}

static void adapt(sgmc_walker *w, state *s, double ease) {
    const double *window_ends = is_irregular(w) ? irregular_ends : regular_ends;
    const size_t last =
        (is_irregular(w) ? SGMC_COUNT(irregular_ends) : SGMC_COUNT(regular_ends)) - 1;
    adapt_step(w, s, ease, 2 / sqrt(s->count + 4));
    s->log_steps += log(s->step_size);
    if ((double)(w->step + 1) < window_ends[s->window] * (double)w->schedule.warmup)
        return;
    if (s->count >= LEAST_WINDOW && s->window > 0) {
        s->step_size = exp(s->log_steps / s->count);
        if (s->window < last && is_irregular(w))
            update_orbit_metric(w, s);
        else if (s->window < last)
            update_metric(w, s);
        else if (w->schedule.thin_open)
            sgmc_schedule_set_thin(&w->schedule, choose_thin(w, s));
    }
    for (int i = SUM; i <= SUM_JUMPS; i++)
        memset(w->vectors[i], 0, w->target->size * sizeof(float));
    s->count = s->gradients = s->log_steps = s->energy_sum = s->energy_squares = s->energy_jumps =
        0;
    s->window = SGMC_MIN(s->window + 1, last);
    sgmc_walker_clear_tally(w);
}

static void step(sgmc_walker *w) {
    state *s = w->state;
    const size_t bytes = w->target->size * sizeof(float);
    if (w->step == 0) {
        s->step_size = 1;
        s->duration = M_PI_2;
        s->scaled_for = 1;
        for (size_t i = 0; i < w->target->size; i++) {
            w->vectors[SCALE][i] = 1;
            if (is_irregular(w))
                w->vectors[TURNING][i] = 1;
            w->position[i] *= (float)sqrt(fmin(w->moment.temperature, 1));
        }
    }
    for (size_t i = 0; i < w->target->size && s->scaled_for != w->moment.temperature; i++)
        w->vectors[SCALE][i] *= (float)sqrt(w->moment.temperature / s->scaled_for);
    s->scaled_for = w->moment.temperature;
    const bool warm = w->step < w->schedule.warmup;
    const bool grows = warm && takes_batches(w) && !w->target->problem->options->batch.given;
    /* The first window is spent far from the center, where batches are noisier than later. So
     * they grow there only if the step has had to shrink. */
    if (refresh(w, s) && grows &&
        (s->window > 0 || (s->step_size < short_step && !is_irregular(w))))
        watch_noise(w, s, w->vectors[TRIAL_GRADIENT]);
    if (w->target->problem->jumps &&
        w->target->methods->jump(w->target, &w->random, w->position, s->temperature, s->energy)) {
        s->temperature = NAN;
        refresh(w, s);
    }
    const uint64_t gradients = w->target->gradients;
    const outcome out = takes_orbits(w, s) ? run_orbit(w, s) : run_trajectory(w, s);
    /* Orbits can tell a real fault from an overflow, and cope with whatever else that was. */
    s->gaussian &= !out.divergent;
    const bool accepted = out.accepted;
    const double energy = out.energy;
    s->gradients += (double)(w->target->gradients - gradients);
    if (warm)
        observe(w, s, accepted ? w->vectors[TRIAL] : w->position,
                w->vectors[accepted ? TRIAL_GRADIENT : GRADIENT], accepted ? energy : s->energy);
    if (accepted) {
        memcpy(w->position, w->vectors[TRIAL], bytes);
        memcpy(w->vectors[GRADIENT], w->vectors[TRIAL_GRADIENT], bytes);
        s->energy = energy;
    }
    w->energy = s->energy;
    if (!w->target->problem->checked)
        sgmc_walker_add_sums(w, w->vectors[GRADIENT]);
    w->tally.accepted += out.acceptance;
    w->tally.divergent += out.divergent;
    if (out.divergent && grows && is_irregular(w)) {
        w->target->methods->grow_batch(w->target, 2);
        s->temperature = NAN;
    }
    if (warm)
        adapt(w, s, out.ease);
    else if (w->schedule.first_temperature != w->schedule.last_temperature)
        adapt_step(w, s, out.ease, annealing_gain); /* the target moves, so the step must follow */
}

const sgmc_sampler_kind sgmc_hmc = {
    .name = "hmc",
    .summary = "exact Hamiltonian Monte Carlo on every row",
    .traits = SGMC_HAS_POSTERIOR,
    .metropolis = true,
    .state_size = sizeof(state),
    .plan = plan,
    .step = step,
};

const sgmc_sampler_kind sgmc_auto = {
    .name = "auto",
    .summary = "the recipe that suits the model and the data, tuned in warm-up",
    .traits = SGMC_HAS_POSTERIOR | SGMC_HAS_BATCHES,
    .metropolis = true,
    .state_size = sizeof(state),
    .plan = plan,
    .step = step,
};
