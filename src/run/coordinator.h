/* Rank 0's duty: takes the chains' messages, writes the file and reports progress. It never blocks,
 * so it can be polled between the steps of a chain. */
#ifndef SGMC_RUN_COORDINATOR_H
#define SGMC_RUN_COORDINATOR_H

#include "run/message.h"
#include "run/plan.h"
#include "store/writer.h"

typedef struct sgmc_coordinator sgmc_coordinator;

/* `writer` must outlive the coordinator. */
sgmc_status sgmc_coordinator_create(sgmc_team *team, const sgmc_plan *plan, sgmc_writer *writer,
                                    const sgmc_monitor *monitor, sgmc_coordinator **coordinator,
                                    sgmc_error *error);

/* A message from this rank; the body is free again on return. */
void sgmc_coordinator_take(sgmc_coordinator *coordinator, const sgmc_message *message);
/* Takes what the other ranks have sent, and commits when it is time. False if there was nothing. */
bool sgmc_coordinator_poll(sgmc_coordinator *coordinator);

/* Tells every rank to stop, as it does by itself when a write has failed, or a rank has quit with a
 * chain unfinished. */
void sgmc_coordinator_stop(sgmc_coordinator *coordinator);
bool sgmc_coordinator_stopping(const sgmc_coordinator *coordinator);
/* Every rank has quit. */
bool sgmc_coordinator_done(const sgmc_coordinator *coordinator);

/* Commits. Returns the first failure to write, or else SGMC_STOPPED if a
 * chain is unfinished. */
sgmc_status sgmc_coordinator_finish(sgmc_coordinator *coordinator, sgmc_error *error);
/* Accepts null. */
void sgmc_coordinator_destroy(sgmc_coordinator *coordinator);

#endif
