#include "run/team.h"

#include <limits.h>
#include <sgmc/communicator.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <time.h>

double sgmc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sgmc_doze(unsigned *idle_rounds) {
    enum { SHORTEST_NS = 30000, MOST_DOUBLINGS = 7 };
    nanosleep(&(struct timespec){.tv_nsec = (long)SHORTEST_NS << *idle_rounds}, NULL);
    *idle_rounds = SGMC_MIN(*idle_rounds + 1, MOST_DOUBLINGS);
}

static void await(MPI_Request *request) {
    int done = 0;
    for (unsigned idle = 0; MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE), !done;)
        sgmc_doze(&idle);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void meet(MPI_Comm ranks) {
    MPI_Request request;
    MPI_Ibarrier(ranks, &request);
    await(&request);
}

static void broadcast(void *bytes, size_t size, int root, MPI_Comm ranks) {
    MPI_Request request;
    MPI_Ibcast(bytes, (int)size, MPI_BYTE, root, ranks, &request);
    await(&request);
}

static void join(sgmc_team *team, MPI_Comm communicator) {
    int node_rank = 0, first = 0;
    MPI_Comm_dup(communicator, &team->world);
    MPI_Comm_rank(team->world, &team->rank);
    MPI_Comm_split_type(team->world, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL, &team->node);
    MPI_Comm_rank(team->node, &node_rank);
    MPI_Comm_size(team->node, &team->node_size);
    first = team->rank;
    broadcast(&first, sizeof first, 0, team->node);
    team->loads = node_rank == team->node_size - 1;
    team->speaks = team->loads && first == 0;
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
    **team = (sgmc_team){.size = 1, .node_size = 1, .loads = true, .speaks = true};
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
        meet(team->world);
        MPI_Comm_free(&team->node);
        MPI_Comm_free(&team->world);
    }
    if (team->started_mpi)
        MPI_Finalize();
    free(team);
}

sgmc_status sgmc_team_agree(sgmc_team *team, sgmc_status status, sgmc_error *error) {
    if (team->size == 1)
        return status;
    int first = status == SGMC_OK ? INT_MAX : team->rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, team->world, &request);
    await(&request);
    if (first == INT_MAX)
        return status;
    broadcast(&status, sizeof status, first, team->world);
    broadcast(error, sizeof *error, first, team->world);
    return status;
}

void sgmc_team_tell_all(sgmc_team *team, void *bytes, size_t size) {
    if (team->size > 1)
        broadcast(bytes, size, 0, team->world);
}

void sgmc_team_tell_node(sgmc_team *team, void *bytes, size_t size) {
    if (team->node_size > 1)
        broadcast(bytes, size, team->node_size - 1, team->node);
}

/* Open MPI backs a window by a file, and a write past the end of its file system is a crash. */
static sgmc_status check_room(sgmc_team *team, size_t bytes, sgmc_error *error) {
    const char *folder = getenv("OMPI_MCA_osc_sm_backing_directory");
    struct statvfs room;
    folder = folder ? folder : "/dev/shm";
    bool full = statvfs(folder, &room) == 0 &&
                (double)room.f_bavail * (double)room.f_frsize < 1.05 * (double)bytes;
    sgmc_team_tell_node(team, &full, sizeof full);
    if (!full)
        return SGMC_OK;
    return SGMC_FAIL(
        error, SGMC_FAILED,
        "the ranks of a node share %zu MB of data, and %s has no room for it; enlarge it, "
        "or set OMPI_MCA_osc_sm_backing_directory to a folder that has",
        (bytes >> 20) + 1, folder);
}

static void *address_of(const sgmc_movable *array) {
    void *address = NULL;
    memcpy(&address, array->slot, sizeof address);
    return address;
}

sgmc_status sgmc_team_share(sgmc_team *team, const sgmc_movable *arrays, size_t count,
                            sgmc_error *error) {
    enum { ALIGNMENT = 64 };
    if (team->node_size == 1)
        return SGMC_OK;
    size_t total = ALIGNMENT;
    for (size_t i = 0; i < count; i++)
        total += address_of(&arrays[i]) ? sgmc_round_up(arrays[i].bytes, ALIGNMENT) : 0;
    SGMC_TRY(check_room(team, total, error));
    char *base = NULL;
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win *window = &team->windows[team->window_count++];
    MPI_Win_allocate_shared(team->loads ? (MPI_Aint)total : 0, 1, MPI_INFO_NULL, team->node, &base,
                            window);
    MPI_Win_shared_query(*window, team->node_size - 1, &size, &unit, &base);
    base += sgmc_round_up((uintptr_t)base, ALIGNMENT) - (uintptr_t)base;
    for (size_t i = 0; i < count; i++) {
        void *own = address_of(&arrays[i]);
        if (!own)
            continue;
        if (team->loads)
            sgmc_memory_move(base, own, arrays[i].bytes);
        memcpy(arrays[i].slot, &base, sizeof base);
        base += sgmc_round_up(arrays[i].bytes, ALIGNMENT);
    }
    meet(team->node);
    MPI_Win_fence(0, *window);
    return SGMC_OK;
}

void sgmc_team_unshare(sgmc_team *team) {
    while (team->window_count)
        MPI_Win_free(&team->windows[--team->window_count]);
}
