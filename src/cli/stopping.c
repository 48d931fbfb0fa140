#include "cli/stopping.h"

#include <math.h>
#include <sgmc/status.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* In seconds. Loading that ends within the grace leaves a file to resume. The launcher kills all
 * ranks when one exits, so the others give the one that speaks a head start. */
static const double grace = 0.5, head_start = 0.1, longest_timer = 1e9;

/* MPI has threads, and a handler may run in any of them. */
static atomic_bool asked, loading, speaker;
static timer_t timer;

static void set_timer(double seconds) {
    const double wait = seconds + grace + (speaker ? 0 : head_start);
    const time_t whole = (time_t)wait;
    const struct itimerspec when = {.it_value = {whole, (long)(1e9 * (wait - (double)whole))}};
    timer_settime(timer, 0, &when, NULL);
}

static void ask_to_stop(int signal) {
    (void)signal;
    if (!atomic_exchange(&asked, true) && loading)
        set_timer(0);
}

static void give_up_loading(int signal) {
    static const char text[] = "sgmc: stopped while reading or fitting the data, with nothing "
                               "written; the same command starts again\n";
    (void)signal;
    if (!loading)
        return;
    if (speaker)
        (void)!write(STDERR_FILENO, text, sizeof text - 1);
    _exit(SGMC_STOPPED);
}

static void catch_signal(int signal, void (*handler)(int)) {
    sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void cli_catch_signals(void) {
    catch_signal(SIGUSR1, ask_to_stop);
    catch_signal(SIGTERM, ask_to_stop);
    catch_signal(SIGINT, ask_to_stop);
    catch_signal(SIGALRM, give_up_loading);
}

void cli_begin_loading(double time_limit, bool speaks) {
    speaker = speaks;
    if (timer_create(CLOCK_MONOTONIC, NULL, &timer) != 0)
        return;
    set_timer(fmin(time_limit, longest_timer));
    loading = true;
    if (asked)
        set_timer(0);
}

void cli_end_loading(void *unused) {
    (void)unused;
    if (atomic_exchange(&loading, false))
        timer_delete(timer);
}

bool cli_stop_asked(void *unused) {
    (void)unused;
    return asked;
}
