/* What the commands' results have in common, as text and as JSON. */
#ifndef SGMC_CLI_PRINT_H
#define SGMC_CLI_PRINT_H

#include <sgmc/status.h>

#include <jansson.h>
#include <stdio.h>

/* Names come from users' files: control characters in them must not reach a terminal. */
void cli_print_plain(const char *text, FILE *stream);

/* JSON's null unless the value is finite. */
json_t *cli_json_number(double value);

/* Prints and releases `root`. If it is null, or `failed` is not 0, memory has run out. */
sgmc_status cli_print_json(json_t *root, int failed, sgmc_error *error);

#endif
