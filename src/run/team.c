#include "run/team.h"

#include <limits.h>
#include <sgmc/communicator.h>
#include <stdlib.h>
#include <string.h>

static void join(sgmc_team *team, MPI_Comm communicator) {
    MPI_Comm_dup(communicator, &team->world);
    MPI_Comm_rank(team->world, &team->rank);
    MPI_Comm_split_type(team->world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &team->host);
}

static void start_mpi(void) {
    const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    /* On one node, looking for network adapters only wastes 0.2 s. The user's own choice stands. */
    if (all && here && strcmp(all, here) == 0)
        setenv("OMPI_MCA_pml", "ob1", 0);
    MPI_Init(NULL, NULL);
}

static sgmc_status create_alone(sgmc_team **team, sgmc_error *error) {
    if (!(*team = calloc(1, sizeof **team)))
        return SGMC_OUT_OF_MEMORY(error);
    **team = (sgmc_team){.size = 1};
    return SGMC_OK;
}

sgmc_status sgmc_team_create_on(MPI_Comm communicator, sgmc_team **team, sgmc_error *error) {
    int started = 0;
    MPI_Initialized(&started);
    if (!started || communicator == MPI_COMM_NULL)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "a team needs a communicator; call MPI_Init first, or use sgmc_team_create");
    SGMC_TRY(create_alone(team, error));
    MPI_Comm_size(communicator, &(*team)->size);
    if ((*team)->size > 1)
        join(*team, communicator);
    return SGMC_OK;
}

sgmc_status sgmc_team_create(sgmc_team **team, sgmc_error *error) {
    int started = 0;
    MPI_Initialized(&started);
    const bool launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK");
    const char *tasks = getenv("PMI_SIZE") ? getenv("PMI_SIZE") : getenv("SLURM_STEP_NUM_TASKS");
    if (!started && !launched && tasks && strtol(tasks, NULL, 10) > 1)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "%s tasks were started in a way that Open MPI cannot join; use its mpirun, "
            "or srun --mpi=pmix",
            tasks);
    if (launched && !started)
        start_mpi();
    SGMC_TRY(launched || started ? sgmc_team_create_on(MPI_COMM_WORLD, team, error)
                                 : create_alone(team, error));
    (*team)->started_mpi = launched && !started;
    return SGMC_OK;
}

bool sgmc_team_leads(const sgmc_team *team) {
    return team->rank == 0;
}

void sgmc_team_destroy(sgmc_team *team) {
    if (!team)
        return;
    if (team->size > 1) {
        sgmc_meet(team->world);
        MPI_Comm_free(&team->host);
        MPI_Comm_free(&team->world);
    }
    if (team->started_mpi)
        MPI_Finalize();
    free(team);
}

sgmc_status sgmc_team_agree(sgmc_team *team, sgmc_status status, sgmc_error *error) {
    if (team->size == 1)
        return status;
    status = sgmc_crew_settle(team->crew, status, error);
    int first = status == SGMC_OK ? INT_MAX : team->rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, team->world, &request);
    sgmc_await(&request);
    if (first == INT_MAX)
        return status;
    sgmc_broadcast(&status, sizeof status, first, team->world);
    sgmc_broadcast(error, sizeof *error, first, team->world);
    return status;
}

void sgmc_team_tell_all(sgmc_team *team, void *bytes, size_t size) {
    if (team->size > 1)
        sgmc_broadcast(bytes, size, 0, team->world);
}

static uint64_t reduce(const sgmc_team *team, uint64_t value, MPI_Op operation, MPI_Comm ranks) {
    MPI_Request request;
    if (team->size > 1) {
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, operation, ranks, &request);
        sgmc_await(&request);
    }
    return value;
}

uint64_t sgmc_team_most(sgmc_team *team, uint64_t value) {
    return reduce(team, value, MPI_MAX, team->world);
}

uint64_t sgmc_team_host_total(sgmc_team *team, uint64_t value) {
    return reduce(team, value, MPI_SUM, team->host);
}
