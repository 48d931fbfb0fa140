#include "run/coordinator.h"

#include <math.h>

/* Commits are 1 to 30 seconds apart, and within that take at most this share of the time. */
static const double commit_every = 1, longest_wait = 30, commit_share = 0.02, progress_every = 1;
/* A checkpoint counts only once it is committed, so it waits less. */
static const double checkpoint_share = 0.1;
/* A poll returns to this rank's own chains after so many messages. */
enum { MOST_MESSAGES = 64 };

typedef struct {
    double fraction, first_fraction; /* now, and where this process took it up */
} chain_state;

struct sgmc_coordinator {
    sgmc_team *team;
    const sgmc_plan *plan;
    const sgmc_monitor *monitor;
    sgmc_writer *writer;
    chain_state *chains;
    /* The message being received, from `source`, or -1. One buffer serves every chain. */
    sgmc_heading heading;
    char *body;
    size_t received;
    int source;
    MPI_Request request;
    int quit_count;
    bool stopping, checkpoint_waits;
    sgmc_status status;
    sgmc_error error;
    double start, last_commit, commit_seconds, next_progress;
    sgmc_pool pool;
};

sgmc_status sgmc_coordinator_create(sgmc_team *team, const sgmc_plan *plan, sgmc_writer *writer,
                                    const sgmc_monitor *monitor, sgmc_coordinator **coordinator,
                                    sgmc_error *error) {
    const sgmc_run_header *header = &plan->header;
    const double now = sgmc_seconds();
    sgmc_coordinator made = {team,
                             plan,
                             monitor,
                             writer,
                             .source = -1,
                             .request = MPI_REQUEST_NULL,
                             .start = now,
                             .last_commit = now,
                             .next_progress = now + progress_every};
    made.chains = SGMC_TAKE(&made.pool, chain_state, header->chains);
    made.body = SGMC_TAKE(&made.pool, char, team->size > 1 ? sgmc_message_room(header) : 0);
    sgmc_coordinator *home = SGMC_TAKE(&made.pool, sgmc_coordinator, 1);
    if (made.pool.failed) {
        sgmc_pool_release(&made.pool);
        return SGMC_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < header->chains; i++) {
        const sgmc_standing standing = sgmc_writer_standing(writer, i);
        made.chains[i] = (chain_state){.fraction = standing.finished,
                                       .first_fraction =
                                           standing.has_checkpoint && !standing.finished ? NAN : 0};
    }
    *home = made;
    *coordinator = home;
    return SGMC_OK;
}

/* Every worker gets exactly one word to stop: now, or when the run ends. */
void sgmc_coordinator_stop(sgmc_coordinator *c) {
    for (int rank = 1; rank < c->team->size && !c->stopping; rank++)
        MPI_Send(NULL, 0, MPI_BYTE, rank, SGMC_TAG_STOP, c->team->world);
    c->stopping = true;
}

static void record(sgmc_coordinator *c, sgmc_status status) {
    c->status = status;
    if (status != SGMC_OK)
        sgmc_coordinator_stop(c);
}

static sgmc_status store(sgmc_writer *writer, const sgmc_heading *heading, const void *body,
                         sgmc_error *error) {
    const size_t chain = heading->chain;
    switch (heading->kind) {
    case SGMC_MESSAGE_STATE:
        return sgmc_writer_put_state(writer, chain, heading->bytes, body, error);
    case SGMC_MESSAGE_ARRAY:
        return sgmc_writer_put_array(writer, chain, heading->which, heading->number, body, error);
    case SGMC_MESSAGE_REPORT:
        return sgmc_writer_put_report(writer, chain, body, heading->number, error);
    default:
        return sgmc_writer_put_draws(writer, chain, heading->number, body, error);
    }
}

static void take_from(sgmc_coordinator *c, int rank, const sgmc_heading *heading,
                      const void *body) {
    const size_t chains = c->plan->header.chains;
    if (heading->kind == SGMC_MESSAGE_QUIT) {
        bool unfinished = false;
        for (size_t i = 0; i < chains; i++)
            unfinished |= !sgmc_writer_standing(c->writer, i).finished &&
                          sgmc_plan_owner(c->team, i, chains) == rank;
        if (++c->quit_count == c->team->size || unfinished)
            sgmc_coordinator_stop(c);
        return;
    }
    chain_state *chain = &c->chains[heading->chain];
    chain->fraction = heading->fraction;
    if (isnan(chain->first_fraction))
        chain->first_fraction = heading->fraction;
    c->checkpoint_waits |= heading->kind == SGMC_MESSAGE_REPORT && !heading->number;
    if (c->status == SGMC_OK)
        record(c, store(c->writer, heading, body, &c->error));
}

