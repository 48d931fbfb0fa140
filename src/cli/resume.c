/* sgmc resume */
#include "cli/command.h"
#include "cli/sampling.h"

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const cli_listed_option listed[] = {
        {"draws", "lengthen each chain to this many draws in all"},
        {"data", "the run's data, if it has moved"},
        {"labels", "its labels, if they have moved"},
        {"model", "for a plug-in's run: the path of the same .so"},
        {"time-limit", NULL},
        {"checkpoint-every", NULL},
        {NULL, NULL},
    };
    static const cli_sampling command = {
        .argument = "output",
        .takes = "resume takes one run file (name moved data with --data)",
        .usage = "RUN.h5",
        .doc = "Continues a stopped or killed run, on any number of ranks, or lengthens a finished "
               "one. Other options of 'sgmc sample' come from the file, and cannot change.",
        .listed = listed,
        .run = sgmc_resume,
    };
    return cli_run_sampling(&command, argc, argv, error);
}

const cli_command cli_resume = {
    .name = "resume",
    .summary = "continue a stopped run, or lengthen a finished one",
    .run = run,
};
