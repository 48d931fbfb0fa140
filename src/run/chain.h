/* A chain: a walker, what is kept of it, and the messages that carry that to the coordinator. Its
 * draws depend on the plan and its own index, and not on how its work is sliced. */
#ifndef SGMC_RUN_CHAIN_H
#define SGMC_RUN_CHAIN_H

#include "run/message.h"
#include "run/plan.h"

typedef struct sgmc_chain sgmc_chain;

sgmc_status sgmc_chain_create(const sgmc_plan *plan, size_t index, sgmc_chain **chain,
                              sgmc_error *error);
void sgmc_chain_destroy(sgmc_chain *chain);

/* Works for about `seconds`, or until it has no room for another draw. Divergence is an error. */
sgmc_status sgmc_chain_advance(sgmc_chain *chain, double seconds, sgmc_error *error);

/* The next message, if one is due. Its body stays put, while the chain works on, until
 * sgmc_chain_sent, and there is no other message before then. */
bool sgmc_chain_message(sgmc_chain *chain, sgmc_message *message);
void sgmc_chain_sent(sgmc_chain *chain);

/* Whether advancing would do anything, and whether the last message has been sent. */
bool sgmc_chain_can_advance(const sgmc_chain *chain);
bool sgmc_chain_done(const sgmc_chain *chain);

#endif
