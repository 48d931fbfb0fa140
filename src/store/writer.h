/* Writes a run file that opens, with every committed draw, after a kill at any moment. */
#ifndef SGMC_STORE_WRITER_H
#define SGMC_STORE_WRITER_H

#include "core/error.h"
#include "store/contents.h"

typedef struct sgmc_writer sgmc_writer;

/* Takes the lock, reserves all the space and puts the file in place. An existing file is an error
 * (SGMC_BAD_OPTIONS) unless `replace`, and stays whole if this fails. What `header` points to must
 * outlive the writer. */
sgmc_status sgmc_writer_create(const char *path, bool replace, const sgmc_run_header *header,
                               sgmc_writer **writer, sgmc_error *error);

/* Takes the lock on an existing file, and changes nothing in it. Each chain goes on from its newest
 * checkpoint, so it may write again draws that the file shows. */
sgmc_status sgmc_writer_open(const char *path, sgmc_writer **writer, sgmc_error *error);
const sgmc_run_header *sgmc_writer_header(const sgmc_writer *writer);

/* Follows sgmc_writer_open. Replaces the file by a copy that has room for more draws. */
sgmc_status sgmc_writer_lengthen(sgmc_writer *writer, size_t draws, sgmc_error *error);

typedef struct {
    size_t draws;
    bool has_checkpoint, finished;
} sgmc_standing;

sgmc_standing sgmc_writer_standing(const sgmc_writer *writer, size_t chain);
/* Reads part of the chain's newest checkpoint. `offset` and `bytes` are multiples of 8. */
sgmc_status sgmc_writer_get_state(sgmc_writer *writer, size_t chain, size_t offset, size_t bytes,
                                  void *state, sgmc_error *error);

/* Appends `count` records to a chain. Chains may be any distance apart. */
sgmc_status sgmc_writer_put_draws(sgmc_writer *writer, size_t chain, size_t count,
                                  const void *records, sgmc_error *error);

/* A checkpoint follows the draws that it has made. It is header.state_bytes of state, in pieces
 * that are multiples of 8; then any arrays; then the report, which is `last` if the chain has
 * finished. `index` numbers the deviations, and is 0 otherwise. */
sgmc_status sgmc_writer_put_state(sgmc_writer *writer, size_t chain, size_t bytes,
                                  const void *state, sgmc_error *error);
sgmc_status sgmc_writer_put_array(sgmc_writer *writer, size_t chain, sgmc_chain_array which,
                                  size_t index, const void *values, sgmc_error *error);
sgmc_status sgmc_writer_put_report(sgmc_writer *writer, size_t chain,
                                   const sgmc_chain_report *report, bool last, sgmc_error *error);

/* Makes durable, and then shows, the draws that every chain has and the checkpoints that have their
 * reports. Once every chain has a new checkpoint, it pools their moments. Free when nothing is new.
 */
sgmc_status sgmc_writer_commit(sgmc_writer *writer, sgmc_error *error);

/* A commit that pools the moments however few of them are new: the last before a run stops. */
sgmc_status sgmc_writer_commit_all(sgmc_writer *writer, sgmc_error *error);

/* Closes the file, without a commit, and gives up the lock. Accepts null. */
void sgmc_writer_destroy(sgmc_writer *writer);

#endif
