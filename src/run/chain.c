#include "run/chain_state.h"
#include "run/start.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Past this many draws, Stein's identities take a new gradient at most once in this many steps. */
enum { ALWAYS_ASSESSED = 1000, ASSESS_EVERY = 16 };
enum { MOST_PACE = 1024 };

double sgmc_chain_least_bytes(const sgmc_plan *plan) {
    return (double)plan->problem.size * (1 + (double)plan->recipe.vectors) * sizeof(float) +
           (double)plan->header.layout.size * 2 * sizeof(double) + 2 * (double)plan->record.size +
           (double)plan->recipe.extra_state;
}

static sgmc_status take_memory(sgmc_chain *chain, sgmc_error *error) {
    const sgmc_plan *plan = chain->plan;
    sgmc_pool *pool = &chain->walker.pool;
    SGMC_TRY(sgmc_walker_create(&plan->problem, &plan->recipe, chain->report.seed, &chain->walker,
                                error));
    sgmc_stein_create(plan->header.direction_count, plan->recipe.schedule.draws, pool,
                      &chain->stein);
    chain->noise = sgmc_noise_create(plan->problem.size, pool);
    chain->boxes[0] = sgmc_pool_take(pool, sgmc_message_room(&plan->header), 1);
    SGMC_KEEP(pool, chain->report);
    SGMC_KEEP(pool, chain->kept);
    return pool->failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_chain_create(const sgmc_plan *plan, size_t index, sgmc_chain **created,
                              sgmc_error *error) {
    sgmc_chain *chain = *created = malloc(sizeof *chain);
    if (!chain)
        return SGMC_OUT_OF_MEMORY(error);
    *chain =
        (sgmc_chain){plan, index, .report.seed = sgmc_random_chain_seed(plan->header.seed, index)};
    SGMC_TRY(take_memory(chain, error));
    chain->boxes[1] = chain->boxes[0] + sgmc_box_bytes(&plan->record);
    for (int i = 0; i < SGMC_TRACE_LENGTH; i++)
        chain->report.trace[i] = NAN;
    chain->keep_step = sgmc_schedule_keep_step(&chain->walker.schedule, 0);
    return SGMC_OK;
}

void sgmc_chain_destroy(sgmc_chain *chain) {
    if (chain)
        sgmc_walker_release(&chain->walker);
    free(chain);
}

size_t sgmc_chain_state_bytes(const sgmc_chain *chain) {
    return sgmc_pool_kept_bytes(&chain->walker.pool);
}

void sgmc_chain_restore(sgmc_chain *chain, size_t offset, size_t bytes, const void *state) {
    sgmc_pool_restore(&chain->walker.pool, offset, bytes, state);
}

void sgmc_chain_resume(sgmc_chain *chain, bool filed) {
    chain->keep_step = sgmc_schedule_keep_step(&chain->walker.schedule, chain->kept);
    chain->halted = sgmc_chain_finished(chain);
    chain->checkpointing = chain->halted && !filed;
}

/* Gives all of a chain's ranks the status and message of the first that has failed. */
static sgmc_status agree(const sgmc_chain *chain, sgmc_status status, sgmc_error *error) {
    sgmc_peers *peers = chain->plan->data.peers;
    const size_t first =
        sgmc_peers_least(peers, status == SGMC_OK ? SIZE_MAX : sgmc_peers_index(peers));
    if (first != SIZE_MAX) {
        sgmc_peers_spread(peers, first, &status, sizeof status);
        sgmc_peers_spread(peers, first, error, sizeof *error);
    }
    return status;
}

static sgmc_status diverged(const sgmc_chain *chain, sgmc_error *error) {
    const sgmc_options *options = chain->plan->problem.options;
    const char *failure = chain->walker.target->failure;
    /* A plug-in may have failed on one rank's rows, and only that rank knows why. */
    SGMC_TRY(agree(chain,
                   failure
                       ? SGMC_FAIL(error, SGMC_FAILED, "chain %zu failed at step %" PRIu64 ": %s",
                                   chain->index + 1, chain->walker.step, failure)
                       : SGMC_OK,
                   error));
    return SGMC_FAIL(error, SGMC_FAILED, "chain %zu diverged at step %" PRIu64 "; %s",
                     chain->index + 1, chain->walker.step,
                     options->step_size.given       ? "lower --step-size, or leave it out"
                     : options->learning_rate.given ? "lower --learning-rate, or leave it out"
                     : options->no_standardize      ? "drop --no-standardize"
                     : chain->walker.recipe->kind->traits & SGMC_HAS_OPTIMISER
                         ? "give a small --learning-rate, or use --sampler auto"
                         : "try --sampler auto with the default priors, or a small --step-size");
}

static char *next_record(const sgmc_chain *chain) {
    return chain->boxes[chain->filling] + chain->filled * chain->plan->record.size;
}

static bool all_finite(const sgmc_layout *layout, const void *draw) {
    unsigned bad = 0;
    for (size_t i = 0; i < layout->size && layout->element == SGMC_FLOAT; i++)
        bad |= !isfinite(((const float *)draw)[i]);
    for (size_t i = 0; i < layout->size && layout->element == SGMC_DOUBLE; i++)
        bad |= !isfinite(((const double *)draw)[i]);
    return !bad;
}

static void measure_temperatures(sgmc_chain *chain, double *part_stats) {
    sgmc_walker *w = &chain->walker;
    const sgmc_problem *problem = &chain->plan->problem;
    const size_t parts = problem->parts.length;
    sgmc_stein *stein = &chain->stein;
    const bool due = chain->kept < ALWAYS_ASSESSED ||
                     chain->kept % (1 + (ASSESS_EVERY - 1) / w->schedule.thin) == 0;
    if (stein->size && due)
        w->target->methods->assess(w->target, &w->random, w->position, w->moment.temperature,
                                   stein->z, stein->gradient);
    if (stein->size)
        sgmc_stein_add(stein, w->moment.temperature);
    for (size_t part = 0, first = 0; part < parts; first += problem->part_sizes[part++]) {
        const double size = (double)problem->part_sizes[part];
        double virial = stein->size ? 0 : w->tally.parts[part].virial / w->tally.steps;
        for (size_t i = first; i < first + problem->part_sizes[part] && stein->size; i++)
            virial += stein->z[i] * stein->gradient[i];
        part_stats[SGMC_PART_CONFIGURATIONAL * parts + part] = virial / size;
        if (w->recipe->kind->kinetic)
            part_stats[SGMC_PART_KINETIC * parts + part] =
                w->tally.parts[part].kinetic / (size * w->tally.steps);
    }
}

/* An optimising method is measured once, after its last step: its draws are not its positions,
 * and its iterates should not depend on which of them are kept. */
static void measure_noise(sgmc_chain *chain) {
    sgmc_walker *w = &chain->walker;
    const bool last_chance = w->recipe->kind->traits & SGMC_HAS_OPTIMISER;
    const bool at_end = w->schedule.thin ? chain->kept + 1 == w->schedule.draws : !chain->kept;
    if (!(w->recipe->kind->traits & SGMC_HAS_BATCHES) || (last_chance && !at_end))
        return;
    for (bool again = true; again;)
        again = sgmc_noise_sample(chain->noise, w->target, &w->random, w->position,
                                  w->moment.temperature) &&
                last_chance;
}

static bool keep_draw(sgmc_chain *chain) {
    sgmc_walker *w = &chain->walker;
    const sgmc_sampler_kind *kind = w->recipe->kind;
    const sgmc_record_shape *shape = &chain->plan->record;
    const size_t parts = chain->plan->header.parts.length;
    char *record = next_record(chain);
    double *stats = (double *)(record + shape->stats),
           *part_stats = (double *)(record + shape->part_stats);
    for (size_t i = 0; i < SGMC_PART_STAT_COUNT * parts; i++)
        part_stats[i] = NAN;
    stats[SGMC_STAT_STEP_SIZE] = w->step_size;
    stats[SGMC_STAT_ENERGY] = kind->draw ? NAN : w->energy;
    stats[SGMC_STAT_TEMPERATURE] = kind->draw ? NAN : w->moment.temperature;
    stats[SGMC_STAT_ACCEPTANCE] = kind->metropolis ? w->tally.accepted / w->tally.steps : NAN;
    stats[SGMC_STAT_DIVERGENT] = kind->metropolis ? w->tally.divergent / w->tally.steps : NAN;
    stats[SGMC_STAT_PROBE_NOISE] = NAN;
    measure_noise(chain);
    if (kind->draw)
        kind->draw(w);
    else
        measure_temperatures(chain, part_stats);
    const sgmc_digest digest = {(double *)(record + shape->probe), stats + SGMC_STAT_PROBE_NOISE,
                                part_stats + SGMC_PART_RMS * parts,
                                part_stats + SGMC_PART_PRIOR_SD * parts};
    w->target->methods->export(w->target, w->position, record + shape->draw, &digest);
    if (!all_finite(&chain->plan->header.layout, record + shape->draw))
        return false;
    if (!kind->averages)
        sgmc_walker_add_to_moments(w, record + shape->draw);
    chain->filled++;
    chain->keep_step = sgmc_schedule_keep_step(&w->schedule, ++chain->kept);
    return true;
}

static bool take_step(sgmc_chain *chain) {
    sgmc_walker *w = &chain->walker;
    if (w->step + w->schedule.thin == chain->keep_step && w->step >= w->schedule.warmup)
        sgmc_walker_clear_tally(w);
    if (!sgmc_walker_step(w))
        return false;
    if (w->step <= w->schedule.warmup)
        chain->report.trace[(w->step - 1) * SGMC_TRACE_LENGTH / w->schedule.warmup] = w->energy;
    if (w->step <= w->schedule.warmup && w->schedule.thin_open)
        chain->keep_step = sgmc_schedule_keep_step(&w->schedule, 0);
    if (w->snapshot) {
        void *draw = next_record(chain) + chain->plan->record.draw;
        w->target->methods->export(w->target, w->position, draw, NULL);
        sgmc_walker_add_to_moments(w, draw);
    }
    return true;
}

bool sgmc_chain_can_advance(const sgmc_chain *chain) {
    return !sgmc_chain_finished(chain) && !sgmc_chain_is_full(chain) && !chain->checkpointing &&
           !chain->halted;
}

static void finish(sgmc_chain *chain) {
    const sgmc_walker *w = &chain->walker;
    if (w->target->methods->settle)
        w->target->methods->settle(w->target, w->mean);
    sgmc_chain_halt(chain);
}

static sgmc_status move(sgmc_chain *chain, size_t moves, sgmc_orders *orders, sgmc_error *error) {
    /* Here, so that a chain that resumes from a checkpoint does not need the file. */
    if (chain->walker.step == 0)
        SGMC_TRY(agree(chain, sgmc_start_walker(&chain->walker, chain->index, error), error));
    const uint64_t mode = sgmc_denormals_flush();
    bool healthy = true;
    for (size_t i = 0; i < moves && healthy && sgmc_chain_can_advance(chain); i++)
        healthy = chain->walker.step == chain->keep_step ? keep_draw(chain) : take_step(chain);
    sgmc_denormals_restore(mode);
    orders->outcome = chain->walker.energy;
    if (!healthy)
        return diverged(chain, error);
    if (sgmc_chain_finished(chain))
        finish(chain);
    return SGMC_OK;
}

/* Reading the clock costs as much as the smallest steps, and an order may cost far more, so both
 * come between runs of steps. */
sgmc_status sgmc_chain_advance(sgmc_chain *chain, double seconds, sgmc_orders *orders,
                               sgmc_error *error) {
    const double start = sgmc_seconds(), short_run = orders->peers ? 5e-4 : 1e-4;
    for (double now = start; sgmc_chain_can_advance(chain) && now - start < seconds;) {
        sgmc_order order = {chain->index, chain->pace + 1, chain->filled};
        SGMC_TRY(sgmc_orders_pass(orders, &order, error));
        SGMC_TRY(move(chain, order.moves, orders, error));
        const double took = sgmc_seconds() - now;
        chain->pace = took < short_run ? SGMC_MIN(2 * order.moves, MOST_PACE) : chain->pace / 2;
        chain->report.seconds += took;
        now += took;
    }
    return SGMC_OK;
}

sgmc_status sgmc_chain_follow(sgmc_chain *chain, sgmc_order order, sgmc_orders *orders,
                              sgmc_error *error) {
    chain->filled = order.filled;
    return move(chain, order.moves, orders, error);
}
