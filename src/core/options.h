/* The options of a run. Each is declared once, in the table in options.c. */
#ifndef SGMC_CORE_OPTIONS_H
#define SGMC_CORE_OPTIONS_H

#include "core/error.h"
#include "core/given_column.h"
#include "core/memory.h"

#include <jansson.h>
#include <sgmc/plugin.h>
#include <sgmc/sample.h>
#include <stdint.h>

/* What a model or a sampler has. An option that needs something absent is refused. */
enum {
    SGMC_HAS_COEFFICIENTS = 1 << 0,
    SGMC_HAS_LAYERS = 1 << 1,
    SGMC_HAS_SIGMA_PRIOR = 1 << 2,
    SGMC_HAS_KERNEL = 1 << 18,
    SGMC_HAS_ARGUMENTS = 1 << 19,
    SGMC_MODEL_TRAITS = ((1 << 3) - 1) | SGMC_HAS_KERNEL | SGMC_HAS_ARGUMENTS,
    SGMC_HAS_PRIOR = 1 << 24,
    SGMC_HAS_THINNING = 1 << 25,
    SGMC_HAS_POSTERIOR = 1 << 3 | SGMC_HAS_PRIOR | SGMC_HAS_THINNING, /* it samples one */
    SGMC_HAS_OPTIMISER = 1 << 4,
    SGMC_HAS_AVERAGE = 1 << 26,
    SGMC_HAS_DEVIATIONS = 1 << 27,
    SGMC_HAS_DROPOUT = 1 << 28,
    SGMC_HAS_BATCH_NORM = 1 << 29,
    SGMC_HAS_BATCHES = 1 << 5,
    SGMC_HAS_STEP_SIZE = 1 << 6,
    SGMC_HAS_SCHEDULE = 1 << 7,
    SGMC_HAS_FRICTION = 1 << 20,
    SGMC_HAS_STABLE_NOISE = 1 << 21,
    SGMC_HAS_RMSPROP = 1 << 22,
    SGMC_HAS_FISHER = 1 << 23,
};

/* In each of these, 0 means that the run chooses. */
enum { SGMC_LIKELIHOOD_GAUSSIAN = 1, SGMC_LIKELIHOOD_HETEROSCEDASTIC, SGMC_LIKELIHOOD_CATEGORICAL };
enum { SGMC_INIT_XAVIER = 1, SGMC_INIT_HE, SGMC_INIT_UNIFORM, SGMC_INIT_SPARSE };
enum {
    SGMC_GRADIENT_PLAIN = 1,
    SGMC_GRADIENT_CONTROL_VARIATE,
    SGMC_GRADIENT_FULL,
    SGMC_GRADIENT_SVRG
};
enum { SGMC_FISHER_DIAGONAL = 1, SGMC_FISHER_FULL };
enum { SGMC_PRECONDITION_NONE = 1, SGMC_PRECONDITION_DIAGONAL, SGMC_PRECONDITION_DENSE };
enum { SGMC_OPTIMIZER_SGD = 1, SGMC_OPTIMIZER_ADAM, SGMC_OPTIMIZER_ADAMW };
enum { SGMC_SCHEDULE_CONSTANT = 1, SGMC_SCHEDULE_POLYNOMIAL, SGMC_SCHEDULE_CYCLICAL };

/* The names of choices from 1 on, ending in null. */
extern const char *const sgmc_likelihood_names[], *const sgmc_activation_names[];
extern const char *const sgmc_gradient_names[], *const sgmc_schedule_names[];
/* The number of a name, in any letter case, or 0. */
int sgmc_choice_find(const char *const *names, const char *name);

typedef struct {
    bool given;
    uint64_t value;
} sgmc_whole;

typedef struct {
    bool given;
    double value, last; /* `last` differs from `value` only in a range, FROM:TO */
} sgmc_real;

#define SGMC_OR(option, fallback) ((option).given ? (option).value : (fallback))

struct sgmc_options {
    const char *command_line;
    const char *data, *output, *model, *sampler;
    const char *target, *labels, *features, *drop, *categorical, *offset, *weights;
    const char *prior, *prior_intercept, *prior_sigma, *kernel;
    bool header, no_header, drop_missing, no_intercept, no_standardize, prior_only, force;
    int likelihood, activation, init, gradient, precondition, schedule;
    sgmc_whole chains, draws, warmup, thin, batch, seed, ranks_per_chain, swag_rank;
    sgmc_real epochs, step_size, temperature, learning_rate, momentum, weight_decay;
    const char *init_from;
    bool batch_norm;
    int optimizer;
    sgmc_whole swa_every, swa_cycle;
    sgmc_real swa_start, swa_rate, dropout_rate;
    int fisher;
    sgmc_whole svrg_every;
    sgmc_real friction, tail_index, smoothing, damping;
    const char *model_arguments; /* a line KEY=VALUE for each */
    const sgmc_plugin *plugin;   /* a descriptor in the calling program; `model` is then "plugin" */
    const sgmc_given_column *columns; /* the last, where the caller holds the data */
    bool resume;
    sgmc_real time_limit, checkpoint_every; /* seconds */
    json_t *given;                          /* name to text, or to true for a switch */
    sgmc_pool pool;
};

/* Refuses a missing option, a contradiction, or an option that needs more than `traits`. */
sgmc_status sgmc_options_check(const sgmc_options *options, sgmc_error *error);
sgmc_status sgmc_options_check_traits(const sgmc_options *options, unsigned traits,
                                      const char *sampler, sgmc_error *error);

/* Whether two texts, null for a switch, give an option the same value. */
bool sgmc_option_same(const char *name, const char *a, const char *b);

/* A new JSON string, with "?" for each byte beyond ASCII if the text is not UTF-8. */
json_t *sgmc_json_text(const char *text);

#endif
