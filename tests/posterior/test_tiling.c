#include "core/random.h"
#include "posterior/tiling.h"
#include "support/suite.h"

#include <math.h>
#include <stdbool.h>

static sgmc_random generator;

static size_t up_to(double limit) {
    return (size_t)pow(limit, sgmc_random_uniform(&generator));
}

START_TEST(the_budget_is_kept_and_used) {
    sgmc_random_start(&generator, 1);
    for (int trial = 0; trial < 5000; trial++) {
        sgmc_workload work = {up_to(1e8), 8 * up_to(1e6), up_to(1e6), 8 * up_to(1e7),
                              .threads = up_to(100)};
        size_t budget = up_to(1e4) << 20;
        sgmc_tiling tiling = sgmc_tiling_choose(work, budget);
        ck_assert(tiling.strip >= 1 && tiling.tile >= 1 && tiling.tile % tiling.strip == 0);
        ck_assert(tiling.block >= 1 && tiling.block <= work.draws);
        if (work.row_bytes > budget / 2 || work.draw_bytes > budget / 2)
            continue;
        ck_assert_uint_le(tiling.tile * work.row_bytes + tiling.block * work.draw_bytes, budget);
        bool rereads = tiling.block < work.draws && tiling.tile < work.rows;
        if (rereads) {
            ck_assert_uint_gt(work.draws * work.draw_bytes, budget / 4);
            ck_assert_uint_ge(tiling.tile * work.row_bytes, budget / 4);
        }
    }
}
END_TEST

START_TEST(class_sums_read_a_huge_run_once) {
    sgmc_workload work = {
        .rows = 1000000, .row_bytes = 96, .draws = 10000, .draw_bytes = 10 << 20, .threads = 4};
    ck_assert_uint_ge(sgmc_tiling_choose(work, 1 << 30).tile, work.rows);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_budget_is_kept_and_used);
    tcase_add_test(tests, class_sums_read_a_huge_run_once);
}
