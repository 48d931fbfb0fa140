/* The columns of a prediction: their names, and the sweep that computes them as a row's figures. */
#ifndef SGMC_POSTERIOR_COLUMNS_H
#define SGMC_POSTERIOR_COLUMNS_H

#include "posterior/sweep.h"

typedef enum {
    SGMC_FIGURE_REAL,
    SGMC_FIGURE_COUNT,
    SGMC_FIGURE_CLASS, /* the index of a level of the target */
} sgmc_figure;

typedef struct {
    const sgmc_predictive *predictive;
    const double *levels;
    size_t level_count;
    sgmc_sweep sweep;   /* all but the visit */
    const char **names; /* [sweep.figure_count] */
    sgmc_figure *kinds; /* likewise */
} sgmc_columns;

/* Whatever can be refused before the run file is opened. */
sgmc_status sgmc_columns_check(const sgmc_predict_options *options, sgmc_error *error);

/* Allocates from the predictive's pool, and lowers its draws to the functions asked for. `columns`
 * must stay where it is. */
sgmc_status sgmc_columns_plan(sgmc_columns *columns, sgmc_predictive *predictive,
                              const sgmc_predict_options *options, sgmc_error *error);

#endif
