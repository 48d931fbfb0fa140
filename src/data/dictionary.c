#include "data/dictionary.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Few collisions make the branches of a look-up predictable. */
enum { SLOTS_PER_ENTRY = 8 };

uint32_t sgmc_dictionary_find(const sgmc_dictionary *dictionary, const void *key, size_t length) {
    if (dictionary->count == 0)
        return SGMC_NO_CODE;
    uint32_t hash = (uint32_t)XXH3_64bits(key, length);
    for (size_t slot = hash;; slot++) {
        uint32_t held = dictionary->slots[slot & (dictionary->slot_count - 1)];
        if (held == 0)
            return SGMC_NO_CODE;
        const sgmc_entry *entry = &dictionary->entries[held - 1];
        if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
            return held - 1;
    }
}

static void place(sgmc_dictionary *dictionary, uint32_t code) {
    size_t mask = dictionary->slot_count - 1;
    size_t slot = dictionary->entries[code].hash & mask;
    while (dictionary->slots[slot] != 0)
        slot = (slot + 1) & mask;
    dictionary->slots[slot] = code + 1;
}

static bool grow(sgmc_dictionary *dictionary) {
    size_t capacity = SGMC_MAX(2 * (size_t)dictionary->count, 8);
    sgmc_entry *entries = realloc(dictionary->entries, capacity * sizeof *entries);
    if (!entries)
        return false;
    dictionary->entries = entries;
    uint32_t *slots = calloc(capacity * SLOTS_PER_ENTRY, sizeof *slots);
    if (!slots)
        return false;
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = capacity * SLOTS_PER_ENTRY;
    for (uint32_t code = 0; code < dictionary->count; code++)
        place(dictionary, code);
    return true;
}

uint32_t sgmc_dictionary_add(sgmc_dictionary *dictionary, const void *key, size_t length) {
    uint32_t code = sgmc_dictionary_find(dictionary, key, length);
    if (code != SGMC_NO_CODE)
        return code;
    bool full = dictionary->count == dictionary->slot_count / SLOTS_PER_ENTRY;
    char *copy = SGMC_TAKE(&dictionary->pool, char, length + 1);
    if (!copy || (full && !grow(dictionary)))
        return SGMC_NO_CODE;
    memcpy(copy, key, length);
    code = dictionary->count++;
    dictionary->entries[code] = (sgmc_entry){.text = copy,
                                             .key = copy,
                                             .length = (uint32_t)length,
                                             .hash = (uint32_t)XXH3_64bits(key, length)};
    place(dictionary, code);
    return code;
}

void sgmc_dictionary_release(sgmc_dictionary *dictionary) {
    free(dictionary->entries);
    free(dictionary->slots);
    sgmc_pool_release(&dictionary->pool);
    *dictionary = (sgmc_dictionary){0};
}
