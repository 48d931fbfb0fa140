/* The processes that share a chain, each holding some of the rows. They make the same calls in the
 * same order, and get the same bits back. Null stands for a process that holds every row. */
#ifndef SGMC_CORE_PEERS_H
#define SGMC_CORE_PEERS_H

#include "core/element.h"
#include "core/memory.h"

typedef struct sgmc_peers sgmc_peers;

/* run/ fills this. A peer may give up between two sums: the others' sums then leave their values as
 * they are, and whatever they go on to return is replaced by that peer's error. */
struct sgmc_peers {
    size_t index, count;
    /* Replaces each value by its sum over the peers, added in the order of their indices. */
    void (*sum)(sgmc_peers *peers, sgmc_element element, void *values, size_t count);
};

static inline size_t sgmc_peers_index(const sgmc_peers *peers) {
    return peers ? peers->index : 0;
}

static inline size_t sgmc_peers_count(const sgmc_peers *peers) {
    return peers ? peers->count : 1;
}

void sgmc_peers_sum(sgmc_peers *peers, sgmc_element element, void *values, size_t count);
double sgmc_peers_total(sgmc_peers *peers, double value);
/* Completes memory that the peers have filled between them, leaving zeros in the others' bits. */
void sgmc_peers_complete(sgmc_peers *peers, void *memory, size_t bytes);
/* Copies the memory of peer `from` to the others. */
void sgmc_peers_spread(sgmc_peers *peers, size_t from, void *memory, size_t bytes);
size_t sgmc_peers_least(sgmc_peers *peers, size_t value);

/* Every peer's items of `size` bytes, one peer's after another's, in `pool`; or null. `count` goes
 * in as this peer's, and comes out as their total. */
void *sgmc_peers_join(sgmc_peers *peers, const void *items, size_t *count, size_t size,
                      sgmc_pool *pool);

/* Turns each peer's `means` and sums of squared deviations [size], of its `count` values, into
 * those of all peers' values. False when out of memory. */
bool sgmc_peers_pool_moments(sgmc_peers *peers, size_t size, size_t count, double *means,
                             double *squares);

#endif
