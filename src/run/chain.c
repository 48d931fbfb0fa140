#include "run/chain.h"

#include "gradients/noise.h"
#include "run/stein.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Draws and progress are reported at least this often, in seconds. */
static const double report_every = 0.25;
/* Past this many draws, Stein's identities take a new gradient at most once in this many steps. */
enum { ALWAYS_ASSESSED = 1000, ASSESS_EVERY = 16 };

struct sgmc_chain {
    const sgmc_plan *plan;
    size_t index;
    sgmc_walker walker;
    sgmc_chain_report report;
    sgmc_stein stein;
    sgmc_noise *noise;
    uint64_t kept, keep_step;
    /* One box of records fills while the other is on its way. */
    char *boxes[2];
    size_t filling, filled;
    bool sending;
    double last_message;
    size_t endings_sent; /* of the arrays and the report */
};

sgmc_status sgmc_chain_create(const sgmc_plan *plan, size_t index, sgmc_chain **chain,
                              sgmc_error *error) {
    const sgmc_run_header *header = &plan->header;
    sgmc_chain made = {plan, index, .report.seed = sgmc_random_chain_seed(header->seed, index)};
    sgmc_pool *pool = &made.walker.pool;
    sgmc_status status =
        sgmc_walker_create(&plan->problem, &plan->recipe, made.report.seed, &made.walker, error);
    made.stein = sgmc_stein_create(header->direction_count, header->draws, pool);
    made.noise = sgmc_noise_create(plan->problem.size, pool);
    for (int i = 0; i < 2; i++)
        made.boxes[i] =
            sgmc_pool_take(pool, sgmc_records_per_message(&plan->record), plan->record.size);
    for (int i = 0; i < SGMC_TRACE_LENGTH; i++)
        made.report.trace[i] = NAN;
    made.keep_step = sgmc_schedule_keep_step(&made.walker.schedule, 0);
    *chain = SGMC_TAKE(pool, sgmc_chain, 1);
    if (status == SGMC_OK && !pool->failed) {
        **chain = made;
        return SGMC_OK;
    }
    *chain = NULL;
    sgmc_walker_release(&made.walker);
    return SGMC_OUT_OF_MEMORY(error);
}

void sgmc_chain_destroy(sgmc_chain *chain) {
    if (chain)
        sgmc_walker_release(&chain->walker);
}

