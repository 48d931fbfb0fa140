#include "run/worker.h"

#include "core/room.h"
#include "run/chain.h"
#include "run/coordinator.h"
#include "run/restore.h"

#include <math.h>

/* Seconds of work between polls, shorter while a message needs driving, and on one chain before the
 * next has its turn. */
static const double slice = 0.004, sending_slice = 0.0005, turn_length = 0.05;
static const double checkpoint_every = 30;
/* Loading cannot use up the last of a time limit, or a job that resumes itself would never end. */
static const double least_run = 0.2;

typedef struct {
    sgmc_team *team;
    const sgmc_monitor *monitor;
    sgmc_writer *writer;           /* on rank 0 */
    sgmc_coordinator *coordinator; /* likewise */
    sgmc_orders orders;
    sgmc_chain **chains;
    size_t *turns; /* [the run's chains] where each of this rank's is in `chains` */
    size_t count;
    double deadline, checkpoint_every, *next_checkpoints; /* [count] */
    /* The message on its way to another rank, one at a time, so that its pieces stay in order. */
    sgmc_message message;
    sgmc_chain *sender;
    size_t sent;
    MPI_Request request, stop_request;
    sgmc_pool pool;
} worker;

/* Drives the message on its way. True once there is none. */
static bool drive(worker *w) {
    for (int done = 0; w->request != MPI_REQUEST_NULL;) {
        MPI_Test(&w->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return false;
        const size_t piece = SGMC_MIN(w->message.heading.bytes - w->sent, SGMC_PIECE_BYTES);
        if (piece)
            MPI_Isend((const char *)w->message.body + w->sent, (int)piece, MPI_BYTE, 0,
                      SGMC_TAG_BODY, w->team->world, &w->request);
        w->sent += piece;
    }
    if (w->sender)
        sgmc_chain_sent(w->sender);
    w->sender = NULL;
    return true;
}

static void post(worker *w, sgmc_chain *sender) {
    w->sender = sender;
    w->sent = 0;
    if (w->coordinator)
        sgmc_coordinator_take(w->coordinator, &w->message);
    else
        MPI_Isend(&w->message.heading, sizeof w->message.heading, MPI_BYTE, 0, SGMC_TAG_HEADING,
                  w->team->world, &w->request);
}

/* Sends what the chain has, as far as that needs no waiting. True if it had anything. */
static bool send_messages(worker *w, sgmc_chain *chain) {
    bool any = false;
    for (; drive(w) && sgmc_chain_message(chain, &w->message); any = true)
        post(w, chain);
    return any;
}

static bool told_to_stop(worker *w) {
    int told = 0;
    if (w->coordinator)
        return sgmc_coordinator_stopping(w->coordinator);
    MPI_Test(&w->stop_request, &told, MPI_STATUS_IGNORE);
    return told;
}

static void pause_unless(worker *w, bool busy, unsigned *idle) {
    if ((w->coordinator && sgmc_coordinator_poll(w->coordinator)) || busy)
        *idle = 0;
    if (!busy)
        sgmc_doze(idle);
}

static bool asked_to_stop(const worker *w) {
    return w->orders.stop || (w->monitor->stop && w->monitor->stop(w->monitor->listener.context));
}

static bool must_stop(worker *w) {
    return told_to_stop(w) || sgmc_seconds() >= w->deadline || asked_to_stop(w);
}

static sgmc_status advance(worker *w, size_t turn, sgmc_error *error) {
    SGMC_TRY(
        sgmc_chain_advance(w->chains[turn], w->sender ? sending_slice : slice, &w->orders, error));
    if (sgmc_seconds() >= w->next_checkpoints[turn]) {
        sgmc_chain_checkpoint(w->chains[turn]);
        w->next_checkpoints[turn] = sgmc_seconds() + w->checkpoint_every;
    }
    return SGMC_OK;
}

static sgmc_status run_chains(worker *w, sgmc_error *error) {
    double turn_end = sgmc_seconds() + turn_length;
    unsigned idle = 0;
    bool stopping = false;
    for (size_t turn = 0, done = 0; done < w->count;) {
        sgmc_chain *chain = w->chains[turn];
        stopping = stopping || must_stop(w);
        if (stopping)
            sgmc_chain_halt(chain);
        const bool working = sgmc_chain_can_advance(chain);
        if (working)
            SGMC_TRY(advance(w, turn, error));
        const bool sent = send_messages(w, chain);
        done = sgmc_chain_done(chain) ? done + 1 : 0;
        pause_unless(w, working || sent || done, &idle);
        if (done || sgmc_seconds() > turn_end) {
            turn = (turn + 1) % w->count;
            turn_end = sgmc_seconds() + turn_length;
        }
    }
    return SGMC_OK;
}

static sgmc_status lead(worker *w, sgmc_error *error) {
    const sgmc_status status = run_chains(w, error);
    const sgmc_status dismissed = sgmc_orders_pass(&w->orders, &(sgmc_order){.moves = 0}, error);
    return status != SGMC_OK ? status : dismissed;
}

/* A chain fails on all of its ranks at once, so the first rank reports it, and dismisses these. */
static sgmc_status follow(worker *w, sgmc_error *error) {
    for (sgmc_order order = {0};;) {
        w->orders.stop = asked_to_stop(w);
        SGMC_TRY(sgmc_orders_pass(&w->orders, &order, error));
        if (!order.moves)
            return SGMC_OK;
        sgmc_chain_follow(w->chains[w->turns[order.chain]], order, &w->orders, error);
    }
}

/* Says that this rank has no more to send, and waits until all have. */
static void quit(worker *w) {
    unsigned idle = 0;
    while (!drive(w))
        sgmc_doze(&idle);
    w->message = (sgmc_message){.heading.kind = SGMC_MESSAGE_QUIT};
    post(w, NULL);
    while (w->coordinator ? !sgmc_coordinator_done(w->coordinator)
                          : !drive(w) || !told_to_stop(w)) {
        if (w->coordinator && asked_to_stop(w))
            sgmc_coordinator_stop(w->coordinator);
        pause_unless(w, false, &idle);
    }
}

static bool runs(const worker *w, const sgmc_plan *plan, size_t chain) {
    return sgmc_plan_runs(w->team, chain, plan->header.chains, w->team->rank);
}

static sgmc_status check_memory(const worker *w, const sgmc_plan *plan, sgmc_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < plan->header.chains; i++)
        count += runs(w, plan, i);
    const double each = sgmc_chain_least_bytes(plan), bytes = (double)count * each;
    const double neighbours = (double)(sgmc_team_host_total(w->team, count) - count) * each;
    const double left = sgmc_room_to_move(-neighbours);
    if (bytes <= left)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_FAILED,
                     "a process with %zu chain%s needs %s of memory, and %s is available; lower "
                     "--chains, spread them over more nodes, or use a smaller model",
                     count, count == 1 ? "" : "s", sgmc_size_show(bytes).text,
                     sgmc_size_show(left).text);
}

