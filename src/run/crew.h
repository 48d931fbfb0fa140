/* The ranks that share a chain under --ranks-per-chain, as the peers of core/peers.h.
 *
 * N ranks make N / K crews of K. The first N % K ranks are spare. The rest are cut into K runs, one
 * for each shard of the rows, so that a node holds as few shards as it can. Rank 0 is therefore
 * spare or the first of its crew, and no rank that it waits for in a sum ever waits for it. */
#ifndef SGMC_RUN_CREW_H
#define SGMC_RUN_CREW_H

#include "core/error.h"
#include "core/peers.h"

#include <mpi.h>

/* Where a rank stands. A spare one counts as the first crew's, with the first shard. */
typedef struct {
    int crews, spares;
    int crew, shard;
    bool spare;
} sgmc_seat;

sgmc_seat sgmc_seat_of(int rank, int ranks, int ranks_per_chain);

typedef struct sgmc_crew sgmc_crew;

typedef enum {
    SGMC_CREW_APART,   /* before each sum the ranks make sure that none has given up */
    SGMC_CREW_OPEN,    /* likewise, and spare ranks make the first crew's calls and get its sums */
    SGMC_CREW_RUNNING, /* no rank gives up alone, so a sum is one exchange */
} sgmc_crew_mode;

/* Collective over `world`. Null when out of memory. A crew starts apart. */
sgmc_crew *sgmc_crew_create(MPI_Comm world, sgmc_seat seat, int ranks_per_chain);
void sgmc_crew_destroy(sgmc_crew *crew);

/* These take null for no crew. All ranks change mode together, after they have settled. */
sgmc_peers *sgmc_crew_peers(sgmc_crew *crew);
void sgmc_crew_set_mode(sgmc_crew *crew, sgmc_crew_mode mode);
/* Ends a run of sums, which this rank has left with `status`. Returns SGMC_OK in its place if the
 * rank went on after another had failed, so that the other's error is the one that counts. */
sgmc_status sgmc_crew_settle(sgmc_crew *crew, sgmc_status status, sgmc_error *error);

#endif
