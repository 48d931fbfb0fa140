/* What `auto` runs for networks and very large regressions: cyclical stochastic-gradient
 * Hamiltonian dynamics (Chen et al., 2014; Zhang et al., 2020), each coordinate scaled by the size
 * of its own gradient. The step is sqrt(ratio (1 - memory^2)), where `ratio` bounds the noise of
 * the batches against the noise that is injected, so there is no step size to choose. */
#include "samplers/sampler.h"

#include <math.h>
#include <string.h>

enum { SQUARES, MOMENTUM, VECTORS };
enum { SCALES_EVERY = 50, MANY_ROWS = 2000, ADAM_WINDOW = 100, ADAM_HALVINGS = 4 };

typedef struct {
    double memory, ratio;
    double quiet_until; /* the phase of each cycle at which noise starts */
    sgmc_schedule schedule;
} style;

/* Tables are sampled. Images are underfitted that way: their cycles optimise, then sample briefly.
 */
static const style sampling = {
    0.995, 1, 0, {SGMC_SCHEDULE_CYCLICAL, 2, 6, .floor = 0.1, .share = 0.5}};
static const style exploring = {
    0.95, 0.03, 0.9, {SGMC_SCHEDULE_CYCLICAL, 1, 3, .floor = 0.03, .share = 0.1}};

/* Noise on the pixels, while a cycle optimises, steers it to a wide mode. Draws are made without.
 */
static const float pixel_blur = 0.4F;

/* From this phase on the ratio is multiplied by the cooling, which warm-up lowers while the
 * kinetic temperature exceeds the true one by more than `most_heat`. */
static const double cool_from = 0.4, most_heat = 0.05;

typedef struct {
    double cooling, heat, heat_steps;
    /* The warm start. */
    int halvings;
    double window_loss, best_loss;
    sgmc_hamiltonian_step step;
} state;

static const style *style_of(const sgmc_problem *problem) {
    return problem->model->network && problem->model->network->images ? &exploring : &sampling;
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const style *how = style_of(problem);
    SGMC_TRY(sgmc_plan_gradient(problem, false, error));
    problem->frame = SGMC_FRAME_CENTER;
    problem->checked = false;
    problem->sampled_scales = problem->model->network && how == &sampling && !options->prior;
    recipe->vectors = VECTORS;
    recipe->rescaled = true;
    const uint64_t draws = recipe->schedule.draws;
    recipe->schedule = how->schedule;
    recipe->schedule.draws = draws;
    SGMC_TRY(sgmc_schedule_plan(&recipe->schedule, options, sgmc_steps_per_epoch(problem),
                                sgmc_plan_budget(problem), error));
    if (how == &exploring && recipe->schedule.kind == SGMC_SCHEDULE_CYCLICAL)
        recipe->claim = SGMC_CLAIM_EXPLORATION;
    return SGMC_OK;
}

static void apply_adam(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    w->updates->adam(piece, &((state *)w->state)->step, w->vectors[SQUARES], w->vectors[MOMENTUM],
                     w->position, &w->sums[piece->part]);
}

static void apply_hamiltonian(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    w->updates->hamiltonian(piece, &((state *)w->state)->step, &w->random, w->vectors[SQUARES],
                            w->vectors[MOMENTUM], w->position, &w->sums[piece->part]);
}

/* With many rows the mode is too many sds away to diffuse to, so Adam goes first. Its rate halves
 * whenever the mean loss stalls, and it stops at the fourth halving or halfway through a cycle. */
static void warm_start(sgmc_walker *w, state *s) {
    s->step.step = (float)ldexp(0.01, -s->halvings);
    s->step.memory = 0.9F;
    w->energy = w->target->methods->evaluate(w->target, w->position, 1, apply_adam, w);
    s->window_loss += w->energy / (double)w->target->problem->data->rows / ADAM_WINDOW;
    if ((w->step + 1) % ADAM_WINDOW == 0) {
        s->halvings += s->window_loss > s->best_loss - 0.01;
        s->best_loss = fmin(s->best_loss, s->window_loss);
        s->window_loss = 0;
    }
    if (w->moment.phase >= 0.5 || w->moment.ends)
        s->halvings = ADAM_HALVINGS;
    if (s->halvings == ADAM_HALVINGS)
        memset(w->vectors[MOMENTUM], 0, w->target->size * sizeof(float));
}

static void watch_heat(sgmc_walker *w, state *s) {
    if (w->moment.phase < 0.5)
        return;
    for (size_t i = 0; i < w->target->problem->parts.length; i++)
        s->heat += w->sums[i].kinetic / ((double)w->target->size * w->moment.temperature);
    s->heat_steps++;
    if (!w->moment.ends)
        return;
    const double excess = s->heat / s->heat_steps - 1;
    if (excess > most_heat)
        s->cooling *= fmax(most_heat / excess, 0.2);
    s->heat = s->heat_steps = 0;
}

static bool is_quiet(const sgmc_walker *w, const style *how) {
    return w->schedule.kind == SGMC_SCHEDULE_CYCLICAL && w->moment.phase < how->quiet_until;
}

static void move(sgmc_walker *w, state *s, const style *how) {
    const sgmc_moment *now = &w->moment;
    const bool cyclical = w->schedule.kind == SGMC_SCHEDULE_CYCLICAL;
    const double memory = how->memory;
    const double refreshed = 1 - memory * memory;
    double ratio = how->ratio;
    if (now->phase > cool_from || (!cyclical && now->cycle > 0))
        ratio *= s->cooling * fmin(now->temperature, 1);
    s->step.step = (float)(sqrt(ratio * refreshed) * now->factor);
    s->step.memory = (float)memory;
    s->step.noise = is_quiet(w, how) ? 0 : (float)sqrt(refreshed * now->temperature);
    w->energy = w->target->methods->evaluate(w->target, w->position, now->temperature,
                                             apply_hamiltonian, w);
    if (how == &sampling && w->step < w->schedule.warmup)
        watch_heat(w, s);
}

static void step(sgmc_walker *w) {
    state *s = w->state;
    sgmc_target *target = w->target;
    const sgmc_problem *problem = target->problem;
    const style *how = style_of(problem);
    if (w->step == 0) {
        const bool far = how == &sampling && w->schedule.warmup && !problem->options->prior_only &&
                         (problem->data->rows >= MANY_ROWS || problem->model->regression);
        *s = (state){.cooling = 1, .halvings = far ? 0 : ADAM_HALVINGS, .best_loss = INFINITY};
        /* A regression's gradient includes its prior, whose curvature is otherwise unknown. */
        s->step.floor = problem->model->regression ? 1e-2F : 1e-6F;
    }
    s->step.averaging = (float)fmax(0.001, 1 / ((double)w->step + 1));
    const bool blurred =
        is_quiet(w, how) && problem->model->schema->pixels && !problem->options->no_standardize;
    target->blur = blurred ? pixel_blur : 0;
    target->methods->next_batch(target, &w->random);
    if (s->halvings < ADAM_HALVINGS)
        warm_start(w, s);
    else
        move(w, s, how);
    w->step_size = s->step.step;
    sgmc_walker_hold_late(w, w->vectors[MOMENTUM]);
    if (problem->sampled_scales && (w->step + 1) % SCALES_EVERY == 0)
        target->methods->draw_scales(target, &w->random, w->position);
}

const sgmc_sampler_kind sgmc_cyclical = {
    .name = "auto",
    .traits = SGMC_HAS_POSTERIOR | SGMC_HAS_BATCHES | SGMC_HAS_SCHEDULE,
    .kinetic = true,
    .state_size = sizeof(state),
    .plan = plan,
    .step = step,
};
