/* Exact Gaussian-process regression, with a squared-exponential kernel. A draw is a kernel
 * (process.h), whose parts may come in another order. The function is integrated out, so the run
 * file keeps the training rows, and a prediction has a third output: the function's variance. */
#ifndef SGMC_MODELS_GP_H
#define SGMC_MODELS_GP_H

#include "models/model.h"
#include "models/process.h"

enum {
    SGMC_GP_MOST_ROWS = 20000,
    SGMC_GP_MOST_FITTED_ROWS = 2000, /* that a kernel is optimised or sampled on */
    SGMC_GP_MOST_FEATURES = 2000,
};

/* Where the kernel comes from. */
enum { SGMC_GP_FIXED = 1, SGMC_GP_OPTIMIZED, SGMC_GP_SAMPLED };
extern const char *const sgmc_gp_method_names[];

/* The parts of a kernel, which are the blocks of a draw. */
enum { SGMC_GP_PARTS = 3 };
extern const char *const sgmc_gp_part_names[SGMC_GP_PARTS];

typedef struct sgmc_gp {
    int method;
    const sgmc_schema *schema;
    sgmc_process_rows rows;
    size_t *columns;    /* [features] in the schema, its factors counting on from its numbers */
    const char **names; /* [features] */
    /* Each is a kernel. */
    double *fixed;  /* NaN where --kernel leaves it free; a part is all one or the other */
    double *usual;  /* the medians of log-normal priors, */
    double *widths; /* and the sds of their logs */
    size_t *places; /* in a draw */
} sgmc_gp;

/* gp_description.c */

/* Refuses a --kernel that is wrong whatever the data. */
sgmc_status sgmc_gp_check_kernel(const sgmc_options *options, sgmc_error *error);
bool sgmc_gp_fits_noise(const sgmc_options *options);
sgmc_status sgmc_gp_describe(const sgmc_options *options, const sgmc_data *data,
                             sgmc_schema *schema, const sgmc_listener *listener,
                             json_t *description, sgmc_error *error);

/* gp.c */

/* Writes a row's features, of those that the model uses. */
void sgmc_gp_get_input(const sgmc_gp *gp, const sgmc_data *data, size_t row, double *input);
void sgmc_gp_get_kernel(const sgmc_gp *gp, const double *draw, double *kernel);

/* gp_search.c */

/* The kernel of greatest marginal likelihood, times the prior's density in the logs if
 * `with_prior`. It is fitted to at most SGMC_GP_MOST_FITTED_ROWS, and depends on no seed. False
 * when out of memory. */
bool sgmc_gp_search(const sgmc_gp *gp, bool with_prior, double *kernel);

/* gp_predict.c */

void *sgmc_gp_create_predictor(const sgmc_model *model, const sgmc_data *data, sgmc_pool *pool);
void sgmc_gp_predict(void *state, const void *draw, size_t first, size_t count, double *outputs);

/* Draws functions[count][data->rows], jointly over the rows and without noise. They take the draws
 * in order, in even shares. A function is NaN if its kernel is unusable. False when out of memory.
 */
bool sgmc_gp_draw_functions(const sgmc_gp *gp, const sgmc_data *data, size_t draw_count,
                            const double *draws, uint64_t seed, size_t count, double *functions);

#endif
