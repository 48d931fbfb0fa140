/* A chain: a walker, what is kept of it, and the messages that carry that to the coordinator. Its
 * draws depend on the plan and its own index, and not on how its work is sliced. */
#ifndef SGMC_RUN_CHAIN_H
#define SGMC_RUN_CHAIN_H

#include "run/message.h"
#include "run/orders.h"
#include "run/plan.h"

typedef struct sgmc_chain sgmc_chain;

/* The memory that every chain of the plan is sure to use. */
double sgmc_chain_least_bytes(const sgmc_plan *plan);

/* Destroy the chain even on failure. */
sgmc_status sgmc_chain_create(const sgmc_plan *plan, size_t index, sgmc_chain **created,
                              sgmc_error *error);
void sgmc_chain_destroy(sgmc_chain *chain);

/* The size of its checkpoints, which is the same for every chain of a plan. */
size_t sgmc_chain_state_bytes(const sgmc_chain *chain);
/* Puts part of a checkpoint back into a new chain. */
void sgmc_chain_restore(sgmc_chain *chain, size_t offset, size_t bytes, const void *state);
/* Follows that. `filed` says that the file already shows the chain as finished. */
void sgmc_chain_resume(sgmc_chain *chain, bool filed);

/* Works for about `seconds`, or until it has no room for another draw. Divergence is an error. */
sgmc_status sgmc_chain_advance(sgmc_chain *chain, double seconds, sgmc_orders *orders,
                               sgmc_error *error);
/* On the other ranks of its crew, carries out one of the orders that this gives. They send nothing.
 */
sgmc_status sgmc_chain_follow(sgmc_chain *chain, sgmc_order order, sgmc_orders *orders,
                              sgmc_error *error);

/* The chain stands still until it has sent a checkpoint, as it does by itself when it finishes.
 * After a halt it stays there. */
void sgmc_chain_checkpoint(sgmc_chain *chain);
void sgmc_chain_halt(sgmc_chain *chain);

/* The next message, if one is due. Its body stays put, while the chain works on, until
 * sgmc_chain_sent, and there is no other message before then. */
bool sgmc_chain_message(sgmc_chain *chain, sgmc_message *message);
void sgmc_chain_sent(sgmc_chain *chain);

/* Whether advancing would do anything, and whether the last message has been sent. */
bool sgmc_chain_can_advance(const sgmc_chain *chain);
bool sgmc_chain_done(const sgmc_chain *chain);

#endif
