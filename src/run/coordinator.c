#include "run/coordinator.h"

#include "store/writer.h"

#include <math.h>

/* Commits are 1 to 30 seconds apart, and within that take at most this share of the time. */
static const double commit_every = 1, longest_wait = 30, commit_share = 0.02, progress_every = 1;
/* A poll returns to this rank's own chains after so many messages. */
enum { MOST_MESSAGES = 64 };

typedef struct {
    double fraction;
    size_t draws;
    bool finished;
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
    bool stopping;
    sgmc_status status;
    sgmc_error error;
    double start, next_commit, next_progress;
    sgmc_pool pool;
};

sgmc_status sgmc_coordinator_create(sgmc_team *team, const sgmc_plan *plan,
                                    const sgmc_monitor *monitor, sgmc_coordinator **coordinator,
                                    sgmc_error *error) {
    const sgmc_run_header *header = &plan->header;
    const size_t largest = SGMC_MAX(
        SGMC_MAX(SGMC_MESSAGE_BYTES, plan->record.size),
        SGMC_MAX(header->layout.size, SGMC_STEIN_COUNT * header->direction_count) * sizeof(double));
    const double now = sgmc_seconds();
    sgmc_coordinator made = {team,
                             plan,
                             monitor,
                             .source = -1,
                             .request = MPI_REQUEST_NULL,
                             .start = now,
                             .next_commit = now + commit_every,
                             .next_progress = now + progress_every};
    made.chains = SGMC_TAKE(&made.pool, chain_state, header->chains);
    made.body = SGMC_TAKE(&made.pool, char, team->size > 1 ? largest : 0);
    sgmc_coordinator *home = SGMC_TAKE(&made.pool, sgmc_coordinator, 1);
    const sgmc_options *options = plan->problem.options;
    sgmc_status status = made.pool.failed ? SGMC_OUT_OF_MEMORY(error)
                                          : sgmc_writer_create(options->output, options->force,
                                                               header, &made.writer, error);
    if (status != SGMC_OK) {
        sgmc_pool_release(&made.pool);
        return status;
    }
    *home = made;
    *coordinator = home;
    return SGMC_OK;
}

/* Every worker gets exactly one word to stop: now, or when the run ends. */
static void stop(sgmc_coordinator *c) {
    for (int rank = 1; rank < c->team->size && !c->stopping; rank++)
        MPI_Send(NULL, 0, MPI_BYTE, rank, SGMC_TAG_STOP, c->team->world);
    c->stopping = true;
}

static void record(sgmc_coordinator *c, sgmc_status status) {
    c->status = status;
    if (status != SGMC_OK)
        stop(c);
}

static void take_from(sgmc_coordinator *c, int rank, const sgmc_heading *heading,
                      const void *body) {
    const size_t chains = c->plan->header.chains;
    if (heading->kind == SGMC_MESSAGE_QUIT) {
        bool unfinished = false;
        for (size_t i = 0; i < chains; i++)
            unfinished |=
                !c->chains[i].finished && sgmc_plan_owner(i, chains, c->team->size) == rank;
        if (++c->quit_count == c->team->size || unfinished)
            stop(c);
        return;
    }
    chain_state *chain = &c->chains[heading->chain];
    chain->fraction = heading->fraction;
    if (c->status != SGMC_OK)
        return;
    if (heading->kind == SGMC_MESSAGE_REPORT) {
        chain->finished = true;
        record(c, sgmc_writer_put_report(c->writer, heading->chain, body, true, &c->error));
    } else if (heading->kind == SGMC_MESSAGE_ARRAY) {
        record(c, sgmc_writer_put_array(c->writer, heading->chain, heading->which, heading->number,
                                        body, &c->error));
    } else if (heading->number) {
        chain->draws += heading->number;
        record(c,
               sgmc_writer_put_draws(c->writer, heading->chain, heading->number, body, &c->error));
    }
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

static void report_progress(const sgmc_coordinator *c) {
    const size_t chains = c->plan->header.chains;
    sgmc_progress progress = {
        .seconds = sgmc_seconds() - c->start, .draws = SIZE_MAX, .planned = c->plan->header.draws};
    double slowest = 1;
    for (size_t i = 0; i < chains; i++) {
        progress.fraction += c->chains[i].fraction;
        progress.draws = SGMC_MIN(progress.draws, c->chains[i].draws);
        slowest = fmin(slowest, c->chains[i].fraction);
    }
    progress.fraction /= (double)chains;
    progress.seconds_left = slowest > 0 ? progress.seconds * (1 - slowest) / slowest : NAN;
    if (c->monitor && c->monitor->progress)
        c->monitor->progress(c->monitor->listener.context, &progress);
}

bool sgmc_coordinator_poll(sgmc_coordinator *c) {
    int messages = 0;
    while (c->team->size > 1 && messages < MOST_MESSAGES && receive(c))
        messages++;
    const double now = sgmc_seconds();
    if (now >= c->next_commit && c->status == SGMC_OK) {
        record(c, sgmc_writer_commit(c->writer, &c->error));
        c->next_commit =
            sgmc_seconds() +
            fmin(fmax(commit_every, (sgmc_seconds() - now) / commit_share), longest_wait);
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
    const sgmc_status status =
        c->status == SGMC_OK ? sgmc_writer_commit(c->writer, &c->error) : c->status;
    bool finished = status == SGMC_OK;
    for (size_t i = 0; i < c->plan->header.chains; i++)
        finished &= c->chains[i].finished;
    if (finished)
        report_progress(c);
    if (status != SGMC_OK)
        *error = c->error;
    sgmc_writer_destroy(c->writer);
    sgmc_pool_release(&c->pool);
    return status;
}
