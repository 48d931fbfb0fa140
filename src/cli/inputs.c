#include "cli/inputs.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum {
    LABELS = 1000,
    HEADER,
    NO_HEADER,
    DROP_MISSING,
    DRAWS,
    MEAN_WEIGHTS,
    MEMORY,
    THREADS,
    MODEL
};

static const struct argp_option options[] = {
    {.doc = "Data:"},
    {"labels", LABELS, "FILE", .doc = "The labels that go with an IDX image file"},
    {"header", HEADER, .doc = "The table's first row holds the columns' names"},
    {"no-header", NO_HEADER, .doc = "The table's first row is data"},
    {"drop-missing", DROP_MISSING,
     .doc = "Leave out rows with a missing value; predict gives them NA"},
    {.doc = "Draws:"},
    {"model", MODEL, "PLUGIN.so", .doc = "For a plug-in's run: the same library"},
    {"draws", DRAWS, "N", .doc = "Use N evenly spaced draws of each chain (default: all)"},
    {"mean-weights", MEAN_WEIGHTS, .doc = "Use each chain's mean in place of its draws"},
    {"memory", MEMORY, "MB", .doc = "Working memory beside the data (default: at most 1024)"},
    {"threads", THREADS, "N", .doc = "Cores to use (default: $OMP_NUM_THREADS, else all)"},
    {0},
};

size_t cli_parse_count(const struct argp_state *state, const char *option, const char *text) {
    char *end = NULL;
    errno = 0;
    size_t count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || count == 0)
        argp_error(state, "%s takes a whole number from 1, not '%s'", option, text);
    return count;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    sgmc_predict_inputs *inputs = state->input;
    switch (key) {
    case LABELS:
        inputs->labels = text;
        return 0;
    case HEADER:
        inputs->header = true;
        return 0;
    case NO_HEADER:
        inputs->no_header = true;
        return 0;
    case DROP_MISSING:
        inputs->drop_missing = true;
        return 0;
    case DRAWS:
        inputs->draws = cli_parse_count(state, "--draws", text);
        return 0;
    case MEAN_WEIGHTS:
        inputs->mean_weights = true;
        return 0;
    case MEMORY:
        inputs->memory_mb = cli_parse_count(state, "--memory", text);
        return 0;
    case MODEL:
        inputs->model = text;
        return 0;
    case THREADS:
        inputs->threads = cli_parse_count(state, "--threads", text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_files(int key, char *text, struct argp_state *state) {
    sgmc_predict_inputs *inputs = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        if (inputs->data)
            argp_error(state, "'%s' is one file too many: name a run file and a data file", text);
        *(inputs->run ? &inputs->data : &inputs->run) = text;
        return 0;
    case ARGP_KEY_END:
        if (!inputs->data)
            argp_error(state, "name a run file and a data file");
        return 0;
    default:
        return parse_option(key, text, state);
    }
}

static const struct argp parser = {
    .options = options, .parser = parse_files, .args_doc = "RUN DATA"};
static const struct argp options_parser = {.options = options, .parser = parse_option};

const struct argp_child cli_inputs_children[] = {{.argp = &parser}, {0}};
const struct argp_child cli_input_options_children[] = {{.argp = &options_parser}, {0}};
