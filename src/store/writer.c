/* Every number is written at its address, and only then shown: draws by the extent of their
 * datasets, a checkpoint by its seal, and the rest by a count or a flag. */
#include "store/writer.h"

#include "store/copy.h"
#include "store/lock.h"
#include "store/slots.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_BYTES = 4 << 20 }; /* of all chains together */

typedef struct {
    size_t written, queued; /* draws in the file, and after those in `queue` */
    char *queue;            /* small records wait here, to share their system calls */
    sgmc_slots slots;
    bool pending; /* its newest checkpoint awaits a commit, */
    size_t checkpoint_draws;
    bool fresh; /* its moments are whole, and not yet pooled */
    bool finished;
} chain_state;

struct sgmc_writer {
    sgmc_lock lock;
    /* The one in use is `file`. A lengthened copy is the second, and shares the first's header. */
    sgmc_file files[2], *file;
    size_t queue_capacity;
    bool pending;
    chain_state *chains;
    uint64_t *moment_counts; /* [chains] */
    sgmc_pool pool;
};

static sgmc_status take_memory(sgmc_writer *writer, sgmc_error *error) {
    const size_t chains = writer->file->header.chains, record_size = writer->file->record_size;
    writer->queue_capacity = SGMC_MIN(QUEUE_BYTES / chains, SGMC_SCRATCH_BYTES) / record_size;
    const size_t queue_bytes = writer->queue_capacity * record_size;
    char *queues = sgmc_pool_take(&writer->pool, chains, queue_bytes);
    writer->moment_counts = SGMC_TAKE(&writer->pool, uint64_t, chains);
    writer->chains = SGMC_TAKE(&writer->pool, chain_state, chains);
    if (writer->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t chain = 0; chain < chains; chain++)
        writer->chains[chain].queue = queues + chain * queue_bytes;
    return SGMC_OK;
}

static sgmc_status create_file(sgmc_writer *writer, const char *path, bool replace,
                               const sgmc_run_header *header, sgmc_error *error) {
    SGMC_TRY(sgmc_lock_take(&writer->lock, path, replace, error));
    SGMC_TRY(sgmc_file_create(writer->file, path, header, error));
    SGMC_TRY(take_memory(writer, error));
    return sgmc_disk_install(&writer->file->disk, error);
}

static sgmc_status open_file(sgmc_writer *writer, const char *path, sgmc_error *error) {
    sgmc_file *file = writer->file;
    SGMC_TRY(sgmc_lock_take(&writer->lock, path, true, error));
    SGMC_TRY(sgmc_file_open(file, path, true, error));
    SGMC_TRY(take_memory(writer, error));
    for (size_t chain = 0; chain < file->header.chains; chain++) {
        chain_state *state = &writer->chains[chain];
        SGMC_TRY(sgmc_slots_open(&state->slots, file, chain, error));
        state->written = state->slots.seal.draws;
        writer->moment_counts[chain] = sgmc_file_get_whole(file, SGMC_FIXED_CHAIN_COUNT, chain);
        state->finished = state->written == file->header.draws &&
                          sgmc_file_get_whole(file, SGMC_FIXED_FINISHED, chain);
    }
    writer->pending = true; /* a kill may have cut the last commit short */
    return sgmc_disk_check(&file->disk, error);
}

/* With no header, opens the file that is there. */
static sgmc_status start(const char *path, bool replace, const sgmc_run_header *header,
                         sgmc_writer **writer, sgmc_error *error) {
    sgmc_writer *made = *writer = calloc(1, sizeof *made);
    if (!made)
        return SGMC_OUT_OF_MEMORY(error);
    made->file = made->files;
    const sgmc_status status =
        header ? create_file(made, path, replace, header, error) : open_file(made, path, error);
    if (status != SGMC_OK) {
        sgmc_writer_destroy(made);
        *writer = NULL;
    }
    return status;
}

sgmc_status sgmc_writer_create(const char *path, bool replace, const sgmc_run_header *header,
                               sgmc_writer **writer, sgmc_error *error) {
    return start(path, replace, header, writer, error);
}

sgmc_status sgmc_writer_open(const char *path, sgmc_writer **writer, sgmc_error *error) {
    return start(path, true, NULL, writer, error);
}

const sgmc_run_header *sgmc_writer_header(const sgmc_writer *writer) {
    return &writer->file->header;
}

