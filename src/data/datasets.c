/* Finds the datasets of an HDF5 file and presents them as arrays. */
#include "data/arrays.h"
#include "data/formats.h"
#include "data/levels.h"
#include "data/roles.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    sgmc_load *load;
    hid_t file;
    sgmc_array *arrays;
    hid_t *datasets; /* the state of each array */
    size_t count;
} reader;

/* False unless the rows can be read as `type`. */
static bool read_as(const sgmc_array *array, size_t first, size_t rows, hid_t type, void *values) {
    hid_t dataset = *(const hid_t *)array->state;
    hid_t stored = H5Dget_space(dataset);
    hsize_t start[H5S_MAX_RANK] = {first}, extent[H5S_MAX_RANK] = {0};
    int rank = H5Sget_simple_extent_dims(stored, extent, NULL);
    extent[0] = rows;
    /* With the same rank on both sides HDF5 copies runs of values, not single ones. */
    hid_t memory = H5Screate_simple(rank, extent, NULL);
    bool done = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0 &&
                H5Dread(dataset, type, memory, stored, H5P_DEFAULT, values) >= 0;
    H5Sclose(memory);
    H5Sclose(stored);
    return done;
}

static sgmc_status damaged(const sgmc_load *load, const sgmc_array *array, size_t first,
                           size_t rows) {
    return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                     "%s, dataset %s, rows %zu to %zu: the data is damaged or cut off; copy the "
                     "file again",
                     array->path, array->dataset, first + 1, first + rows);
}

static sgmc_status read_numbers(sgmc_load *load, const sgmc_array *array, size_t first, size_t rows,
                                sgmc_element element, void *values) {
    if (!read_as(array, first, rows, sgmc_array_memory_type(element), values))
        return damaged(load, array, first, rows);
    return SGMC_OK;
}

static sgmc_status code_string(sgmc_load *load, const sgmc_array *array, size_t row,
                               const char *text, size_t room, double *value) {
    sgmc_cell cell = {.text = text ? text : ""};
    cell.length = (uint32_t)strnlen(cell.text, room);
    uint32_t code = 0;
    SGMC_TRY(sgmc_levels_code_text(load, array->fields, row, sgmc_cell_trim(cell), &code));
    *value = code == SGMC_NO_CODE ? (double)NAN : code;
    return SGMC_OK;
}

static sgmc_status read_strings(sgmc_load *load, const sgmc_array *array, size_t first, size_t rows,
                                sgmc_element element, void *values) {
    (void)element;
    hid_t type = H5Dget_type(*(const hid_t *)array->state);
    bool variable = H5Tis_variable_str(type) > 0;
    size_t size = variable ? sizeof(char *) : H5Tget_size(type);
    sgmc_pool pool = {0};
    void *strings = sgmc_pool_take(&pool, rows, size);
    sgmc_status status = strings ? SGMC_OK : SGMC_OUT_OF_MEMORY(load->error);
    if (strings && !read_as(array, first, rows, type, strings))
        status = damaged(load, array, first, rows);
    for (size_t i = 0; i < rows && strings; i++) {
        char *text = variable ? ((char **)strings)[i] : (char *)strings + i * size;
        if (status == SGMC_OK)
            status = code_string(load, array, first + i, text, variable ? INT32_MAX : size,
                                 (double *)values + i);
        if (variable)
            H5free_memory(text);
    }
    sgmc_pool_release(&pool);
    H5Tclose(type);
    return status;
}

static sgmc_status inspect_shape(const sgmc_load *load, hid_t dataset, sgmc_array *array) {
    hsize_t extent[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, extent, NULL);
    H5Sclose(space);
    array->rows = extent[0];
    array->columns = 1;
    bool valid = rank > 0;
    for (int i = 1; i < rank && valid; i++)
        valid = !__builtin_mul_overflow(array->columns, extent[i], &array->columns);
    if (!valid || (array->columns == 0 && array->role != SGMC_ROLE_NUMERIC))
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s: dataset %s is not an array with values for each row", array->path,
                         array->dataset);
    return SGMC_OK;
}

static sgmc_status inspect_type(const sgmc_load *load, hid_t dataset, sgmc_array *array) {
    hid_t type = H5Dget_type(dataset);
    H5T_class_t kind = H5Tget_class(type);
    array->element = sgmc_array_element(type);
    H5Tclose(type);
    array->text = kind == H5T_STRING && array->role == SGMC_ROLE_TARGET;
    array->read = array->text ? read_strings : read_numbers;
    if (!array->text && kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s: dataset %s does not hold plain numbers; store it as an array of "
                         "integers or floats, or save the data as a table",
                         array->path, array->dataset);
    return SGMC_OK;
}

