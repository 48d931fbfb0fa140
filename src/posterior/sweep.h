/* Runs every draw over every row, in bounded memory and on several threads, and hands over the
 * rows in order. The results do not depend on the number of threads. */
#ifndef SGMC_POSTERIOR_SWEEP_H
#define SGMC_POSTERIOR_SWEEP_H

#include "posterior/mixture.h"
#include "posterior/predictive.h"

/* Valid during a digest or a visit. */
typedef struct {
    size_t index;
    double *series; /* [series_count][stride], of which [draws] are used; the digest's to change */
    size_t stride;
    double *figures; /* [figure_count], which the digest fills for the visit */
    /* For the digest of a regression, if the sweep has a use for one. */
    sgmc_mixture *mixture;
    /* For the digest, with `class_means`; all finite. */
    const double *probabilities; /* [outputs] */
    double mean_entropy;         /* of each draw's probabilities */
    double log_observed;         /* of the observed class's probability, where targets were read */
} sgmc_row;

typedef struct {
    /* The outputs whose value under each draw is kept. */
    size_t first_series, series_count;
    bool observed_series; /* the first is the row's observed class instead */
    bool class_means;     /* average the probabilities of classes, which keeps nothing per draw */
    sgmc_mixture_use use;
    size_t figure_count;
    /* Does a row's arithmetic, on any thread. False if its predictions are not finite. */
    bool (*digest)(const void *context, const sgmc_row *row);
    const void *digest_context;
    /* Follows, on the caller's thread. */
    sgmc_status (*visit)(void *context, const sgmc_row *row, sgmc_error *error);
    void *context;
} sgmc_sweep;

/* A sweep's working memory, for as many rows as the data now has. */
typedef struct sgmc_sweeper sgmc_sweeper;

/* Lives in the predictive's pool. With `resident`, the draws are read now and never again. */
sgmc_status sgmc_sweeper_create(const sgmc_sweep *sweep, sgmc_predictive *predictive, bool resident,
                                sgmc_sweeper **sweeper, sgmc_error *error);
/* Sweeps the first `rows` rows of the data. */
sgmc_status sgmc_sweeper_run(sgmc_sweeper *work, size_t rows, sgmc_error *error);

/* Both of those, over every row. */
sgmc_status sgmc_sweep_run(const sgmc_sweep *sweep, sgmc_predictive *predictive, sgmc_error *error);

/* Sets the row's mixture to one target of a regression, for which every output was kept. False if
 * it is not finite. */
bool sgmc_row_set_mixture(const sgmc_row *row, const sgmc_predictive *predictive, size_t target);

#endif
