/* One state of a descriptor, on one set of rows: the only code that calls a plug-in. */
#ifndef SGMC_MODELS_INSTANCE_H
#define SGMC_MODELS_INSTANCE_H

#include "core/random.h"
#include "data/data.h"
#include "models/constraints.h"
#include "models/layout.h"

enum { SGMC_MOST_PLUGIN_VALUES = 100000000 }; /* in a draw */

typedef struct sgmc_instance {
    sgmc_plugin_context context; /* first, so that the context's functions can find the rest */
    const sgmc_plugin *plugin;
    const sgmc_schema *schema;
    const sgmc_data *data;
    const json_t *description; /* the model's: "arguments", "remembered", and a built-in's own */
    const sgmc_layout *layout; /* names the parameters in messages; null until the model is built */

    /* What `create` declared, asked for and stored. */
    json_t *blocks, *asked, *remembered;
    sgmc_constraints constraints;
    size_t derived_count;

    sgmc_random random; /* behind the context's numbers; seed its counter before a call */
    /* The first error, after which nothing more is called. While it is SGMC_OK, the message
     * describes the last NaN, which may be harmless. */
    sgmc_status status;
    sgmc_error error;

    size_t chunk;                   /* rows that a call takes, where sgmc chooses */
    double *part, *values, *by_row; /* scratch: a gradient, and a few rows' results */
    struct sgmc_instance *older;    /* in its model's list */
    sgmc_pool pool;
} sgmc_instance;

static inline sgmc_instance *sgmc_instance_of(sgmc_plugin_context *context) {
    return (sgmc_instance *)context;
}

/* Runs the descriptor's `create`. Null when out of memory; otherwise look at its status. All the
 * arguments must outlive it. */
sgmc_instance *sgmc_instance_create(const sgmc_plugin *plugin, const json_t *description,
                                    const sgmc_schema *schema, const sgmc_data *data,
                                    bool training);
void sgmc_instance_destroy(sgmc_instance *instance);

/* Records an error, unless there is one already. The message is put after the model's name. */
void sgmc_instance_fail(sgmc_instance *instance, sgmc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Copies out the error, if there is one. */
sgmc_status sgmc_instance_check(const sgmc_instance *instance, sgmc_error *error);

static inline bool sgmc_plugin_has_rows(const sgmc_plugin *plugin) {
    return plugin->log_likelihood || plugin->row_log_likelihoods;
}

/* Each returns a log density and adds `weight` times its gradient. The result is NaN after an error
 * or a NaN, and -INFINITY where theta has overflowed or is rejected. */
double sgmc_instance_prior(sgmc_instance *instance, const double *theta, double weight,
                           double *gradient);
double sgmc_instance_batch(sgmc_instance *instance, const double *theta, size_t count,
                           const int64_t *rows, double weight, double *gradient);
double sgmc_instance_total(sgmc_instance *instance, const double *theta, double weight,
                           double *gradient);

/* Fills values[count] with each row's log-likelihood. */
void sgmc_instance_rows(sgmc_instance *instance, const double *theta, size_t count,
                        const int64_t *rows, double *values);

/* Moves x to the descriptor's initial values, if it has any. The other arrays are scratch, as
 * sgmc_constraints_apply needs them. */
void sgmc_instance_initialize(sgmc_instance *instance, uint64_t seed, double *x, double *theta,
                              double *notes);

/* Fills the derived quantities that follow theta in a draw. False after an error. */
bool sgmc_instance_derive(sgmc_instance *instance, double *draw);

/* Fills outputs[output_count][count], and uses output_count more as scratch. False after an error.
 */
bool sgmc_instance_predict(sgmc_instance *instance, const double *theta, size_t count,
                           const int64_t *rows, size_t output_count, double *outputs);

/* For instance.c: fills the context's functions; and, after `create`, checks what it did. */
void sgmc_context_serve(sgmc_plugin_context *context);
void sgmc_context_conclude(sgmc_instance *instance);

#endif
