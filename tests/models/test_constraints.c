#include "models/constraints.h"
#include "support/numbers.h"

#include <lapacke.h>

enum { SPANS = 4, MOST = 5 * SPANS };

static sgmc_span spans[SPANS];

static sgmc_constraints draw_constraints(void) {
    sgmc_constraints all = {SPANS, spans, 0, 0};
    for (size_t s = 0; s < SPANS; s++) {
        const double lower = random_between(-5, 5);
        spans[s] = (sgmc_span){(sgmc_constraint)random_size(SGMC_UNCONSTRAINED, SGMC_SIMPLEX),
                               lower,
                               lower + random_between(0.1, 9),
                               random_size(2, 5),
                               all.count,
                               all.size};
        all.count += spans[s].length;
        all.size += sgmc_span_size(&spans[s]);
    }
    return all;
}

static void draw_point(double *x, double radius) {
    for (size_t i = 0; i < MOST; i++)
        x[i] = random_between(-radius, radius);
}

START_TEST(inverting_gives_the_point_back) {
    for (int trial = 0; trial < 200; trial++) {
        const sgmc_constraints all = draw_constraints();
        double x[MOST], back[MOST], theta[MOST], notes[2 * MOST];
        draw_point(x, 4);
        sgmc_constraints_apply(&all, x, theta, notes);
        assert_that(sgmc_constraints_invert(&all, theta, back) == all.count);
        for (size_t i = 0; i < all.size; i++)
            assert_near(back[i], x[i], 1e-9);
    }
}
END_TEST

START_TEST(far_points_stay_strictly_inside) {
    for (int trial = 0; trial < 200; trial++) {
        const sgmc_constraints all = draw_constraints();
        double x[MOST], theta[MOST], notes[2 * MOST];
        draw_point(x, 600);
        assert_that(isfinite(sgmc_constraints_apply(&all, x, theta, notes)));
        assert_that(sgmc_constraints_invert(&all, theta, x) == all.count);
    }
}
END_TEST

/* Of the map to the parameters that are free: all but a simplex's last. */
static double log_determinant(const sgmc_constraints *all, double *x) {
    double matrix[MOST * MOST], above[MOST], below[MOST], notes[2 * MOST], sum = 0;
    lapack_int pivots[MOST];
    const int n = (int)all->size;
    for (int j = 0; j < n; j++) {
        x[j] += 1e-5;
        sgmc_constraints_apply(all, x, above, notes);
        x[j] -= 2e-5;
        sgmc_constraints_apply(all, x, below, notes);
        x[j] += 1e-5;
        for (int i = 0; i < n; i++) {
            const size_t k = sgmc_constraints_parameter(all, (size_t)i);
            matrix[j * n + i] = (above[k] - below[k]) / 2e-5;
        }
    }
    LAPACKE_dgetrf(LAPACK_COL_MAJOR, n, n, matrix, n, pivots);
    for (int i = 0; i < n; i++)
        sum += log(fabs(matrix[i * n + i]));
    return sum;
}

START_TEST(the_jacobian_is_the_maps) {
    for (int trial = 0; trial < 100; trial++) {
        const sgmc_constraints all = draw_constraints();
        double x[2][MOST], theta[MOST], notes[2 * MOST], gaps[2];
        for (int k = 0; k < 2; k++) {
            draw_point(x[k], 2);
            gaps[k] =
                sgmc_constraints_apply(&all, x[k], theta, notes) - log_determinant(&all, x[k]);
        }
        assert_near(gaps[0], gaps[1], 1e-5);
    }
}
END_TEST

static double linear_energy(const sgmc_constraints *all, const double *x, const double *slopes) {
    double theta[MOST], notes[2 * MOST];
    double energy = -0.7 * sgmc_constraints_apply(all, x, theta, notes);
    for (size_t i = 0; i < all->count; i++)
        energy += slopes[i] * theta[i];
    return energy;
}

START_TEST(gradients_match_differences) {
    for (int trial = 0; trial < 100; trial++) {
        const sgmc_constraints all = draw_constraints();
        double x[MOST], slopes[MOST], theta[MOST], notes[2 * MOST], pulled[MOST];
        draw_point(x, 2);
        draw_point(slopes, 3);
        sgmc_constraints_apply(&all, x, theta, notes);
        sgmc_constraints_pull_back(&all, theta, notes, slopes, 0.7, pulled);
        for (size_t i = 0; i < all.size; i++) {
            x[i] += 1e-5;
            const double above = linear_energy(&all, x, slopes);
            x[i] -= 2e-5;
            assert_near(pulled[i], (above - linear_energy(&all, x, slopes)) / 2e-5, 1e-6);
            x[i] += 1e-5;
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, inverting_gives_the_point_back);
    tcase_add_test(tests, far_points_stay_strictly_inside);
    tcase_add_test(tests, the_jacobian_is_the_maps);
    tcase_add_test(tests, gradients_match_differences);
}
