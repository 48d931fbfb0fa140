/* Models. A kind turns options and training data into a description, which the run file stores,
 * and builds the model from that description alone, so sampling and prediction cannot differ. */
#ifndef SGMC_MODELS_MODEL_H
#define SGMC_MODELS_MODEL_H

#include "core/options.h"
#include "kernels/kernels.h"
#include "models/predictor.h"

typedef struct sgmc_model_kind sgmc_model_kind;

typedef struct {
    /* Also sets the schema's scaling. `description` is an object that already holds "kind". */
    sgmc_status (*describe)(const sgmc_model_kind *kind, const sgmc_options *options,
                            const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, json_t *description, sgmc_error *error);
    /* Fills the model from its description, which may come from a damaged file. */
    sgmc_status (*build)(sgmc_model *model, sgmc_error *error);
    void *(*create_predictor)(const sgmc_model *model, const sgmc_data *data, sgmc_pool *pool);
    void (*predict)(void *predictor, const void *draw, size_t first, size_t count, double *outputs);
} sgmc_model_methods;

/* How a model's posterior is presented to samplers. A new model is most easily a density. */
typedef enum { SGMC_FORM_REGRESSION, SGMC_FORM_NETWORK, SGMC_FORM_DENSITY } sgmc_form;

struct sgmc_model_kind {
    const char *name, *summary;
    sgmc_form form;
    unsigned traits;
    sgmc_family family;
    sgmc_target_rule target_rule;
    const sgmc_model_methods *methods;
    /* Optional. Adjusts how the training data is to be read. */
    sgmc_status (*request)(const sgmc_model_kind *kind, const sgmc_options *options,
                           sgmc_data_request *request, sgmc_error *error);
    const char *const *ignores; /* options to refuse beyond what the traits do, ending in null */
    const sgmc_plugin *plugin;  /* a built-in density's descriptor */
    /* Optional. Whether the model is flexible enough to take copied rows for a lack of noise. */
    bool (*fits_noise)(const sgmc_options *options);
    /* For a model that has inputs: fills them from the training data. */
    void (*keep_inputs)(sgmc_model *model, const sgmc_data *data);
    /* For a model that is settled: finds its one draw, of doubles. */
    sgmc_status (*settle)(const sgmc_model *model, const sgmc_listener *listener, double *draw,
                          sgmc_error *error);
};

/* Training rows that predictions need, and that the run file therefore keeps. */
typedef struct {
    size_t rows, columns;
    double *values;
} sgmc_inputs;

struct sgmc_model {
    const sgmc_model_kind *kind;
    const sgmc_kernels *kernels;
    const sgmc_schema *schema;
    json_t *description;
    sgmc_layout layout;
    sgmc_family family;
    size_t output_count; /* of a prediction */
    /* One of these is set, as the form says. */
    struct sgmc_regression *regression;
    struct sgmc_network *network;
    struct sgmc_density *density;
    struct sgmc_gp *gp; /* beside its density */
    bool settled;       /* there is nothing to sample */
    sgmc_inputs inputs; /* restoring a model only makes room for them */
    sgmc_pool pool;
};

/* The kind that --model names. */
sgmc_status sgmc_model_kind_find(const char *text, const sgmc_model_kind **kind, sgmc_error *error);

/* Reads the training data as that kind needs it. Release both even on failure. */
sgmc_status sgmc_model_load(const sgmc_model_kind *kind, const sgmc_options *options,
                            sgmc_peers *peers, const sgmc_listener *listener, sgmc_data *data,
                            sgmc_schema **schema, sgmc_error *error);

/* `schema` must outlive the model. */
sgmc_status sgmc_model_create(const sgmc_options *options, const sgmc_data *data,
                              sgmc_schema *schema, const sgmc_listener *listener,
                              sgmc_model **model, sgmc_error *error);

/* For the kinds. */

/* The schema's centring and scaling of `data`, or none if `raw`. Check the pool afterwards. */
sgmc_scaling sgmc_model_scaling(const sgmc_schema *schema, const sgmc_data *data, bool raw,
                                sgmc_pool *pool);

#define SGMC_BAD_DESCRIPTION(error)                                                                \
    SGMC_FAIL(error, SGMC_BAD_DATA, "the run file's description of its model is damaged")

#endif
