/* Two fits at once in a program that uses MPI itself: the even ranks fit a line to one set of rows,
 * and the odd ranks to another. Run it under mpirun. */
#include <sgmc/communicator.h>

#include <math.h>
#include <stdio.h>

enum { ROWS = 200 };

static sgmc_status fit(sgmc_team *team, int half, sgmc_options *options, sgmc_error *error) {
    static double rows[ROWS][2];
    for (int i = 0; i < ROWS; i++) {
        rows[i][0] = (double)i / ROWS;
        rows[i][1] = (half ? -3 : 2) * rows[i][0] + 0.1 * sin(i * i);
    }
    const char *const settings[][2] = {{"model", "linear"},
                                       {"target", "y"},
                                       {"seed", "1"},
                                       {"output", half ? "odd.h5" : "even.h5"}};
    sgmc_status status = SGMC_OK;
    for (size_t i = 0; i < sizeof settings / sizeof *settings && !status; i++)
        status = sgmc_options_set(options, settings[i][0], settings[i][1], error);
    for (int j = 0; j < 2 && !status; j++)
        status = sgmc_options_add_column(options, j ? "y" : "x", &rows[0][j], ROWS, 2, error);
    return status ? status : sgmc_sample(team, options, NULL, error);
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);

    sgmc_error error = {"out of memory"};
    sgmc_team *team = NULL;
    sgmc_options *options = sgmc_options_create(NULL);
    sgmc_status status = options ? sgmc_team_create_on(half, &team, &error) : SGMC_FAILED;
    if (!status)
        status = fit(team, rank % 2, options, &error);
    if (status && (!team || sgmc_team_leads(team)))
        fprintf(stderr, "%s\n", error.message);
    sgmc_options_destroy(options);
    sgmc_team_destroy(team);

    MPI_Comm_free(&half);
    MPI_Finalize();
    return (int)status;
}
