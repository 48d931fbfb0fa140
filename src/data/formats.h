/* The reader of each format. A reader checks the options, creates the load's fields, and fills the
 * data's arrays, with categorical values as codes of their fields' dictionaries. */
#ifndef SGMC_DATA_FORMATS_H
#define SGMC_DATA_FORMATS_H

#include "data/input.h"
#include "data/load.h"

sgmc_status sgmc_table_read(sgmc_load *load, sgmc_input *input);
sgmc_status sgmc_datasets_read(sgmc_load *load);
sgmc_status sgmc_given_read(sgmc_load *load);
sgmc_status sgmc_idx_read(sgmc_load *load, sgmc_input *images);

#endif
