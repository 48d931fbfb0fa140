/* The argument of a command that takes one run file and no data. */
#ifndef SGMC_CLI_RUN_ARGUMENT_H
#define SGMC_CLI_RUN_ARGUMENT_H

#include <argp.h>

/* For an argp parser to call with the keys that are not its own. */
error_t cli_parse_run_argument(int key, char *text, struct argp_state *state, const char **path);

#endif
