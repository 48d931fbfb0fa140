#include "samplers/descent.h"

#include <cblas.h>
#include <math.h>

enum { VELOCITY, SQUARES };
enum { RAMP_STEPS = 200, TUNING_STEPS = 2000, USUAL_STEPS = 20000, IDEAL_STEPS = 80000 };
enum { EPOCHS = 30, LEAST_STEPS = 4 };

/* PyTorch's. */
static const double second_beta = 0.999, adam_epsilon = 1e-8, adamw_decay = 0.01;

bool sgmc_descent_is_untuned(const sgmc_options *options) {
    return !options->optimizer && !options->learning_rate.given && !options->momentum.given &&
           !options->weight_decay.given && !options->swa_rate.given;
}

/* Adam moves every weight by about its rate, so a unit's input by up to that times the fan-in. */
static double usual_rate(const sgmc_model *model, int kind) {
    if (kind == SGMC_OPTIMIZER_SGD)
        return model->family == SGMC_CATEGORICAL ? 0.05 : 0.01;
    size_t fan = 100;
    for (size_t l = 0; model->network && l < model->network->depth; l++)
        fan = SGMC_MAX(fan, model->network->layers[l].in);
    return 1 / (double)fan;
}

static double usual_decay(const sgmc_problem *problem, int kind) {
    const sgmc_network *net = problem->model->network;
    if (kind == SGMC_OPTIMIZER_ADAMW)
        return adamw_decay;
    if (net)
        return kind == SGMC_OPTIMIZER_SGD ? 5e-4 : 1e-4;
    return 0;
}

static sgmc_status plan_prior(sgmc_problem *problem, const sgmc_recipe *recipe, bool ideal,
                              sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const bool weights = problem->model->network || problem->model->regression;
    const bool asked = options->weight_decay.given || options->optimizer == SGMC_OPTIMIZER_ADAMW;
    if (asked && !weights)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--model %s has a prior of its own, and no weights to decay; drop "
                         "--weight-decay and --optimizer adamw",
                         options->model);
    /* A network on a table keeps the samplers' prior, which is a decay that follows each fan-in. */
    const sgmc_network *net = problem->model->network;
    const bool usual = net ? net->images : weights && !ideal;
    problem->decays = asked || (usual && !(recipe->kind->traits & SGMC_HAS_PRIOR));
    if (problem->decays)
        problem->decay =
            (double)problem->data->rows *
            SGMC_OR(options->weight_decay, usual_decay(problem, recipe->optimiser.kind));
    if (weights && !ideal)
        problem->frame = SGMC_FRAME_ORIGIN;
    return SGMC_OK;
}

sgmc_status sgmc_descent_plan(sgmc_problem *problem, sgmc_recipe *recipe, int usual,
                              sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const bool ideal = sgmc_descent_is_untuned(options) && sgmc_problem_findings(problem).scaled;
    const int kind = options->optimizer ? options->optimizer : usual;
    SGMC_TRY(sgmc_plan_gradient(problem, !ideal, error));
    if (options->batch_norm && problem->batch < 2)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--batch-norm needs at least 2 rows in a batch; raise --batch");
    recipe->optimiser =
        (sgmc_optimiser){.kind = ideal && kind == SGMC_OPTIMIZER_SGD ? 0 : kind,
                         .rate = SGMC_OR(options->learning_rate, usual_rate(problem->model, kind)),
                         .momentum = SGMC_OR(options->momentum, 0.9)};
    problem->checked &= !recipe->optimiser.kind;
    recipe->claim = SGMC_CLAIM_APPROXIMATION;
    recipe->vectors = sgmc_descent_vectors(recipe);
    return plan_prior(problem, recipe, ideal, error);
}

/* Fewer than a sampler takes on a small table, since further optimising only overfits. */
uint64_t sgmc_descent_budget(const sgmc_problem *problem, const sgmc_recipe *recipe) {
    if (!recipe->optimiser.kind && problem->checked)
        return sgmc_problem_findings(problem).indivisible
                   ? SGMC_MIN(sgmc_plan_budget(problem), IDEAL_STEPS)
                   : IDEAL_STEPS;
    const double enough = fmax(USUAL_STEPS, EPOCHS * sgmc_steps_per_epoch(problem));
    return (uint64_t)fmin((double)sgmc_plan_budget(problem), enough);
}

