#include "core/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const sgmc_likelihood_names[] = {"gaussian", "heteroscedastic", "categorical", NULL};
const char *const sgmc_activation_names[] = {"relu", "tanh", "silu", NULL};
static const char *const inits[] = {"xavier", "he", "uniform", "sparse", NULL};
const char *const sgmc_gradient_names[] = {"plain", "control-variate", "full", "svrg", NULL};
static const char *const fishers[] = {"diagonal", "full", NULL};
static const char *const optimizers[] = {"sgd", "adam", "adamw", NULL};
static const char *const preconditioners[] = {"none", "diagonal", "dense", NULL};
const char *const sgmc_schedule_names[] = {"constant", "polynomial", "cyclical", NULL};

typedef struct {
    sgmc_option_info info;
    size_t field;
    enum { AS_TEXT, AS_LINES, AS_SWITCH, AS_CHOICE, AS_WHOLE, AS_REAL, AS_RANGE, AS_TIME } type;
    unsigned needs;
    double least, most;
    const char *const *choices;
} option;

#define FIELD(name, kind) .field = offsetof(sgmc_options, name), .type = (kind)
#define TEXT(name) FIELD(name, AS_TEXT)
#define SWITCH(name) FIELD(name, AS_SWITCH)
#define CHOICE(name, names) FIELD(name, AS_CHOICE), .choices = (names)
#define WHOLE(name, from, to) FIELD(name, AS_WHOLE), .least = (from), .most = (to)
#define TIME(name) FIELD(name, AS_TIME), .least = 1e-6, .most = 1e9
#define REAL(name, from, to) FIELD(name, AS_REAL), .least = (from), .most = (to)