sgmc_status sgmc_writer_lengthen(sgmc_writer *writer, size_t draws, sgmc_error *error) {
    sgmc_file *old = writer->files, *file = writer->file = old + 1;
    sgmc_run_header header = old->header;
    header.draws = draws;
    json_object_set_new(header.options, "draws", json_integer((json_int_t)draws));
    SGMC_TRY(sgmc_file_create(file, old->disk.file.target, &header, error));
    sgmc_copy_inputs(file, old);
    for (size_t chain = 0; chain < header.chains; chain++) {
        chain_state *state = &writer->chains[chain];
        sgmc_copy_chain(file, chain, old, chain, SGMC_MAX(state->written, old->shown));
        sgmc_file_put_whole(file, SGMC_FIXED_FINISHED, chain, 0);
        state->finished = false;
    }
    sgmc_file_number(file, old->shown);
    sgmc_file_show(file, old->shown);
    sgmc_file_put_whole(file, SGMC_FIXED_POOLED_COUNT, 0,
                        sgmc_file_pool_moments(file, writer->moment_counts));
    sgmc_file_put_whole(file, SGMC_FIXED_STATE, 0,
                        file->shown ? SGMC_STATE_STARTED : SGMC_STATE_EMPTY);
    SGMC_TRY(sgmc_disk_check(&old->disk, error));
    sgmc_disk_close(&old->disk);
    return sgmc_disk_install(&file->disk, error);
}

static size_t draws_of(const chain_state *state) {
    return state->written + state->queued;
}

sgmc_standing sgmc_writer_standing(const sgmc_writer *writer, size_t chain) {
    const chain_state *state = &writer->chains[chain];
    return (sgmc_standing){draws_of(state), state->slots.seal.serial > 0, state->finished};
}

sgmc_status sgmc_writer_get_state(sgmc_writer *writer, size_t chain, size_t offset, size_t bytes,
                                  void *state, sgmc_error *error) {
    sgmc_slots_get(&writer->chains[chain].slots, writer->file, chain, offset, bytes, state);
    return sgmc_disk_check(&writer->file->disk, error);
}

static void write_records(sgmc_writer *writer, size_t chain, size_t count, const char *records) {
    sgmc_file_put_records(writer->file, chain, writer->chains[chain].written, count, records);
    writer->chains[chain].written += count;
}

static void drain_queue(sgmc_writer *writer, size_t chain) {
    chain_state *state = &writer->chains[chain];
    write_records(writer, chain, state->queued, state->queue);
    state->queued = 0;
}

static sgmc_status check_running(const sgmc_writer *writer, size_t chain, sgmc_error *error) {
    if (chain < writer->file->header.chains && !writer->chains[chain].finished)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_FAILED, "the run file has no running chain %zu", chain + 1);
}

sgmc_status sgmc_writer_put_draws(sgmc_writer *writer, size_t chain, size_t count,
                                  const void *records, sgmc_error *error) {
    SGMC_TRY(check_running(writer, chain, error));
    const sgmc_file *file = writer->file;
    chain_state *state = &writer->chains[chain];
    if (count > file->header.draws - draws_of(state))
        return SGMC_FAIL(error, SGMC_FAILED, "chain %zu has more than the %zu draws planned",
                         chain + 1, file->header.draws);
    if (state->queued + count > writer->queue_capacity)
        drain_queue(writer, chain);
    if (count >= writer->queue_capacity) {
        write_records(writer, chain, count, records);
    } else if (count) {
        memcpy(state->queue + state->queued * file->record_size, records,
               count * file->record_size);
        state->queued += count;
    }
    return sgmc_disk_check(&file->disk, error);
}

/* A checkpoint that awaits its commit gets it before the next one overwrites it. */
static sgmc_status begin_part(sgmc_writer *writer, size_t chain, sgmc_error *error) {
    SGMC_TRY(check_running(writer, chain, error));
    return writer->chains[chain].pending ? sgmc_writer_commit(writer, error) : SGMC_OK;
}

sgmc_status sgmc_writer_put_state(sgmc_writer *writer, size_t chain, size_t bytes,
                                  const void *state, sgmc_error *error) {
    SGMC_TRY(begin_part(writer, chain, error));
    sgmc_slots *slots = &writer->chains[chain].slots;
    if (bytes > writer->file->header.state_bytes - slots->written)
        return SGMC_FAIL(error, SGMC_FAILED, "chain %zu has more state than planned", chain + 1);
    if (!sgmc_slots_append(slots, writer->file, chain, bytes, state))
        return SGMC_OUT_OF_MEMORY(error);
    return sgmc_disk_check(&writer->file->disk, error);
}

sgmc_status sgmc_writer_put_array(sgmc_writer *writer, size_t chain, sgmc_chain_array which,
                                  size_t index, const void *values, sgmc_error *error) {
    SGMC_TRY(begin_part(writer, chain, error));
    sgmc_file *file = writer->file;
    if (which == SGMC_CHAIN_DEVIATION && index >= file->header.deviation_count)
        return SGMC_FAIL(error, SGMC_FAILED, "the run file has no deviation %zu", index + 1);
    if (writer->moment_counts[chain]) /* the arrays are about to be a mixture of old and new */
        sgmc_file_put_whole(file, SGMC_FIXED_CHAIN_COUNT, chain, 0);
    writer->moment_counts[chain] = 0;
    writer->chains[chain].fresh = false;
    sgmc_file_put(file, sgmc_format_find_array(&file->header, chain, which, index), values);
    return sgmc_disk_check(&file->disk, error);
}

