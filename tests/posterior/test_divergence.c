/* Every divergence against a definition that shares no code with it: quadrature of the densities
 * in two dimensions, or a formula for that case. */
#include "support/numbers.h"

#include <sgmc/divergence.h>

enum { MOST = 4, WIDE = 300 };

typedef struct {
    double means[MOST][2], covariances[MOST][4], weights[MOST];
    sgmc_gaussian components[MOST];
    sgmc_gaussian_mixture mixture;
} plane_mixture;

static const sgmc_gaussian_mixture *random_mixture(size_t count, bool diagonal) {
    plane_mixture *made = SGMC_TAKE(&test_pool, plane_mixture, 1);
    double total = 0;
    for (size_t c = 0; c < count; c++) {
        const double x = random_between(0.6, 1.5), y = random_between(0.6, 1.5);
        double *covariance = made->covariances[c];
        covariance[0] = x * x;
        covariance[diagonal ? 1 : 3] = y * y;
        if (!diagonal)
            covariance[1] = covariance[2] = random_between(-0.7, 0.7) * x * y;
        for (int i = 0; i < 2; i++)
            made->means[c][i] = random_between(-2, 2);
        total += made->weights[c] = random_between(0.1, 1);
        made->components[c] = (sgmc_gaussian){2, made->means[c], covariance, diagonal};
    }
    for (size_t c = 0; c < count; c++)
        made->weights[c] /= total;
    made->mixture = (sgmc_gaussian_mixture){count, made->components, made->weights};
    return &made->mixture;
}

typedef struct {
    double xx, xy, yy, det;
} matrix;

static matrix matrix_of(const sgmc_gaussian *g) {
    const double *s = g->covariance, xy = g->diagonal ? 0 : s[1], yy = s[g->diagonal ? 1 : 3];
    return (matrix){s[0], xy, yy, s[0] * yy - xy * xy};
}

static double density(const sgmc_gaussian_mixture *m, double x, double y) {
    double sum = 1e-300;
    for (size_t c = 0; c < m->count; c++) {
        const matrix s = matrix_of(&m->components[c]);
        const double u = x - m->components[c].mean[0], v = y - m->components[c].mean[1];
        sum += (m->weights ? m->weights[c] : 1) / (2 * M_PI * sqrt(s.det)) *
               exp(-(s.yy * u * u - 2 * s.xy * u * v + s.xx * v * v) / (2 * s.det));
    }
    return sum;
}

typedef struct {
    double kl, jensen_shannon, root_product, product, entropy;
} integrals;

static integrals integrate(const sgmc_gaussian_mixture *first,
                           const sgmc_gaussian_mixture *second) {
    const double step = 0.25, area = step * step;
    integrals sum = {0};
    for (int i = -48; i <= 48; i++)
        for (int j = -48; j <= 48; j++) {
            const double p = density(first, i * step, j * step);
            const double q = density(second, i * step, j * step);
            sum.kl += area * p * (log(p) - log(q));
            sum.jensen_shannon += area * (p * log(2 * p / (p + q)) + q * log(2 * q / (p + q))) / 2;
            sum.root_product += area * sqrt(p) * sqrt(q);
            sum.product += area * p * q;
            sum.entropy -= area * p * log(p);
        }
    return sum;
}

static sgmc_gaussian_mixture alone(const sgmc_gaussian *component) {
    return (sgmc_gaussian_mixture){1, component, NULL};
}

START_TEST(discrete_divergences_equal_scipys) {
    const double p[] = {1, 0, 3, 4}, q[] = {0.1, 0.2, 0.3, 0.4}, apart[] = {0, 5, 0, 0};
    assert_near(sgmc_kl_discrete(4, p, q), log(1.25), 1e-15);
    assert_near(sgmc_jensen_shannon_discrete(4, p, q), 0.0748817616, 1e-10);
    assert_near(sgmc_bhattacharyya_discrete(4, p, q), -log(0.8) / 2, 1e-15);
    assert_near(sgmc_jensen_shannon_discrete(4, p, apart), M_LN2, 1e-15);
    ck_assert(sgmc_kl_discrete(4, q, p) == INFINITY);
    ck_assert(sgmc_bhattacharyya_discrete(4, p, apart) == INFINITY);
    ck_assert(isnan(sgmc_kl_discrete(2, (double[]){2, -1}, q)));
    ck_assert(isnan(sgmc_bhattacharyya_discrete(2, q, (double[]){0, 0})));
}
END_TEST

