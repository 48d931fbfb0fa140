/* Rows that are copies of one another. */
#ifndef SGMC_DATA_COPIES_H
#define SGMC_DATA_COPIES_H

#include "data/data.h"

/* Keeps only the first of rows that agree in every feature and target, where such rows are common
 * and are evidently not repeated measurements: that is, where equal features seldom come with
 * different targets. A flexible model would take copies as proof that there is no noise. The data
 * have no offsets or weights. The schema's statistics stay those of the file. */
sgmc_status sgmc_data_drop_copies(sgmc_data *data, sgmc_schema *schema,
                                  const sgmc_listener *listener, sgmc_error *error);

#endif
