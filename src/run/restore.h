/* Takes a run up again from the checkpoints in its file. */
#ifndef SGMC_RUN_RESTORE_H
#define SGMC_RUN_RESTORE_H

#include "run/chain.h"
#include "store/writer.h"

/* On rank 0. Opens the file, which stays untouched unless it holds the plan's run, and lengthens it
 * if the plan is longer. Destroy the writer even on failure. */
sgmc_status sgmc_restore_open(const sgmc_plan *plan, const sgmc_listener *listener,
                              sgmc_writer **writer, sgmc_error *error);

/* Collective. `chains` are this rank's, new and in order. Only rank 0 has a writer. */
sgmc_status sgmc_restore_chains(sgmc_team *team, const sgmc_plan *plan, sgmc_writer *writer,
                                sgmc_chain *const *chains, sgmc_error *error);

#endif
