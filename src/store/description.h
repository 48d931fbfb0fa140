/* A run's header, as attributes of the root and JSON text in /model. */
#ifndef SGMC_STORE_DESCRIPTION_H
#define SGMC_STORE_DESCRIPTION_H

#include "data/hdf5.h"
#include "store/contents.h"

/* `model` is the group /model. False if HDF5 fails or memory runs out. */
bool sgmc_description_write(hid_t file, hid_t model, const sgmc_run_header *header);

/* Checks every field. The header's arrays and strings live in `pool`, and it needs releasing,
 * also after a failure. */
sgmc_status sgmc_description_read(hid_t file, const char *path, sgmc_pool *pool,
                                  sgmc_run_header *header, sgmc_error *error);

/* Each takes or gives up a reference to the header's JSON values. */
void sgmc_description_hold(const sgmc_run_header *header);
void sgmc_description_release(const sgmc_run_header *header);

/* The error for a run file that does not hold what it should. */
sgmc_status sgmc_description_fail(const char *path, const char *what, sgmc_error *error);

/* The type of variable-length UTF-8 text. Close it with H5Tclose. */
hid_t sgmc_description_text_type(void);

#endif
