/* Predictions for rows in memory, as a simulator asks them of a model that stands in for part of
 * it. The figures are those of `sgmc predict`. */
#ifndef SGMC_SURROGATE_H
#define SGMC_SURROGATE_H

#include <sgmc/predict.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An input with levels is categorical, and its value is the index of one of them. */
typedef struct {
    const char *name;
    size_t level_count;
    const char *const *levels;
} sgmc_surrogate_input;

typedef struct {
    /* The numeric features, then the categorical ones, each in the order of the training data, and
     * then the offset if there was one. */
    size_t input_count;
    const sgmc_surrogate_input *inputs;
    /* The columns of `sgmc predict`. `class` is the index of a class, in the order of the `p_`. */
    size_t output_count;
    const char *const *outputs;
} sgmc_surrogate;

/* Reads the chosen draws of `inputs->run` into memory. The fields about a data file are not used.
 * `options` may be null; its `output` is not used. */
sgmc_status sgmc_surrogate_create(const sgmc_predict_inputs *inputs,
                                  const sgmc_predict_options *options, sgmc_surrogate **surrogate,
                                  sgmc_error *error);
/* Accepts null. */
void sgmc_surrogate_destroy(sgmc_surrogate *surrogate);

/* Fills outputs[rows][output_count] from inputs[rows][input_count], in the data's own units. It
 * reads no file. One thread at a time may call it. */
sgmc_status sgmc_surrogate_predict(sgmc_surrogate *surrogate, size_t rows, const double *inputs,
                                   double *outputs, sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
