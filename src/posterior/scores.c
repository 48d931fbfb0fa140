#include "posterior/scores.h"

#include <math.h>

static void add_to_mean(sgmc_running_mean *running, double weight, double value) {
    double deviation = value - running->mean;
    running->weight += weight;
    if (running->weight > 0)
        running->mean += deviation * (weight / running->weight);
    running->squares += weight * deviation * (value - running->mean);
}

void sgmc_tally_row(sgmc_tally *tally, double weight, double log_lik) {
    tally->rows++;
    add_to_mean(&tally->log_lik, weight, log_lik);
    add_to_mean(&tally->log_lik_twice_weighted, weight * weight, log_lik);
}

void sgmc_tally_value(sgmc_tally *tally, double weight, double residual, double crps,
                      bool covered) {
    tally->squared_error += weight * residual * residual;
    tally->crps += weight * crps;
    tally->covered += weight * covered;
}

size_t sgmc_likeliest_class(const double *probabilities, size_t classes) {
    size_t best = 0;
    for (size_t i = 1; i < classes; i++)
        best = probabilities[i] > probabilities[best] ? i : best;
    return best;
}

void sgmc_tally_class(sgmc_tally *tally, double weight, const double *probabilities, size_t classes,
                      size_t observed) {
    for (size_t i = 0; i < classes; i++) {
        double gap = probabilities[i] - (i == observed);
        tally->brier += weight * gap * gap;
    }
    size_t chosen = sgmc_likeliest_class(probabilities, classes);
    double confidence = probabilities[chosen], correct = chosen == observed;
    double bin = fmin(fmax(ceil(confidence * SGMC_CALIBRATION_BINS), 1), SGMC_CALIBRATION_BINS);
    tally->correct += weight * correct;
    tally->overconfidence[(size_t)bin - 1] += weight * (confidence - correct);
}

static double standard_error(const sgmc_tally *tally) {
    if (tally->rows < 2)
        return NAN;
    const sgmc_running_mean *twice = &tally->log_lik_twice_weighted;
    double shift = twice->mean - tally->log_lik.mean, rows = (double)tally->rows;
    double squares = fmax(twice->squares, 0) + twice->weight * shift * shift;
    return sqrt(squares * rows / (rows - 1)) / tally->log_lik.weight;
}

sgmc_scores sgmc_tally_scores(const sgmc_tally *tally, bool classification) {
    double for_classes = classification ? tally->log_lik.weight : NAN;
    double for_values = classification ? NAN : tally->log_lik.weight;
    double miscalibration = 0;
    for (size_t bin = 0; bin < SGMC_CALIBRATION_BINS; bin++)
        miscalibration += fabs(tally->overconfidence[bin]);
    return (sgmc_scores){
        .log_lik = tally->log_lik.mean,
        .log_lik_se = standard_error(tally),
        .rmse = sqrt(tally->squared_error / for_values),
        .crps = tally->crps / for_values,
        .coverage_90 = tally->covered / for_values,
        .accuracy = tally->correct / for_classes,
        .brier = tally->brier / for_classes,
        .ece = miscalibration / for_classes,
    };
}
