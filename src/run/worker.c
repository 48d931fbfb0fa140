/* A rank's part in a run: it rotates among its chains, passes on their messages, and on rank 0
 * polls the coordinator in between. */
#include "run/chain.h"
#include "run/coordinator.h"
#include "run/sharing.h"

#include <cblas.h>

/* Seconds of work between polls, shorter while a message needs driving, and on one chain before the
 * next has its turn. */
static const double slice = 0.004, sending_slice = 0.0005, turn_length = 0.05;

typedef struct {
    sgmc_team *team;
    sgmc_coordinator *coordinator; /* on rank 0 */
    sgmc_chain **chains;
    size_t count;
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

static sgmc_status run_chains(worker *w, sgmc_error *error) {
    double turn_end = sgmc_seconds() + turn_length;
    unsigned idle = 0;
    for (size_t turn = 0, done = 0; done < w->count && !told_to_stop(w);) {
        sgmc_chain *chain = w->chains[turn];
        const bool working = sgmc_chain_can_advance(chain);
        if (working)
            SGMC_TRY(sgmc_chain_advance(chain, w->sender ? sending_slice : slice, error));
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

/* Says that this rank has no more to send, and waits until all have. */
static void quit(worker *w) {
    unsigned idle = 0;
    while (!drive(w))
        sgmc_doze(&idle);
    w->message = (sgmc_message){.heading.kind = SGMC_MESSAGE_QUIT};
    post(w, NULL);
    while (w->coordinator ? !sgmc_coordinator_done(w->coordinator) : !drive(w) || !told_to_stop(w))
        pause_unless(w, false, &idle);
}

static sgmc_status create_chains(worker *w, const sgmc_plan *plan, sgmc_error *error) {
    const size_t chains = plan->header.chains;
    w->chains = SGMC_TAKE(&w->pool, sgmc_chain *, chains);
    if (!w->chains)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < chains; i++)
        if (sgmc_plan_owner(i, chains, w->team->size) == w->team->rank)
            SGMC_TRY(sgmc_chain_create(plan, i, &w->chains[w->count++], error));
    return SGMC_OK;
}

static sgmc_status run(worker *w, const sgmc_plan *plan, const sgmc_monitor *monitor,
                       sgmc_error *error) {
    sgmc_team *team = w->team;
    SGMC_TRY(sgmc_team_agree(team, create_chains(w, plan, error), error));
    sgmc_status status = SGMC_OK;
    if (sgmc_team_leads(team))
        status = sgmc_coordinator_create(team, plan, monitor, &w->coordinator, error);
    SGMC_TRY(sgmc_team_agree(team, status, error));
    if (!w->coordinator)
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, SGMC_TAG_STOP, team->world, &w->stop_request);
    status = run_chains(w, error);
    quit(w);
    if (w->coordinator) {
        const sgmc_status written = sgmc_coordinator_finish(w->coordinator, error);
        status = written != SGMC_OK ? written : status;
    }
    return sgmc_team_agree(team, status, error);
}

sgmc_status sgmc_sample(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                        sgmc_error *error) {
    const int threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    sgmc_plan plan;
    worker w = {team, .request = MPI_REQUEST_NULL, .stop_request = MPI_REQUEST_NULL};
    sgmc_status status =
        sgmc_plan_create(team, options, monitor ? &monitor->listener : NULL, &plan, error);
    if (status == SGMC_OK)
        status = run(&w, &plan, monitor, error);
    for (size_t i = 0; i < w.count; i++)
        sgmc_chain_destroy(w.chains[i]);
    sgmc_pool_release(&w.pool);
    sgmc_plan_release(&plan);
    sgmc_sharing_end(team);
    openblas_set_num_threads(threads);
    return status;
}
