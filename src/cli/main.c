/* Picks the command and turns its status into a message and an exit code. */
#include "cli/command.h"
#include "cli/guard.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const cli_command *const commands[] = {
    &cli_sample,  &cli_resume, &cli_summary, &cli_predict,     &cli_evaluate,
    &cli_compare, &cli_export, &cli_merge,   &cli_check_model, NULL,
};

static void print_note(void *context, const char *text) {
    (void)context;
    fprintf(stderr, "sgmc: %s\n", text);
}

const sgmc_listener cli_listener = {.note = print_note};

void cli_print_failure(sgmc_status status, const sgmc_error *error) {
    if (status != SGMC_OK && error->message[0])
        fprintf(stderr, "sgmc: %s%s\n", status == SGMC_STOPPED ? "" : "error: ", error->message);
}

static void print_usage(FILE *stream) {
    fputs("Usage: sgmc COMMAND [OPTION...]\n"
          "Bayesian inference by stochastic-gradient MCMC.\n\n",
          stream);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(stream, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fputs("\n Exit status:\n"
          "  0            finished, whatever the verdict\n"
          "  1            the run failed, or --check found it suspect\n"
          "  64           bad options\n"
          "  65           bad data\n"
          "  74           a file could not be read or written\n"
          "  75           stopped early, and can be resumed\n"
          "\nResults go to stdout, and progress and messages to stderr.\n"
          "'sgmc COMMAND --help' lists a command's options; 'sgmc --version' the release.\n",
          stream);
}

static sgmc_status dispatch(int argc, char **argv, sgmc_error *error) {
    if (argc < 2) {
        print_usage(stderr);
        return SGMC_BAD_OPTIONS;
    }
    static char help[] = "--help";
    if (argc == 3 && !strcmp(argv[1], "help")) {
        argv[1] = argv[2];
        argv[2] = help;
    } else if (argc == 3 && !strcmp(argv[2], "-h")) {
        argv[2] = help;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return SGMC_OK;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        printf("sgmc %s\n", sgmc_version());
        return SGMC_OK;
    }
    for (const cli_command *const *command = commands; *command; command++) {
        if (strcmp(argv[1], (*command)->name) != 0)
            continue;
        static char name[32];
        snprintf(name, sizeof name, "sgmc %s", (*command)->name);
        argv[1] = name;
        return (*command)->run(argc - 1, argv + 1, error);
    }
    snprintf(error->message, sizeof error->message, "there is no command '%s'; %s", argv[1],
             strcmp(argv[1], "report") != 0
                 ? "'sgmc --help' lists them"
                 : "the program sgmc-report, which pip installs from analysis/, writes reports");
    return SGMC_BAD_OPTIONS;
}

int main(int argc, char **argv) {
    sgmc_error error = {""};
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, with a message */
    cli_guard_parsing();
    sgmc_status status = dispatch(argc, argv, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == SGMC_OK) {
        snprintf(error.message, sizeof error.message, "cannot write the results: %s",
                 strerror(errno));
        status = SGMC_BAD_FILE;
    }
    cli_print_failure(status, &error);
    return (int)status;
}
