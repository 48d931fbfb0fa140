#include "support/threaded_peers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void (*work)(sgmc_peers *peers, void *context);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t waiting, round;
    bool left;
    void *values[MOST_PEERS];
    size_t bytes[MOST_PEERS];
} meeting;

typedef struct {
    sgmc_peers peers;
    meeting *meeting;
} member;

static void add_all(const meeting *m, size_t peers, sgmc_element element, size_t count) {
    for (size_t p = 1; p < peers; p++) {
        if (m->bytes[p] != m->bytes[0])
            abort();
        for (size_t i = 0; i < count; i++) {
            if (element == SGMC_DOUBLE)
                ((double *)m->values[0])[i] += ((double *)m->values[p])[i];
            else if (element == SGMC_FLOAT)
                ((float *)m->values[0])[i] += ((float *)m->values[p])[i];
            else
                ((uint8_t *)m->values[0])[i] += ((uint8_t *)m->values[p])[i];
        }
    }
    for (size_t p = 1; p < peers; p++)
        memcpy(m->values[p], m->values[0], m->bytes[0]);
}

static void sum(sgmc_peers *peers, sgmc_element element, void *values, size_t count) {
    meeting *m = ((member *)peers)->meeting;
    const size_t round = m->round;
    m->values[peers->index] = values;
    m->bytes[peers->index] = count * element;
    if (!m->left && ++m->waiting == peers->count) {
        add_all(m, peers->count, element, count);
        m->waiting = 0;
        m->round++;
        pthread_cond_broadcast(&m->changed);
    }
    while (m->round == round && !m->left)
        pthread_cond_wait(&m->changed, &m->lock);
}

static void *take_part(void *argument) {
    member *self = argument;
    meeting *m = self->meeting;
    pthread_mutex_lock(&m->lock);
    m->work(&self->peers, m->context);
    m->left = true;
    pthread_cond_broadcast(&m->changed);
    pthread_mutex_unlock(&m->lock);
    return NULL;
}

void run_peers(size_t count, void (*work)(sgmc_peers *peers, void *context), void *context) {
    meeting m = {work, context, PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    member members[MOST_PEERS];
    pthread_t threads[MOST_PEERS];
    for (size_t i = 0; i < count; i++) {
        members[i] = (member){{i, count, sum}, &m};
        if (pthread_create(&threads[i], NULL, take_part, &members[i]) != 0)
            abort();
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
