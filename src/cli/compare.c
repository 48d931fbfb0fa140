/* sgmc compare */
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/print.h"

#include <sgmc/compare.h>
#include <string.h>

enum { JSON = 256, DATA, SHARED };

typedef struct {
    sgmc_compare_inputs inputs;
    bool json;
} arguments;

static const struct argp_option options[] = {
    {"data", DATA, "FILE",
     .doc = "Also compare the predictions for these rows, as the options below say"},
    {"shared", SHARED, .doc = "Compare the parameters that both runs have, where one has others"},
    {"json", JSON, .doc = "Print the figures as JSON"},
    {0},
};

static bool shapes_predictions(const sgmc_predict_inputs *inputs) {
    return inputs->labels || inputs->header || inputs->no_header || inputs->drop_missing ||
           inputs->draws || inputs->mean_weights || inputs->memory_mb || inputs->threads;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    sgmc_compare_inputs *inputs = &parsed->inputs;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &inputs->predictions;
        return 0;
    case DATA:
        inputs->predictions.data = text;
        return 0;
    case SHARED:
        inputs->shared = true;
        return 0;
    case JSON:
        parsed->json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (inputs->runs[1])
            argp_error(state, "'%s' is one file too many: name two runs, and data with --data",
                       text);
        inputs->runs[inputs->runs[0] != NULL] = text;
        return 0;
    case ARGP_KEY_END:
        if (!inputs->runs[1])
            argp_error(state, "name two run files");
        if (!inputs->predictions.data && shapes_predictions(&inputs->predictions))
            argp_error(state, "options for data and draws apply to predictions; add --data");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

typedef struct {
    const char *name;
    double value;
    const char *reason, *basis;
} entry;

enum { MIXTURE = 2, FIGURES = 7, METHODS = 9 };

typedef struct {
    size_t count;
    entry figures[FIGURES], methods[METHODS];
} listing;

static const char *covariance_name(bool full) {
    return full ? "full" : "diagonal";
}

static listing list_figures(const sgmc_comparison *found, bool predictions) {
    const sgmc_kl_estimates *kl = &found->kl_mixture;
    const char *basis = covariance_name(found->full);
#define FIGURE(name, covariance)                                                                   \
    { #name, found->name.value, found->name.reason, covariance }
#define METHOD(method)                                                                             \
    { .name = #method, .value = kl->method }
    return (listing){FIGURES - !predictions,
                     {FIGURE(kl_diagonal, NULL),
                      FIGURE(kl_full, NULL),
                      {"kl_mixture", kl->monte_carlo, found->mixture_reason,
                       covariance_name(found->mixture_full)},
                      FIGURE(jensen_shannon, basis),
                      FIGURE(bhattacharyya, basis),
                      FIGURE(wasserstein2, basis),
                      FIGURE(kl_predictive, NULL)},
                     {METHOD(monte_carlo), METHOD(monte_carlo_se), METHOD(unscented),
                      METHOD(matching), METHOD(minimum), METHOD(product), METHOD(variational),
                      METHOD(lower_bound), METHOD(upper_bound)}};
}

static void print_text(const sgmc_comparison *found, const listing *list) {
    const char *last_reason = "";
    printf("%-17s %zu\n", "parameters", found->parameters);
    for (size_t i = 0; i < list->count; i++) {
        const entry *figure = &list->figures[i];
        printf("%-17s ", figure->name);
        if (figure->reason) {
            printf("%-12s ", "-");
            cli_print_plain(strcmp(figure->reason, last_reason) ? figure->reason : "likewise",
                            stdout);
        } else if (figure->basis) {
            printf("%-12.6g %s covariances", figure->value, figure->basis);
        } else {
            printf("%.6g", figure->value);
        }
        putchar('\n');
        last_reason = figure->reason ? figure->reason : "";
        for (size_t j = 0; i == MIXTURE && !figure->reason && j < METHODS; j++)
            printf("  %-15s %.6g\n", list->methods[j].name, list->methods[j].value);
    }
}

static json_t *encode_methods(const listing *list, int *failed) {
    json_t *object = json_object();
    for (size_t i = 0; i < METHODS; i++)
        *failed |= json_object_set_new(object, list->methods[i].name,
                                       cli_json_number(list->methods[i].value));
    return object;
}

static sgmc_status print_json(const sgmc_comparison *found, const listing *list,
                              sgmc_error *error) {
    json_t *root = json_pack("{sI}", "parameters", (json_int_t)found->parameters);
    json_t *reasons = json_object(), *covariances = json_object();
    int failed = 0;
    for (size_t i = 0; i < list->count; i++) {
        const entry *figure = &list->figures[i];
        failed |= json_object_set_new(root, figure->name,
                                      figure->reason ? json_null()
                                      : i == MIXTURE ? encode_methods(list, &failed)
                                                     : cli_json_number(figure->value));
        if (figure->reason)
            failed |= json_object_set_new(reasons, figure->name, json_string(figure->reason));
        else if (figure->basis)
            failed |= json_object_set_new(covariances, figure->name, json_string(figure->basis));
    }
    failed |= json_object_set_new(root, "covariances", covariances);
    failed |= json_object_set_new(root, "reasons", reasons);
    return cli_print_json(root, failed, error);
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "A.h5 B.h5",
        .doc = "Print divergences between two runs' posteriors, whose parameters are matched by "
               "name. Each KL is KL(A || B), in nats.",
        .children = cli_input_options_children,
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    sgmc_comparison *found = NULL;
    sgmc_status status = sgmc_comparison_create(&parsed.inputs, &cli_listener, &found, error);
    if (status != SGMC_OK)
        return status;
    const listing list = list_figures(found, parsed.inputs.predictions.data);
    if (parsed.json)
        status = print_json(found, &list, error);
    else
        print_text(found, &list);
    sgmc_comparison_destroy(found);
    return status;
}

const cli_command cli_compare = {
    .name = "compare",
    .summary = "divergences between two posteriors",
    .run = run,
};
