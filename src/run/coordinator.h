/* Rank 0's duty: takes the chains' messages, writes the file and reports progress. It never blocks,
 * so it can be polled between the steps of a chain. */
#ifndef SGMC_RUN_COORDINATOR_H
#define SGMC_RUN_COORDINATOR_H

#include "run/message.h"
#include "run/plan.h"

/* A heading, then its body in pieces that fit MPI's int; and the coordinator's word to stop. */
enum { SGMC_TAG_HEADING, SGMC_TAG_BODY, SGMC_TAG_STOP };
enum { SGMC_PIECE_BYTES = 1 << 30 };

typedef struct sgmc_coordinator sgmc_coordinator;

/* Creates the run file. */
sgmc_status sgmc_coordinator_create(sgmc_team *team, const sgmc_plan *plan,
                                    const sgmc_monitor *monitor, sgmc_coordinator **coordinator,
                                    sgmc_error *error);

/* A message from this rank; the body is free again on return. */
void sgmc_coordinator_take(sgmc_coordinator *coordinator, const sgmc_message *message);
/* Takes what the other ranks have sent, and commits when it is time. False if there was nothing. */
bool sgmc_coordinator_poll(sgmc_coordinator *coordinator);

/* A write has failed, or a rank has quit with a chain unfinished. */
bool sgmc_coordinator_stopping(const sgmc_coordinator *coordinator);
/* Every rank has quit. */
bool sgmc_coordinator_done(const sgmc_coordinator *coordinator);

/* Commits, closes the file, frees the coordinator, and returns the first failure to write. */
sgmc_status sgmc_coordinator_finish(sgmc_coordinator *coordinator, sgmc_error *error);

#endif
