/* A stored model's predictive distribution for rows of data, one draw at a time. */
#ifndef SGMC_MODELS_PREDICTOR_H
#define SGMC_MODELS_PREDICTOR_H

#include "data/data.h"
#include "models/layout.h"

/* What the outputs of a prediction mean. All are in the data's own units. */
typedef enum {
    SGMC_GAUSSIAN,    /* the mean of each target, then the sd of each target */
    SGMC_POISSON,     /* the log of the rate */
    SGMC_CATEGORICAL, /* the log of each class's probability */
} sgmc_family;

typedef struct sgmc_model sgmc_model;

/* Rebuilds a model, for predictions, from its stored description. `schema` must outlive it. */
sgmc_status sgmc_model_restore(const json_t *description, const sgmc_schema *schema,
                               sgmc_model **model, sgmc_error *error);
void sgmc_model_destroy(sgmc_model *model);

const sgmc_layout *sgmc_model_layout(const sgmc_model *model);
sgmc_family sgmc_model_family(const sgmc_model *model);
size_t sgmc_model_output_count(const sgmc_model *model);

typedef struct sgmc_predictor sgmc_predictor;

/* Lives in `pool`; null when out of memory. `model` and `data` must outlive it. The values
 * of the rows may change between calls if the data's fingerprint does too. Several predictors of
 * one model may run at once, each on its own thread. */
sgmc_predictor *sgmc_predictor_create(const sgmc_model *model, const sgmc_data *data,
                                      sgmc_pool *pool);

/* Predicts rows first to first + count - 1, any number of them, under one draw in the model's
 * layout: outputs[output][count]. Offsets are applied, and a Gaussian's sd is divided by the root
 * of the row's weight in `linear` (a weight of 0 counts as 1); a network ignores weights. */
void sgmc_predictor_run(sgmc_predictor *predictor, const void *draw, size_t first, size_t count,
                        double *outputs);

#endif