static sgmc_status inspect_storage(const sgmc_load *load, hid_t dataset, sgmc_array *array) {
    hid_t creation = H5Dget_create_plist(dataset);
    hsize_t chunk[H5S_MAX_RANK] = {1};
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        H5Pget_chunk(creation, H5S_MAX_RANK, chunk);
    array->chunk_rows = SGMC_MAX(chunk[0], 1);
    sgmc_status status = SGMC_OK;
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            status = SGMC_FAIL(load->error, SGMC_BAD_DATA,
                               "%s: dataset %s is compressed with filter %d (%s), which HDF5 lacks "
                               "here; save it with gzip compression, or set HDF5_PLUGIN_PATH",
                               array->path, array->dataset, filter, name);
    }
    H5Pclose(creation);
    return status;
}

static sgmc_status no_such_dataset(const reader *r, const char *name) {
    char list[512] = "", entry[64];
    size_t used = 0;
    for (hsize_t i = 0; used < sizeof list / 2; i++) {
        if (H5Lget_name_by_idx(r->file, ".", H5_INDEX_NAME, H5_ITER_INC, i, entry, sizeof entry,
                               H5P_DEFAULT) < 0)
            break;
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", entry);
    }
    return SGMC_FAIL(r->load->error, SGMC_BAD_DATA, "%s has no dataset '%s'; it holds %s. %s",
                     r->load->request->path, name, used ? list : "nothing",
                     r->load->like ? "Name the datasets as in training"
                                   : "Choose datasets with --features and --target");
}

static sgmc_status add_dataset(reader *r, const char *name, sgmc_role role, bool required) {
    if (!sgmc_cell_is_utf8(sgmc_cell_of(name)))
        return SGMC_FAIL(r->load->error, SGMC_BAD_OPTIONS, "a dataset's name must be UTF-8 text");
    for (size_t i = 0; i < r->count; i++) {
        if (strcmp(r->arrays[i].dataset, name) == 0)
            return SGMC_FAIL(r->load->error, SGMC_BAD_OPTIONS,
                             "dataset '%s' is given two roles; name it once", name);
    }
    hid_t dataset = H5Dopen2(r->file, name, H5P_DEFAULT);
    if (dataset < 0)
        return required ? no_such_dataset(r, name) : SGMC_OK;
    sgmc_array *array = &r->arrays[r->count];
    *array = (sgmc_array){.path = r->load->request->path,
                          .dataset = name,
                          .role = role,
                          .state = &r->datasets[r->count]};
    r->datasets[r->count++] = dataset;
    SGMC_TRY(inspect_shape(r->load, dataset, array));
    SGMC_TRY(inspect_type(r->load, dataset, array));
    return inspect_storage(r->load, dataset, array);
}

/* The datasets that an option lists or, for new data, listed in training. */
static char **list_datasets(sgmc_load *load, const char *key, const char *given,
                            const char *standard, size_t *count) {
    if (load->like)
        given = json_string_value(json_object_get(load->like->source, key));
    else if (given)
        json_object_set_new(load->source, key, json_string(given));
    return sgmc_list_split(&load->pool, given ? given : standard, count);
}

static sgmc_status read_file(reader *r) {
    sgmc_load *load = r->load;
    const sgmc_data_request *request = load->request;
    size_t feature_count = 0, target_count = 0;
    char **features = list_datasets(load, "features", request->features, "X", &feature_count);
    const bool none = load->like ? !load->like->target_count : request->target_optional;
    char **targets =
        list_datasets(load, "targets", request->target, none ? "" : "y", &target_count);
    r->arrays = SGMC_TAKE(&load->pool, sgmc_array, feature_count + target_count + 2);
    r->datasets = SGMC_TAKE(&load->pool, hid_t, feature_count + target_count + 2);
    if (load->pool.failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t i = 0; i < feature_count; i++)
        SGMC_TRY(add_dataset(r, features[i], SGMC_ROLE_NUMERIC, true));
    for (size_t i = 0; i < target_count && load->with_targets; i++)
        SGMC_TRY(add_dataset(r, targets[i], SGMC_ROLE_TARGET, true));
    const char *offset = load->like ? load->like->offset : request->offset;
    const char *weights = load->like ? load->like->weights : request->weights;
    if (offset)
        SGMC_TRY(add_dataset(r, offset, SGMC_ROLE_OFFSET, true));
    if (weights)
        SGMC_TRY(add_dataset(r, weights, SGMC_ROLE_WEIGHTS, !load->like));
    return sgmc_arrays_read(load, r->arrays, r->count);
}

sgmc_status sgmc_datasets_read(sgmc_load *load) {
    SGMC_TRY(sgmc_load_refuse(load, load->request->labels, "--labels", "an HDF5 file"));
    reader r = {.load = load};
    SGMC_TRY(sgmc_hdf5_open(load->request->path, &r.file, load->error));
    sgmc_status status = read_file(&r);
    for (size_t i = 0; i < r.count; i++)
        H5Dclose(r.datasets[i]);
    H5Fclose(r.file);
    return status;
}
