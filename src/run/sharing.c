#include "run/sharing.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { ALIGNMENT = 64, MOST_WINDOWS = 4 };

/* The reader comes first in each of these that it belongs to. */
struct sgmc_sharing {
    MPI_Comm shard, node;
    MPI_Comm keepers; /* the first rank of each node; null on the others */
    int node_size, window_count;
    MPI_Win windows[MOST_WINDOWS];
};

sgmc_status sgmc_sharing_begin(sgmc_team *team, int ranks_per_chain, sgmc_error *error) {
    team->seat = sgmc_seat_of(team->rank, team->size, ranks_per_chain);
    team->loads = team->seat.crew == 0 && !team->seat.spare;
    if (team->size == 1)
        return SGMC_OK;
    sgmc_sharing *s = calloc(1, sizeof *s);
    if (sgmc_team_agree(team, s ? SGMC_OK : SGMC_OUT_OF_MEMORY(error), error) != SGMC_OK || !s) {
        free(s);
        return SGMC_FAILED;
    }
    team->sharing = s;
    int node_rank = 0;
    MPI_Comm_split(team->world, team->seat.shard, !team->loads, &s->shard);
    MPI_Comm_split_type(s->shard, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &s->node);
    MPI_Comm_rank(s->node, &node_rank);
    MPI_Comm_size(s->node, &s->node_size);
    MPI_Comm_split(s->shard, node_rank ? MPI_UNDEFINED : 0, 0, &s->keepers);
    if (ranks_per_chain == 1)
        return SGMC_OK;
    sgmc_crew *crew = sgmc_crew_create(team->world, team->seat, ranks_per_chain);
    const sgmc_status status =
        sgmc_team_agree(team, crew ? SGMC_OK : SGMC_OUT_OF_MEMORY(error), error);
    team->crew = crew;
    return status;
}

void sgmc_sharing_end(sgmc_team *team) {
    sgmc_sharing *s = team->sharing;
    if (!s)
        return;
    sgmc_crew_destroy(team->crew);
    while (s->window_count)
        MPI_Win_free(&s->windows[--s->window_count]);
    if (s->keepers != MPI_COMM_NULL)
        MPI_Comm_free(&s->keepers);
    MPI_Comm_free(&s->node);
    MPI_Comm_free(&s->shard);
    free(s);
    team->crew = NULL;
    team->sharing = NULL;
}

void sgmc_sharing_tell(sgmc_team *team, void *bytes, size_t size) {
    if (team->sharing)
        sgmc_broadcast(bytes, size, 0, team->sharing->shard);
}

/* Open MPI backs a window by a file, and a write past the end of its file system is a crash. */
static sgmc_status check_room(const sgmc_team *team, size_t own_bytes, sgmc_error *error) {
    const char *folder = getenv("OMPI_MCA_osc_sm_backing_directory");
    double bytes = (double)own_bytes;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, team->host, &request);
    sgmc_await(&request);
    struct statvfs room;
    folder = folder ? folder : "/dev/shm";
    if (statvfs(folder, &room) != 0 ||
        (double)room.f_bavail * (double)room.f_frsize >= 1.05 * bytes)
        return SGMC_OK;
    return SGMC_FAIL(
        error, SGMC_FAILED,
        "the ranks of a node share %zu MB of data, and %s has no room for it; enlarge it, "
        "or set OMPI_MCA_osc_sm_backing_directory to a folder that has",
        ((size_t)bytes >> 20) + 1, folder);
}

static void *address_of(const sgmc_movable *array) {
    void *address = NULL;
    memcpy(&address, array->slot, sizeof address);
    return address;
}

static char *open_window(sgmc_sharing *s, size_t bytes) {
    char *base = NULL;
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win *window = &s->windows[s->window_count++];
    MPI_Win_allocate_shared(s->keepers != MPI_COMM_NULL ? (MPI_Aint)bytes : 0, 1, MPI_INFO_NULL,
                            s->node, &base, window);
    MPI_Win_shared_query(*window, 0, &size, &unit, &base);
    return base + (sgmc_round_up((uintptr_t)base, ALIGNMENT) - (uintptr_t)base);
}

sgmc_status sgmc_sharing_spread(sgmc_team *team, const sgmc_movable *arrays, size_t count,
                                sgmc_error *error) {
    sgmc_sharing *s = team->sharing;
    if (!s)
        return SGMC_OK;
    const bool keeps = s->keepers != MPI_COMM_NULL, stays = team->loads && s->node_size == 1;
    size_t total = ALIGNMENT;
    for (size_t i = 0; i < count; i++)
        total += address_of(&arrays[i]) ? sgmc_round_up(arrays[i].bytes, ALIGNMENT) : 0;
    SGMC_TRY(sgmc_team_agree(team, check_room(team, keeps && s->node_size > 1 ? total : 0, error),
                             error));
    char *base = stays ? NULL : open_window(s, total);
    for (size_t i = 0; i < count; i++) {
        void *own = address_of(&arrays[i]);
        if (!own)
            continue;
        if (!stays) {
            if (team->loads)
                sgmc_memory_move(base, own, arrays[i].bytes);
            memcpy(arrays[i].slot, &base, sizeof base);
            base += sgmc_round_up(arrays[i].bytes, ALIGNMENT);
        }
        if (keeps)
            sgmc_broadcast(address_of(&arrays[i]), arrays[i].bytes, 0, s->keepers);
    }
    sgmc_meet(s->node);
    if (!stays)
        MPI_Win_fence(0, s->windows[s->window_count - 1]);
    return SGMC_OK;
}
