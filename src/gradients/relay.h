/* Stands between a model and a sink where peers share the rows: gathers the pieces of this peer's
 * gradient, and hands on those of the sum. Every peer must give it the same pieces. */
#ifndef SGMC_GRADIENTS_RELAY_H
#define SGMC_GRADIENTS_RELAY_H

#include "models/network.h"

typedef struct sgmc_relay sgmc_relay;

/* No piece is longer than `size`. Check the pool afterwards. */
sgmc_relay *sgmc_relay_create(sgmc_peers *peers, size_t size, sgmc_sink *sink, void *context,
                              sgmc_pool *pool);
/* A sink, whose context is the relay. */
void sgmc_relay_take(void *relay, const sgmc_piece *piece);
/* Hands on what is left, and returns the sum of the peers' losses. */
double sgmc_relay_finish(sgmc_relay *relay, double loss);

#endif
