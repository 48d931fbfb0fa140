#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A log gets a line when the run is this much older than at the last, within these bounds. */
static const double log_growth = 0.25, least_gap = 2, most_gap = 600;

static const char *clock_text(double seconds, char text[32]) {
    const long whole = lround(fmin(seconds, 1e12));
    snprintf(text, 32, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    return text;
}

void cli_print_progress(void *context, const sgmc_progress *progress) {
    cli_progress_line *line = context;
    const bool terminal = isatty(STDERR_FILENO);
    const double gap = fmin(fmax(log_growth * line->last_seconds, least_gap), most_gap);
    if (!terminal && progress->fraction < 1 && progress->seconds < line->last_seconds + gap)
        return;
    char spent[32], left[32] = "?";
    if (!isnan(progress->seconds_left))
        clock_text(progress->seconds_left, left);
    fprintf(stderr, "%ssgmc: %3.0f%%, %zu of %zu draws a chain, %s elapsed, %s left%s",
            terminal ? "\r" : "", floor(100 * progress->fraction), progress->draws,
            progress->planned, clock_text(progress->seconds, spent), left,
            terminal ? "\033[K" : "\n");
    *line = (cli_progress_line){progress->seconds, terminal};
}

void cli_end_progress(cli_progress_line *line) {
    if (line->open)
        fputc('\n', stderr);
    line->open = false;
}
