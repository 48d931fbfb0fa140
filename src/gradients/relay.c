#include "gradients/relay.h"

#include <string.h>

/* Pieces are summed once they hold this many floats: few exchanges, and each within the cache. */
enum { ENOUGH_FLOATS = 1 << 15, MOST_PIECES = 64 };

struct sgmc_relay {
    sgmc_peers *peers;
    sgmc_sink *sink;
    void *context;
    float *values;
    size_t used, piece_count;
    sgmc_piece pieces[MOST_PIECES];
};

sgmc_relay *sgmc_relay_create(sgmc_peers *peers, size_t size, sgmc_sink *sink, void *context,
                              sgmc_pool *pool) {
    sgmc_relay *relay = SGMC_TAKE(pool, sgmc_relay, 1);
    if (relay)
        *relay =
            (sgmc_relay){peers, sink, context,
                         .values = SGMC_TAKE(pool, float, ENOUGH_FLOATS + size + 2 * peers->count)};
    return relay;
}

static void hand_on(sgmc_relay *r) {
    sgmc_peers_sum(r->peers, SGMC_FLOAT, r->values, r->used);
    for (size_t i = 0; i < r->piece_count; i++)
        r->sink(r->context, &r->pieces[i]);
    r->used = r->piece_count = 0;
}

void sgmc_relay_take(void *relay, const sgmc_piece *piece) {
    sgmc_relay *r = relay;
    sgmc_piece *copy = &r->pieces[r->piece_count++];
    *copy = *piece;
    copy->gradient = memcpy(r->values + r->used, piece->gradient, piece->count * sizeof(float));
    r->used += piece->count;
    if (r->used >= ENOUGH_FLOATS || r->piece_count == MOST_PIECES)
        hand_on(r);
}

/* The losses go with the last pieces. Each has two floats of its own, which keep its digits. */
double sgmc_relay_finish(sgmc_relay *r, double loss) {
    const size_t count = 2 * r->peers->count;
    float *losses = memset(r->values + r->used, 0, count * sizeof(float));
    float *own = losses + 2 * r->peers->index;
    own[0] = (float)loss;
    own[1] = (float)(loss - own[0]);
    r->used += count;
    hand_on(r);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += losses[i];
    return sum;
}
