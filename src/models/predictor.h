/* A stored model's predictive distribution for rows of data, one draw at a time. */
#ifndef SGMC_MODELS_PREDICTOR_H
#define SGMC_MODELS_PREDICTOR_H

#include "data/data.h"
#include "models/layout.h"

#include <sgmc/plugin.h>

/* What the outputs of a prediction mean. All are in the data's own units. */
typedef enum {
    SGMC_GAUSSIAN,    /* the mean of each target, then the sd of each target; see also gp.h */
    SGMC_POISSON,     /* the log of the rate */
    SGMC_CATEGORICAL, /* the log of each class's probability */
    SGMC_SIMULATED,   /* each target's mean, a random value of each, and the row's log-likelihood */
    SGMC_UNPREDICTED, /* the row's log-likelihood alone */
} sgmc_family;

typedef struct sgmc_model sgmc_model;

/* Rebuilds a model, for predictions, from its stored description. `schema` must outlive it. */
sgmc_status sgmc_model_restore(const json_t *description, const sgmc_schema *schema,
                               sgmc_model **model, sgmc_error *error);
void sgmc_model_destroy(sgmc_model *model);

/* Whether --model names a library. Such a name must come from the user, never from a run file. */
bool sgmc_model_is_path(const char *text);
/* Refuses a library, if `path` is not null, other than the one that a description was made with. It
 * runs none of its code. */
sgmc_status sgmc_model_check_library(const json_t *description, const char *path,
                                     sgmc_error *error);
/* The elements of a draw that come before its derived quantities. */
size_t sgmc_model_count_sampled(const json_t *description, const sgmc_layout *layout);
/* Gives a restored plug-in its code, from a descriptor or else a library. A built-in model takes
 * neither. */
sgmc_status sgmc_model_attach(const sgmc_model *model, const char *path,
                              const sgmc_plugin *descriptor, sgmc_error *error);
/* Refuses an attached model that cannot predict or, if `scores`, score rows. */
sgmc_status sgmc_model_check_use(const sgmc_model *model, bool scores, sgmc_error *error);
/* The first error that a plug-in has reported or caused, which makes its outputs NaN; or SGMC_OK.
 */
sgmc_status sgmc_model_check(const sgmc_model *model, sgmc_error *error);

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
