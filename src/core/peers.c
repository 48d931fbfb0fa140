#include "core/peers.h"

#include "core/moments.h"

#include <string.h>

void sgmc_peers_sum(sgmc_peers *peers, sgmc_element element, void *values, size_t count) {
    if (peers && count)
        peers->sum(peers, element, values, count);
}

double sgmc_peers_total(sgmc_peers *peers, double value) {
    sgmc_peers_sum(peers, SGMC_DOUBLE, &value, 1);
    return value;
}

void sgmc_peers_complete(sgmc_peers *peers, void *memory, size_t bytes) {
    sgmc_peers_sum(peers, SGMC_BYTE, memory, bytes);
}

void sgmc_peers_spread(sgmc_peers *peers, size_t from, void *memory, size_t bytes) {
    if (sgmc_peers_index(peers) != from)
        memset(memory, 0, bytes);
    sgmc_peers_complete(peers, memory, bytes);
}

size_t sgmc_peers_least(sgmc_peers *peers, size_t value) {
    size_t least = value;
    for (size_t from = 0; from < sgmc_peers_count(peers); from++) {
        size_t theirs = value;
        sgmc_peers_spread(peers, from, &theirs, sizeof theirs);
        least = SGMC_MIN(least, theirs);
    }
    return least;
}

void *sgmc_peers_join(sgmc_peers *peers, const void *items, size_t *count, size_t size,
                      sgmc_pool *pool) {
    const size_t own = *count;
    size_t *counts = SGMC_TAKE(pool, size_t, sgmc_peers_count(peers)), before = 0;
    if (!counts)
        return NULL;
    counts[sgmc_peers_index(peers)] = own;
    sgmc_peers_complete(peers, counts, sgmc_peers_count(peers) * sizeof *counts);
    *count = 0;
    for (size_t i = 0; i < sgmc_peers_count(peers); i++) {
        before += i < sgmc_peers_index(peers) ? counts[i] : 0;
        *count += counts[i];
    }
    char *joined = sgmc_pool_take(pool, *count, size);
    if (!joined)
        return NULL;
    if (own)
        memcpy(joined + before * size, items, own * size);
    sgmc_peers_complete(peers, joined, *count * size);
    return joined;
}

bool sgmc_peers_pool_moments(sgmc_peers *peers, size_t size, size_t count, double *means,
                             double *squares) {
    if (!peers)
        return true;
    sgmc_pool pool = {0};
    double *own = SGMC_TAKE(&pool, double, 2 * size + 1);
    double *theirs = SGMC_TAKE(&pool, double, 2 * size + 1);
    const bool taken = !pool.failed;
    if (taken) {
        memcpy(own, means, size * sizeof(double));
        sgmc_moments_variance(size, count, squares, own + size);
        own[2 * size] = (double)count;
        memset(means, 0, size * sizeof(double));
        memset(squares, 0, size * sizeof(double));
    }
    for (size_t from = 0, pooled = 0; from < peers->count && taken; from++) {
        memcpy(theirs, own, (2 * size + 1) * sizeof(double));
        sgmc_peers_spread(peers, from, theirs, (2 * size + 1) * sizeof(double));
        sgmc_moments_merge(size, pooled, means, squares, (uint64_t)theirs[2 * size], theirs,
                           theirs + size);
        pooled += (size_t)theirs[2 * size];
    }
    sgmc_pool_release(&pool);
    return taken;
}