sgmc_status sgmc_writer_put_report(sgmc_writer *writer, size_t chain,
                                   const sgmc_chain_report *report, bool last, sgmc_error *error) {
    SGMC_TRY(begin_part(writer, chain, error));
    sgmc_file *file = writer->file;
    chain_state *state = &writer->chains[chain];
    if (state->slots.written != file->header.state_bytes)
        return SGMC_FAIL(error, SGMC_FAILED, "chain %zu has less state than planned", chain + 1);
    for (sgmc_fixed fixed = 0; fixed < SGMC_FIXED_CHAIN_COUNT; fixed++) {
        const sgmc_variable *field = &file->format.fixed[fixed];
        sgmc_file_put(file, (sgmc_span){fixed, chain * field->count, field->count},
                      (const char *)report + field->offset);
    }
    writer->moment_counts[chain] = report->moment_count;
    state->checkpoint_draws = draws_of(state);
    state->finished = last;
    state->fresh = state->pending = writer->pending = true;
    return sgmc_disk_check(&file->disk, error);
}

/* Each chain's flag comes after its count, and that after its seal. */
static void show_checkpoints(sgmc_writer *writer) {
    sgmc_file *file = writer->file;
    for (size_t chain = 0; chain < file->header.chains; chain++) {
        chain_state *state = &writer->chains[chain];
        if (!state->pending)
            continue;
        if (state->slots.written)
            sgmc_slots_seal(&state->slots, file, chain, state->checkpoint_draws);
        sgmc_file_put_whole(file, SGMC_FIXED_CHAIN_COUNT, chain, writer->moment_counts[chain]);
        if (state->finished)
            sgmc_file_put_whole(file, SGMC_FIXED_FINISHED, chain, 1);
        state->pending = false;
    }
    writer->pending = false;
}

static uint64_t pool_moments(sgmc_writer *writer) {
    for (size_t chain = 0; chain < writer->file->header.chains; chain++)
        writer->chains[chain].fresh = false;
    sgmc_file_put_whole(writer->file, SGMC_FIXED_POOLED_COUNT, 0, 0);
    return sgmc_file_pool_moments(writer->file, writer->moment_counts);
}

sgmc_status sgmc_writer_commit(sgmc_writer *writer, sgmc_error *error) {
    sgmc_file *file = writer->file;
    size_t draws = file->header.draws;
    bool finished = true, all_fresh = true;
    for (size_t chain = 0; chain < file->header.chains; chain++) {
        const chain_state *state = &writer->chains[chain];
        draws = SGMC_MIN(draws, draws_of(state));
        finished &= state->finished;
        all_fresh &= state->fresh || state->finished;
    }
    if (draws <= file->shown && !writer->pending)
        return sgmc_disk_check(&file->disk, error);

    for (size_t chain = 0; chain < file->header.chains; chain++)
        drain_queue(writer, chain);
    sgmc_file_number(file, draws);
    const uint64_t pooled = all_fresh ? pool_moments(writer) : 0;
    sgmc_disk_sync(&file->disk);

    sgmc_file_show(file, draws);
    show_checkpoints(writer);
    if (pooled)
        sgmc_file_put_whole(file, SGMC_FIXED_POOLED_COUNT, 0, pooled);
    if (file->shown)
        sgmc_file_put_whole(file, SGMC_FIXED_STATE, 0,
                            finished ? SGMC_STATE_FINISHED : SGMC_STATE_STARTED);
    sgmc_disk_sync(&file->disk);
    return sgmc_disk_check(&file->disk, error);
}

sgmc_status sgmc_writer_commit_all(sgmc_writer *writer, sgmc_error *error) {
    const size_t chains = writer->file->header.chains;
    for (size_t chain = 0; chain < chains; chain++)
        writer->pending |= writer->chains[chain].fresh;
    for (size_t chain = 0; chain < chains; chain++)
        writer->chains[chain].fresh = writer->pending;
    return sgmc_writer_commit(writer, error);
}

void sgmc_writer_destroy(sgmc_writer *writer) {
    if (!writer)
        return;
    for (size_t chain = 0; writer->chains && chain < writer->files->header.chains; chain++)
        sgmc_slots_release(&writer->chains[chain].slots);
    sgmc_file_close(&writer->files[1]);
    sgmc_file_close(&writer->files[0]);
    sgmc_lock_release(&writer->lock);
    sgmc_pool_release(&writer->pool);
    free(writer);
}
