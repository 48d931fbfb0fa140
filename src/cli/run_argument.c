#include "cli/run_argument.h"

error_t cli_parse_run_argument(int key, char *text, struct argp_state *state, const char **path) {
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name a run file");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (*path)
        argp_error(state, "'%s' is one argument too many; name one run file", text);
    *path = text;
    return 0;
}