static const option table[] = {
    {{"data", "FILE", "a table, or an HDF5 or IDX file; the same as the argument DATA"},
     TEXT(data)},
    {{"output", "FILE", "the run file to write"}, TEXT(output)},
    {{"force", NULL, "replace the run file if it exists"}, SWITCH(force)},
    {{"resume", NULL, "continue the run file if it exists"}, SWITCH(resume)},
    {{"time-limit", "TIME", "stop at a checkpoint, with status 75, after these seconds or H:MM:SS"},
     TIME(time_limit)},
    {{"checkpoint-every", "TIME", "seconds or H:MM:SS (default: 30)"}, TIME(checkpoint_every)},
    {{"model", "MODEL", "one of the models below, or the path of a plug-in .so"}, TEXT(model)},
    {{"model-arg", "KEY=VALUE", "passed to a plug-in; give it once for each key"},
     FIELD(model_arguments, AS_LINES),
     .needs = SGMC_HAS_ARGUMENTS},
    {{"target", "COLUMNS",
      "a column's name, its position from 1, or 'last'; several for mlp, dirichlet and plug-ins"},
     TEXT(target)},
    {{"labels", "FILE", "the classes that go with an IDX image file"}, TEXT(labels)},
    {{"header", NULL, "the table's first row names the columns"}, SWITCH(header)},
    {{"no-header", NULL, "the table's first row is data"}, SWITCH(no_header)},
    {{"features", "COLUMNS", "use only these (default: every other column)"}, TEXT(features)},
    {{"drop", "COLUMNS", "leave these out"}, TEXT(drop)},
    {{"categorical", "COLUMNS", "treat these numbers as levels"}, TEXT(categorical)},
    {{"drop-missing", NULL, "skip rows with a missing value"}, SWITCH(drop_missing)},
    {{"offset", "COLUMN", "added to a regression's linear predictor"},
     TEXT(offset),
     .needs = SGMC_HAS_COEFFICIENTS},
    {{"weights", "COLUMN", "precisions for linear; elsewhere they multiply the log-likelihood"},
     TEXT(weights)},
    {{"no-intercept", NULL, "fit a regression through the origin"},
     SWITCH(no_intercept),
     .needs = SGMC_HAS_COEFFICIENTS},
    {{"no-standardize", NULL, "use features and target as they are"}, SWITCH(no_standardize)},
    {{"likelihood", "NAME", "a network's: gaussian, heteroscedastic or categorical"},
     CHOICE(likelihood, sgmc_likelihood_names),
     .needs = SGMC_HAS_LAYERS},
    {{"activation", "NAME", "relu, tanh or silu (default: relu for images, else tanh)"},
     CHOICE(activation, sgmc_activation_names),
     .needs = SGMC_HAS_LAYERS},
    {{"init", "NAME", "xavier, he, uniform or sparse (default: variance 1 / fan-in)"},
     CHOICE(init, inits),
     .needs = SGMC_HAS_LAYERS},
    {{"init-from", "FILE", "start from a run file's last draws, or from a PyTorch .safetensors"},
     TEXT(init_from)},
    {{"batch-norm", NULL, "normalise each hidden layer; for sgd, swa, swag and dropout"},
     SWITCH(batch_norm),
     .needs = SGMC_HAS_LAYERS | SGMC_HAS_BATCH_NORM},
    {{"prior", "PRIOR",
      "on coefficients or weights: flat, normal(m,s), student_t(df,m,s), cauchy(m,s) or "
      "laplace(m,s); on proportions: dirichlet(a)"},
     TEXT(prior),
     .needs = SGMC_HAS_PRIOR},
    {{"prior-intercept", "PRIOR", "on the intercept at the mean of the features"},
     TEXT(prior_intercept),
     .needs = SGMC_HAS_PRIOR | SGMC_HAS_COEFFICIENTS},
    {{"prior-sigma", "PRIOR", "on linear's sigma, cut at zero; also exponential(rate)"},
     TEXT(prior_sigma),
     .needs = SGMC_HAS_PRIOR | SGMC_HAS_SIGMA_PRIOR},
    {{"kernel", "SPEC",
      "gp's: any of lengthscale=L,signal_sd=S,noise_sd=N fixes those; optimize or sample finds the "
      "rest (default: sample up to 500 rows)"},
     TEXT(kernel),
     .needs = SGMC_HAS_KERNEL},
    {{"prior-only", NULL, "ignore the targets and sample the prior"},
     SWITCH(prior_only),
     .needs = SGMC_HAS_POSTERIOR},
    {{"sampler", "NAME", "one of the samplers below (default: auto)"}, TEXT(sampler)},
    {{"seed", "N", "default: random; printed and stored"}, WHOLE(seed, 0, 0x1p64)},
    {{"chains", "N", "default: 4, or one per worker where there are more"},
     WHOLE(chains, 1, 65536)},
    {{"ranks-per-chain", "K", "K ranks share a chain, each holding 1/K of the rows (default: 1)"},
     WHOLE(ranks_per_chain, 1, 65536)},
    {{"draws", "N", "kept per chain (default: 1000; fewer for networks)"}, WHOLE(draws, 1, 1e8)},
    {{"warmup", "STEPS", "discarded before sampling starts"}, WHOLE(warmup, 0, 1e12)},
    {{"thin", "STEPS", "from one kept draw to the next"},
     WHOLE(thin, 1, 1e9),
     .needs = SGMC_HAS_THINNING},
    {{"epochs", "N",
      "each chain's budget in passes over the data, in place of --warmup and --thin"},
     REAL(epochs, 1e-6, 1e7)},
    {{"batch", "ROWS", "rows per step"}, WHOLE(batch, 1, 1e12), .needs = SGMC_HAS_BATCHES},
    {{"step-size", "H",
      "h in x - h grad U + sqrt(2 h T) z, or with momentum the time step; asks for the textbook "
      "algorithm, untuned"},
     REAL(step_size, 1e-36, 1e30),
     .needs = SGMC_HAS_STEP_SIZE},
    {{"friction", "GAMMA", "of sghmc, sgnht and fuld, per unit of time"},
     REAL(friction, 1e-12, 1e18),
     .needs = SGMC_HAS_FRICTION},
    {{"tail-index", "ALPHA", "of fuld's noise, from 1 (Cauchy) to 2 (Gaussian) (default: 1.75)"},
     REAL(tail_index, 1, 2),
     .needs = SGMC_HAS_STABLE_NOISE},
    {{"smoothing", "A",
      "the share of its mean squared gradient that psgld keeps at a step (default: 0.99)"},
     REAL(smoothing, 0, 0.999999),
     .needs = SGMC_HAS_RMSPROP},
    {{"damping", "D", "added to the root of psgld's mean squared gradient (default: 1e-5)"},
     REAL(damping, 1e-12, 1e12),
     .needs = SGMC_HAS_RMSPROP},
    {{"fisher", "NAME",
      "sgfs's covariance: diagonal or full (default: full with --step-size, if small)"},
     CHOICE(fisher, fishers),
     .needs = SGMC_HAS_FISHER},
    {{"svrg-every", "STEPS", "between the full gradients of --gradient svrg (default: an epoch)"},
     WHOLE(svrg_every, 1, 1e12)},
    {{"gradient", "NAME", "plain, control-variate (not for networks), svrg or full"},
     CHOICE(gradient, sgmc_gradient_names),
     .needs = SGMC_HAS_BATCHES | SGMC_HAS_POSTERIOR},
    {{"precondition", "NAME", "none, diagonal or dense"},
     CHOICE(precondition, preconditioners),
     .needs = SGMC_HAS_POSTERIOR},
    {{"schedule", "NAME", "of the step: constant, polynomial or cyclical"},
     CHOICE(schedule, sgmc_schedule_names),
     .needs = SGMC_HAS_SCHEDULE},
    {{"temperature", "T", "or T0:T1, to anneal over the run (default: 1)"},
     FIELD(temperature, AS_RANGE),
     .least = 1e-12,
     .most = 1e12,
     .needs = SGMC_HAS_POSTERIOR},
    {{"optimizer", "NAME", "sgd, adam or adamw, for sgd, swa, swag, dropout and vi"},
     CHOICE(optimizer, optimizers),
     .needs = SGMC_HAS_OPTIMISER},
    {{"learning-rate", "RATE", "the optimizer's, on the mean loss"},
     REAL(learning_rate, 0, 1e30),
     .needs = SGMC_HAS_OPTIMISER},
    {{"momentum", "M", "the optimizer's; Adam's first beta (default: 0.9)"},
     REAL(momentum, 0, 0.9999),
     .needs = SGMC_HAS_OPTIMISER},
    {{"weight-decay", "D", "the optimizer's, on the mean loss"},
     REAL(weight_decay, 0, 1e6),
     .needs = SGMC_HAS_OPTIMISER},
    {{"swag-rank", "K", "deviations that swag keeps; 0 for a diagonal covariance (default: 20)"},
     WHOLE(swag_rank, 0, 1000),
     .needs = SGMC_HAS_DEVIATIONS},
    {{"swa-start", "WHEN",
      "of averaging: a share of the run if below 1; else an epoch with --epochs, or a step"},
     REAL(swa_start, 0, 1e12),
     .needs = SGMC_HAS_AVERAGE},
    {{"swa-every", "STEPS", "from one averaged iterate to the next"},
     WHOLE(swa_every, 1, 1e12),
     .needs = SGMC_HAS_AVERAGE},
    {{"swa-rate", "RATE", "the learning rate while averaging; with cycles, the lowest"},
     REAL(swa_rate, 1e-30, 1e30),
     .needs = SGMC_HAS_AVERAGE},
    {{"swa-cycle", "STEPS", "the length of a cycle of the rate while averaging"},
     WHOLE(swa_cycle, 2, 1e12),
     .needs = SGMC_HAS_AVERAGE},
    {{"dropout-rate", "P", "the chance that dropout silences a hidden unit"},
     REAL(dropout_rate, 0, 0.99),
     .needs = SGMC_HAS_DROPOUT},
};

