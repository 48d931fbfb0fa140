/* A mixture's continuous ranked probability score, by adaptive quadrature. Its cost is linear in
 * the draws, where the closed form has a term for each pair of them. */
#include "posterior/mixture.h"

#include <math.h>

enum { MAX_PANELS = 1024 };

/* Of the whole score. The estimates are cautious: a smooth mixture comes out far closer. */
static const double TOLERANCE = 2e-4;
static const double REACH = 5.5;

/* The integrand is (F - step)^2, monotone on each side of the observed value. A rule that includes
 * its end points therefore cannot overlook a narrow component. */
typedef struct {
    double step, low, high;
    double at_low, at_middle, at_high;
    double integral, error;
} panel;

static double integrand(const sgmc_mixture *mixture, double step, double x) {
    double gap = sgmc_mixture_at(mixture, x).cdf - step;
    return gap * gap;
}

/* The seven-point Kronrod extension of Gauss-Lobatto (Gander and Gautschi, 2000). Its error is
 * judged by two combinations that vanish on quartics, since one alone can vanish by accident. */
static panel measure(const sgmc_mixture *mixture, double step, sgmc_interval span, double at_low,
                     double at_high) {
    double half = (span.high - span.low) / 2, middle = span.low + half;
    double outer = sqrt(2.0 / 3), inner = sqrt(1.0 / 5);
    double offsets[] = {-outer, -inner, 0, inner, outer}, at[SGMC_COUNT(offsets)];
    for (size_t i = 0; i < SGMC_COUNT(offsets); i++)
        at[i] = integrand(mixture, step, middle + half * offsets[i]);
    double at_ends = at_low + at_high, at_outer = at[0] + at[4], at_inner = at[1] + at[3];
    double mean = (77 * at_ends + 432 * at_outer + 625 * at_inner + 672 * at[2]) / 2940;
    double even = mean - (at_ends + 5 * at_inner) / 12;
    double odd =
        7 * (at_high - at_low) - 12 / outer * (at[4] - at[0]) + 5 / inner * (at[3] - at[1]);
    double error = fabs(even) + fabs(odd) / 256;
    return (panel){step,  span.low, span.high,       at_low,
                   at[2], at_high,  2 * half * mean, 2 * half * error};
}

/* Halves the worst panel until the errors are small beside the sum, which starts at `known`. */
static double refine(const sgmc_mixture *mixture, panel *panels, size_t count, double known) {
    for (;; count++) {
        double total = known, error = 0;
        panel *worst = panels;
        for (size_t i = 0; i < count; i++) {
            total += panels[i].integral;
            error += panels[i].error;
            worst = panels[i].error > worst->error ? &panels[i] : worst;
        }
        if (error <= TOLERANCE * total || count == MAX_PANELS)
            return total;
        panel whole = *worst;
        double middle = whole.low + (whole.high - whole.low) / 2;
        *worst = measure(mixture, whole.step, (sgmc_interval){whole.low, middle}, whole.at_low,
                         whole.at_middle);
        panels[count] = measure(mixture, whole.step, (sgmc_interval){middle, whole.high},
                                whole.at_middle, whole.at_high);
    }
}

/* For counts, the ends and `split` are halves, and the Euler-Maclaurin term turns the integral
 * into the sum over the whole numbers between them. */
static double integrate(const sgmc_mixture *mixture, sgmc_interval span, double split,
                        double known) {
    double edges[3] = {span.low, fmin(fmax(split, span.low), span.high), span.high};
    sgmc_cdf_point at[3];
    for (int i = 0; i < 3; i++)
        at[i] = sgmc_mixture_at(mixture, edges[i]);
    panel panels[MAX_PANELS];
    for (int side = 0; side < 2; side++) {
        double low = at[side].cdf - side, high = at[side + 1].cdf - side;
        panels[side] = measure(mixture, side, (sgmc_interval){edges[side], edges[side + 1]},
                               low * low, high * high);
        if (mixture->discrete)
            known -= (high * at[side + 1].density - low * at[side].density) / 12;
    }
    return refine(mixture, panels, 2, known);
}

static double sum_over_counts(const sgmc_mixture *mixture, sgmc_interval span, double value) {
    double sum = 0;
    for (size_t count = (size_t)fmin(span.low, SGMC_TABULATED_COUNTS);
         count < mixture->tabulated && (double)count <= span.high; count++) {
        double gap = mixture->table[count] - ((double)count >= value);
        sum += gap * gap;
    }
    if (span.high < SGMC_TABULATED_COUNTS)
        return sum;
    sgmc_interval rest = {fmax(span.low, SGMC_TABULATED_COUNTS) - 0.5, span.high + 0.5};
    return integrate(mixture, rest, value - 0.5, sum);
}

double sgmc_mixture_crps(const sgmc_mixture *mixture, double value) {
    if (mixture->sorted)
        return sgmc_simulated_crps(mixture, value);
    sgmc_interval span = sgmc_mixture_reach(mixture, REACH);
    double inside = fmin(fmax(value, span.low), span.high);
    return fabs(value - inside) + (mixture->discrete ? sum_over_counts(mixture, span, inside)
                                                     : integrate(mixture, span, inside, 0));
}
