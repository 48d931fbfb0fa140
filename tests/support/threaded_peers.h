/* Peers that are threads of one process. */
#ifndef SGMC_TESTS_SUPPORT_THREADED_PEERS_H
#define SGMC_TESTS_SUPPORT_THREADED_PEERS_H

#include "core/peers.h"

enum { MOST_PEERS = 8 };

/* Runs `work` once for each of `count` peers, and waits for all. Once one has returned, the others'
 * sums do nothing. They take turns from sum to sum, so `work` need not be safe for threads. */
void run_peers(size_t count, void (*work)(sgmc_peers *peers, void *context), void *context);

#endif
