#include <sgmc/merge.h>

#include "core/comparison.h"
#include "store/copy.h"
#include "store/lock.h"
#include "store/plan.h"

#include <stdio.h>
#include <stdlib.h>

/* Only the first input stays open, so that a job array of any size fits the limit on open files. */
typedef struct {
    const char *const *paths;
    size_t count;
    sgmc_file first, other, merged;
    sgmc_lock lock;
    json_t *owners; /* from each chain's seed to the number of its input */
    size_t chains;
} merger;

static sgmc_status open_other(merger *m, size_t index, sgmc_error *error) {
    sgmc_file_close(&m->other);
    m->other = (sgmc_file){0};
    return sgmc_file_open(&m->other, m->paths[index], false, error);
}

/* The first option that `a` was given, and that `b` has another value for. */
static sgmc_status check_options(const sgmc_file *a, const sgmc_file *b, sgmc_error *error) {
    json_t *given = json_copy(json_object_get(a->header.request, "options"));
    json_object_del(given, "seed");
    json_object_del(given, "chains");
    json_object_del(given, "draws");
    sgmc_difference difference;
    const bool differ = sgmc_options_differ(given, b->header.options, &difference);
    json_decref(given);
    if (!differ)
        return SGMC_OK;
    return SGMC_FAIL(
        error, SGMC_BAD_OPTIONS,
        "%s was sampled %s, and %s %s; only runs that differ in nothing but seed can be merged",
        a->disk.file.target, difference.ours, b->disk.file.target, difference.theirs);
}

static sgmc_status check_alike(merger *m, const char *path, sgmc_error *error) {
    const sgmc_run_header *first = &m->first.header, *other = &m->other.header;
    SGMC_TRY(check_options(&m->first, &m->other, error));
    SGMC_TRY(check_options(&m->other, &m->first, error));
    if (first->fingerprint != other->fingerprint)
        return SGMC_FAIL(
            error, SGMC_BAD_DATA,
            "%s and %s were sampled from different data, so their chains cannot be pooled",
            m->paths[0], path);
    if (first->draws != other->draws)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s has %zu draws a chain, and %s has %zu; lengthen the shorter with "
                         "'sgmc resume --draws'",
                         m->paths[0], first->draws, path, other->draws);
    if (!sgmc_plan_alike(first, other) || !json_equal(first->model, other->model))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s and %s hold different models; sample both with the same columns, "
                         "plug-in and version of sgmc",
                         m->paths[0], path);
    return SGMC_OK;
}

static sgmc_status check_seeds(merger *m, size_t index, sgmc_error *error) {
    for (size_t chain = 0; chain < m->other.header.chains; chain++) {
        char seed[24];
        snprintf(seed, sizeof seed, "%llu",
                 (unsigned long long)sgmc_file_get_whole(&m->other, SGMC_FIXED_SEED, chain));
        const json_t *owner = json_object_get(m->owners, seed);
        if (owner)
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "%s and %s share a seed, so a chain would count twice; give each run "
                             "a --seed of its own",
                             m->paths[json_integer_value(owner)], m->paths[index]);
        if (json_object_set_new(m->owners, seed, json_integer((json_int_t)index)) != 0)
            return SGMC_OUT_OF_MEMORY(error);
    }
    return SGMC_OK;
}

static sgmc_status open_input(merger *m, size_t index, sgmc_error *error) {
    const char *path = m->paths[index];
    SGMC_TRY(open_other(m, index, error));
    if (sgmc_file_get_whole(&m->other, SGMC_FIXED_STATE, 0) != SGMC_STATE_FINISHED ||
        m->other.shown != m->other.header.draws)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has not finished; finish it with 'sgmc resume', or leave it out",
                         path);
    return check_alike(m, path, error);
}

static sgmc_status create_output(merger *m, const char *output, sgmc_error *error) {
    sgmc_run_header header = m->first.header;
    header.chains = m->chains;
    json_object_set_new(header.options, "chains", json_integer((json_int_t)m->chains));
    json_object_del(json_object_get(header.request, "options"), "chains");
    return sgmc_file_create(&m->merged, output, &header, error);
}

static sgmc_status copy_chains(merger *m, sgmc_error *error) {
    sgmc_file *merged = &m->merged;
    uint64_t *counts = SGMC_TAKE(&merged->pool, uint64_t, m->chains);
    if (!counts)
        return SGMC_OUT_OF_MEMORY(error);
    const size_t draws = merged->header.draws;
    size_t copied = 0;
    for (size_t i = 0; i < m->count; i++) {
        SGMC_TRY(open_input(m, i, error));
        for (size_t chain = 0; chain < m->other.header.chains && copied < m->chains; chain++)
            sgmc_copy_chain(merged, copied++, &m->other, chain, draws);
        SGMC_TRY(sgmc_disk_check(&m->other.disk, error));
    }
    sgmc_copy_inputs(merged, &m->first);
    sgmc_file_get(merged, (sgmc_span){SGMC_FIXED_CHAIN_COUNT, 0, m->chains}, counts);
    sgmc_file_put_whole(merged, SGMC_FIXED_POOLED_COUNT, 0, sgmc_file_pool_moments(merged, counts));
    sgmc_file_number(merged, draws);
    sgmc_file_show(merged, draws);
    sgmc_file_put_whole(merged, SGMC_FIXED_STATE, 0, SGMC_STATE_FINISHED);
    return sgmc_disk_check(&m->first.disk, error);
}

static sgmc_status merge(merger *m, const char *output, bool replace, sgmc_error *error) {
    SGMC_TRY(sgmc_lock_take(&m->lock, output, replace, error));
    SGMC_TRY(sgmc_file_open(&m->first, m->paths[0], false, error));
    for (size_t i = 0; i < m->count; i++) {
        SGMC_TRY(open_input(m, i, error));
        SGMC_TRY(check_seeds(m, i, error));
        m->chains += m->other.header.chains;
    }
    SGMC_TRY(create_output(m, output, error));
    SGMC_TRY(copy_chains(m, error));
    return sgmc_disk_install(&m->merged.disk, error);
}

sgmc_status sgmc_merge(const char *const *paths, size_t count, const char *output, bool replace,
                       sgmc_error *error) {
    if (!count || !output)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "name the runs to merge and the file to write, as in a.h5 b.h5 -o all.h5");
    SGMC_TRY(sgmc_path_check_output(output, paths, count, error));
    merger *m = calloc(1, sizeof *m);
    if (!m)
        return SGMC_OUT_OF_MEMORY(error);
    m->paths = paths;
    m->count = count;
    m->owners = json_object();
    const sgmc_status status = merge(m, output, replace, error);
    sgmc_file_close(&m->merged);
    sgmc_file_close(&m->other);
    sgmc_file_close(&m->first);
    sgmc_lock_release(&m->lock);
    json_decref(m->owners);
    free(m);
    return status;
}
