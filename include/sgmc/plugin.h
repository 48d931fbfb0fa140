/* Your own model, as a plug-in: a shared library that includes this header and exports one
 * descriptor. It links to nothing of sgmc's:
 *
 *     cc -O2 -shared -fPIC -I PREFIX/include model.c -o model.so -lm
 *     sgmc check-model ./model.so data.csv
 *     sgmc sample data.csv --model ./model.so -o run.h5
 *
 * A plug-in declares blocks of parameters, and gives the log prior and the log-likelihood with
 * their gradients. It sees parameters only as they were declared, in one array `theta`: sgmc
 * supplies the transforms that keep the constraints, and their Jacobians. See docs/models.md. */
#ifndef SGMC_PLUGIN_H
#define SGMC_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when old plug-ins would break. The context and the descriptor grow at their ends. */
#define SGMC_PLUGIN_ABI 1

/* ---- Data ---- */

typedef enum {
    SGMC_CELLS_DOUBLE, /* numbers from a table, and every target */
    SGMC_CELLS_FLOAT,  /* numbers from an array of floats or small integers */
    SGMC_CELLS_BYTE,   /* likewise, of unsigned bytes */
    SGMC_CELLS_CODE    /* uint32_t: the levels of a categorical feature */
} sgmc_cell_type;

/* A view of one column where sgmc holds it. Values are unscaled, and finite. */
typedef struct {
    const char *name;
    const void *cells; /* row r is at index r * stride; read it with the functions below */
    size_t stride;
    sgmc_cell_type type;
    /* These describe the training data, also when the cells are new rows to predict. */
    size_t level_count;        /* 0 for numbers */
    const char *const *levels; /* [level_count], sorted */
    double mean, sd;           /* of numbers */
} sgmc_plugin_column;

/* A row's number, or the index of its level. */
static inline double sgmc_plugin_value(const sgmc_plugin_column *column, int64_t row) {
    const size_t at = (size_t)row * column->stride;
    if (column->type == SGMC_CELLS_DOUBLE)
        return ((const double *)column->cells)[at];
    if (column->type == SGMC_CELLS_FLOAT)
        return ((const float *)column->cells)[at];
    if (column->type == SGMC_CELLS_BYTE)
        return ((const uint8_t *)column->cells)[at];
    return ((const uint32_t *)column->cells)[at];
}

/* The index of a row's level, from 0, in a column that has levels. */
static inline size_t sgmc_plugin_level(const sgmc_plugin_column *column, int64_t row) {
    if (column->type == SGMC_CELLS_CODE)
        return ((const uint32_t *)column->cells)[(size_t)row * column->stride];
    return (size_t)sgmc_plugin_value(column, row);
}

/* ---- Parameters ---- */

typedef enum {
    SGMC_UNCONSTRAINED,
    SGMC_LOWER,         /* above `lower` */
    SGMC_UPPER,         /* below `upper` */
    SGMC_BOUNDED,       /* between the two */
    SGMC_ORDERED,       /* increasing along each row */
    SGMC_LOWER_ORDERED, /* increasing, and above `lower` */
    SGMC_SIMPLEX,       /* each row is positive and sums to 1 */
    SGMC_DERIVED        /* not a parameter: `derive` computes it for each draw */
} sgmc_constraint;

/* A scalar `name`, a vector `name[i]` or a row-major matrix `name[r,i]`. Leave the rest zero. */
typedef struct {
    const char *name; /* letters, digits and _ */
    size_t length;    /* of a vector, or of a matrix's rows; 0 for a scalar */
    sgmc_constraint constraint;
    double lower, upper;
    const char *const *labels;     /* [length], such as a column's levels; null numbers from 1 */
    size_t rows;                   /* of a matrix; else 0 */
    const char *const *row_labels; /* [rows], or null */
} sgmc_plugin_block;

/* ---- What sgmc gives each call ---- */

typedef struct sgmc_plugin_context sgmc_plugin_context;

struct sgmc_plugin_context {
    size_t size;           /* of this structure, in the sgmc that is running */
    void *state;           /* the descriptor's state_size bytes, zero at first */
    void *user;            /* the descriptor's */
    int training;          /* 0 in `predict` and `evaluate`, where the columns hold new rows */
    int64_t rows;          /* in the columns, numbered from 0 */
    int64_t training_rows; /* in the whole training set */
    /* Features are the columns that are not targets: the numeric ones, then the categorical, each
     * in the file's order. The numeric ones lie side by side in each row. Targets read as 0 in
     * `predict`. */
    size_t feature_count, numeric_count, target_count;
    const sgmc_plugin_column *features, *targets;
    size_t parameter_count; /* declared so far: the length of theta, and of a gradient */
    /* `create` may set this to the rough number of multiply-adds in a gradient on all rows, if that
     * is far from 30 for each row and 2 for each cell. It guides how much work tuning may do. */
    double work;

    /* Reports an error, in the manner of printf, from any function. Return soon after; the value is
     * ignored. The command stops with the first such message. */
    void (*fail)(sgmc_plugin_context *context, const char *format, ...);

    /* For `create`. After an error these return harmless values, so they need no checks. */

