/* Writes a run file that opens, with every committed draw, after a kill at any moment. */
#ifndef SGMC_STORE_WRITER_H
#define SGMC_STORE_WRITER_H

#include "core/error.h"
#include "store/contents.h"

typedef struct sgmc_writer sgmc_writer;

/* Takes the lock, reserves all the space and puts the file in place. An existing file is an error
 * (SGMC_BAD_OPTIONS) unless `replace`, and stays whole if this fails. `header` must outlive the
 * writer. */
sgmc_status sgmc_writer_create(const char *path, bool replace, const sgmc_run_header *header,
                               sgmc_writer **writer, sgmc_error *error);

/* Appends `count` records to a chain. Chains may be any distance apart. */
sgmc_status sgmc_writer_put_draws(sgmc_writer *writer, size_t chain, size_t count,
                                  const void *records, sgmc_error *error);

/* Makes durable, and then shows, the draws that every chain has. Free when there are no new ones.
 */
sgmc_status sgmc_writer_commit(sgmc_writer *writer, sgmc_error *error);

/* Stores an array of a finishing chain, once. `index` numbers the deviations, and is 0 otherwise.
 */
sgmc_status sgmc_writer_put_array(sgmc_writer *writer, size_t chain, sgmc_chain_array which,
                                  size_t index, const void *values, sgmc_error *error);

/* Follows a chain's draws and arrays. The next commit makes them durable, and only then shows the
 * chain as finished, with its count of moments. The commit after the last chain also pools the
 * moments, in chain order and a piece at a time. */
sgmc_status sgmc_writer_finish_chain(sgmc_writer *writer, size_t chain,
                                     const sgmc_chain_report *report, sgmc_error *error);

/* Closes the file, without a commit, and gives up the lock. Accepts null. */
void sgmc_writer_destroy(sgmc_writer *writer);

#endif
