/* The vector generator of every instruction set: against a plain one, and as a source of normals.
 */
#include "core/normal.h"
#include "kernels/kernels.h"
#include "support/numbers.h"

enum { DRAWS = 1 << 21, LAGS = 4 * SGMC_RANDOM_LANES };

static uint32_t rotate(uint32_t x, int bits) {
    return x << bits | x >> (32 - bits);
}

static uint32_t xoshiro(sgmc_random *random, size_t lane) {
    uint32_t(*s)[SGMC_RANDOM_LANES] = random->lanes;
    const uint32_t a = s[0][lane], b = s[1][lane], c = s[2][lane], d = s[3][lane];
    s[0][lane] = a ^ b ^ d;
    s[1][lane] = a ^ b ^ c;
    s[2][lane] = a ^ c ^ (b << 9);
    s[3][lane] = rotate(b ^ d, 11);
    return rotate(a + d, 7) + a;
}

START_TEST(the_plain_generator_gives_the_published_words) {
    static const uint32_t words[] = {641, 1573767, 3222811527, 3517856514, 836907274, 4247214768};
    sgmc_random random = {.lanes = {{1}, {2}, {3}, {4}}};
    for (size_t i = 0; i < SGMC_COUNT(words); i++)
        ck_assert_uint_eq(xoshiro(&random, 0), words[i]);
}

/* Each lane gives a sine, and a vector later its cosine. A call discards what it has left over. */
static void check_against_plain(const sgmc_kernels *set, sgmc_random *plain, size_t count) {
    float *values = random_floats(count, 0, 0);
    set->updates->normals(&test_random, count, values);
    for (size_t first = 0; first < count; first += 2 * set->lanes)
        for (size_t lane = 0; lane < set->lanes; lane++) {
            const double uniform = (float)(xoshiro(plain, lane) >> 1 | 1) * 0x1p-31;
            const uint32_t bits = xoshiro(plain, lane);
            const double radius = sqrt(-2 * log(uniform)), angle = M_PI * 0x1p-32 * (int32_t)bits;
            const double pair[] = {sin(angle), bits & 1 ? -cos(angle) : cos(angle)};
            for (size_t i = 0, at = first + lane; i < 2 && at < count; i++, at += set->lanes)
                assert_near(values[at], radius * pair[i], 2e-5 * radius);
        }
}

START_TEST(each_set_follows_the_plain_generator) {
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        sgmc_random_start(&test_random, set);
        sgmc_random plain = test_random;
        for (size_t count = 1; count < 1200; count += 1 + count / 20)
            check_against_plain(sgmc_kernels_at(set), &plain, count);
    }
}

/* With the first word of state zero, a lane's next word is the last one rotated. */
START_TEST(the_extreme_words_give_finite_normals) {
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        sgmc_random_start(&test_random, 0);
        for (size_t lane = 0; lane < SGMC_RANDOM_LANES; lane++) {
            test_random.lanes[0][lane] = 0;
            test_random.lanes[3][lane] = lane % 2 ? 0 : UINT32_MAX;
        }
        sgmc_random plain = test_random;
        check_against_plain(sgmc_kernels_at(set), &plain, 2 * SGMC_RANDOM_LANES);
    }
}

static void check_distribution(const float *z) {
    static const double moments[] = {0, 1, 0, 3}, variances[] = {1, 2, 15, 96};
    double sums[4] = {0}, beyond[2][5] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        double power = 1;
        for (int k = 0; k < 4; k++)
            sums[k] += power *= z[i];
        for (int sds = 0; sds < 5; sds++)
            beyond[z[i] > 0][sds] += fabsf(z[i]) > (float)sds;
    }
    for (int k = 0; k < 4; k++)
        assert_near(sums[k] / DRAWS, moments[k], 4.5 * sqrt(variances[k] / DRAWS));
    for (int i = 0; i < 10; i++) {
        const double expected = DRAWS * sgmc_normal_cdf(-(i % 5));
        assert_near(beyond[i / 5][i % 5], expected, 4.5 * sqrt(expected));
    }
}

/* The lags take in other lanes, a sine's own cosine, and a lane's next pair. */
static void check_independence(const float *z, size_t count) {
    for (size_t lag = 1; lag <= LAGS; lag++) {
        double values = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            values += z[i] * z[i + lag];
            squares += (z[i] * z[i] - 1) * (z[i + lag] * z[i + lag] - 1) / 2;
        }
        assert_near(values, 0, 4.5 * sqrt((double)count));
        assert_near(squares, 0, 4.5 * sqrt((double)count));
    }
}

START_TEST(draws_are_independent_standard_normals) {
    float *z = SGMC_TAKE(&test_pool, float, DRAWS);
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        sgmc_random_start(&test_random, set);
        sgmc_kernels_at(set)->updates->normals(&test_random, DRAWS, z);
        check_distribution(z);
        check_independence(z, DRAWS / 16);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_plain_generator_gives_the_published_words);
    tcase_add_test(tests, each_set_follows_the_plain_generator);
    tcase_add_test(tests, the_extreme_words_give_finite_normals);
    tcase_add_test(tests, draws_are_independent_standard_normals);
}
