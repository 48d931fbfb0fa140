/* Turns USR1, TERM and INT into a request to stop, however often they come. */
#ifndef SGMC_CLI_STOPPING_H
#define SGMC_CLI_STOPPING_H

#include <stdbool.h>

void cli_catch_signals(void);

/* Between these two the library cannot be asked to stop, and has written nothing. So a signal or
 * the time limit ends the process with SGMC_STOPPED, after a short wait for the second call. Only a
 * process that `speaks` says so. */
void cli_begin_loading(double time_limit, bool speaks);
void cli_end_loading(void *unused);

bool cli_stop_asked(void *unused);

#endif
