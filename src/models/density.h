/* Models that a descriptor defines (sgmc/plugin.h), whether a plug-in or built in. A draw is the
 * parameters, in the order of their declaration, and then the derived quantities.
 *
 * A built-in one is a kind of the form SGMC_FORM_DENSITY whose `plugin` is its descriptor. It uses
 * these methods, or wraps them: whatever its `describe` puts in the description before it calls
 * sgmc_density_describe, its `create` finds in sgmc_instance_of(context)->description. */
#ifndef SGMC_MODELS_DENSITY_H
#define SGMC_MODELS_DENSITY_H

#include "models/instance.h"
#include "models/model.h"

typedef struct sgmc_density {
    sgmc_plugin plugin;       /* zeros until the code is attached */
    sgmc_instance *instances; /* the newest; the model owns them all */
} sgmc_density;

/* The kind of every plug-in, which the registry does not list. */
extern const sgmc_model_kind sgmc_plugin_kind;

sgmc_status sgmc_density_request(const sgmc_model_kind *kind, const sgmc_options *options,
                                 sgmc_data_request *request, sgmc_error *error);
sgmc_status sgmc_density_describe(const sgmc_model_kind *kind, const sgmc_options *options,
                                  const sgmc_data *data, sgmc_schema *schema,
                                  const sgmc_listener *listener, json_t *description,
                                  sgmc_error *error);
sgmc_status sgmc_density_build(sgmc_model *model, sgmc_error *error);
void *sgmc_density_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                    sgmc_pool *pool);
void sgmc_density_predict(void *state, const void *draw, size_t first, size_t count,
                          double *outputs);

/* The outputs for each row that the descriptor's `predict` writes. */
size_t sgmc_density_predicted_count(const sgmc_model *model);

/* A new instance of an attached model; look at its status. Null when out of memory. */
sgmc_instance *sgmc_density_instantiate(const sgmc_model *model, const sgmc_data *data,
                                        bool training);
/* Attaches the code that the options name, and makes an instance on the training data. */
sgmc_status sgmc_density_train(const sgmc_model *model, const sgmc_options *options,
                               const sgmc_data *data, sgmc_instance **instance, sgmc_error *error);
/* Accepts null. */
void sgmc_density_release(sgmc_density *density);

#endif
