#include "core/threads.h"

#include "core/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

size_t sgmc_threads_available(void) {
    const char *asked = getenv("OMP_NUM_THREADS");
    long count = asked ? strtol(asked, NULL, 10) : 0;
    cpu_set_t cores;
    if (count < 1 && sched_getaffinity(0, sizeof cores, &cores) == 0)
        count = CPU_COUNT(&cores);
    return (size_t)SGMC_MIN(SGMC_MAX(count, 1), SGMC_MOST_THREADS);
}

typedef struct {
    sgmc_task *task;
    void *context;
    size_t count;
    atomic_size_t next_index, next_thread;
} job;

static void work(job *shared, size_t thread) {
    for (size_t index = shared->next_index++; index < shared->count; index = shared->next_index++)
        shared->task(shared->context, thread, index);
}

static void *help(void *argument) {
    job *shared = argument;
    work(shared, ++shared->next_thread);
    return NULL;
}

void sgmc_threads_run(size_t threads, size_t count, sgmc_task *task, void *context) {
    job shared = {.task = task, .context = context, .count = count};
    pthread_t helpers[SGMC_MOST_THREADS];
    const size_t wanted = SGMC_MIN(SGMC_MIN(threads, count), SGMC_MOST_THREADS);
    size_t started = 0;
    /* A thread that cannot start leaves its share to the others. */
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, help, &shared) == 0)
        started++;
    work(&shared, 0);
    while (started)
        pthread_join(helpers[--started], NULL);
}
