/* Runs every draw over every row in bounded memory, and hands over the rows in order. */
#ifndef SGMC_POSTERIOR_SWEEP_H
#define SGMC_POSTERIOR_SWEEP_H

#include "posterior/mixture.h"
#include "posterior/predictive.h"

/* Valid during the visit. */
typedef struct {
    size_t index;
    double *series; /* [series_count][stride], of which [draws] are used; the visitor's to change */
    size_t stride;
    /* With `class_means`, all finite: */
    const double *probabilities; /* [outputs] */
    double mean_entropy;         /* of each draw's probabilities */
    double log_observed;         /* of the observed class's probability, where targets were read */
} sgmc_row;

typedef struct {
    /* The outputs whose value under each draw is kept. */
    size_t first_series, series_count;
    bool observed_series; /* the first is the row's observed class instead */
    bool class_means;     /* average the probabilities of classes, which keeps nothing per draw */
    sgmc_status (*visit)(void *context, const sgmc_row *row, sgmc_error *error);
    void *context;
} sgmc_sweep;

sgmc_status sgmc_sweep_run(const sgmc_sweep *sweep, sgmc_predictive *predictive, sgmc_error *error);

/* Sets `mixture` to one target of a regression's row, for which every output was kept. */
sgmc_status sgmc_row_get_mixture(const sgmc_row *row, const sgmc_predictive *predictive,
                                 size_t target, sgmc_mixture *mixture, sgmc_error *error);

#endif
