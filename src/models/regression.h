/* Linear, logistic, Poisson and softmax regression.
 *
 * The parameters, theta, act on scaled columns: [outputs][width] coefficients, then log sigma if
 * the family is Gaussian. A row of the design has `dense` columns (a 1 for the intercept, then the
 * numeric features) followed by the factors' indicators, which are never expanded. */
#ifndef SGMC_MODELS_REGRESSION_H
#define SGMC_MODELS_REGRESSION_H

#include "models/model.h"

typedef struct sgmc_regression {
    size_t outputs; /* linear predictors: classes - 1, or 1 */
    size_t width, dense;
    size_t coefficients; /* outputs * width */
    size_t size;         /* of theta */
    bool intercept;
    /* The column of ones: the intercept's, or a constant feature in its place. Else `width`. */
    size_t anchor;
    size_t feature_count, *features; /* the numeric columns in use, as indices into the schema */
    size_t *factor_columns;          /* [factor_count] the column of each factor's level 1 */
    bool all_levels;                 /* the first factor has a column for level 0 too */
    const char **names;              /* [width] */
    /* [width], in the data's units; an indicator has center 0 and scale 1 */
    double *mean, *sd, *center, *scale;
} sgmc_regression;

/* theta as a draw in the model's layout, in the data's own units. */
void sgmc_regression_export(const sgmc_model *model, const double *theta, double *draw);
void sgmc_regression_import(const sgmc_model *model, const double *draw, double *theta);

void *sgmc_regression_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                       sgmc_pool *pool);
void sgmc_regression_predict(void *state, const void *draw, size_t first, size_t count,
                             double *outputs);

#endif
