#include "run/orders.h"
#include "support/numbers.h"
#include "support/threaded_peers.h"

#include <string.h>

/* Peer i has i values, so the first has none. */
static void join_and_pool(sgmc_peers *peers, void *context) {
    (void)context;
    const size_t index = peers->index, all = peers->count * (peers->count - 1) / 2;
    double own[MOST_PEERS], mean = 0, squares = 0;
    for (size_t i = 0; i < index; i++) {
        own[i] = 1e9 + (double)(index * (index - 1)) / 2 + (double)i;
        mean += own[i] / (double)index;
    }
    for (size_t i = 0; i < index; i++)
        squares += pow(own[i] - mean, 2);
    size_t count = index;
    const double *joined = sgmc_peers_join(peers, own, &count, sizeof *own, &test_pool);
    ck_assert_uint_eq(count, all);
    for (size_t i = 0; i < all; i++)
        ck_assert(joined[i] == 1e9 + (double)i);
    ck_assert(sgmc_peers_pool_moments(peers, 1, index, &mean, &squares));
    assert_near(mean, 1e9 + (double)(all - 1) / 2, 1e-5);
    assert_near(squares, (double)(all * (all * all - 1)) / 12, 1e-3);
    ck_assert_uint_eq(sgmc_peers_least(peers, SIZE_MAX - index), SIZE_MAX - peers->count + 1);
}

START_TEST(peers_join_and_pool_unequal_parts) {
    run_peers((size_t)_i, join_and_pool, NULL);
}
END_TEST

static void pass_orders(sgmc_peers *peers, void *context) {
    (void)context;
    const bool last = peers->index + 1 == peers->count;
    sgmc_orders orders = {peers, .outcome = 0.1, .stop = last};
    sgmc_order order = {7 + peers->index, 8, 9};
    sgmc_error error;
    assert_ok(sgmc_orders_pass(&orders, &order, &error));
    ck_assert(order.chain == 7 && order.moves == 8 && order.filled == 9 && orders.stop);
    orders.outcome = last ? nextafter(0.1, 1) : 0.1;
    ck_assert_int_eq(sgmc_orders_pass(&orders, &order, &error), SGMC_FAILED);
    ck_assert_ptr_nonnull(strstr(error.message, "drifted apart"));
}

START_TEST(an_order_reaches_all_and_finds_one_bit_of_drift) {
    run_peers((size_t)_i, pass_orders, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, peers_join_and_pool_unequal_parts, 2, MOST_PEERS);
    tcase_add_loop_test(tests, an_order_reaches_all_and_finds_one_bit_of_drift, 2, 5);
}