static sgmc_status diverged(const sgmc_chain *chain, sgmc_error *error) {
    const sgmc_options *options = chain->plan->problem.options;
    if (chain->walker.target->failure)
        return SGMC_FAIL(error, SGMC_FAILED, "chain %zu failed at step %" PRIu64 ": %s",
                         chain->index + 1, chain->walker.step, chain->walker.target->failure);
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
    if (++chain->kept < w->schedule.draws)
        chain->keep_step = sgmc_schedule_keep_step(&w->schedule, chain->kept);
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

static bool is_full(const sgmc_chain *chain) {
    return chain->filled == sgmc_records_per_message(&chain->plan->record);
}

bool sgmc_chain_can_advance(const sgmc_chain *chain) {
    return chain->kept < chain->walker.schedule.draws && !is_full(chain);
}

static void finish(sgmc_chain *chain) {
    const sgmc_walker *w = &chain->walker;
    sgmc_chain_report *report = &chain->report;
    report->warmup = w->schedule.warmup;
    report->thin = w->schedule.thin;
    report->batch = w->target->batch;
    report->gradients = w->target->gradients;
    report->step_size = w->step_size / w->moment.factor;
    const sgmc_noise_figures noise = sgmc_noise_describe(chain->noise);
    report->noise_sd = noise.sd;
    report->noise_anisotropy = noise.anisotropy;
    report->noise_tail_index = noise.tail_index;
    report->moment_count = w->moment_count;
    if (w->target->methods->settle)
        w->target->methods->settle(w->target, w->mean);
    for (size_t i = 0; i < chain->plan->header.layout.size; i++)
        w->squares[i] /= (double)SGMC_MAX(report->moment_count - 1, 1);
    sgmc_stein_finish(&chain->stein);
}

sgmc_status sgmc_chain_advance(sgmc_chain *chain, double seconds, sgmc_error *error) {
    const uint64_t mode = sgmc_denormals_flush();
    const double start = sgmc_seconds();
    double now = start;
    bool healthy = true;
    /* Reading the clock costs as much as the smallest steps, so it is read between runs of them. */
    for (size_t run = 1; healthy && sgmc_chain_can_advance(chain) && now - start < seconds;) {
        for (size_t i = 0; i < run && healthy && sgmc_chain_can_advance(chain); i++)
            healthy = chain->walker.step == chain->keep_step ? keep_draw(chain) : take_step(chain);
        const double before = now;
        now = sgmc_seconds();
        run *= now - before < 1e-4 ? 2 : 1;
    }
    sgmc_denormals_restore(mode);
    chain->report.seconds += now - start;
    if (!healthy)
        return diverged(chain, error);
    if (chain->kept == chain->walker.schedule.draws)
        finish(chain);
    return SGMC_OK;
}

/* A deviation in the draws' units: the difference of two exported positions, built in the boxes. */
static const void *export_deviation(sgmc_chain *chain, size_t index) {
    sgmc_walker *w = &chain->walker;
    void *result = chain->boxes[0], *base = chain->boxes[1];
    w->recipe->kind->deviation(w, index, 1);
    w->target->methods->export(w->target, w->position, result, NULL);
    w->recipe->kind->deviation(w, index, 0);
    w->target->methods->export(w->target, w->position, base, NULL);
    for (size_t i = 0; i < chain->plan->header.layout.size; i++)
        if (chain->plan->header.layout.element == SGMC_FLOAT)
            ((float *)result)[i] -= ((const float *)base)[i];
        else
            ((double *)result)[i] -= ((const double *)base)[i];
    return result;
}

static size_t ending_count(const sgmc_run_header *header) {
    return 3 + header->deviation_count + (header->direction_count > 0);
}

/* The mean, the variance, the deviations, Stein's identities if there are any, and the report. */
static void next_ending(sgmc_chain *chain, sgmc_message *message) {
    const sgmc_run_header *header = &chain->plan->header;
    const size_t turn = chain->endings_sent++;
    sgmc_heading *heading = &message->heading;
    heading->kind = SGMC_MESSAGE_ARRAY;
    if (turn < 2) {
        heading->which = turn ? SGMC_CHAIN_VARIANCE : SGMC_CHAIN_MEAN;
        heading->bytes = header->layout.size * sizeof(double);
        message->body = turn ? chain->walker.squares : chain->walker.mean;
    } else if (turn < 2 + header->deviation_count) {
        heading->which = SGMC_CHAIN_DEVIATION;
        heading->number = turn - 2;
        heading->bytes = header->layout.size * header->layout.element;
        message->body = export_deviation(chain, heading->number);
    } else if (turn + 1 < ending_count(header)) {
        heading->which = SGMC_CHAIN_STEIN;
        heading->bytes = SGMC_STEIN_COUNT * header->direction_count * sizeof(double);
        message->body = chain->stein.sums;
    } else {
        heading->kind = SGMC_MESSAGE_REPORT;
        heading->bytes = sizeof chain->report;
        message->body = &chain->report;
    }
}

bool sgmc_chain_message(sgmc_chain *chain, sgmc_message *message) {
    const sgmc_schedule *schedule = &chain->walker.schedule;
    const bool finished = chain->kept == schedule->draws;
    const double now = sgmc_seconds();
    if (chain->sending || sgmc_chain_done(chain) ||
        (!finished && !is_full(chain) && now - chain->last_message < report_every))
        return false;
    *message = (sgmc_message){.heading = {.chain = chain->index,
                                          .fraction = (double)chain->walker.step /
                                                      (double)sgmc_schedule_total(schedule)}};
    if (finished && !chain->filled) {
        next_ending(chain, message);
    } else {
        message->heading.kind = SGMC_MESSAGE_DRAWS;
        message->heading.number = chain->filled;
        message->heading.bytes = chain->filled * chain->plan->record.size;
        message->body = chain->boxes[chain->filling];
        chain->filling = 1 - chain->filling;
        chain->filled = 0;
    }
    chain->last_message = now;
    return chain->sending = true;
}

void sgmc_chain_sent(sgmc_chain *chain) {
    chain->sending = false;
}

bool sgmc_chain_done(const sgmc_chain *chain) {
    return !chain->sending && chain->endings_sent == ending_count(&chain->plan->header);
}
