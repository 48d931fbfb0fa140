/* What the commands share. Each command is one file with one descriptor. */
#ifndef SGMC_CLI_COMMAND_H
#define SGMC_CLI_COMMAND_H

#include <sgmc/status.h>

typedef struct {
    const char *name, *summary;
    /* argv[0] is "sgmc NAME". main() prints the error, unless its message is empty, and turns a
     * failed write to stdout into SGMC_BAD_FILE. */
    sgmc_status (*run)(int argc, char **argv, sgmc_error *error);
} cli_command;

extern const cli_command cli_sample, cli_resume, cli_merge, cli_summary, cli_predict, cli_evaluate,
    cli_compare, cli_check_model, cli_export;

/* Prints to stderr why a command ended with `status`, unless the message is empty. */
void cli_print_failure(sgmc_status status, const sgmc_error *error);

/* Prints notes to stderr. */
extern const sgmc_listener cli_listener;

/* Prints the verdict of a run file, with its problems and notes, to stderr. */
sgmc_status cli_print_verdict(const char *path, sgmc_error *error);

#endif
