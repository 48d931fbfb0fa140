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

static double interval_level(size_t index) {
    return (double)(index + 1) / (SGMC_CALIBRATION_INTERVALS + 1);
}

/* A count's rank is spread evenly over its step of the distribution function (Czado, Gneiting and
 * Held, 2009), so a right model is calibrated however small the counts. */
static double share_within(sgmc_rank rank, double level) {
    double low = (1 - level) / 2, high = 1 - low;
    if (rank.below >= low && rank.through <= high)
        return 1;
    if (rank.through <= low || rank.below >= high)
        return 0;
    return (fmin(rank.through, high) - fmax(rank.below, low)) / (rank.through - rank.below);
}

void sgmc_tally_value(sgmc_tally *tally, double weight, double residual, double crps,
                      sgmc_rank rank) {
    tally->squared_error += weight * residual * residual;
    tally->crps += weight * crps;
    tally->covered += weight * sgmc_rank_is_covered(rank, 0.05);
    for (size_t i = 0; i < SGMC_CALIBRATION_INTERVALS; i++)
        tally->within[i] += weight * share_within(rank, interval_level(i));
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
    tally->bins[(size_t)bin - 1].weight += weight;
    tally->bins[(size_t)bin - 1].confidence += weight * confidence;
    tally->bins[(size_t)bin - 1].correct += weight * correct;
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
        miscalibration += fabs(tally->bins[bin].confidence - tally->bins[bin].correct);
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

size_t sgmc_tally_calibration(const sgmc_tally *tally, bool classification,
                              sgmc_calibration_point *points) {
    const double total = tally->log_lik.weight;
    size_t count = 0;
    for (size_t i = 0; !classification && i < SGMC_CALIBRATION_INTERVALS; i++)
        points[count++] = (sgmc_calibration_point){interval_level(i), tally->within[i] / total, 1};
    for (size_t i = 0; classification && i < SGMC_CALIBRATION_BINS; i++) {
        const double weight = tally->bins[i].weight;
        if (weight > 0)
            points[count++] =
                (sgmc_calibration_point){tally->bins[i].confidence / weight,
                                         tally->bins[i].correct / weight, weight / total};
    }
    return count;
}
