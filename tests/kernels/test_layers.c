/* The layer kernels of every instruction set, on ragged shapes, against OpenBLAS and plain loops.
 */
#include "kernels/kernels.h"
#include "support/numbers.h"

#include <cblas.h>

enum { SHAPES = 150 };

static size_t padded(size_t count) {
    return sgmc_round_up(count, SGMC_PADDING);
}

static size_t c_size(const sgmc_product *p) {
    return (p->m - 1) * p->c_row + padded(p->n);
}

/* Half of all factors are dense. The rest have zeros, from a few to all. */
static float *random_factor(size_t count, double reach) {
    float *values = random_floats(count, -reach, reach);
    const double density = random_between(-0.1, 1.9);
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(0, 1) < density ? values[i] : 0;
    return values;
}

/* The padding of `b` is NaN, which must reach no result. Fills expected[m][n]. */
static sgmc_product random_product(bool tight, float **expected) {
    const size_t most = (size_t[]){20, 20, 140, 300}[random_size(0, 3)];
    const size_t m = random_size(1, most), n = random_size(1, most);
    /* Some are large enough to be packed. */
    const size_t k = random_size(0, 2) ? random_size(1, 70) : 40000 / SGMC_MAX(m, 30) + m % 7;
    const bool transposed = random_size(0, 1);
    const size_t lead = (transposed ? m : k) + random_size(0, 3), b_row = padded(n + n % 20);
    const size_t a_size = transposed ? (k - 1) * lead + m : (m - 1) * lead + k;
    const double reach = 2 / sqrt((double)k);
    float *b = random_factor(k * b_row, 1);
    for (size_t i = 0; i < k * b_row; i++)
        b[i] = i % b_row < n ? b[i] : NAN;
    sgmc_product p = {.m = m,
                      .n = n,
                      .k = k,
                      .a = random_factor(a_size, reach),
                      .b = b,
                      .a_row = transposed ? 1 : lead,
                      .a_step = transposed ? lead : 1,
                      .b_row = b_row,
                      .c_row = tight ? n : padded(n + m % 20)};
    p.packed = transposed && random_size(0, 3) ? random_floats(SGMC_PACKED_ROWS * k, 0, 0) : NULL;
    p.c = random_floats(c_size(&p), -1, 1);
    *expected = random_floats(m * n, 0, 0);
    cblas_sgemm(CblasRowMajor, transposed ? CblasTrans : CblasNoTrans, CblasNoTrans, (int)m, (int)n,
                (int)k, 1, p.a, (int)lead, b, (int)b_row, 0, *expected, (int)n);
    return p;
}

static void check_multiply(const sgmc_layer_kernels *kernels) {
    float *expected = NULL;
    const sgmc_product p = random_product(random_size(0, 1), &expected);
    kernels->multiply(&p);
    for (size_t i = 0; i < p.m * p.n; i++)
        assert_near(p.c[i / p.n * p.c_row + i % p.n], expected[i], 1e-5);
}

static double activate(sgmc_activation activation, double x) {
    return activation == SGMC_RELU   ? fmax(x, 0)
           : activation == SGMC_TANH ? tanh(x)
           : activation == SGMC_SILU ? x / (1 + exp(-x))
                                     : x;
}

static void check_forward(const sgmc_layer_kernels *kernels) {
    const sgmc_activation f = random_size(SGMC_IDENTITY, SGMC_SILU);
    const double reach = random_size(0, 3) ? 1 : 200;
    float *expected = NULL;
    const sgmc_product p = random_product(false, &expected);
    float *bias = random_floats(p.m, -reach, reach);
    float *slopes = f == SGMC_SILU ? random_floats(c_size(&p), 0, 0) : NULL;
    kernels->forward(&p, bias, f, slopes);
    for (size_t i = 0; i < p.m * p.n; i++) {
        const size_t at = i / p.n * p.c_row + i % p.n;
        const double x = (double)expected[i] + bias[i / p.n];
        assert_near(p.c[at], activate(f, x), 1e-5 + 5e-6 * fabs(x));
        if (slopes)
            assert_near(slopes[at], (activate(f, x + 1e-4) - activate(f, x - 1e-4)) / 2e-4, 1e-5);
    }
}

static void check_backward(const sgmc_layer_kernels *kernels) {
    const sgmc_activation f = random_size(SGMC_RELU, SGMC_SILU);
    float *expected = NULL;
    const sgmc_product p = random_product(false, &expected);
    for (size_t i = 0; i < c_size(&p) && f == SGMC_RELU; i++)
        p.c[i] = fmaxf(p.c[i], 0);
    const float *saved = copy_floats(p.c, c_size(&p));
    kernels->backward(&p, f, random_size(0, 1) ? saved : p.c);
    for (size_t i = 0; i < p.m * p.n; i++) {
        const size_t at = i / p.n * p.c_row + i % p.n;
        const double y = saved[at], slope = f == SGMC_RELU ? y > 0 : f == SGMC_TANH ? 1 - y * y : y;
        assert_near(p.c[at], expected[i] * slope, 1e-5);
    }
}

static void check_transpose_and_sums(const sgmc_layer_kernels *kernels) {
    const size_t rows = random_size(1, 70), columns = random_size(1, 70);
    const size_t from_row = padded(columns + rows % 20), to_row = padded(rows + columns % 20);
    float *from = random_floats(padded(rows) * from_row, -1, 1);
    float *to = random_floats(padded(columns) * to_row, 0, 0), *sums = random_floats(rows, 5, 6);
    for (size_t i = 0; i < rows * from_row; i++)
        from[i] = i % from_row < columns ? from[i] : 0;
    kernels->transpose(rows, columns, from, from_row, to, to_row);
    kernels->sum_rows(rows, columns, from, from_row, sums);
    for (size_t i = 0; i < rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < columns; j++) {
            assert_that(to[j * to_row + i] == from[i * from_row + j]);
            sum += from[i * from_row + j];
        }
        assert_near(sums[i], sum, 1e-5);
    }
}

static void (*const checks[])(const sgmc_layer_kernels *) = {
    check_multiply, check_forward, check_backward, check_transpose_and_sums};

START_TEST(each_set_matches_the_reference) {
    ck_assert_ptr_nonnull(sgmc_kernels_best());
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (int shape = 0; shape < SHAPES; shape++) {
            checks[_i](sgmc_kernels_at(set)->layers);
            sgmc_pool_release(&test_pool);
        }
}

/* A chain's divergence is seen only if no activation swallows a NaN. */
START_TEST(a_nan_passes_through_every_activation) {
    float nan = NAN, bias = 0, slopes[SGMC_PADDING], c[SGMC_PADDING], b[SGMC_PADDING] = {1};
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        sgmc_kernels_at(set)->layers->forward(
            &(sgmc_product){1, 1, 1, &nan, b, c, 1, 1, SGMC_PADDING, .c_row = SGMC_PADDING}, &bias,
            _i, slopes);
        ck_assert_float_nan(c[0]);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_set_matches_the_reference, 0, SGMC_COUNT(checks));
    tcase_add_loop_test(tests, a_nan_passes_through_every_activation, SGMC_IDENTITY, SGMC_SILU + 1);
}