const sgmc_option_info *sgmc_option_at(size_t index) {
    return index < SGMC_COUNT(table) ? &table[index].info : NULL;
}

json_t *sgmc_json_text(const char *text) {
    json_t *json = json_string(text);
    char *plain = json ? NULL : strdup(text);
    if (!plain)
        return json;
    for (char *c = plain; *c; c++)
        if (!isascii(*c))
            *c = '?';
    json = json_string(plain);
    free(plain);
    return json;
}

sgmc_options *sgmc_options_create(const char *command_line) {
    sgmc_pool pool = {0};
    sgmc_options *options = SGMC_TAKE(&pool, sgmc_options, 1);
    json_t *line = sgmc_json_text(command_line ? command_line : "");
    const char *copy = line ? sgmc_pool_format(&pool, "%s", json_string_value(line)) : NULL;
    json_decref(line);
    json_t *given = options && copy ? json_object() : NULL;
    if (!given) {
        sgmc_pool_release(&pool);
        return NULL;
    }
    *options = (sgmc_options){.command_line = copy, .given = given, .pool = pool};
    return options;
}

void sgmc_options_destroy(sgmc_options *options) {
    if (!options)
        return;
    json_decref(options->given);
    sgmc_pool_release(&options->pool);
}

int sgmc_choice_find(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++)
        if (!strcasecmp(names[i], name))
            return i + 1;
    return 0;
}

static sgmc_status parse_choice(const option *entry, const char *text, int *choice,
                                sgmc_error *error) {
    *choice = sgmc_choice_find(entry->choices, text);
    if (*choice)
        return SGMC_OK;
    char list[128];
    size_t used = 0;
    for (int i = 0; entry->choices[i]; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "",
                                 entry->choices[i]);
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s cannot be '%s'; choose from %s",
                     entry->info.name, text, list);
}

