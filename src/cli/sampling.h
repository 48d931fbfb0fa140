/* What sgmc sample and sgmc resume share. Their options come from the library's table. */
#ifndef SGMC_CLI_SAMPLING_H
#define SGMC_CLI_SAMPLING_H

#include <sgmc/sample.h>

typedef struct {
    const char *name, *help; /* null help is the table's */
} cli_listed_option;

typedef struct {
    const char *argument; /* the option that the one argument sets */
    const char *takes;    /* says what that is, for a user who gave two */
    const char *usage, *doc;
    const cli_listed_option *listed; /* if not null, all that --help shows, ending in a null name */
    sgmc_status (*run)(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                       sgmc_error *error);
} cli_sampling;

sgmc_status cli_run_sampling(const cli_sampling *command, int argc, char **argv, sgmc_error *error);

#endif
