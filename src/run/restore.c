#include "run/restore.h"

#include "store/plan.h"

#include <string.h>

enum { PIECE_BYTES = 4 << 20 };

static sgmc_status check_same_run(const sgmc_plan *plan, const sgmc_run_header *stored,
                                  const sgmc_listener *listener, sgmc_error *error) {
    const sgmc_run_header *header = &plan->header;
    const char *path = plan->problem.options->output;
    if (stored->seed != header->seed || stored->fingerprint != header->fingerprint ||
        stored->chains != header->chains || stored->draws > header->draws)
        return SGMC_FAIL(error, SGMC_BAD_FILE, "another run has replaced %s; try again", path);
    if (!json_equal(stored->model, header->model))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "the model is not the one that %s was sampled from; a plug-in must be the "
                         "very same library",
                         path);
    if (!sgmc_plan_alike(stored, header))
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "the parameters or checkpoints of %s are not those of this run; resume it with the "
            "same names of columns and levels, and the version of sgmc that began it",
            path);
    if (strcmp(stored->instruction_set, header->instruction_set) != 0 ||
        strcmp(stored->blas_core, header->blas_core) != 0)
        sgmc_note(listener,
                  "%s began on another type of CPU (%s with %s; this is %s with %s), so its draws "
                  "are valid but will not repeat bit for bit",
                  path, stored->blas_core, stored->instruction_set, header->blas_core,
                  header->instruction_set);
    return SGMC_OK;
}

sgmc_status sgmc_restore_open(const sgmc_plan *plan, const sgmc_listener *listener,
                              sgmc_writer **writer, sgmc_error *error) {
    SGMC_TRY(sgmc_writer_open(plan->problem.options->output, writer, error));
    const sgmc_run_header *stored = sgmc_writer_header(*writer);
    SGMC_TRY(check_same_run(plan, stored, listener, error));
    size_t least = SIZE_MAX;
    for (size_t chain = 0; chain < stored->chains; chain++)
        least = SGMC_MIN(least, sgmc_writer_standing(*writer, chain).draws);
    sgmc_note(listener, "resuming with %zu of %zu draws a chain", least, plan->header.draws);
    return plan->header.draws > stored->draws
               ? sgmc_writer_lengthen(*writer, plan->header.draws, error)
               : SGMC_OK;
}

typedef struct {
    sgmc_team *team;
    const sgmc_plan *plan;
    sgmc_writer *writer;
    char *piece; /* [PIECE_BYTES] */
    sgmc_status status;
    sgmc_error *error;
} courier;

static bool runs(const courier *c, size_t chain, int rank) {
    return sgmc_plan_runs(c->team, chain, c->plan->header.chains, rank);
}

/* Takes a piece from the file to every rank that runs the chain. After a failure to read, the
 * pieces still travel, since those ranks are waiting for them. */
static void carry(courier *c, size_t chain, size_t offset, size_t bytes) {
    MPI_Request request;
    if (!c->writer) {
        MPI_Irecv(c->piece, (int)bytes, MPI_BYTE, 0, SGMC_TAG_STATE, c->team->world, &request);
        sgmc_await(&request);
        return;
    }
    c->status = sgmc_writer_get_state(c->writer, chain, offset, bytes, c->piece, c->error);
    for (int rank = 1; rank < c->team->size; rank++) {
        if (!runs(c, chain, rank))
            continue;
        MPI_Isend(c->piece, (int)bytes, MPI_BYTE, rank, SGMC_TAG_STATE, c->team->world, &request);
        sgmc_await(&request);
    }
}

/* `own` is null on a rank that does not run the chain. */
static void restore(courier *c, size_t chain, sgmc_standing standing, sgmc_chain *own) {
    const size_t size = c->plan->header.state_bytes;
    if (!standing.has_checkpoint || (!own && !c->writer))
        return;
    for (size_t offset = 0; offset < size; offset += PIECE_BYTES) {
        const size_t bytes = SGMC_MIN(PIECE_BYTES, size - offset);
        carry(c, chain, offset, bytes);
        if (own)
            sgmc_chain_restore(own, offset, bytes, c->piece);
    }
    if (own)
        sgmc_chain_resume(own, standing.finished);
}

sgmc_status sgmc_restore_chains(sgmc_team *team, const sgmc_plan *plan, sgmc_writer *writer,
                                sgmc_chain *const *chains, sgmc_error *error) {
    const size_t count = plan->header.chains;
    sgmc_pool pool = {0};
    sgmc_standing *standings = SGMC_TAKE(&pool, sgmc_standing, count);
    courier c = {team, plan, writer, SGMC_TAKE(&pool, char, PIECE_BYTES), .error = error};
    c.status = sgmc_team_agree(team, pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK, error);
    if (c.status == SGMC_OK) {
        for (size_t i = 0; i < count && writer; i++)
            standings[i] = sgmc_writer_standing(writer, i);
        sgmc_team_tell_all(team, standings, count * sizeof *standings);
        for (size_t i = 0; i < count; i++)
            restore(&c, i, standings[i], runs(&c, i, team->rank) ? *chains++ : NULL);
    }
    sgmc_pool_release(&pool);
    return sgmc_team_agree(team, c.status, error);
}