    /* The feature or target of that name. One that is absent is an error, */
    const sgmc_plugin_column *(*column)(sgmc_plugin_context *context, const char *name);
    /* as here is one that has levels, */
    const sgmc_plugin_column *(*numbers)(sgmc_plugin_context *context, const char *name);
    /* and here one that has none. */
    const sgmc_plugin_column *(*factor)(sgmc_plugin_context *context, const char *name);
    /* The value of --model-arg KEY=VALUE, or `fallback`. A key that is never asked for is an error.
     * The run file keeps the values for later commands. */
    const char *(*text_argument)(sgmc_plugin_context *context, const char *key,
                                 const char *fallback);
    double (*argument)(sgmc_plugin_context *context, const char *key, double fallback);
    /* Adds a block, and returns the index of its first element: in theta, or for SGMC_DERIVED in
     * `derived`. Blocks lie back to back in the order of these calls. The block is copied. */
    size_t (*declare)(sgmc_plugin_context *context, const sgmc_plugin_block *block);
    /* In training, stores values[count] in the run file; otherwise overwrites them with what was
     * stored. It is for whatever `create` learns from the training rows. */
    void (*remember)(sgmc_plugin_context *context, const char *key, double *values, size_t count);
    /* Zeroed memory that sgmc frees with the state. Null, with an error reported, if none is left.
     */
    void *(*allocate)(sgmc_plugin_context *context, size_t count, size_t size);

    /* For `initialize`, `derive` and `predict`: numbers that repeat when the run does. */
    double (*uniform)(sgmc_plugin_context *context); /* between 0 and 1, both excluded */
    double (*normal)(sgmc_plugin_context *context);

    /* For any function: sgmc's vector code, several times as fast as libm. Arrays are [count], and
     * do not overlap. */
    void (*exp)(size_t count, const double *x, double *result);
    /* log(1 + e^x), and its slope 1 / (1 + e^-x) */
    void (*softplus)(size_t count, const double *x, double *result, double *slope);
};

/* ---- What the plug-in gives sgmc ---- */

/* What `predict` writes for a row under one draw: outputs[k * count + i] is output k of row i.
 * `evaluate` scores rows by the distribution named here, or under NOTHING and SIMULATION by the
 * plug-in's own log-likelihood. */
typedef enum {
    SGMC_PREDICTS_NOTHING,
    SGMC_PREDICTS_GAUSSIAN,   /* each target's mean, then each target's sd */
    SGMC_PREDICTS_POISSON,    /* the log of the rate */
    SGMC_PREDICTS_BINARY,     /* the log odds of the second of two classes (1, of 0 and 1) */
    SGMC_PREDICTS_CLASSES,    /* a logit for each level of the target; sgmc normalises them */
    SGMC_PREDICTS_SIMULATION, /* any other: each target's mean, then a random value of each */
} sgmc_prediction;

/* Start it with SGMC_PLUGIN_HEADER; whatever is left zero is absent.
 *
 * Densities are logs, of theta as declared, with no Jacobian. Constants may be left out, unless
 * `evaluate` is to use the log-likelihood. -INFINITY rejects a point; NaN is an
 * error. A gradient has parameter_count elements, is zero on entry, and treats every element as
 * free, those of a simplex too. A result must depend on the arguments and the data alone: chains
 * share a state, and checkpoints do not save it. Calls on one state never overlap, so it may hold
 * scratch space, but several states may be in use at once, on different threads. */
typedef struct {
    uint32_t abi, size;
    const char *name;
    size_t state_size;
    void *user; /* for a descriptor in the calling program: anything that its functions need */

    /* Defaults for --target, --features and --categorical. A model needs a target only to predict.
     */
    const char *target, *features, *categorical;
    /* BINARY and CLASSES give the target levels; POISSON checks that it holds counts. */
    sgmc_prediction predicts;
    /* Nonzero allows --ranks-per-chain, where a process has only some of the rows, renumbered. It
     * promises that a row's number means nothing, that what `create` declares does not depend on
     * the cells, and that `total_log_likelihood` covers the process's own rows. */
    int divisible;

    /* Required. Finds columns, reads arguments and declares blocks. Every command makes at least
     * one state, and each must declare the same blocks. */
    void (*create)(sgmc_plugin_context *context);
    /* Frees what `create` took other than by `allocate`, even if it failed. */
    void (*destroy)(sgmc_plugin_context *context);

    /* Every term that does not belong to a row. If absent, the prior is flat. */
    double (*log_prior)(sgmc_plugin_context *context, const double *theta, double *gradient);
    /* The plain sum over rows[count], which may repeat and be in any order; sgmc scales it. */
    double (*log_likelihood)(sgmc_plugin_context *context, const double *theta, size_t count,
                             const int64_t *rows, double *gradient);
    /* The same row by row: values[count] and, unless null, gradients[count][parameter_count].
     * Either function stands in for the other; with both, each job uses the faster. */
    void (*row_log_likelihoods)(sgmc_plugin_context *context, const double *theta, size_t count,
                                const int64_t *rows, double *values, double *gradients);
    /* The log-likelihood of all rows at once: a short cut by sufficient statistics or, given alone,
     * a likelihood that is not a sum over rows, which rules out minibatches. */
    double (*total_log_likelihood)(sgmc_plugin_context *context, const double *theta,
                                   double *gradient);

    /* Changes any elements of theta, which holds a valid point, to better ones to start from. */
    void (*initialize)(sgmc_plugin_context *context, double *theta);
    /* Fills the SGMC_DERIVED blocks. */
    void (*derive)(sgmc_plugin_context *context, const double *theta, double *derived);
    /* Fills the outputs that `predicts` names, for rows[count]. */
    void (*predict)(sgmc_plugin_context *context, const double *theta, size_t count,
                    const int64_t *rows, double *outputs);
} sgmc_plugin;

#define SGMC_PLUGIN_HEADER .abi = SGMC_PLUGIN_ABI, .size = sizeof(sgmc_plugin)

/* The one symbol that a library exports:
 *
 *     const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER, .name = "mine", ...}; */
__attribute__((visibility("default"))) extern const sgmc_plugin sgmc_plugin_descriptor;

#ifdef __cplusplus
}
#endif
#endif
