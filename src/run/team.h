/* The processes of a run, and what they do together. With one process, none of this calls MPI.
 * Waits sleep between polls, since a rank blocked in MPI burns a core. */
#ifndef SGMC_RUN_TEAM_H
#define SGMC_RUN_TEAM_H

#include "core/error.h"
#include "core/memory.h"

#include <mpi.h>
#include <sgmc/sample.h>

enum { SGMC_MOST_WINDOWS = 4 };

struct sgmc_team {
    int rank, size;
    /* Each node's last rank reads the data and fits, which spares a coordinator of its own. The one
     * on the coordinator's node also passes on the notes. */
    bool loads, speaks;
    bool started_mpi;
    MPI_Comm world, node;
    int node_size, window_count;
    MPI_Win windows[SGMC_MOST_WINDOWS];
};

/* All of these are collective. */

/* The status and message of the first rank that failed, or SGMC_OK. */
sgmc_status sgmc_team_agree(sgmc_team *team, sgmc_status status, sgmc_error *error);
/* Copies rank 0's bytes to every rank, or each loader's to its node. */
void sgmc_team_tell_all(sgmc_team *team, void *bytes, size_t size);
void sgmc_team_tell_node(sgmc_team *team, void *bytes, size_t size);
/* Moves the loader's arrays into memory that its node shares, and points every process at them.
 * Null arrays, which must be null on the whole node, stay null. */
sgmc_status sgmc_team_share(sgmc_team *team, const sgmc_movable *arrays, size_t count,
                            sgmc_error *error);
void sgmc_team_unshare(sgmc_team *team);

/* Sleeps, for longer the more rounds in a row have found nothing to do. */
void sgmc_doze(unsigned *idle_rounds);
double sgmc_seconds(void);

#endif
