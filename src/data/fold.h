/* What the ways of typing one name have in common. */
#ifndef SGMC_DATA_FOLD_H
#define SGMC_DATA_FOLD_H

#include "core/memory.h"

/* The name with Latin, Greek and Cyrillic letters in lower case, accents as separate characters,
 * full-width characters as ASCII, and one space for each run of blanks. It does not depend on the
 * locale. Gives the name itself when out of memory. */
const char *sgmc_name_fold(sgmc_pool *pool, const char *name);

#endif
