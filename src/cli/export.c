/* sgmc export */
#include "cli/command.h"
#include "cli/run_argument.h"

#include <sgmc/export.h>

typedef struct {
    const char *path, *output;
} arguments;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    if (key != 'o')
        return cli_parse_run_argument(key, text, state, &parsed->path);
    parsed->output = text;
    return 0;
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", .doc = "A .csv or .safetensors file (default: CSV on stdout)"},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "RUN.h5",
        .doc = "Write a run's draws as a table (.chain, .draw and a column for each parameter), or "
               "as a tensor (chain, draw, ...) for each block.",
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    return sgmc_export_draws(parsed.path, parsed.output, error);
}

const cli_command cli_export = {
    .name = "export",
    .summary = "draws as CSV or safetensors",
    .run = run,
};
