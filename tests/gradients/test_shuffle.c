/* The order in which rows are visited. */
#include "gradients/shuffle.h"
#include "support/numbers.h"

START_TEST(each_epoch_is_a_new_permutation) {
    enum { EPOCHS = 3 };
    for (size_t rows = 1; rows < 100000; rows += rows < 70 ? 1 : rows) {
        sgmc_shuffle shuffle = sgmc_shuffle_create(rows);
        size_t *order = SGMC_TAKE(&test_pool, size_t, EPOCHS * rows), repeats = 0;
        size_t *visits = SGMC_TAKE(&test_pool, size_t, rows);
        for (size_t taken = 0, count = 0; taken < EPOCHS * rows; taken += count) {
            count = random_size(1, EPOCHS * rows - taken);
            sgmc_shuffle_take(&shuffle, &test_random, count, order + taken);
        }
        for (size_t i = 0; i < EPOCHS * rows; i++) {
            assert_that(order[i] < rows && visits[order[i]]++ == i / rows);
            repeats += i >= rows && order[i] == order[i - rows];
        }
        assert_that(repeats < 15);
    }
}

/* On a table sorted by its target, a batch's mean is as noisy as a simple random sample's. */
START_TEST(a_batch_is_like_a_random_sample) {
    enum { BATCH = 32, EPOCHS = 20000 };
    const size_t rows = (size_t[]){50, 100, 600, 4096}[_i];
    const double n = (double)rows, variance = (n + 1) * (n - BATCH) / (12 * BATCH);
    double sum = 0, squares = 0;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        sgmc_shuffle shuffle = sgmc_shuffle_create(rows);
        size_t batch[BATCH];
        sgmc_shuffle_take(&shuffle, &test_random, BATCH, batch);
        double error = -(n - 1) / 2;
        for (int i = 0; i < BATCH; i++)
            error += (double)batch[i] / BATCH;
        sum += error;
        squares += error * error;
    }
    assert_near(sum / EPOCHS, 0, 4 * sqrt(variance / EPOCHS));
    assert_near(squares / EPOCHS / variance, 1, 0.04);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_epoch_is_a_new_permutation);
    tcase_add_loop_test(tests, a_batch_is_like_a_random_sample, 0, 4);
}
