/* sgmc sample */
#include "cli/command.h"
#include "cli/sampling.h"

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const cli_sampling command = {
        .argument = "data",
        .takes = "sample takes one data file",
        .usage = "DATA --model MODEL -o RUN.h5",
        .doc =
            "Samples a posterior into a run file. Under mpirun, the chains are dealt to the ranks.",
        .run = sgmc_sample,
    };
    return cli_run_sampling(&command, argc, argv, error);
}

const cli_command cli_sample = {
    .name = "sample",
    .summary = "sample a posterior into a run file",
    .run = run,
};
