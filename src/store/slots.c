#include "store/slots.h"

#include "store/description.h"

#include <xxhash.h>

enum { WORD = sizeof(uint64_t), SEAL_WORDS = sizeof(sgmc_seal) / WORD };

static sgmc_span seal_span(size_t chain, size_t slot) {
    return (sgmc_span){SGMC_FIXED_SEALS, (chain * SGMC_SLOTS + slot) * SEAL_WORDS, SEAL_WORDS};
}

static sgmc_span state_span(const sgmc_file *file, size_t chain, size_t slot, size_t offset,
                            size_t bytes) {
    const size_t words = file->format.fixed[SGMC_FIXED_CHECKPOINTS].count / SGMC_SLOTS;
    return (sgmc_span){SGMC_FIXED_CHECKPOINTS, (chain * SGMC_SLOTS + slot) * words + offset / WORD,
                       bytes / WORD};
}

static bool start_hash(sgmc_slots *slots) {
    slots->hash = XXH3_createState();
    return slots->hash && XXH3_64bits_reset(slots->hash) == XXH_OK;
}

/* The checksum covers the rest of the seal too. */
static uint64_t finish_hash(sgmc_slots *slots, const sgmc_seal *seal) {
    const uint64_t fields[] = {seal->draws, seal->serial};
    XXH3_64bits_update(slots->hash, fields, sizeof fields);
    const uint64_t checksum = XXH3_64bits_digest(slots->hash);
    sgmc_slots_release(slots);
    return checksum;
}

static bool is_whole(sgmc_slots *slots, sgmc_file *file, size_t chain, const sgmc_seal *seal) {
    const size_t size = file->header.state_bytes;
    for (size_t offset = 0; offset < size; offset += SGMC_SCRATCH_BYTES) {
        const size_t bytes = SGMC_MIN(SGMC_SCRATCH_BYTES, size - offset);
        sgmc_slots_get(slots, file, chain, offset, bytes, file->scratch);
        XXH3_64bits_update(slots->hash, file->scratch, bytes);
    }
    return finish_hash(slots, seal) == seal->checksum && seal->draws <= file->header.draws;
}

sgmc_status sgmc_slots_open(sgmc_slots *slots, sgmc_file *file, size_t chain, sgmc_error *error) {
    sgmc_seal seals[SGMC_SLOTS] = {{0}};
    for (size_t slot = 0; slot < SGMC_SLOTS && file->header.state_bytes; slot++)
        sgmc_file_get(file, seal_span(chain, slot), &seals[slot]);
    const size_t later = seals[1].serial > seals[0].serial;
    for (size_t age = 0; age < SGMC_SLOTS && seals[later ^ age].serial; age++) {
        slots->newest = later ^ age;
        if (!start_hash(slots))
            return SGMC_OUT_OF_MEMORY(error);
        if (is_whole(slots, file, chain, &seals[slots->newest])) {
            slots->seal = seals[slots->newest];
            return SGMC_OK;
        }
    }
    SGMC_TRY(sgmc_disk_check(&file->disk, error));
    return seals[later].serial ? sgmc_description_fail(file->disk.file.target, "checkpoints", error)
                               : SGMC_OK;
}

void sgmc_slots_get(const sgmc_slots *slots, sgmc_file *file, size_t chain, size_t offset,
                    size_t bytes, void *state) {
    sgmc_file_get(file, state_span(file, chain, slots->newest, offset, bytes), state);
}

bool sgmc_slots_append(sgmc_slots *slots, sgmc_file *file, size_t chain, size_t bytes,
                       const void *state) {
    if (!slots->written && !start_hash(slots))
        return false;
    XXH3_64bits_update(slots->hash, state, bytes);
    sgmc_file_put(file, state_span(file, chain, !slots->newest, slots->written, bytes), state);
    slots->written += bytes;
    return true;
}

void sgmc_slots_seal(sgmc_slots *slots, sgmc_file *file, size_t chain, size_t draws) {
    sgmc_seal seal = {.draws = draws, .serial = slots->seal.serial + 1};
    seal.checksum = finish_hash(slots, &seal);
    *slots = (sgmc_slots){.seal = seal, .newest = !slots->newest};
    sgmc_file_put(file, seal_span(chain, slots->newest), &seal);
}

void sgmc_slots_release(sgmc_slots *slots) {
    XXH3_freeState(slots->hash);
    slots->hash = NULL;
}
