/* A run's model and chosen draws, together with the rows that they are to predict. */
#ifndef SGMC_POSTERIOR_PREDICTIVE_H
#define SGMC_POSTERIOR_PREDICTIVE_H

#include "kernels/kernels.h"
#include "models/model.h"
#include "store/reader.h"

#include <sgmc/predict.h>

typedef struct {
    const sgmc_predict_inputs *inputs;
    const sgmc_kernels *kernels;
    sgmc_reader *reader;
    sgmc_schema *schema;
    sgmc_model *model;
    sgmc_family family;
    size_t outputs; /* of the model, for each row and draw */
    size_t draw_bytes;
    size_t threads; /* each with a predictor of its own */
    size_t chains, draws_per_chain;
    size_t draws; /* in use, chain after chain: all of those, unless a caller lowers it */
    sgmc_data data;
    size_t earlier_rows; /* that came before the data's first, for messages */
    sgmc_pool pool;
} sgmc_predictive;

/* Refuses a run without draws, and notes one that is unfinished. */
sgmc_status sgmc_predictive_check_draws(const sgmc_reader *reader, const char *path,
                                        const sgmc_listener *listener, sgmc_error *error);

/* Opens the run file. `inputs` must outlive the result, which needs closing even after a failure.
 */
sgmc_status sgmc_predictive_open(sgmc_predictive *predictive, const sgmc_predict_inputs *inputs,
                                 const sgmc_listener *listener, sgmc_error *error);
/* Gives a plug-in's run the code that the inputs name, and refuses a model that cannot predict or,
 * if `scores`, score rows. */
sgmc_status sgmc_predictive_attach(sgmc_predictive *predictive, bool scores, sgmc_error *error);
/* Reads the rows. It is a step of its own so that bad options are refused before a long read. */
sgmc_status sgmc_predictive_load(sgmc_predictive *predictive, bool with_targets,
                                 const sgmc_listener *listener, sgmc_error *error);
void sgmc_predictive_close(sgmc_predictive *predictive);

/* Reads `count` of the draws in use, in the model's layout. */
sgmc_status sgmc_predictive_get_draws(sgmc_predictive *predictive, size_t first, size_t count,
                                      void *draws, sgmc_error *error);

/* Reports that the predictions for a row, counted from 0, are not finite. */
sgmc_status sgmc_predictive_fail_row(const sgmc_predictive *predictive, size_t row,
                                     sgmc_error *error);

#endif
