/* A chain's messages: its draws as they come, and its checkpoints. Sending changes nothing that a
 * later step depends on. */
#include "run/chain_state.h"

#include "core/moments.h"

/* Draws and progress are reported at least this often, in seconds. */
static const double report_every = 0.25;

/* The messages that follow a checkpoint's state. */
enum { MEAN, VARIANCE, STEIN, DEVIATIONS };

void sgmc_chain_checkpoint(sgmc_chain *chain) {
    chain->checkpointing |= !chain->halted;
}

void sgmc_chain_halt(sgmc_chain *chain) {
    sgmc_chain_checkpoint(chain);
    chain->halted = true;
}

static void fill_report(sgmc_chain *chain) {
    const sgmc_walker *w = &chain->walker;
    sgmc_chain_report *report = &chain->report;
    report->warmup = w->schedule.warmup;
    report->thin = w->schedule.thin;
    report->batch = w->target->batch;
    report->gradients = w->target->gradients;
    report->step_size = w->step ? w->step_size / w->moment.factor : 0;
    const sgmc_noise_figures noise = sgmc_noise_describe(chain->noise);
    report->noise_sd = noise.sd;
    report->noise_anisotropy = noise.anisotropy;
    report->noise_tail_index = noise.tail_index;
    report->moment_count = w->moment_count;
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

/* Only a finished chain has deviations, and may spoil its position to find them. */
static size_t report_turn(const sgmc_chain *chain) {
    return DEVIATIONS + (sgmc_chain_finished(chain) ? chain->plan->header.deviation_count : 0);
}

static sgmc_message array_message(sgmc_chain_array which, size_t index, size_t bytes,
                                  const void *body) {
    return (sgmc_message){{SGMC_MESSAGE_ARRAY, which, .number = index, .bytes = bytes}, body};
}

static sgmc_message next_result(sgmc_chain *chain) {
    const sgmc_run_header *header = &chain->plan->header;
    const sgmc_walker *w = &chain->walker;
    const size_t size = header->layout.size;
    double *values = (double *)chain->boxes[0];
    if (!w->moment_count)
        chain->results_sent = report_turn(chain);
    if (chain->results_sent == STEIN && !header->direction_count)
        chain->results_sent++;
    const size_t turn = chain->results_sent++;
    if (turn == MEAN)
        return array_message(SGMC_CHAIN_MEAN, 0, size * sizeof(double), w->mean);
    if (turn == VARIANCE) {
        sgmc_moments_variance(size, w->moment_count, w->squares, values);
        return array_message(SGMC_CHAIN_VARIANCE, 0, size * sizeof(double), values);
    }
    if (turn == STEIN) {
        sgmc_stein_describe(&chain->stein, values);
        return array_message(SGMC_CHAIN_STEIN, 0,
                             SGMC_STEIN_COUNT * header->direction_count * sizeof(double), values);
    }
    if (turn < report_turn(chain))
        return array_message(SGMC_CHAIN_DEVIATION, turn - DEVIATIONS, size * header->layout.element,
                             export_deviation(chain, turn - DEVIATIONS));
    fill_report(chain);
    return (sgmc_message){
        {SGMC_MESSAGE_REPORT, .number = sgmc_chain_finished(chain), .bytes = sizeof chain->report},
        &chain->report};
}

static sgmc_message next_state(sgmc_chain *chain) {
    const sgmc_run_header *header = &chain->plan->header;
    const size_t bytes =
        SGMC_MIN(header->state_bytes - chain->state_sent, sgmc_message_room(header));
    sgmc_pool_save(&chain->walker.pool, chain->state_sent, bytes, chain->boxes[0]);
    chain->state_sent += bytes;
    return (sgmc_message){{SGMC_MESSAGE_STATE, .bytes = bytes}, chain->boxes[0]};
}

static sgmc_message next_draws(sgmc_chain *chain) {
    const sgmc_message message = {{SGMC_MESSAGE_DRAWS, .number = chain->filled,
                                   .bytes = chain->filled * chain->plan->record.size},
                                  chain->boxes[chain->filling]};
    chain->filling = 1 - chain->filling;
    chain->filled = 0;
    return message;
}

static double fraction_of(const sgmc_chain *chain) {
    const uint64_t steps =
        sgmc_schedule_keep_step(&chain->walker.schedule, chain->plan->header.draws - 1);
    return steps ? (double)chain->walker.step / (double)steps : sgmc_chain_finished(chain);
}

bool sgmc_chain_message(sgmc_chain *chain, sgmc_message *message) {
    const double now = sgmc_seconds();
    if (chain->sending || sgmc_chain_done(chain) ||
        (!chain->checkpointing && !sgmc_chain_is_full(chain) &&
         now - chain->last_message < report_every))
        return false;
    *message = chain->filled || !chain->checkpointing                ? next_draws(chain)
               : chain->state_sent < chain->plan->header.state_bytes ? next_state(chain)
                                                                     : next_result(chain);
    message->heading.chain = chain->index;
    message->heading.fraction = fraction_of(chain);
    chain->last_message = now;
    return chain->sending = true;
}

void sgmc_chain_sent(sgmc_chain *chain) {
    chain->sending = false;
    if (chain->results_sent <= report_turn(chain))
        return;
    chain->checkpointing = false;
    chain->state_sent = chain->results_sent = 0;
}

bool sgmc_chain_done(const sgmc_chain *chain) {
    return chain->halted && !chain->checkpointing;
}