START_TEST(exponentials_and_normals_equal_quadrature) {
    for (int round = 0; round < 10; round++) {
        const double a = random_between(0.5, 3), b = random_between(0.5, 3);
        const double shift = random_between(-2, 2), step = 1e-3;
        double exponential = 0, normal = 0;
        for (int i = 0; i < 60000; i++) {
            const double x = (i + 0.5) * step, z = (x - 30) / a, w = (x - 30 - shift) / b;
            exponential += step * a * exp(-a * x) * (log(a / b) + (b - a) * x);
            normal +=
                step * exp(-z * z / 2) / (a * sqrt(2 * M_PI)) * (log(b / a) + (w * w - z * z) / 2);
        }
        assert_near(sgmc_kl_exponential(a, b), exponential, 1e-5);
        assert_near(sgmc_kl_normal(30, a, 30 + shift, b), normal, 1e-9);
    }
    assert_near(sgmc_kl_exponential(1, 1 + 0x1p-30) * 0x1p61, 1, 1e-5);
    ck_assert(isnan(sgmc_kl_exponential(0, 1)) && isnan(sgmc_kl_normal(0, 1, 0, -1)));
}
END_TEST

/* The root of a 2 x 2 matrix M has the trace sqrt(tr M + 2 sqrt(det M)). */
static double plane_wasserstein2(const sgmc_gaussian *p, const sgmc_gaussian *q) {
    const matrix a = matrix_of(p), b = matrix_of(q);
    const double root = sqrt(a.xx * b.xx + 2 * a.xy * b.xy + a.yy * b.yy + 2 * sqrt(a.det * b.det));
    return hypot(hypot(p->mean[0] - q->mean[0], p->mean[1] - q->mean[1]),
                 sqrt(a.xx + a.yy + b.xx + b.yy - 2 * root));
}

START_TEST(gaussians_equal_quadrature) {
    sgmc_error error;
    for (int round = 0; round < 12; round++) {
        const sgmc_gaussian_mixture *p = random_mixture(1, round & 1);
        const sgmc_gaussian_mixture *q = random_mixture(1, round & 2);
        const integrals exact = integrate(p, q);
        double value = 0, swapped = 0;
        assert_ok(sgmc_kl_gaussian(p->components, q->components, &value, &error));
        assert_near(value, exact.kl, 1e-6);
        assert_ok(sgmc_bhattacharyya_gaussian(p->components, q->components, &value, &error));
        assert_near(value, -log(exact.root_product), 1e-6);
        assert_ok(sgmc_wasserstein2_gaussian(p->components, q->components, &value, &error));
        assert_near(value, plane_wasserstein2(p->components, q->components), 1e-10);
        assert_ok(sgmc_jensen_shannon_mixture(p, q, 20000, &value, &error));
        assert_ok(sgmc_jensen_shannon_mixture(q, p, 20000, &swapped, &error));
        assert_near(value, exact.jensen_shannon, 0.01);
        assert_near(value, swapped, 1e-12);
    }
}
END_TEST

/* The mean of log(p / q) at a component's four sigma points. */
static double at_sigma_points(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q,
                              const sgmc_gaussian *component) {
    const matrix s = matrix_of(component);
    const double root[2][2] = {{sqrt(s.xx), s.xy / sqrt(s.xx)}, {0, sqrt(s.det / s.xx)}};
    double sum = 0;
    for (int i = 0; i < 4; i++) {
        const double reach = i & 2 ? M_SQRT2 : -M_SQRT2;
        const double x = component->mean[0] + reach * root[i & 1][0];
        const double y = component->mean[1] + reach * root[i & 1][1];
        sum += log(density(p, x, y) / density(q, x, y)) / 4;
    }
    return sum;
}

