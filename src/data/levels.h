/* Categorical columns: codes in order of arrival while reading, and indices of levels after. */
#ifndef SGMC_DATA_LEVELS_H
#define SGMC_DATA_LEVELS_H

#include "data/load.h"

/* The code of a value in `row`; SGMC_NO_CODE if it is missing. Use only one of these on a field. */
sgmc_status sgmc_levels_code_text(sgmc_load *load, sgmc_field *field, size_t row, sgmc_cell cell,
                                  uint32_t *code);
sgmc_status sgmc_levels_code_number(sgmc_load *load, sgmc_field *field, size_t row, double value,
                                    uint32_t *code);

/* These two take the factors, or a coded target, and a column for each. */

/* Gives the columns their sorted levels, in `pool`, and turns the codes in the data into their
 * indices. Refuses a column that is unlikely to be meant as categorical. */
sgmc_status sgmc_levels_learn(sgmc_load *load, sgmc_role role, sgmc_pool *pool,
                              sgmc_column *columns);
/* Turns the codes into indices of the levels that the columns have from training. */
sgmc_status sgmc_levels_apply(sgmc_load *load, sgmc_role role, const sgmc_column *columns);

#endif
