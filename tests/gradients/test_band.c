#include "gradients/band.h"
#include "support/numbers.h"

#include <string.h>

enum { SIZE = 90, WORDS = SIZE / 64 + 1 };

static uint64_t links[SIZE][WORDS];
static double dense[SIZE][SIZE];

static void link_pair(size_t i, size_t j) {
    links[i][j / 64] |= (uint64_t)1 << j % 64;
    links[j][i / 64] |= (uint64_t)1 << i % 64;
    dense[i][j] = dense[j][i] = random_between(-1, 1);
}

/* A chain of that reach and some hubs, with the coordinates shuffled. */
static sgmc_band draw_matrix(size_t reach, size_t hubs, double **packed) {
    size_t name[SIZE];
    for (size_t i = 0; i < SIZE; i++) {
        const size_t other = random_size(0, i);
        name[i] = other == i ? i : name[other];
        name[other] = i;
    }
    memset(links, 0, sizeof links);
    memset(dense, 0, sizeof dense);
    for (size_t i = 0; i < SIZE; i++) {
        dense[i][i] = SIZE;
        for (size_t j = 0; j < i; j++)
            if (j < hubs || i - j <= reach)
                link_pair(name[i], name[j]);
    }
    const sgmc_band band = sgmc_band_cover(SIZE, links[0], &test_pool);
    *packed = SGMC_TAKE(&test_pool, double, sgmc_band_entries(&band));
    for (size_t i = 0; i < SIZE; i++)
        for (size_t j = sgmc_band_first(&band, i); j <= i; j++)
            (*packed)[sgmc_band_row(&band, i) + j] = dense[band.order[i]][band.order[j]];
    return band;
}

START_TEST(a_cover_finds_the_hidden_shape) {
    double *packed = NULL;
    for (size_t reach = 0; reach < 4; reach++)
        for (size_t hubs = 0; hubs < 4; hubs++) {
            const sgmc_band band = draw_matrix(reach, hubs, &packed);
            assert_that(band.banded == SIZE - hubs && band.width == reach);
        }
}
END_TEST

START_TEST(operations_match_the_dense_matrix) {
    for (int trial = 0; trial < 40; trial++) {
        double *packed = NULL, v[SIZE], expected[SIZE] = {0}, work[SIZE], scratch[2 * SIZE];
        const sgmc_band band =
            draw_matrix(random_size(0, trial % 2 ? 5 : 60), random_size(0, 20), &packed);
        for (size_t j = 0; j < SIZE; j++) {
            work[j] = v[j] = random_between(-1, 1);
            for (size_t i = 0; i < SIZE; i++)
                expected[i] += dense[i][j] * v[j];
        }
        sgmc_band_apply(&band, packed, SGMC_BAND_SYMMETRIC_TIMES, work, scratch);
        for (size_t i = 0; i < SIZE; i++)
            assert_near(work[i], expected[i], 1e-10);
        assert_that(isfinite(sgmc_band_factor(&band, packed)));
        sgmc_band_apply(&band, packed, SGMC_BAND_SOLVE, work, scratch);
        sgmc_band_apply(&band, packed, SGMC_BAND_TRANSPOSED_SOLVE, work, scratch);
        for (size_t i = 0; i < SIZE; i++)
            assert_near(work[i], v[i], 1e-10);
        sgmc_band_apply(&band, packed, SGMC_BAND_TRANSPOSED_TIMES, work, scratch);
        sgmc_band_apply(&band, packed, SGMC_BAND_TIMES, work, scratch);
        for (size_t i = 0; i < SIZE; i++)
            assert_near(work[i], expected[i], 1e-10);
    }
}
END_TEST

START_TEST(an_indefinite_matrix_has_no_factor) {
    const sgmc_band band = sgmc_band_create(2, 0, &test_pool);
    assert_that(isnan(sgmc_band_factor(&band, (double[]){1, 2, 1})));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_cover_finds_the_hidden_shape);
    tcase_add_test(tests, operations_match_the_dense_matrix);
    tcase_add_test(tests, an_indefinite_matrix_has_no_factor);
}
