/* sgmc export */
#include "cli/command.h"
#include "cli/inputs.h"
#include "cli/run_argument.h"

#include <sgmc/check.h>
#include <sgmc/export.h>

enum { CHAIN = 1000, DRAW, MEAN_WEIGHTS, ALL_DRAWS, MODEL };

typedef struct {
    sgmc_export_request request;
    const char *model;
} arguments;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    sgmc_export_request *request = &parsed->request;
    switch (key) {
    case 'o':
        request->output = text;
        return 0;
    case CHAIN:
        request->chain = cli_parse_count(state, "--chain", text);
        return 0;
    case DRAW:
        request->draw = cli_parse_count(state, "--draw", text);
        return 0;
    case MEAN_WEIGHTS:
        request->mean_weights = true;
        return 0;
    case ALL_DRAWS:
        request->all_draws = true;
        return 0;
    case MODEL:
        parsed->model = text;
        return 0;
    default:
        return cli_parse_run_argument(key, text, state, &request->run);
    }
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", .doc = "A .csv or .safetensors file (default: CSV on stdout)"},
        {"chain", CHAIN, "N", .doc = "The chain whose weights go to PyTorch (default: 1)"},
        {"draw", DRAW, "N", .doc = "Its draw (default: the last)"},
        {"mean-weights", MEAN_WEIGHTS, .doc = "Its mean, in place of a draw"},
        {"all-draws", ALL_DRAWS,
         .doc = "Every draw of a network, as stored, in place of PyTorch's form"},
        {"model", MODEL, "PLUGIN.so", .doc = "Refuse the run unless it sampled this library"},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "RUN.h5",
        .doc = "Write a run's draws as a table (.chain, .draw and a column for each parameter), or "
               "as a tensor (chain, draw, ...) for each block. A network's .safetensors file is "
               "one draw, as the state of a PyTorch nn.Sequential.",
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    const sgmc_status status = sgmc_check_library(parsed.request.run, parsed.model, error);
    return status == SGMC_OK ? sgmc_export_draws(&parsed.request, &cli_listener, error) : status;
}

const cli_command cli_export = {
    .name = "export",
    .summary = "draws as CSV or safetensors",
    .run = run,
};
