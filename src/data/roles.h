/* Gives each column its role: from the options in training, and from the schema afterwards. */
#ifndef SGMC_DATA_ROLES_H
#define SGMC_DATA_ROLES_H

#include "data/load.h"

/* The trimmed items of a comma-separated list, which `pool` owns. An empty list has none. */
char **sgmc_list_split(sgmc_pool *pool, const char *list, size_t *count);

/* Names the first `count` fields 1, 2, ..., or in new data as their positions were in training. */
sgmc_status sgmc_roles_number(sgmc_load *load, size_t count);

/* Sets the roles of the first `count` fields, which in a table are all of them and in arrays are
 * the features. In training, a feature is numeric unless --categorical names it. */
sgmc_status sgmc_roles_assign(sgmc_load *load, size_t count);

/* Fails unless the model takes `count` targets. */
sgmc_status sgmc_roles_check_targets(const sgmc_load *load, size_t count);

#endif
