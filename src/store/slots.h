/* A chain's two checkpoints. A new one goes over the older, and counts once it has its seal. */
#ifndef SGMC_STORE_SLOTS_H
#define SGMC_STORE_SLOTS_H

#include "store/file.h"

/* A zeroed one has no checkpoint. Offsets and sizes are in bytes, and multiples of 8. */
typedef struct {
    sgmc_seal seal;            /* of the newest checkpoint; its serial is 0 if there is none */
    size_t newest;             /* its slot */
    struct XXH3_state_s *hash; /* of the one being written, */
    size_t written;            /* this far */
} sgmc_slots;

/* Finds the newest checkpoint that is whole. Fails if there were checkpoints, and none is. */
sgmc_status sgmc_slots_open(sgmc_slots *slots, sgmc_file *file, size_t chain, sgmc_error *error);
void sgmc_slots_get(const sgmc_slots *slots, sgmc_file *file, size_t chain, size_t offset,
                    size_t bytes, void *state);

/* Appends to the next checkpoint. False when out of memory. */
bool sgmc_slots_append(sgmc_slots *slots, sgmc_file *file, size_t chain, size_t bytes,
                       const void *state);
/* Makes that the newest. It and the chain's `draws` must be on disk. */
void sgmc_slots_seal(sgmc_slots *slots, sgmc_file *file, size_t chain, size_t draws);

void sgmc_slots_release(sgmc_slots *slots);

#endif
