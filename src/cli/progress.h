/* The progress of a run, on stderr: one line that is rewritten on a terminal, and in a job log a
 * new line at intervals that lengthen. */
#ifndef SGMC_CLI_PROGRESS_H
#define SGMC_CLI_PROGRESS_H

#include <sgmc/sample.h>

/* Zero-initialise. */
typedef struct {
    double last_seconds;
    bool open; /* a terminal's line lacks its newline */
} cli_progress_line;

/* `context` is a cli_progress_line. */
void cli_print_progress(void *context, const sgmc_progress *progress);
void cli_end_progress(cli_progress_line *line);

#endif
