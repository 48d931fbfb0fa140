#include "run/orders.h"

#include "core/random.h"

#include <math.h>
#include <string.h>

sgmc_status sgmc_orders_pass(sgmc_orders *orders, sgmc_order *order, sgmc_error *error) {
    sgmc_peers *peers = orders->peers;
    if (!peers)
        return SGMC_OK;
    uint64_t bits = 0;
    if (!isnan(orders->outcome))
        memcpy(&bits, &orders->outcome, sizeof bits);
    /* The first rank's term cancels the others' digests, if they are all its own. */
    const double digest = (double)(uint32_t)sgmc_random_mix(bits);
    double terms[] = {digest, 0, 0, 0, orders->stop};
    if (peers->index == 0) {
        terms[0] *= 1 - (double)peers->count;
        terms[1] = (double)order->chain;
        terms[2] = (double)order->moves;
        terms[3] = (double)order->filled;
    }
    sgmc_peers_sum(peers, SGMC_DOUBLE, terms, SGMC_COUNT(terms));
    *order = (sgmc_order){(size_t)terms[1], (size_t)terms[2], (size_t)terms[3]};
    orders->stop = terms[4] > 0;
    if (terms[0] == 0)
        return SGMC_OK;
    orders->peers = NULL;
    return SGMC_FAIL(error, SGMC_FAILED,
                     "the ranks of a chain have drifted apart; a plug-in must give the same result "
                     "for the same parameters on each, or run without --ranks-per-chain");
}
