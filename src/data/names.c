#include "data/names.h"

#include <string.h>

void sgmc_names_reserve(sgmc_names *names, size_t count) {
    for (size_t i = 0; i < SGMC_COUNT(names->indices); i++)
        names->indices[i] = SGMC_TAKE(&names->pool, size_t, count);
}

void sgmc_names_add(sgmc_names *names, const char *name, const char *folded, size_t index) {
    const char *keys[] = {name, folded};
    for (size_t i = 0; i < SGMC_COUNT(keys) && !names->pool.failed; i++) {
        uint32_t known = names->keys[i].count;
        uint32_t code = sgmc_dictionary_add(&names->keys[i], keys[i], strlen(keys[i]));
        if (code == SGMC_NO_CODE)
            names->pool.failed = true;
        else
            names->indices[i][code] = code < known ? SGMC_NAME_AMBIGUOUS : index;
    }
}

size_t sgmc_names_find(const sgmc_names *names, const char *name, const char *folded) {
    const char *keys[] = {name, folded};
    for (size_t i = 0; i < SGMC_COUNT(keys) && keys[i]; i++) {
        uint32_t code = sgmc_dictionary_find(&names->keys[i], keys[i], strlen(keys[i]));
        if (code != SGMC_NO_CODE)
            return names->indices[i][code];
    }
    return SGMC_NAME_ABSENT;
}

void sgmc_names_release(sgmc_names *names) {
    for (size_t i = 0; i < SGMC_COUNT(names->keys); i++)
        sgmc_dictionary_release(&names->keys[i]);
    sgmc_pool_release(&names->pool);
}
