/* Held-out scores, accumulated a row at a time. Zero-initialise to start. */
#ifndef SGMC_POSTERIOR_SCORES_H
#define SGMC_POSTERIOR_SCORES_H

#include "posterior/mixture.h"

#include <sgmc/predict.h>

enum { SGMC_CALIBRATION_BINS = 15, SGMC_CALIBRATION_INTERVALS = 19 };

typedef struct {
    double weight, mean, squares; /* squares: the weighted sum of squared deviations */
} sgmc_running_mean;

typedef struct {
    size_t rows;
    /* The standard error of a weighted mean needs moments under the squared weights too. */
    sgmc_running_mean log_lik, log_lik_twice_weighted;
    double squared_error, crps, covered, within[SGMC_CALIBRATION_INTERVALS];
    double correct, brier;
    struct {
        double weight, confidence, correct;
    } bins[SGMC_CALIBRATION_BINS];
} sgmc_tally;

/* Each row takes this call, with a positive weight, and at most one of the next two. */
void sgmc_tally_row(sgmc_tally *tally, double weight, double log_lik);
void sgmc_tally_value(sgmc_tally *tally, double weight, double residual, double crps,
                      sgmc_rank rank);
void sgmc_tally_class(sgmc_tally *tally, double weight, const double *probabilities, size_t classes,
                      size_t observed);

/* Scores that do not apply are NaN. */
sgmc_scores sgmc_tally_scores(const sgmc_tally *tally, bool classification);

/* Writes at most SGMC_CALIBRATION_INTERVALS points, and returns their number. */
size_t sgmc_tally_calibration(const sgmc_tally *tally, bool classification,
                              sgmc_calibration_point *points);

/* The first of the most probable classes. */
size_t sgmc_likeliest_class(const double *probabilities, size_t classes);

#endif
