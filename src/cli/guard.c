#include "cli/guard.h"

#include <sgmc/status.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 16, LONGEST_STRETCH = 6 /* seconds of its thread's CPU time */ };

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static struct sigaction usual[NSIG];

static void say(const char *text) {
    (void)!write(STDERR_FILENO, text, strlen(text));
}

static void refuse(const char *path) {
    say("sgmc: error: ");
    say(path);
    say(" is damaged: HDF5 cannot follow its structure; copy the file again, or repeat the run\n");
    _exit(SGMC_BAD_DATA);
}

static void on_fault(int signal) {
    unsigned long stretch = 0;
    const char *path = sgmc_parsing(&stretch);
    if (path)
        refuse(path);
    sigaction(signal, &usual[signal], NULL);
    if (usual[signal].sa_handler == SIG_DFL) /* another handler learns more when the fault recurs */
        raise(signal);
}

static void on_tick(int signal) {
    static _Thread_local unsigned long seen;
    static _Thread_local time_t since;
    unsigned long stretch = 0;
    const char *path = sgmc_parsing(&stretch);
    struct timespec now;
    (void)signal;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    if (stretch != seen)
        since = now.tv_sec;
    seen = stretch;
    if (path && now.tv_sec - since >= LONGEST_STRETCH)
        refuse(path);
}

void cli_guard_parsing(void) {
    static char stack[STACK_BYTES]; /* a cycle in the file overflows the usual one */
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK},
                  &usual[faults[i]]);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
}
