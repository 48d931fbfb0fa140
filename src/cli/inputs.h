/* The arguments that `predict` and `evaluate` share. */
#ifndef SGMC_CLI_INPUTS_H
#define SGMC_CLI_INPUTS_H

#include <sgmc/predict.h>

#include <argp.h>

/* A parent passes its sgmc_predict_inputs as child_inputs[0]. */
extern const struct argp_child cli_inputs_children[];
/* The same without RUN and DATA, for a command that names its files in another way. */
extern const struct argp_child cli_input_options_children[];

/* A whole number from 1. Anything else ends the program with a usage error. */
size_t cli_parse_count(const struct argp_state *state, const char *option, const char *text);

#endif
