/* The batch kernels of every instruction set, on ragged shapes, against plain loops. */
#include "kernels/kernels.h"
#include "support/numbers.h"

/* Doubles are Unix times, whose spread a float would lose. */
static void check_gather(const sgmc_batch_kernels *kernels) {
    enum { ROWS = 30, MOST = 2100 };
    static uint8_t bytes[ROWS * MOST];
    static float singles[ROWS * MOST];
    static double times[ROWS * MOST], doubles[ROWS * (MOST + 1)], center[MOST], factor[MOST];
    const size_t type = random_size(0, 2), count = random_size(1, ROWS);
    const sgmc_scaling s = {(sgmc_element[]){SGMC_BYTE, SGMC_FLOAT, SGMC_DOUBLE}[type],
                            (void *[]){bytes, singles, times}[type],
                            random_size(1, count % 3 ? 20 : MOST), center, factor};
    const double origin = s.element == SGMC_DOUBLE ? 1.7e9 : 0;
    const size_t row_size = sgmc_round_up(s.width, SGMC_PADDING);
    size_t rows[ROWS];
    for (size_t i = 0; i < ROWS * s.width; i++)
        times[i] = origin + (singles[i] = bytes[i] = (uint8_t)random_size(0, 255));
    for (size_t j = 0; j < s.width; j++) {
        center[j] = origin + random_between(0, 255);
        factor[j] = random_between(0.005, 0.02);
    }
    for (size_t i = 0; i < count; i++)
        rows[i] = random_size(0, ROWS - 1);
    float *floats = random_floats(count * row_size, 0, 0);
    kernels->gather_floats(&s, count, rows, floats, row_size);
    kernels->gather_doubles(&s, count, rows, doubles, s.width + 1);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < s.width; j++) {
            const double expected = (times[rows[i] * s.width + j] - center[j]) * factor[j];
            assert_near(floats[i * row_size + j], expected, 2e-6);
            assert_near(doubles[i * (s.width + 1) + j], expected, 1e-14);
        }
}

/* The baseline is the reference, so that the order of rows is the same on every processor. */
static void check_permute(const sgmc_batch_kernels *kernels) {
    sgmc_grid grid = {(int32_t)random_size(1, 40), .width = (int32_t)random_size(1, 70)};
    for (int i = 0; i < SGMC_GRID_KEYS; i++)
        grid.keys[i] = (uint32_t)sgmc_random_bits(&test_random);
    size_t last = 0;
    while (sgmc_kernels_at(last + 1))
        last++;
    bool taken[40][70] = {0};
    int32_t y[2][SGMC_PERMUTED], x[2][SGMC_PERMUTED];
    for (int32_t line = 0; line < grid.height; line++)
        for (int32_t column = 0; column < grid.width; column += SGMC_PERMUTED) {
            kernels->permute(&grid, line, column, y[0], x[0]);
            sgmc_kernels_at(last)->batches->permute(&grid, line, column, y[1], x[1]);
            for (int j = 0; j < SGMC_MIN(SGMC_PERMUTED, grid.width - column); j++) {
                assert_that(y[0][j] == y[1][j] && y[0][j] >= 0 && y[0][j] < grid.height);
                assert_that(x[0][j] == x[1][j] && x[0][j] >= 0 && x[0][j] < grid.width);
                assert_that(!taken[y[0][j]][x[0][j]]);
                taken[y[0][j]][x[0][j]] = true;
            }
        }
}

START_TEST(each_set_matches_the_reference) {
    ck_assert_ptr_nonnull(sgmc_kernels_best());
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (int shape = 0; shape < 150; shape++) {
            check_gather(sgmc_kernels_at(set)->batches);
            check_permute(sgmc_kernels_at(set)->batches);
            sgmc_pool_release(&test_pool);
        }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_set_matches_the_reference);
}
