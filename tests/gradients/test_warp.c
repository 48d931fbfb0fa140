/* Warps against densities whose quantiles are known. */
#include "core/normal.h"
#include "gradients/warp.h"
#include "support/numbers.h"

typedef enum { NORMAL, LAPLACE, CAUCHY, LOG_EXPONENTIAL, LAWS, FLAT, ONE_SIDED } law;
static const double location = 1000, scale = 1e-3;

static double energy(void *context, double x) {
    const double z = (x - location) / scale;
    switch (*(law *)context) {
    case NORMAL:
        return z * z / 2;
    case LAPLACE:
        return fabs(z);
    case CAUCHY:
        return log1p(z * z);
    case LOG_EXPONENTIAL:
        return exp(z) - z;
    case ONE_SIDED:
        return log1p(exp(z));
    default:
        return 0;
    }
}

static double distribution(law which, double z) {
    return which == NORMAL    ? sgmc_normal_cdf(z)
           : which == LAPLACE ? 0.5 - copysign(0.5, z) * expm1(-fabs(z))
           : which == CAUCHY  ? 0.5 + atan(z) / M_PI
                              : -expm1(-exp(z));
}

/* The start is off the mode, and the guess at the width is out by a factor of 100 either way. */
START_TEST(a_warp_carries_normal_quantiles_to_the_density) {
    law which = _i % LAWS;
    static sgmc_warp warp;
    ck_assert(sgmc_warp_fit(&warp, energy, &which, location + 0.7 * scale,
                            scale * (_i < LAWS ? 0.01 : 100)));
    double last = -INFINITY;
    for (int step = -800; step <= 800; step++) {
        const double u = 0.01 * step, h = 1e-5;
        const sgmc_warped at = sgmc_warp_apply(&warp, u), next = sgmc_warp_apply(&warp, u + h);
        assert_that(at.x > last && at.slope > 0);
        last = at.x;
        assert_near((next.x - at.x) / h, at.slope, 1e-3 * at.slope);
        if (fabs(u) <= 3.5)
            assert_near(sgmc_normal_quantile(distribution(which, (at.x - location) / scale)), u,
                        5e-3);
    }
}

START_TEST(an_improper_density_has_no_warp) {
    static sgmc_warp warp;
    ck_assert(!sgmc_warp_fit(&warp, energy, &(law){_i}, location, scale));
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_warp_carries_normal_quantiles_to_the_density, 0, 2 * LAWS);
    tcase_add_loop_test(tests, an_improper_density_has_no_warp, FLAT, ONE_SIDED + 1);
}
