/* A stable density has no closed form, and is not needed. The f nearest to the slope of its
 * negative log minimises the mean of f^2 - 2 f' (Hyvarinen, 2005), which is linear least squares.
 * The mean is an integral over the two uniform variables from which stable numbers are made. */
#include "samplers/stable.h"

#include <lapacke.h>
#include <math.h>

enum { TERMS = SGMC_SPEED_TERMS, ANGLES = 140, WAITS = 70 };
/* Of the trapezoid rule, in the angle's log odds and in the exponential variable's log. */
static const double spacing = 0.2, first_odds = -10, first_wait = -11;

typedef struct {
    double products[TERMS][TERMS], slopes[TERMS];
} equations;

static void add_point(equations *sums, double bend, double q, double weight) {
    const double r = 1 / (bend + q * q), u = 2 * bend * r - 1, shrink = 2 * q * q * r;
    double values[TERMS], power = 1, power_slope = 0;
    for (int k = 0; k < TERMS; k++) {
        values[k] = q * r * power;
        sums->slopes[k] += weight * r * ((1 - shrink) * power - shrink * (u + 1) * power_slope);
        for (int j = 0; j <= k; j++)
            sums->products[k][j] += weight * values[k] * values[j];
        power_slope = power_slope * u + power;
        power *= u;
    }
}

/* The far tail has too little mass to shape the fit, but there the speed is (index + 1) / q. */
static void pin_tail(equations *sums, double index) {
    const double weight = 1e-3;
    for (int k = 0; k < TERMS; k++) {
        sums->slopes[k] += (k % 2 ? -weight : weight) * (index + 1);
        for (int j = 0; j <= k; j++)
            sums->products[k][j] += (k + j) % 2 ? -weight : weight;
    }
}

sgmc_stable_law sgmc_stable_law_fit(double index) {
    /* Near 2 the law is Gaussian out to a few sds, and the speed turns there. */
    sgmc_stable_law law = {(float)index, .bend = (float)(1 + 12 * pow(index - 1, 2))};
    const double power = 1 - 1 / index;
    double stretches[WAITS], chances[WAITS];
    for (int j = 0; j < WAITS; j++) {
        const double wait = exp(first_wait + spacing * j);
        stretches[j] = pow(wait, power);
        chances[j] = wait * exp(-wait);
    }
    equations sums = {0};
    for (int i = 0; i < ANGLES; i++) {
        const double share = 1 / (1 + exp(-first_odds - spacing * i)), angle = M_PI_2 * share;
        const double size = sin(index * angle) * pow(index * cos(angle), -1 / index) *
                            pow(cos((index - 1) * angle), -power);
        for (int j = 0; j < WAITS; j++)
            add_point(&sums, law.bend, size * stretches[j], share * (1 - share) * chances[j]);
    }
    pin_tail(&sums, index);
    LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', TERMS, 1, *sums.products, TERMS, sums.slopes, TERMS);
    for (int k = 0; k < TERMS; k++)
        law.terms[k] = (float)sums.slopes[k];
    return law;
}