static bool within(const option *entry, double value) {
    return value >= entry->least && value <= entry->most;
}

static sgmc_status parse_whole(const option *entry, const char *text, sgmc_whole *whole,
                               sgmc_error *error) {
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (*end == 'e' || *end == 'E' || *end == '.') { /* 1e5 */
        double real = strtod(text, &end);
        errno = real == floor(real) && real >= 0 && real < 0x1p53 ? 0 : ERANGE;
        value = errno ? 0 : (uint64_t)real;
    }
    if (errno || end == text || *end || strchr(text, '-') || !within(entry, (double)value))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s takes a whole number from %g to %g, not '%s'", entry->info.name,
                         entry->least, entry->most, text);
    *whole = (sgmc_whole){true, value};
    return SGMC_OK;
}

static sgmc_status parse_real(const option *entry, const char *text, sgmc_real *real,
                              sgmc_error *error) {
    char *end = NULL;
    double first = strtod(text, &end), last = first;
    if (entry->type == AS_RANGE && *end == ':')
        last = strtod(end + 1, &end);
    if (end == text || *end || !within(entry, first) || !within(entry, last))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s takes a number from %g to %g%s, not '%s'",
                         entry->info.name, entry->least, entry->most,
                         entry->type == AS_RANGE ? ", or two as FROM:TO" : "", text);
    *real = (sgmc_real){true, first, last};
    return SGMC_OK;
}

/* Seconds, M:SS or H:MM:SS, or Slurm's D-H:MM:SS. */
static sgmc_status parse_time(const option *entry, const char *text, sgmc_real *time,
                              sgmc_error *error) {
    char *end = NULL;
    double seconds = strtod(text, &end), days = 0;
    bool valid = end != text && seconds >= 0;
    if (*end == '-' && isdigit((unsigned char)end[1])) {
        days = seconds;
        seconds = strtod(end + 1, &end);
    }
    int colons = 0;
    for (; valid && *end == ':' && colons < 2 && isdigit((unsigned char)end[1]); colons++) {
        const double part = strtod(end + 1, &end);
        valid = part < 60;
        seconds = 60 * seconds + part;
    }
    seconds += 24 * 3600 * days;
    if (!valid || *end || (days > 0 && colons < 2) || !within(entry, seconds))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s takes a positive time, in seconds or as H:MM:SS, not '%s'",
                         entry->info.name, text);
    *time = (sgmc_real){true, seconds, seconds};
    return SGMC_OK;
}

static sgmc_status parse(sgmc_options *options, const option *entry, const char *value,
                         sgmc_error *error) {
    void *field = (char *)options + entry->field;
    if (entry->type == AS_SWITCH) {
        *(bool *)field = true;
        return value ? SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s takes no value", entry->info.name)
                     : SGMC_OK;
    }
    if (!value || (!*value && entry->field != offsetof(sgmc_options, features)))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s needs a value", entry->info.name);
    if (entry->type == AS_CHOICE)
        return parse_choice(entry, value, field, error);
    if (entry->type == AS_TIME)
        return parse_time(entry, value, field, error);
    if (entry->type == AS_WHOLE)
        return parse_whole(entry, value, field, error);
    if (entry->type != AS_TEXT && entry->type != AS_LINES)
        return parse_real(entry, value, field, error);
    *(const char **)field = sgmc_pool_format(&options->pool, "%s", value);
    return options->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_options_set(sgmc_options *options, const char *name, const char *value,
                             sgmc_error *error) {
    for (size_t i = 0; i < SGMC_COUNT(table); i++) {
        if (strcmp(table[i].info.name, name) != 0)
            continue;
        const char *earlier = json_string_value(json_object_get(options->given, name));
        if (table[i].type == AS_LINES && earlier && value)
            value = sgmc_pool_format(&options->pool, "%s\n%s", earlier, value);
        SGMC_TRY(parse(options, &table[i], value, error));
        if (json_object_set_new(options->given, name, value ? sgmc_json_text(value) : json_true()))
            return SGMC_OUT_OF_MEMORY(error);
        return SGMC_OK;
    }
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "there is no option --%s", name);
}

sgmc_status sgmc_options_set_model(sgmc_options *options, const sgmc_plugin *model,
                                   sgmc_error *error) {
    SGMC_TRY(sgmc_options_set(options, "model", "plugin", error));
    options->plugin = model;
    return SGMC_OK;
}

