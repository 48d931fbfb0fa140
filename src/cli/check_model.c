/* sgmc check-model */
#include "cli/command.h"
#include "cli/print.h"

#include <argp.h>
#include <errno.h>
#include <sgmc/check.h>
#include <string.h>

enum { FIRST_KEY = 256 };

/* The options of `sgmc sample` that say what the plug-in is given. */
static const char *const shared[] = {"model-arg", "target",      "labels",
                                     "header",    "no-header",   "features",
                                     "drop",      "categorical", "drop-missing"};
enum { SHARED = sizeof shared / sizeof *shared };

typedef struct {
    sgmc_options *options;
    sgmc_error *error;
} arguments;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    const arguments *parsed = state->input;
    if ((key == ARGP_KEY_ARG && state->arg_num > 1) || (key == ARGP_KEY_END && state->arg_num < 2))
        argp_error(state, "name a plug-in and a data file");
    if (key != ARGP_KEY_ARG && (key < FIRST_KEY || key >= FIRST_KEY + SHARED))
        return ARGP_ERR_UNKNOWN;
    const char *name = key != ARGP_KEY_ARG ? shared[key - FIRST_KEY]
                       : state->arg_num    ? "data"
                                           : "model";
    return sgmc_options_set(parsed->options, name, text, parsed->error) == SGMC_OK ? 0 : EINVAL;
}

static void print_result(void *context, const char *text) {
    (void)context;
    cli_print_plain(text, stdout);
    putchar('\n');
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    struct argp_option entries[SHARED + 1] = {{0}};
    const sgmc_option_info *info = NULL;
    for (size_t i = 0; (info = sgmc_option_at(i)); i++)
        for (int k = 0; k < SHARED; k++)
            if (!strcmp(info->name, shared[k]))
                entries[k] = (struct argp_option){info->name, FIRST_KEY + k, info->argument,
                                                  .doc = info->help};
    const struct argp parser = {
        entries, parse_option, "PLUGIN.so DATA",
        .doc = "Compares a plug-in's gradients with finite differences, and its functions with one "
               "another. Exits with 1, and names the parameters, if any is wrong."};
    arguments parsed = {sgmc_options_create(NULL), error};
    if (!parsed.options) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return SGMC_FAILED;
    }
    const sgmc_status status =
        argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0
            ? SGMC_BAD_OPTIONS
            : sgmc_check_model(parsed.options, &cli_listener,
                               &(sgmc_listener){.note = print_result}, error);
    sgmc_options_destroy(parsed.options);
    return status;
}

const cli_command cli_check_model = {
    .name = "check-model",
    .summary = "a plug-in's gradients against finite differences",
    .run = run,
};
