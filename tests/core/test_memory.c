/* Pools, and moving an array without room for two. */
#include "support/numbers.h"

START_TEST(memory_is_aligned_and_zero) {
    for (size_t size = 0; size < 5000000; size = 3 * size + 1) {
        const char *bytes = SGMC_TAKE(&test_pool, char, size);
        ck_assert(bytes && (uintptr_t)bytes % 64 == 0);
        for (size_t i = 0; i < size; i++)
            assert_that(bytes[i] == 0);
    }
    ck_assert_str_eq(sgmc_pool_format(&test_pool, "w%d", 12), "w12");
    ck_assert(!test_pool.failed);
}

START_TEST(a_refusal_is_remembered_until_release) {
    ck_assert_ptr_null(sgmc_pool_take(&test_pool, SIZE_MAX / 8 + 2, 8));
    ck_assert_ptr_nonnull(sgmc_pool_take(&test_pool, 1, 8));
    ck_assert(test_pool.failed);
    sgmc_pool_release(&test_pool);
    ck_assert(!test_pool.failed && !test_pool.newest);
}

START_TEST(a_move_copies_everything_and_spares_the_neighbours) {
    enum { SIZE = 5000003, MARGIN = 4099 };
    uint8_t *from = SGMC_TAKE(&test_pool, uint8_t, SIZE + 2 * MARGIN);
    uint8_t *to = SGMC_TAKE(&test_pool, uint8_t, SIZE);
    for (size_t i = 0; i < SIZE + 2 * MARGIN; i++)
        from[i] = (uint8_t)(1 + i % 251);
    sgmc_memory_move(to, from + MARGIN, SIZE);
    for (size_t i = 0; i < SIZE + 2 * MARGIN; i++)
        assert_that((i - MARGIN < SIZE ? to[i - MARGIN] : from[i]) == 1 + i % 251);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, memory_is_aligned_and_zero);
    tcase_add_test(tests, a_refusal_is_remembered_until_release);
    tcase_add_test(tests, a_move_copies_everything_and_spares_the_neighbours);
}
