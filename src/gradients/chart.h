/* The map from the coordinates u that a sampler moves to a density's free coordinates x. As in a
 * regression's frame, x is a double center plus a move from it.
 *
 * With several modes, a chain's state is u and the index k of a mode, whose Gaussian whitens it.
 * The density of x is shared among the modes by their Gaussians' responsibilities (Pompe, Holmes
 * and Latuszynski, 2020), so u is close to a standard normal under each, and a jump changes only k.
 *
 * In the expanded frame a simplex of K is K positive numbers over their sum, which is given a Gamma
 * distribution of its own. They come first in u; the other coordinates follow, in their units. */
#ifndef SGMC_GRADIENTS_CHART_H
#define SGMC_GRADIENTS_CHART_H

#include "gradients/approximation.h"
#include "gradients/frame.h"

typedef struct {
    sgmc_frame_kind kind;
    const sgmc_approximation *fit;
    const sgmc_constraints *constraints;
    bool textbook;     /* expanded: units of 1, and a sum whose shape is K */
    size_t mode_count; /* that share the density */
    size_t mode;
    double *pulls; /* [mode_count][size] the gradient of each Gaussian's energy at the last x */
    double shares[SGMC_MOST_MODES];
    double *shapes; /* [span_count] of each simplex's sum */
    double *scratch;
} sgmc_chart;

/* Completes a chart from `mode` on. Check the pool afterwards. */
void sgmc_chart_reserve(sgmc_chart *chart, sgmc_pool *pool);

/* How many of the expanded frame's coordinates belong to simplexes. */
size_t sgmc_chart_expanded_count(const sgmc_constraints *constraints);

/* Fills x, and returns the log of the factor that turns its density into that of u. */
double sgmc_chart_apply(sgmc_chart *chart, const float *u, double *x);

/* Turns the gradient of U at the last x, which it overwrites, into the gradient in u of U less the
 * temperature times that log. */
void sgmc_chart_pull_back(sgmc_chart *chart, const float *u, double *gradient, double temperature,
                          float *pulled);

/* The u that gives x, in any frame but the white one. `theta` is x's. */
void sgmc_chart_locate(const sgmc_chart *chart, const double *x, const double *theta, float *u);

/* u and its gradient in units of sds; in the expanded frame, those of the logs of a simplex's. */
void sgmc_chart_standardise(const sgmc_chart *chart, const float *u, const float *pulled,
                            double temperature, double *z, double *gradient);

#endif
