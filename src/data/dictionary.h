/* Numbers distinct strings of bytes in the order in which they first come. */
#ifndef SGMC_DATA_DICTIONARY_H
#define SGMC_DATA_DICTIONARY_H

#include "core/memory.h"

#include <stdint.h>

#define SGMC_NO_CODE UINT32_MAX

enum { SGMC_DICTIONARY_HEAD = 16 };

typedef struct {
    const char *text; /* the owner's to set; at first the key, with a null byte after it */
    const char *key;
    uint32_t length, hash;
    uint64_t head[2]; /* the first bytes of the key, then zeros */
} sgmc_entry;

/* Zero-initialise to start. */
typedef struct {
    sgmc_entry *entries;
    uint32_t count;
    uint32_t *slots; /* a code plus one, or 0 */
    size_t slot_count;
    sgmc_pool pool;
} sgmc_dictionary;

/* The key's code, or SGMC_NO_CODE. */
uint32_t sgmc_dictionary_find(const sgmc_dictionary *dictionary, const void *key, size_t length);
/* The same, faster, where SGMC_DICTIONARY_HEAD bytes can be read at `key` however short it is. */
uint32_t sgmc_dictionary_find_padded(const sgmc_dictionary *dictionary, const void *key,
                                     size_t length);
/* The key's code, a new one if need be; SGMC_NO_CODE when out of memory. */
uint32_t sgmc_dictionary_add(sgmc_dictionary *dictionary, const void *key, size_t length);
void sgmc_dictionary_release(sgmc_dictionary *dictionary);

#endif
