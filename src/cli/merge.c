/* sgmc merge */
#include "cli/command.h"

#include <sgmc/merge.h>

#include <argp.h>

enum { FORCE_KEY = 256 };

typedef struct {
    const char *const *paths;
    size_t count;
    const char *output;
    bool force;
} arguments;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    if (key == 'o') {
        parsed->output = text;
    } else if (key == FORCE_KEY) {
        parsed->force = true;
    } else if (key == ARGP_KEY_ARGS) {
        parsed->paths = (const char *const *)state->argv + state->next;
        parsed->count = (size_t)(state->argc - state->next);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", .doc = "The run file to write"},
        {"force", FORCE_KEY, .doc = "Replace it if it exists"},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "A.h5 B.h5... -o ALL.h5",
        .doc = "Pool the chains of finished runs that differ only in their seeds.",
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    const sgmc_status status =
        sgmc_merge(parsed.paths, parsed.count, parsed.output, parsed.force, error);
    return status == SGMC_OK ? cli_print_verdict(parsed.output, error) : status;
}

const cli_command cli_merge = {
    .name = "merge",
    .summary = "pool the chains of runs that differ only in seed",
    .run = run,
};