static sgmc_kl_estimates by_definition(const sgmc_gaussian_mixture *p,
                                       const sgmc_gaussian_mixture *q) {
    sgmc_kl_estimates sum = {.minimum = INFINITY};
    for (size_t a = 0; a < p->count; a++) {
        const sgmc_gaussian_mixture own = alone(&p->components[a]);
        const double weight = p->weights[a];
        double near[2] = {0, 0}, product[2] = {0, 0}, match = INFINITY, entropy = 0;
        for (size_t c = 0; c < p->count + q->count; c++) {
            const bool in_q = c >= p->count;
            const sgmc_gaussian_mixture *side = in_q ? q : p;
            const size_t index = in_q ? c - p->count : c;
            const sgmc_gaussian_mixture other = alone(&side->components[index]);
            const integrals pair = integrate(&own, &other);
            near[in_q] += side->weights[index] * exp(-pair.kl);
            product[in_q] += side->weights[index] * pair.product;
            entropy = pair.entropy;
            match = in_q ? fmin(match, pair.kl + log(weight / side->weights[index])) : match;
            sum.minimum = in_q ? fmin(sum.minimum, pair.kl) : sum.minimum;
        }
        sum.unscented += weight * at_sigma_points(p, q, &p->components[a]);
        sum.matching += weight * match;
        sum.product += weight * log(product[0] / product[1]);
        sum.variational += weight * log(near[0] / near[1]);
        sum.lower_bound += weight * (log(near[0] / product[1]) - entropy);
        sum.upper_bound += weight * (log(product[0] / near[1]) + entropy);
    }
    return sum;
}

START_TEST(mixture_approximations_follow_their_definitions) {
    sgmc_error error;
    for (int round = 0; round < 8; round++) {
        const sgmc_gaussian_mixture *p = random_mixture(random_size(1, 3), round & 1);
        const sgmc_gaussian_mixture *q = random_mixture(random_size(1, 3), round & 2);
        const sgmc_kl_estimates expected = by_definition(p, q);
        sgmc_kl_estimates kl;
        assert_ok(sgmc_kl_mixture(p, q, 1, &kl, &error));
        assert_near(kl.unscented, expected.unscented, 1e-10);
        assert_near(kl.matching, expected.matching, 1e-6);
        assert_near(kl.minimum, expected.minimum, 1e-6);
        assert_near(kl.product, expected.product, 1e-6);
        assert_near(kl.variational, expected.variational, 1e-6);
        assert_near(kl.lower_bound, fmax(expected.lower_bound, 0), 1e-6);
        assert_near(kl.upper_bound, expected.upper_bound, 1e-6);
    }
}
END_TEST

START_TEST(monte_carlo_equals_quadrature_and_lies_within_the_bounds) {
    sgmc_error error;
    double squares = 0;
    enum { ROUNDS = 60 };
    for (int round = 0; round < ROUNDS; round++) {
        const sgmc_gaussian_mixture *p = random_mixture(random_size(2, MOST), round & 1);
        const sgmc_gaussian_mixture *q = random_mixture(random_size(1, MOST), round & 2);
        const integrals exact = integrate(p, q);
        sgmc_kl_estimates kl;
        double value = 0;
        assert_ok(sgmc_kl_mixture(p, q, 4000, &kl, &error));
        assert_near(kl.monte_carlo, exact.kl, 6 * kl.monte_carlo_se + 1e-4);
        assert_that(kl.lower_bound <= kl.monte_carlo && kl.monte_carlo <= kl.upper_bound);
        assert_that(kl.lower_bound <= exact.kl && exact.kl <= kl.upper_bound);
        squares += pow((kl.monte_carlo - exact.kl) / kl.monte_carlo_se, 2);
        assert_ok(sgmc_jensen_shannon_mixture(p, q, 4000, &value, &error));
        assert_near(value, exact.jensen_shannon, 0.02);
    }
    assert_that(squares / ROUNDS > 0.2); /* the standard error is not merely large */
}
END_TEST