sgmc_status sgmc_options_add_column(sgmc_options *options, const char *name, const double *values,
                                    size_t rows, size_t stride, sgmc_error *error) {
    const sgmc_given_column *last = options->columns;
    if (last && last->rows != rows)
        return SGMC_FAIL(error, SGMC_BAD_DATA, "column '%s' has %zu rows, but '%s' has %zu", name,
                         rows, last->name, last->rows);
    json_t *text = sgmc_json_text(name);
    const char *copy =
        text ? sgmc_pool_format(&options->pool, "%s", json_string_value(text)) : NULL;
    json_decref(text);
    sgmc_given_column *column = SGMC_TAKE(&options->pool, sgmc_given_column, 1);
    if (!copy || !column)
        return SGMC_OUT_OF_MEMORY(error);
    *column = (sgmc_given_column){copy, values, rows, stride, last ? last->number + 1 : 0, last};
    options->columns = column;
    options->data = options->data ? options->data : "the table in memory";
    return SGMC_OK;
}

static bool same_value(const option *entry, const char *a, const char *b) {
    sgmc_error ignored;
    sgmc_whole wholes[2];
    sgmc_real reals[2];
    if (entry->type == AS_WHOLE)
        return parse_whole(entry, a, wholes, &ignored) == SGMC_OK &&
               parse_whole(entry, b, wholes + 1, &ignored) == SGMC_OK &&
               wholes[0].value == wholes[1].value;
    if (entry->type == AS_REAL || entry->type == AS_RANGE)
        return parse_real(entry, a, reals, &ignored) == SGMC_OK &&
               parse_real(entry, b, reals + 1, &ignored) == SGMC_OK &&
               reals[0].value == reals[1].value && reals[0].last == reals[1].last;
    return (entry->type == AS_CHOICE ? strcasecmp(a, b) : strcmp(a, b)) == 0;
}

bool sgmc_option_same(const char *name, const char *a, const char *b) {
    for (size_t i = 0; i < SGMC_COUNT(table) && a && b; i++)
        if (strcmp(table[i].info.name, name) == 0)
            return same_value(&table[i], a, b);
    return !a && !b;
}

double sgmc_options_time_limit(const sgmc_options *options) {
    return SGMC_OR(options->time_limit, INFINITY);
}

sgmc_status sgmc_options_check(const sgmc_options *options, sgmc_error *error) {
    static const char *const clashes[][2] = {{"header", "no-header"},
                                             {"epochs", "warmup"},
                                             {"epochs", "thin"},
                                             {"prior-only", "batch"},
                                             {"prior-only", "gradient"},
                                             {"no-intercept", "prior-intercept"},
                                             {"init", "init-from"},
                                             {"weight-decay", "prior"},
                                             {"weight-decay", "prior-intercept"},
                                             {"weight-decay", "prior-sigma"}};
    if (!options->data)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name the data file to sample from");
    if (options->columns && json_object_get(options->given, "data"))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "give a data file or columns in memory, not both");
    if (!options->model)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--model is required; --help lists the models");
    if (!options->output)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name the run file to write, as in -o run.h5");
    for (size_t i = 0; i < SGMC_COUNT(clashes); i++)
        if (json_object_get(options->given, clashes[i][0]) &&
            json_object_get(options->given, clashes[i][1]))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s and --%s cannot go together; drop one",
                             clashes[i][0], clashes[i][1]);
    if (options->svrg_every.given && options->gradient != SGMC_GRADIENT_SVRG)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--svrg-every needs --gradient svrg; add that, or drop it");
    if (options->gradient == SGMC_GRADIENT_FULL && options->batch.given)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--gradient full uses every row; drop --batch");
    return SGMC_OK;
}

sgmc_status sgmc_options_check_traits(const sgmc_options *options, unsigned traits,
                                      const char *sampler, sgmc_error *error) {
    for (size_t i = 0; i < SGMC_COUNT(table); i++) {
        unsigned lacking = table[i].needs & ~traits;
        if (!lacking || !json_object_get(options->given, table[i].info.name))
            continue;
        if (lacking & SGMC_MODEL_TRAITS)
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--%s has no effect on --model %s; drop it",
                             table[i].info.name, options->model);
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s has no effect on --sampler %s with --model %s; drop it, or choose "
                         "another sampler",
                         table[i].info.name, sampler, options->model);
    }
    return SGMC_OK;
}
