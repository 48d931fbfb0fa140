/* Categorical columns: codes in order of arrival while reading, and indices of levels after. */
#ifndef SGMC_DATA_LEVELS_H
#define SGMC_DATA_LEVELS_H

#include "data/load.h"

/* The code of a value in `row`; SGMC_NO_CODE if it is missing. Use only one of these on a field. */
sgmc_status sgmc_levels_code_text(sgmc_load *load, sgmc_field *field, size_t row, sgmc_cell cell,
                                  uint32_t *code);
sgmc_status sgmc_levels_code_number(sgmc_load *load, sgmc_field *field, size_t row, double value,
                                    uint32_t *code);

/* Gives `column` the sorted levels of a coded factor or target, in `pool`, and turns the field's
 * codes in the data into their indices. Refuses a column that is unlikely to be meant as one. */
sgmc_status sgmc_levels_learn(sgmc_load *load, const sgmc_field *field, sgmc_pool *pool,
                              sgmc_column *column);
/* Turns the field's codes into indices of the levels that `column` has from training. */
sgmc_status sgmc_levels_apply(sgmc_load *load, const sgmc_field *field, const sgmc_column *column);

#endif
