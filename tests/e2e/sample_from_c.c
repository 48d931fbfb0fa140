/* A user's program: it samples data.csv into library.h5 through the public header alone. */
#include <sgmc/sample.h>

#include <stdio.h>

static void note(void *context, const char *text) {
    fprintf(context, "%s\n", text);
}

static void progress(void *context, const sgmc_progress *now) {
    (void)context;
    if (now->fraction == 1)
        printf("%zu of %zu draws\n", now->draws, now->planned);
}

int main(void) {
    static const char *const settings[][2] = {
        {"data", "data.csv"}, {"model", "linear"}, {"target", "y"},         {"draws", "50"},
        {"seed", "3"},        {"force", NULL},     {"output", "library.h5"}};
    const sgmc_monitor monitor = {{note, stderr}, .progress = progress};
    sgmc_error error = {"out of memory"};
    sgmc_team *team = NULL;
    sgmc_options *options = sgmc_options_create(NULL);
    sgmc_status status = options ? sgmc_team_create(&team, &error) : SGMC_FAILED;
    for (size_t i = 0; i < sizeof settings / sizeof *settings && status == SGMC_OK; i++)
        status = sgmc_options_set(options, settings[i][0], settings[i][1], &error);
    /* A team serves one run after another. */
    if (status == SGMC_OK)
        status = sgmc_sample(team, options, NULL, &error);
    if (status == SGMC_OK)
        status = sgmc_sample(team, options, &monitor, &error);
    if (status != SGMC_OK)
        fprintf(stderr, "%s\n", error.message);
    sgmc_options_destroy(options);
    sgmc_team_destroy(team);
    return (int)status;
}
