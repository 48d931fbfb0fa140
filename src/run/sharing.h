/* The ranks that need the same shard of the rows, which is every rank unless chains are shared. One
 * of them reads it. Each node then holds one copy, which the ranks there all use. */
#ifndef SGMC_RUN_SHARING_H
#define SGMC_RUN_SHARING_H

#include "run/team.h"

/* All of these are collective over the team. */

/* Seats the ranks, and gives them crews if a chain has more than one. */
sgmc_status sgmc_sharing_begin(sgmc_team *team, int ranks_per_chain, sgmc_error *error);
/* Frees the crews and all that was shared. It may follow a failed start, or none. */
void sgmc_sharing_end(sgmc_team *team);

/* Copies each reader's bytes to the other ranks of its shard. */
void sgmc_sharing_tell(sgmc_team *team, void *bytes, size_t size);
/* Moves each reader's arrays into memory that its node shares, copies them to the other nodes, and
 * points every rank at its node's. Null arrays, which must be null on all ranks, stay null. */
sgmc_status sgmc_sharing_spread(sgmc_team *team, const sgmc_movable *arrays, size_t count,
                                sgmc_error *error);

#endif