static sgmc_status create_chains(worker *w, const sgmc_plan *plan, sgmc_error *error) {
    const size_t chains = plan->header.chains;
    SGMC_TRY(check_memory(w, plan, error));
    w->chains = SGMC_TAKE(&w->pool, sgmc_chain *, chains);
    w->turns = SGMC_TAKE(&w->pool, size_t, chains);
    w->next_checkpoints = SGMC_TAKE(&w->pool, double, chains);
    if (w->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < chains; i++) {
        if (!runs(w, plan, i))
            continue;
        w->turns[i] = w->count;
        /* Staggered, so that the chains do not all wait for the coordinator at once. */
        w->next_checkpoints[w->count] =
            sgmc_seconds() + w->checkpoint_every * (1 - 0.5 * (double)i / (double)chains);
        SGMC_TRY(sgmc_chain_create(plan, i, &w->chains[w->count++], error));
    }
    return SGMC_OK;
}

static sgmc_status open_file(worker *w, const sgmc_plan *plan, sgmc_error *error) {
    const sgmc_options *options = plan->problem.options;
    SGMC_TRY(plan->earlier ? sgmc_restore_open(plan, &w->monitor->listener, &w->writer, error)
                           : sgmc_writer_create(options->output, options->force, &plan->header,
                                                &w->writer, error));
    return sgmc_coordinator_create(w->team, plan, w->writer, w->monitor, &w->coordinator, error);
}

static sgmc_status prepare(worker *w, sgmc_plan *plan, sgmc_error *error) {
    sgmc_team *team = w->team;
    SGMC_TRY(sgmc_team_agree(team, create_chains(w, plan, error), error));
    if (w->monitor->started)
        w->monitor->started(w->monitor->listener.context);
    plan->header.state_bytes =
        sgmc_team_most(team, w->count ? sgmc_chain_state_bytes(w->chains[0]) : 0);
    SGMC_TRY(
        sgmc_team_agree(team, sgmc_team_leads(team) ? open_file(w, plan, error) : SGMC_OK, error));
    return plan->earlier ? sgmc_restore_chains(team, plan, w->writer, w->chains, error) : SGMC_OK;
}

static sgmc_status run(worker *w, sgmc_error *error) {
    if (!w->coordinator)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, SGMC_TAG_STOP, w->team->world, &w->stop_request);
    sgmc_crew_set_mode(w->team->crew, SGMC_CREW_RUNNING);
    w->orders.peers = w->count ? sgmc_crew_peers(w->team->crew) : NULL;
    const sgmc_status status =
        w->orders.peers && w->orders.peers->index ? follow(w, error) : lead(w, error);
    quit(w);
    sgmc_error ending = {""};
    const sgmc_status filed =
        w->coordinator ? sgmc_coordinator_finish(w->coordinator, &ending) : SGMC_OK;
    /* A chain's failure also leaves the run unfinished, and is the more useful of the two. */
    SGMC_TRY(sgmc_team_agree(w->team, status, error));
    *error = ending;
    return sgmc_team_agree(w->team, filed, error);
}

sgmc_status sgmc_worker_run(sgmc_team *team, sgmc_plan *plan, const sgmc_monitor *monitor,
                            double start, sgmc_error *error) {
    const sgmc_options *options = plan->problem.options;
    worker w = {team, monitor,
                .checkpoint_every = SGMC_OR(options->checkpoint_every, checkpoint_every),
                .request = MPI_REQUEST_NULL, .stop_request = MPI_REQUEST_NULL};
    sgmc_status status = prepare(&w, plan, error);
    const double limit = sgmc_options_time_limit(options);
    w.deadline = fmax(start + limit, sgmc_seconds() + fmin(limit, least_run));
    if (status == SGMC_OK)
        status = run(&w, error);
    sgmc_coordinator_destroy(w.coordinator);
    sgmc_writer_destroy(w.writer);
    for (size_t i = 0; i < w.count; i++)
        sgmc_chain_destroy(w.chains[i]);
    sgmc_pool_release(&w.pool);
    return status;
}
