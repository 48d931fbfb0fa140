/* Finds a name in a list: as it is spelled or, failing that, by what it means. */
#ifndef SGMC_DATA_NAMES_H
#define SGMC_DATA_NAMES_H

#include "data/dictionary.h"
#include "data/fold.h"

#define SGMC_NAME_ABSENT SIZE_MAX
#define SGMC_NAME_AMBIGUOUS (SIZE_MAX - 1)

/* Zero-initialise to start. */
typedef struct {
    sgmc_dictionary keys[2]; /* as spelled; folded */
    size_t *indices[2];      /* by code */
    sgmc_pool pool;          /* `failed` tells whether any call ran out of memory */
} sgmc_names;

/* Makes room for `count` calls of sgmc_names_add. */
void sgmc_names_reserve(sgmc_names *names, size_t count);
/* `folded` is what all spellings of the name share. */
void sgmc_names_add(sgmc_names *names, const char *name, const char *folded, size_t index);
/* An index, SGMC_NAME_ABSENT or SGMC_NAME_AMBIGUOUS. `folded` may be null. */
size_t sgmc_names_find(const sgmc_names *names, const char *name, const char *folded);
void sgmc_names_release(sgmc_names *names);

#endif
