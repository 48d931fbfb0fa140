/* sgmc predict */
#include "cli/command.h"
#include "cli/inputs.h"

#include <stdlib.h>

enum { QUANTILES = 256, FUNCTIONS };
enum { MAX_LEVELS = 1000 };

typedef struct {
    sgmc_predict_inputs inputs;
    sgmc_predict_options options;
    double levels[MAX_LEVELS];
} arguments;

static const struct argp_option options[] = {
    {"output", 'o', "FILE", .doc = "Write the table to FILE (default: standard output)"},
    {"quantiles", QUANTILES, "LIST",
     .doc = "Levels such as 0.025,0.5,0.975, or percentages if any is above 1 (default: 5,95)"},
    {"functions", FUNCTIONS, "K",
     .doc = "Write K whole functions, a column each, in place of the summaries"},
    {0},
};

static size_t parse_levels(const struct argp_state *state, const char *text, double *levels) {
    size_t count = 0;
    bool percentages = false;
    for (const char *item = text; item; count++) {
        char *end = NULL;
        double level = strtod(item, &end);
        if (end == item || (*end && *end != ',') || count == MAX_LEVELS) {
            argp_error(state, "--quantiles takes up to %d numbers such as 0.025,0.975, not '%s'",
                       MAX_LEVELS, text);
            break;
        }
        levels[count] = level;
        percentages |= level > 1;
        item = *end ? end + 1 : NULL;
    }
    for (size_t i = 0; percentages && i < count; i++)
        levels[i] /= 100;
    return count;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &parsed->inputs;
        return 0;
    case 'o':
        parsed->options.output = text;
        return 0;
    case QUANTILES:
        parsed->options.levels = parsed->levels;
        parsed->options.level_count = parse_levels(state, text, parsed->levels);
        return 0;
    case FUNCTIONS:
        parsed->options.functions = cli_parse_count(state, "--functions", text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .doc = "Write a prediction with its uncertainty for each row of DATA, as CSV.",
        .children = cli_inputs_children,
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    return sgmc_predict(&parsed.inputs, &parsed.options, &cli_listener, error);
}

const cli_command cli_predict = {
    .name = "predict",
    .summary = "a prediction with its uncertainty for each row",
    .run = run,
};
