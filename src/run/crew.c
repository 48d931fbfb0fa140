/* MPI's own reductions add in an order that depends on the library and on where the ranks lie, and
 * need not give all ranks the same bits. So the terms travel, and are added here. */
#include "run/crew.h"

#include "run/waiting.h"

#include <cblas.h>
#include <stdlib.h>

/* A sum goes in chunks that stay in the cache. Every rank adds up the whole of a short one; of a
 * long one each adds a slice, and the slices are then gathered. */
enum { CHUNK_BYTES = 1 << 19, SHORT_BYTES = 1 << 12, ALIGNMENT = 64 };

typedef enum { SUMMING, FINISHED, FAILED } standing;

struct sgmc_crew {
    sgmc_peers peers; /* first, so that it leads back here */
    MPI_Comm members; /* in the order of their shards; null on a spare rank */
    MPI_Comm hall;    /* those, and after them any spare ranks */
    bool has_spares;
    sgmc_crew_mode mode;
    standing others; /* anything but SUMMING ends the sums, until the ranks settle */
    char *terms;     /* another rank's after another's */
    int *sent, *sent_at, *received, *received_at; /* [count] bytes */
    sgmc_pool pool;
};

sgmc_seat sgmc_seat_of(int rank, int ranks, int ranks_per_chain) {
    const int crews = ranks / ranks_per_chain, spares = ranks % ranks_per_chain;
    const int place = SGMC_MAX(rank - spares, 0);
    return (sgmc_seat){crews, spares, place % crews, place / crews, rank < spares};
}

static void add(sgmc_element element, size_t bytes, const void *from, void *to) {
    if (element == SGMC_DOUBLE)
        cblas_daxpy((int)(bytes / element), 1, from, 1, to, 1);
    else if (element == SGMC_FLOAT)
        cblas_saxpy((int)(bytes / element), 1, from, 1, to, 1);
    for (size_t i = 0; i < bytes && element == SGMC_BYTE; i++)
        ((uint8_t *)to)[i] += ((const uint8_t *)from)[i];
}

/* Adds the terms received to `own`, as if that stood in its place among them. */
static void add_in_order(const sgmc_crew *c, sgmc_element element, size_t bytes, char *own) {
    const size_t index = c->peers.index;
    for (size_t i = 1; i < index; i++)
        add(element, bytes, c->terms + c->received_at[i], c->terms);
    if (index > 0)
        add(element, bytes, c->terms, own);
    for (size_t i = index + 1; i < c->peers.count; i++)
        add(element, bytes, c->terms + c->received_at[i], own);
}

static void sum_chunk(sgmc_crew *c, sgmc_element element, char *values, size_t bytes) {
    const size_t count = c->peers.count, index = c->peers.index;
    const bool whole = count == 2 || bytes <= SHORT_BYTES;
    const size_t slice = sgmc_round_up(whole ? bytes : (bytes + count - 1) / count, ALIGNMENT);
    for (size_t i = 0; i < count; i++) {
        const size_t start = whole ? 0 : SGMC_MIN(i * slice, bytes);
        c->sent_at[i] = (int)start;
        c->sent[i] = (int)SGMC_MIN(slice, bytes - start);
    }
    const int own = c->sent[index];
    for (size_t i = 0; i < count; i++) {
        c->received[i] = i == index ? 0 : own;
        c->received_at[i] = (int)((i - (i > index)) * slice);
    }
    MPI_Request request;
    c->sent[index] = 0;
    MPI_Ialltoallv(values, c->sent, c->sent_at, MPI_BYTE, c->terms, c->received, c->received_at,
                   MPI_BYTE, c->members, &request);
    sgmc_await(&request);
    c->sent[index] = own;
    add_in_order(c, element, (size_t)own, values + c->sent_at[index]);
    if (whole)
        return;
    MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, values, c->sent, c->sent_at, MPI_BYTE, c->members,
                    &request);
    sgmc_await(&request);
}

/* Learns whether every rank is about to sum as many bytes. One that is not counts as finished. */
static standing call_roll(const sgmc_crew *c, standing own, size_t bytes) {
    MPI_Comm ranks = c->mode == SGMC_CREW_OPEN ? c->hall : c->members;
    int64_t most[] = {own, (int64_t)bytes, -(int64_t)bytes};
    MPI_Request request;
    if (ranks == MPI_COMM_NULL)
        return FINISHED;
    MPI_Iallreduce(MPI_IN_PLACE, most, SGMC_COUNT(most), MPI_INT64_T, MPI_MAX, ranks, &request);
    sgmc_await(&request);
    return most[0] == SUMMING && most[1] != -most[2] ? FINISHED : (standing)most[0];
}

static void sum(sgmc_peers *peers, sgmc_element element, void *values, size_t count) {
    sgmc_crew *c = (sgmc_crew *)peers;
    const size_t bytes = count * element;
    if (c->mode != SGMC_CREW_RUNNING && c->others == SUMMING)
        c->others = call_roll(c, SUMMING, bytes);
    if (c->others != SUMMING)
        return;
    for (size_t done = 0; done < bytes && c->members != MPI_COMM_NULL; done += CHUNK_BYTES)
        sum_chunk(c, element, (char *)values + done, SGMC_MIN(bytes - done, CHUNK_BYTES));
    if (c->mode == SGMC_CREW_OPEN && c->has_spares)
        sgmc_broadcast(values, bytes, 0, c->hall);
}

sgmc_crew *sgmc_crew_create(MPI_Comm world, sgmc_seat seat, int ranks_per_chain) {
    const size_t count = (size_t)ranks_per_chain;
    sgmc_crew made = {{(size_t)seat.shard, count, sum}, .has_spares = seat.spares && !seat.crew};
    MPI_Comm_split(world, seat.spare ? MPI_UNDEFINED : seat.crew, seat.shard, &made.members);
    MPI_Comm_split(world, seat.crew, seat.spare ? ranks_per_chain : seat.shard, &made.hall);
    made.terms = SGMC_TAKE(&made.pool, char, CHUNK_BYTES + count * SHORT_BYTES);
    made.sent = SGMC_TAKE(&made.pool, int, count);
    made.sent_at = SGMC_TAKE(&made.pool, int, count);
    made.received = SGMC_TAKE(&made.pool, int, count);
    made.received_at = SGMC_TAKE(&made.pool, int, count);
    sgmc_crew *crew = SGMC_TAKE(&made.pool, sgmc_crew, 1);
    if (made.pool.failed) {
        sgmc_crew_destroy(&made);
        return NULL;
    }
    *crew = made;
    return crew;
}

void sgmc_crew_destroy(sgmc_crew *crew) {
    if (!crew)
        return;
    if (crew->members != MPI_COMM_NULL)
        MPI_Comm_free(&crew->members);
    MPI_Comm_free(&crew->hall);
    sgmc_pool_release(&crew->pool);
}

sgmc_peers *sgmc_crew_peers(sgmc_crew *crew) {
    return crew ? &crew->peers : NULL;
}

void sgmc_crew_set_mode(sgmc_crew *crew, sgmc_crew_mode mode) {
    if (crew)
        crew->mode = mode;
}

sgmc_status sgmc_crew_settle(sgmc_crew *crew, sgmc_status status, sgmc_error *error) {
    if (!crew)
        return status;
    const standing others = crew->others;
    crew->others = SUMMING;
    if (others == SUMMING) {
        call_roll(crew, status == SGMC_OK ? FINISHED : FAILED, 0);
        return status;
    }
    if (others == FAILED)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "the ranks of a chain do not see the same data; give every node the same "
                     "files, and the same sgmc");
}