/* Two overlapping components in more coordinates than one piece, as variances or as matrices. */
static void make_wide(sgmc_gaussian diagonal[2], sgmc_gaussian full[2]) {
    for (int c = 0; c < 2; c++) {
        double *mean = SGMC_TAKE(&test_pool, double, WIDE);
        double *variances = SGMC_TAKE(&test_pool, double, WIDE);
        double *covariance = SGMC_TAKE(&test_pool, double, (size_t)WIDE *WIDE);
        for (size_t i = 0; i < WIDE; i++) {
            mean[i] = 1000 + random_between(-1e-7, 1e-7);
            variances[i] = covariance[i * (WIDE + 1)] = random_between(0.9e-12, 1.1e-12);
        }
        diagonal[c] = (sgmc_gaussian){WIDE, mean, variances, true};
        full[c] = (sgmc_gaussian){WIDE, mean, covariance, false};
    }
}

START_TEST(diagonal_and_full_forms_agree_in_many_dimensions) {
    sgmc_error error;
    sgmc_gaussian components[2][2][2]; /* by form and by side */
    sgmc_kl_estimates kl[2];
    for (int side = 0; side < 2; side++)
        make_wide(components[0][side], components[1][side]);
    for (int form = 0; form < 2; form++) {
        const sgmc_gaussian_mixture p = {2, components[form][0], NULL};
        const sgmc_gaussian_mixture q = {2, components[form][1], (double[]){3, 1}};
        assert_ok(sgmc_kl_mixture(&p, &q, 1000, &kl[form], &error));
        assert_that(kl[form].lower_bound <= kl[form].monte_carlo);
        assert_that(kl[form].monte_carlo <= kl[form].upper_bound);
    }
    assert_near(kl[0].monte_carlo, kl[1].monte_carlo, 9 * kl[1].monte_carlo_se);
    assert_near(kl[0].unscented, kl[1].unscented, 1e-8);
    assert_near(kl[0].product, kl[1].product, 1e-8);
    assert_near(kl[0].upper_bound, kl[1].upper_bound, 1e-8);
}
END_TEST

START_TEST(what_is_no_density_is_refused) {
    sgmc_error error;
    const double zero[] = {0, 0};
    const sgmc_gaussian unit = {2, zero, (double[]){1, 1}, true};
    const sgmc_gaussian line = {2, zero, (double[]){1, 1, 1, 1}, false};
    const sgmc_gaussian bad[] = {line,
                                 {2, zero, (double[]){1, 0}, true},
                                 {2, zero, (double[]){1, 0.5, 0, 1}, false},
                                 {2, (double[]){0, NAN}, unit.covariance, true},
                                 {1, zero, unit.covariance, true}};
    double value = 0;
    for (size_t i = 0; i < SGMC_COUNT(bad); i++) {
        ck_assert_int_eq(sgmc_kl_gaussian(&unit, &bad[i], &value, &error), SGMC_BAD_DATA);
        ck_assert(isnan(value));
    }
    assert_ok(sgmc_wasserstein2_gaussian(&unit, &line, &value, &error));
    assert_near(value, plane_wasserstein2(&unit, &line), 1e-12);
    const sgmc_gaussian_mixture p = alone(&unit), weightless = {1, &unit, zero};
    ck_assert_int_eq(sgmc_jensen_shannon_mixture(&p, &weightless, 0, &value, &error),
                     SGMC_BAD_DATA);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, discrete_divergences_equal_scipys);
    tcase_add_test(tests, exponentials_and_normals_equal_quadrature);
    tcase_add_test(tests, gaussians_equal_quadrature);
    tcase_add_test(tests, mixture_approximations_follow_their_definitions);
    tcase_add_test(tests, monte_carlo_equals_quadrature_and_lies_within_the_bounds);
    tcase_add_test(tests, diagonal_and_full_forms_agree_in_many_dimensions);
    tcase_add_test(tests, what_is_no_density_is_refused);
}
