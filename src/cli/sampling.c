#include "cli/sampling.h"

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/stopping.h"

#include <argp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_KEY = 256, HELP_KEY = '?', USAGE_KEY = 255, MOST_OPTIONS = 256 };

typedef struct {
    const cli_sampling *command;
    sgmc_options *options;
    const char *argument, *output;
    bool leads, helped;
    sgmc_status status;
    sgmc_error *error;
} arguments;

static error_t parse_option(int key, char *value, struct argp_state *state) {
    arguments *parsed = state->input;
    const char *name = NULL;
    if (key == HELP_KEY || key == USAGE_KEY) {
        if (parsed->leads)
            argp_state_help(state, stdout,
                            key == USAGE_KEY ? ARGP_HELP_USAGE
                                             : ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
        parsed->helped = true;
        return ECANCELED;
    }
    if (key == ARGP_KEY_ARG && parsed->argument) {
        snprintf(parsed->error->message, sizeof parsed->error->message, "%s, and got '%s' and '%s'",
                 parsed->command->takes, parsed->argument, value);
        parsed->status = SGMC_BAD_OPTIONS;
        return EINVAL;
    }
    if (key == ARGP_KEY_ARG)
        name = parsed->command->argument, parsed->argument = value;
    else if (key == 'o')
        name = "output";
    else if (key >= FIRST_KEY && key < FIRST_KEY + MOST_OPTIONS)
        name = sgmc_option_at((size_t)key - FIRST_KEY)->name;
    else
        return ARGP_ERR_UNKNOWN;
    if (strcmp(name, "output") == 0)
        parsed->output = value;
    parsed->status = sgmc_options_set(parsed->options, name, value, parsed->error);
    return parsed->status == SGMC_OK ? 0 : EINVAL;
}

static size_t add_list(struct argp_option *entries, size_t count, const char *title,
                       const char *(*entry_at)(size_t, const char **)) {
    const char *name = NULL, *summary = NULL;
    entries[count++] = (struct argp_option){.doc = title};
    for (size_t i = 0; (name = entry_at(i, &summary)); i++)
        entries[count++] =
            (struct argp_option){name, .flags = OPTION_DOC | OPTION_NO_USAGE, .doc = summary};
    return count;
}

static struct argp_option describe(const cli_sampling *command, size_t index,
                                   const sgmc_option_info *info) {
    struct argp_option entry = {
        info->name, strcmp(info->name, "output") ? FIRST_KEY + (int)index : 'o', info->argument,
        .flags = command->listed ? OPTION_HIDDEN : 0, .doc = info->help};
    for (const cli_listed_option *listed = command->listed; listed && listed->name; listed++) {
        if (strcmp(listed->name, info->name) == 0) {
            entry.flags = 0;
            entry.doc = listed->help ? listed->help : info->help;
        }
    }
    return entry;
}

/* The library lists related options together. Each heading here goes before the one that it names.
 */
static const char *heading_before(const char *name) {
    static const char *const headings[][2] = {
        {"output", "The run file:"}, {"model", "The model:"},     {"target", "Data:"},
        {"likelihood", "Networks:"}, {"prior", "Priors:"},        {"sampler", "Sampling:"},
        {"step-size", "Dynamics:"},  {"optimizer", "Optimisers:"}};
    for (size_t i = 0; i < sizeof headings / sizeof *headings; i++)
        if (strcmp(headings[i][0], name) == 0)
            return headings[i][1];
    return NULL;
}

static sgmc_status parse(int argc, char **argv, arguments *parsed) {
    struct argp_option entries[MOST_OPTIONS] = {{"help", HELP_KEY, .doc = "show this list"},
                                                {"usage", USAGE_KEY, .doc = "show a short one"}};
    size_t count = 2;
    const sgmc_option_info *info = NULL;
    for (size_t i = 0; (info = sgmc_option_at(i)); i++) {
        const char *heading = parsed->command->listed ? NULL : heading_before(info->name);
        if (heading)
            entries[count++] = (struct argp_option){.doc = heading};
        if (strcmp(info->name, parsed->command->argument) != 0)
            entries[count++] = describe(parsed->command, i, info);
    }
    if (!parsed->command->listed)
        add_list(entries, add_list(entries, count, "Models:", sgmc_model_at),
                 "Samplers:", sgmc_sampler_at);
    const struct argp parser = {entries, parse_option, parsed->command->usage,
                                .doc = parsed->command->doc};
    const unsigned flags = ARGP_NO_EXIT | ARGP_NO_HELP | (parsed->leads ? 0 : ARGP_NO_ERRS);
    if (argp_parse(&parser, argc, argv, flags, NULL, parsed) == 0 || parsed->helped)
        return SGMC_OK;
    return parsed->status != SGMC_OK ? parsed->status : SGMC_BAD_OPTIONS; /* argp has said why */
}

/* The command as a shell would take it. The caller frees it. */
static char *quote_command(int argc, char **argv) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    fputs(argv[0], stream);
    for (int i = 1; i < argc; i++) {
        static const char plain[] =
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./,:=+";
        const char *quote = argv[i][0] && !argv[i][strspn(argv[i], plain)] ? "" : "'";
        fprintf(stream, " %s", quote);
        for (const char *c = argv[i]; *c; c++)
            *c == '\'' ? fputs("'\\''", stream) : fputc(*c, stream);
        fputs(quote, stream);
    }
    fclose(stream);
    return text;
}

static sgmc_status sample_as(const cli_sampling *how, sgmc_team *team, int argc, char **argv,
                             sgmc_error *error) {
    char *command = quote_command(argc, argv);
    arguments parsed = {how, sgmc_options_create(command), .leads = sgmc_team_leads(team),
                        .error = error};
    free(command);
    if (!parsed.options) {
        snprintf(error->message, sizeof error->message, "out of memory");
        return SGMC_FAILED;
    }
    sgmc_status status = parse(argc, argv, &parsed);
    if (status == SGMC_OK && !parsed.helped) {
        cli_progress_line line = {0};
        const sgmc_monitor monitor = {
            {cli_listener.note, &line}, cli_print_progress, cli_stop_asked, cli_end_loading};
        cli_begin_loading(sgmc_options_time_limit(parsed.options), parsed.leads);
        status = how->run(team, parsed.options, &monitor, error);
        cli_end_loading(NULL);
        cli_end_progress(&line);
        if (status == SGMC_OK && parsed.leads)
            status = cli_print_verdict(parsed.output, error);
    }
    sgmc_options_destroy(parsed.options);
    return status;
}

sgmc_status cli_run_sampling(const cli_sampling *command, int argc, char **argv,
                             sgmc_error *error) {
    cli_catch_signals();
    sgmc_team *team = NULL;
    sgmc_status status = sgmc_team_create(&team, error);
    if (status != SGMC_OK)
        return status;
    status = sample_as(command, team, argc, argv, error);
    /* Once any rank exits with an error the launcher kills the rest, so the message goes first. */
    if (sgmc_team_leads(team))
        cli_print_failure(status, error);
    error->message[0] = '\0';
    fflush(stdout);
    sgmc_team_destroy(team);
    return status;
}