sgmc_status sgmc_descent_plan_steps(const sgmc_problem *problem, sgmc_recipe *recipe, int usual,
                                    int refused, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    uint64_t steps = SGMC_OR(options->warmup, sgmc_descent_budget(problem, recipe));
    if (options->epochs.given)
        steps = (uint64_t)fmin(ceil(options->epochs.value * sgmc_steps_per_epoch(problem)), 1e15);
    if (steps < LEAST_STEPS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s needs at least %d steps; raise --epochs or --warmup, or lower --batch",
                         recipe->kind->name, LEAST_STEPS);
    if (options->schedule == refused)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "%s has no %s schedule; drop --schedule",
                         recipe->kind->name, sgmc_schedule_names[refused - 1]);
    recipe->schedule = (sgmc_schedule){.kind = options->schedule ? options->schedule : usual,
                                       .warm_cycles = 1,
                                       .cycles = 1,
                                       .share = 1,
                                       .draws = SGMC_OR(options->draws, recipe->schedule.draws),
                                       .warmup = steps,
                                       .first_temperature = 1,
                                       .last_temperature = 1};
    return SGMC_OK;
}

double sgmc_descent_factor(const sgmc_walker *w) {
    if (w->schedule.kind != SGMC_SCHEDULE_POLYNOMIAL)
        return w->moment.factor;
    return 1 - (double)w->step / (double)sgmc_schedule_total(&w->schedule);
}

/* A loss of numbers grows sharper as its variance shrinks, so SGD's default rate gives way to keep
 * the length of a step within bounds. */
static double most_rate(sgmc_walker *w) {
    sgmc_descent *s = w->state;
    const float *velocity = w->vectors[VELOCITY];
    const double squared = cblas_sdot((int)w->target->size, velocity, 1, velocity, 1);
    s->squared_speed += 0.01 * (squared - s->squared_speed);
    return 0.005 / sqrt(fmax(s->squared_speed, 0.25 * squared) + 1e-12);
}

/* The weight of the newest term in a running mean that is corrected for its start at zero. */
static float newest_share(double beta, uint64_t step) {
    return (float)((1 - beta) / (1 - pow(beta, (double)step + 1)));
}

void sgmc_descent_begin(sgmc_walker *w, double factor) {
    const sgmc_problem *problem = w->target->problem;
    double rate = w->recipe->optimiser.rate;
    if (!problem->options->learning_rate.given) {
        if (w->recipe->optimiser.kind == SGMC_OPTIMIZER_SGD &&
            problem->model->family != SGMC_CATEGORICAL)
            rate = fmin(rate, most_rate(w));
        const double ramp = fmin(RAMP_STEPS, (double)sgmc_schedule_total(&w->schedule) / 8);
        rate *= fmin(1, ((double)w->step + 1) / ramp);
    }
    if (w->recipe->optimiser.kind != SGMC_OPTIMIZER_SGD)
        ((sgmc_descent *)w->state)->adam = (sgmc_hamiltonian_step){
            .averaging = newest_share(second_beta, w->step),
            .floor = (float)pow(adam_epsilon * (double)problem->data->rows, 2),
            .memory = 1 - newest_share(w->recipe->optimiser.momentum, w->step)};
    w->moment.factor = factor;
    w->step_size = rate * factor;
    w->target->methods->next_batch(w->target, &w->random);
}

void sgmc_descent_move(sgmc_walker *w, const sgmc_piece *piece, double rate, float *const *memory,
                       float *x) {
    const sgmc_optimiser *optimiser = &w->recipe->optimiser;
    const double rows = (double)w->target->problem->data->rows;
    sgmc_sums *sums = &w->sums[piece->part];
    if (optimiser->kind == SGMC_OPTIMIZER_SGD) {
        w->updates->descend(piece, (float)(1 / rows), (float)rate, (float)optimiser->momentum,
                            memory[VELOCITY], x, sums);
        return;
    }
    sgmc_piece bare = *piece;
    if (optimiser->kind == SGMC_OPTIMIZER_ADAMW) {
        cblas_sscal((int)piece->count, (float)(1 - rate * piece->precision / rows),
                    x + piece->offset, 1);
        bare.precision = 0;
    }
    sgmc_descent *s = w->state;
    s->adam.step = (float)rate;
    w->updates->adam(&bare, &s->adam, memory[SQUARES], memory[VELOCITY], x, sums);
}

void sgmc_descent_sink(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    sgmc_descent_move(w, piece, w->step_size, w->vectors, w->position);
}

void sgmc_descent_step(sgmc_walker *w, double factor) {
    if (!w->recipe->optimiser.kind) {
        /* SGD's noise is in the gradient, so its temperature falls with its rate. */
        w->moment.factor = w->moment.temperature = factor;
        sgmc_langevin_step_tuned(w, &((sgmc_descent *)w->state)->course,
                                 w->step <
                                     SGMC_MIN(TUNING_STEPS, sgmc_schedule_total(&w->schedule) / 2));
        return;
    }
    sgmc_descent_begin(w, factor);
    w->energy = w->target->methods->evaluate(w->target, w->position, 1, sgmc_descent_sink, w);
    sgmc_walker_hold_late(w, w->vectors[VELOCITY]);
}

void sgmc_descent_scheduled_step(sgmc_walker *w) {
    sgmc_descent_step(w, sgmc_descent_factor(w));
}
