#include "run/waiting.h"

#include "core/memory.h"

#include <math.h>
#include <sched.h>
#include <time.h>

/* In seconds. Until it sleeps, a waiting rank still gives way to any other that needs its core. */
static const double first_sleep = 0.002, sleep_share = 0.03, longest_sleep = 0.004;
enum { PIECE_BYTES = 1 << 30 };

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

/* One call moves little of a message, so a rank makes several before it pauses. */
static bool poll(MPI_Request *request) {
    enum { TRIES = 16 };
    int done = 0;
    for (int i = 0; i < TRIES && !done; i++)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

void sgmc_await(MPI_Request *request) {
    for (const double start = sgmc_seconds(); !poll(request);) {
        const double waited = sgmc_seconds() - start;
        const long pause = (long)(1e9 * fmin(sleep_share * waited, longest_sleep));
        if (waited < first_sleep)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

void sgmc_meet(MPI_Comm ranks) {
    MPI_Request request;
    MPI_Ibarrier(ranks, &request);
    sgmc_await(&request);
}

void sgmc_broadcast(void *bytes, size_t size, int root, MPI_Comm ranks) {
    for (size_t done = 0; done < size; done += PIECE_BYTES) {
        MPI_Request request;
        MPI_Ibcast((char *)bytes + done, (int)SGMC_MIN(size - done, PIECE_BYTES), MPI_BYTE, root,
                   ranks, &request);
        sgmc_await(&request);
    }
}
