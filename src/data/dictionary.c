#include "data/dictionary.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Few collisions make the branches of a look-up predictable. */
enum { SLOTS_PER_ENTRY = 8 };

enum { HEAD = SGMC_DICTIONARY_HEAD };

/* Describes a key whose first bytes can also be read at `padded`. Most keys are short, and for them
 * neither this nor a comparison branches on the length. */
static inline void describe(sgmc_entry *entry, const void *key, size_t length, const char *padded) {
    static const uint64_t ones_then_zeros[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    const char *mask = (const char *)ones_then_zeros + HEAD - SGMC_MIN(length, HEAD);
    uint64_t head[2], kept[2];
    memcpy(head, padded, HEAD);
    memcpy(kept, mask, HEAD);
    entry->head[0] = head[0] &= kept[0];
    entry->head[1] = head[1] &= kept[1];
    entry->key = key;
    entry->length = (uint32_t)length;
    entry->hash = (uint32_t)(length <= HEAD ? XXH3_64bits(head, HEAD) : XXH3_64bits(key, length));
}

static void describe_unpadded(sgmc_entry *entry, const void *key, size_t length) {
    char padded[HEAD] = {0};
    describe(entry, key, length, memcpy(padded, key, SGMC_MIN(length, HEAD)));
}

static inline uint32_t find(const sgmc_dictionary *dictionary, const sgmc_entry *sought) {
    if (dictionary->count == 0)
        return SGMC_NO_CODE;
    for (size_t slot = sought->hash;; slot++) {
        uint32_t held = dictionary->slots[slot & (dictionary->slot_count - 1)];
        if (held == 0)
            return SGMC_NO_CODE;
        const sgmc_entry *entry = &dictionary->entries[held - 1];
        if (entry->hash == sought->hash && entry->length == sought->length &&
            entry->head[0] == sought->head[0] && entry->head[1] == sought->head[1] &&
            (entry->length <= HEAD || memcmp(entry->key, sought->key, entry->length) == 0))
            return held - 1;
    }
}

uint32_t sgmc_dictionary_find(const sgmc_dictionary *dictionary, const void *key, size_t length) {
    sgmc_entry sought;
    describe_unpadded(&sought, key, length);
    return find(dictionary, &sought);
}

uint32_t sgmc_dictionary_find_padded(const sgmc_dictionary *dictionary, const void *key,
                                     size_t length) {
    sgmc_entry sought;
    describe(&sought, key, length, key);
    return find(dictionary, &sought);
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
    sgmc_entry entry;
    describe_unpadded(&entry, key, length);
    uint32_t code = find(dictionary, &entry);
    if (code != SGMC_NO_CODE)
        return code;
    bool full = dictionary->count == dictionary->slot_count / SLOTS_PER_ENTRY;
    char *copy = SGMC_TAKE(&dictionary->pool, char, length + 1);
    if (!copy || (full && !grow(dictionary)))
        return SGMC_NO_CODE;
    entry.text = entry.key = memcpy(copy, key, length);
    code = dictionary->count++;
    dictionary->entries[code] = entry;
    place(dictionary, code);
    return code;
}

void sgmc_dictionary_release(sgmc_dictionary *dictionary) {
    free(dictionary->entries);
    free(dictionary->slots);
    sgmc_pool_release(&dictionary->pool);
    *dictionary = (sgmc_dictionary){0};
}