void sgmc_coordinator_take(sgmc_coordinator *c, const sgmc_message *message) {
    take_from(c, 0, &message->heading, message->body);
}

/* Moves the message being received on. True if that completed one. */
static bool receive(sgmc_coordinator *c) {
    MPI_Comm world = c->team->world;
    int ready = 0;
    if (c->source < 0) {
        MPI_Status status;
        /* The first probe may only drive the transport, and the second find what arrived. */
        for (int tries = 0; tries < 2 && !ready; tries++)
            MPI_Iprobe(MPI_ANY_SOURCE, SGMC_TAG_HEADING, world, &ready, &status);
        if (!ready)
            return false;
        c->source = status.MPI_SOURCE;
        c->received = 0;
        MPI_Recv(&c->heading, sizeof c->heading, MPI_BYTE, c->source, SGMC_TAG_HEADING, world,
                 MPI_STATUS_IGNORE);
    }
    for (;;) {
        MPI_Test(&c->request, &ready, MPI_STATUS_IGNORE);
        if (!ready)
            return false;
        if (c->received == c->heading.bytes)
            break;
        const size_t piece = SGMC_MIN(c->heading.bytes - c->received, SGMC_PIECE_BYTES);
        MPI_Irecv(c->body + c->received, (int)piece, MPI_BYTE, c->source, SGMC_TAG_BODY, world,
                  &c->request);
        c->received += piece;
    }
    take_from(c, c->source, &c->heading, c->body);
    c->source = -1;
    return true;
}

static sgmc_progress find_progress(const sgmc_coordinator *c) {
    const size_t chains = c->plan->header.chains;
    sgmc_progress progress = {
        .seconds = sgmc_seconds() - c->start, .draws = SIZE_MAX, .planned = c->plan->header.draws};
    for (size_t i = 0; i < chains; i++) {
        const chain_state *chain = &c->chains[i];
        const double gained = chain->fraction - chain->first_fraction;
        progress.fraction += chain->fraction;
        progress.draws = SGMC_MIN(progress.draws, sgmc_writer_standing(c->writer, i).draws);
        progress.seconds_left = fmax(progress.seconds_left,
                                     gained > 0 ? progress.seconds * (1 - chain->fraction) / gained
                                     : chain->fraction < 1 ? INFINITY
                                                           : 0);
    }
    progress.fraction /= (double)chains;
    progress.seconds_left = isinf(progress.seconds_left) ? NAN : progress.seconds_left;
    return progress;
}

static void report_progress(const sgmc_coordinator *c) {
    const sgmc_progress progress = find_progress(c);
    if (c->monitor->progress)
        c->monitor->progress(c->monitor->listener.context, &progress);
}

static double next_commit(const sgmc_coordinator *c) {
    const double wait = c->checkpoint_waits ? c->commit_seconds / checkpoint_share
                                            : fmax(commit_every, c->commit_seconds / commit_share);
    return c->last_commit + fmin(wait, longest_wait);
}

bool sgmc_coordinator_poll(sgmc_coordinator *c) {
    int messages = 0;
    while (c->team->size > 1 && messages < MOST_MESSAGES && receive(c))
        messages++;
    const double now = sgmc_seconds();
    if (now >= next_commit(c) && c->status == SGMC_OK) {
        record(c, sgmc_writer_commit(c->writer, &c->error));
        c->last_commit = sgmc_seconds();
        c->commit_seconds = c->last_commit - now;
        c->checkpoint_waits = false;
    }
    if (now >= c->next_progress && !c->stopping) {
        report_progress(c);
        c->next_progress = now + progress_every;
    }
    return messages > 0 || c->source >= 0;
}

bool sgmc_coordinator_stopping(const sgmc_coordinator *c) {
    return c->stopping;
}

bool sgmc_coordinator_done(const sgmc_coordinator *c) {
    return c->quit_count == c->team->size;
}

sgmc_status sgmc_coordinator_finish(sgmc_coordinator *c, sgmc_error *error) {
    if (c->status != SGMC_OK) {
        *error = c->error;
        return c->status;
    }
    SGMC_TRY(sgmc_writer_commit_all(c->writer, error));
    const sgmc_progress progress = find_progress(c);
    for (size_t i = 0; i < c->plan->header.chains; i++)
        if (!sgmc_writer_standing(c->writer, i).finished)
            return SGMC_FAIL(error, SGMC_STOPPED,
                             "stopped at a checkpoint, %.0f%% done, with %zu of %zu draws a chain; "
                             "'sgmc resume %s' continues",
                             floor(100 * progress.fraction), progress.draws, progress.planned,
                             c->plan->problem.options->output);
    report_progress(c);
    return SGMC_OK;
}

void sgmc_coordinator_destroy(sgmc_coordinator *c) {
    if (c)
        sgmc_pool_release(&c->pool);
}
