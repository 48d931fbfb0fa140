/* The processes of a run, and what they all do together. With one process, none of this calls MPI.
 */
#ifndef SGMC_RUN_TEAM_H
#define SGMC_RUN_TEAM_H

#include "run/crew.h"
#include "run/waiting.h"

#include <sgmc/sample.h>

typedef struct sgmc_sharing sgmc_sharing;

struct sgmc_team {
    int rank, size;
    bool started_mpi;
    MPI_Comm world, host; /* all ranks, and those of this machine */

    /* Of the run under way; see sharing.h. */
    sgmc_seat seat;
    bool loads;      /* the first crew reads the data and fits */
    sgmc_crew *crew; /* null if each chain has one rank */
    sgmc_sharing *sharing;
};

/* All are collective. */

/* The status and message of the first rank that failed, or SGMC_OK. It settles the crews first. */
sgmc_status sgmc_team_agree(sgmc_team *team, sgmc_status status, sgmc_error *error);
/* Copies rank 0's bytes to every rank. */
void sgmc_team_tell_all(sgmc_team *team, void *bytes, size_t size);
/* The largest value of any rank; and the sum over this machine's ranks. */
uint64_t sgmc_team_most(sgmc_team *team, uint64_t value);
uint64_t sgmc_team_host_total(sgmc_team *team, uint64_t value);

#endif
