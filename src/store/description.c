#include "store/description.h"

#include "core/watch.h"
#include "store/format.h"
#include "store/plan.h"

#include <stdlib.h>

hid_t sgmc_description_text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static bool put_attribute(hid_t owner, const char *name, hid_t type, const void *value) {
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = H5Awrite(attribute, type, value) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    return written;
}

static bool put_text(hid_t owner, const char *name, const char *text) {
    const char *value = text ? text : "";
    hid_t type = sgmc_description_text_type();
    bool written = put_attribute(owner, name, type, (const void *)&value);
    H5Tclose(type);
    return written;
}

static bool put_json(hid_t owner, const char *name, const json_t *json) {
    char *text = json_dumps(json ? json : json_null(), JSON_COMPACT | JSON_ENCODE_ANY);
    bool written = text && put_text(owner, name, text);
    free(text);
    return written;
}

bool sgmc_description_write(hid_t file, hid_t model, const sgmc_run_header *header) {
    const int64_t format = SGMC_FORMAT;
    json_t *plan = sgmc_plan_encode(header);
    bool written =
        plan && put_attribute(file, "sgmc_format", H5T_NATIVE_INT64, &format) &&
        put_text(file, "sgmc_version", sgmc_version()) &&
        put_text(file, "command_line", header->command_line) &&
        put_text(file, "sampler", header->sampler) && put_json(file, "options", header->options) &&
        put_attribute(file, "seed", H5T_NATIVE_UINT64, &header->seed) &&
        put_attribute(file, "data_fingerprint", H5T_NATIVE_UINT64, &header->fingerprint) &&
        put_text(file, "blas_core", header->blas_core) &&
        put_text(file, "instruction_set", header->instruction_set) &&
        put_json(model, "description", header->model) &&
        put_json(model, "schema", header->schema) && put_json(model, "plan", plan) &&
        put_json(model, "request", header->request);
    json_decref(plan);
    return written;
}

static bool get_attribute(hid_t file, const char *group, const char *name, hid_t type,
                          void *value) {
    sgmc_watch_renew();
    hid_t attribute = H5Aopen_by_name(file, group, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return read;
}

/* Null if it is missing. */
static const char *get_text(hid_t file, const char *group, const char *name, sgmc_pool *pool) {
    char *stored = NULL;
    hid_t type = sgmc_description_text_type();
    bool read = get_attribute(file, group, name, type, (void *)&stored);
    H5Tclose(type);
    const char *text = read ? sgmc_pool_format(pool, "%s", stored ? stored : "") : NULL;
    H5free_memory(stored);
    return text;
}

static json_t *get_json(hid_t file, const char *group, const char *name) {
    sgmc_pool pool = {0};
    const char *text = get_text(file, group, name, &pool);
    json_t *json = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    sgmc_pool_release(&pool);
    return json;
}

sgmc_status sgmc_description_fail(const char *path, const char *what, sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s is damaged: cannot read its %s; copy the file again, or repeat the run",
                     path, what);
}

static sgmc_status check_format(hid_t file, const char *path, sgmc_error *error) {
    int64_t format = 0;
    if (!get_attribute(file, "/", "sgmc_format", H5T_NATIVE_INT64, &format) || format < 1)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s is an HDF5 file, but not a run file; name the output of 'sgmc sample'",
                         path);
    if (format > SGMC_FORMAT)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has format %lld, and sgmc %s reads format %d; use a newer sgmc", path,
                         (long long)format, sgmc_version(), SGMC_FORMAT);
    return SGMC_OK;
}

sgmc_status sgmc_description_read(hid_t file, const char *path, sgmc_pool *pool,
                                  sgmc_run_header *header, sgmc_error *error) {
    SGMC_TRY(check_format(file, path, error));
    json_t *plan = get_json(file, "model", "plan");
    bool whole =
        plan && sgmc_plan_decode(plan, pool, header) &&
        (header->command_line = get_text(file, "/", "command_line", pool)) &&
        (header->sampler = get_text(file, "/", "sampler", pool)) &&
        (header->blas_core = get_text(file, "/", "blas_core", pool)) &&
        (header->instruction_set = get_text(file, "/", "instruction_set", pool)) &&
        (header->options = get_json(file, "/", "options")) &&
        (header->model = get_json(file, "model", "description")) &&
        (header->schema = get_json(file, "model", "schema")) &&
        (header->request = get_json(file, "model", "request")) &&
        get_attribute(file, "/", "seed", H5T_NATIVE_UINT64, &header->seed) &&
        get_attribute(file, "/", "data_fingerprint", H5T_NATIVE_UINT64, &header->fingerprint);
    json_decref(plan);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    return whole ? SGMC_OK : sgmc_description_fail(path, "description of the run", error);
}

void sgmc_description_hold(const sgmc_run_header *header) {
    json_incref(header->options);
    json_incref(header->model);
    json_incref(header->schema);
    json_incref(header->request);
}

void sgmc_description_release(const sgmc_run_header *header) {
    json_decref(header->options);
    json_decref(header->model);
    json_decref(header->schema);
    json_decref(header->request);
}
