#include "data/arrays.h"

#include "data/levels.h"
#include "data/limits.h"
#include "data/roles.h"
#include "data/shards.h"

#include <math.h>
#include <string.h>

enum { BLOCK_BYTES = 2 << 20 };

sgmc_element sgmc_array_element(hid_t type) {
    size_t size = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_FLOAT)
        return size <= sizeof(float) ? SGMC_FLOAT : SGMC_DOUBLE;
    if (size == 1 && H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE)
        return SGMC_BYTE;
    return size <= 2 ? SGMC_FLOAT : SGMC_DOUBLE;
}

hid_t sgmc_array_memory_type(sgmc_element element) {
    if (element == SGMC_DOUBLE)
        return H5T_NATIVE_DOUBLE;
    return element == SGMC_FLOAT ? H5T_NATIVE_FLOAT : H5T_NATIVE_UINT8;
}

static sgmc_status check_shapes(const sgmc_load *load, const sgmc_array *arrays, size_t count) {
    for (const sgmc_array *array = arrays; array < arrays + count; array++) {
        const char *name = array->dataset ? array->dataset : array->path;
        if (array->rows != arrays->rows)
            return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                             "%s: %s has %zu rows, but %s has %zu; the first dimension of each "
                             "must count the same rows",
                             arrays->path, name, array->rows,
                             arrays->dataset ? arrays->dataset : "this file", arrays->rows);
        bool single =
            array->role == SGMC_ROLE_OFFSET || array->role == SGMC_ROLE_WEIGHTS || array->text;
        size_t most = single ? 1 : SGMC_MAX_COLUMNS;
        if (array->columns > most)
            return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                             "%s: %s has %zu columns, and may have at most %zu", arrays->path, name,
                             array->columns, most);
    }
    return SGMC_OK;
}

/* Describes the fields of an array, whose first column is `slot` of its role. */
static void describe_fields(sgmc_load *load, const sgmc_array *array, size_t slot) {
    const char *name = array->dataset ? array->dataset : "label";
    for (size_t j = 0; j < array->columns; j++) {
        sgmc_field *field = &array->fields[j];
        *field = (sgmc_field){.path = array->path, .dataset = array->dataset, .position = j + 1};
        if (array->role == SGMC_ROLE_NUMERIC)
            continue;
        field->name =
            array->columns == 1 ? name : sgmc_pool_format(&load->pool, "%s%zu", name, j + 1);
        field->role = array->role;
        field->slot = slot + j;
        field->coded = array->text;
        field->declared = array->role == SGMC_ROLE_TARGET && (load->like || !array->dataset);
    }
}

static sgmc_status check_target_count(const sgmc_load *load, size_t count) {
    if (!load->like)
        return sgmc_roles_check_targets(load, count);
    if (load->with_targets && count != load->like->target_count)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s has %zu targets, but the training data had %zu", load->request->path,
                         count, load->like->target_count);
    return SGMC_OK;
}

static sgmc_status plan_table(sgmc_load *load, const char *const *names) {
    for (size_t j = 0; j < load->field_count; j++)
        load->fields[j].name = names[j];
    SGMC_TRY(sgmc_roles_assign(load, load->field_count));
    /* Classes arrive as their own numbers. */
    for (size_t j = 0; j < load->field_count; j++)
        load->fields[j].coded &= load->fields[j].role != SGMC_ROLE_TARGET;
    return sgmc_load_index_fields(load);
}

static sgmc_status plan(sgmc_load *load, sgmc_array *arrays, size_t count) {
    size_t total = 0, widths[SGMC_ROLES] = {0};
    for (size_t i = 0; i < count; i++)
        total += arrays[i].columns;
    SGMC_TRY(sgmc_load_create_fields(load, total));
    load->data->element = SGMC_BYTE;
    sgmc_field *fields = load->fields;
    for (sgmc_array *array = arrays; array < arrays + count; array++) {
        array->fields = fields;
        describe_fields(load, array, widths[array->role]);
        fields += array->columns;
        widths[array->role] += array->columns;
        if (array->role == SGMC_ROLE_NUMERIC)
            load->data->element = SGMC_MAX(load->data->element, array->element);
    }
    load->pixels |= widths[SGMC_ROLE_NUMERIC] > 0 && load->data->element == SGMC_BYTE;
    if (arrays->names)
        return plan_table(load, arrays->names);
    SGMC_TRY(check_target_count(load, widths[SGMC_ROLE_TARGET]));
    SGMC_TRY(sgmc_roles_number(load, widths[SGMC_ROLE_NUMERIC]));
    SGMC_TRY(sgmc_roles_assign(load, widths[SGMC_ROLE_NUMERIC]));
    return sgmc_load_index_fields(load);
}

static char *destination(const sgmc_load *load, sgmc_role role, size_t row) {
    size_t index = sgmc_data_place(load->data, row) * load->widths[role];
    if (role == SGMC_ROLE_NUMERIC)
        return (char *)load->data->numeric + index * load->data->element;
    return (char *)(sgmc_load_doubles(load, role) + index);
}

/* The number of columns from `first` on that go to neighbouring slots of one role. */
static size_t run_length(const sgmc_array *array, size_t first) {
    const sgmc_field *fields = array->fields + first;
    size_t length = 1;
    while (first + length < array->columns && fields[length].role == fields->role &&
           fields[length].slot == fields->slot + length)
        length++;
    return length;
}

typedef struct {
    const char *values; /* [rows][the array's columns] */
    sgmc_element element;
    size_t first, rows;
} block;

static sgmc_status code_column(sgmc_load *load, const sgmc_array *array, const block *b,
                               size_t column) {
    sgmc_field *field = &array->fields[column];
    size_t width = load->widths[SGMC_ROLE_FACTOR];
    for (size_t i = 0; i < b->rows; i++) {
        size_t row = b->first + i;
        double value = sgmc_element_get(b->element, b->values, i * array->columns + column);
        uint32_t code = 0;
        SGMC_TRY(sgmc_levels_code_number(load, field, row, value, &code));
        load->data->codes[sgmc_data_place(load->data, row) * width + field->slot] = code;
        if (!isfinite(value) && !load->request->drop_missing)
            return sgmc_load_missing(load, field, row, sgmc_number_show(value).text);
    }
    return SGMC_OK;
}

static sgmc_status scatter(sgmc_load *load, const sgmc_array *array, const block *b) {
    for (size_t column = 0, length = 1; column < array->columns; column += length) {
        const sgmc_field *field = &array->fields[column];
        length = 1;
        if (field->role == SGMC_ROLE_FACTOR) {
            SGMC_TRY(code_column(load, array, b, column));
        } else if (field->role != SGMC_ROLE_NONE) {
            length = run_length(array, column);
            for (size_t i = 0; i < b->rows; i++)
                if (sgmc_data_holds(load->data, b->first + i))
                    memcpy(destination(load, field->role, b->first + i) + field->slot * b->element,
                           b->values + (i * array->columns + column) * b->element,
                           length * b->element);
        }
    }
    return SGMC_OK;
}

static sgmc_status read_array(sgmc_load *load, const sgmc_array *array, sgmc_pool *scratch) {
    if (array->columns == 0)
        return SGMC_OK;
    sgmc_element element = array->role == SGMC_ROLE_NUMERIC ? load->data->element : SGMC_DOUBLE;
    size_t row_bytes = array->columns * element;
    size_t step =
        SGMC_MIN(sgmc_round_up(BLOCK_BYTES / row_bytes + 1, array->chunk_rows), array->rows);
    bool direct = !load->data->peers && array->fields->role == array->role &&
                  load->widths[array->role] == array->columns &&
                  run_length(array, 0) == array->columns;
    char *buffer = direct ? NULL : sgmc_pool_take(scratch, step, row_bytes);
    if (scratch->failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t first = 0; first < array->rows; first += step) {
        size_t rows = SGMC_MIN(step, array->rows - first);
        char *values = direct ? destination(load, array->role, first) : buffer;
        SGMC_TRY(array->read(load, array, first, rows, element, values));
        if (!direct)
            SGMC_TRY(scatter(load, array, &(block){values, element, first, rows}));
    }
    return SGMC_OK;
}

static const sgmc_role number_roles[] = {SGMC_ROLE_NUMERIC, SGMC_ROLE_TARGET, SGMC_ROLE_OFFSET,
                                         SGMC_ROLE_WEIGHTS};

static sgmc_element role_element(const sgmc_load *load, sgmc_role role) {
    return role == SGMC_ROLE_NUMERIC ? load->data->element : SGMC_DOUBLE;
}

static bool is_complete(const sgmc_load *load, size_t row) {
    bool complete = true;
    for (size_t i = 0; i < SGMC_COUNT(number_roles); i++) {
        sgmc_role role = number_roles[i];
        for (size_t j = 0; j < load->widths[role]; j++)
            complete &= isfinite(sgmc_element_get(role_element(load, role),
                                                  destination(load, role, row), j)) != 0;
    }
    size_t factors = load->widths[SGMC_ROLE_FACTOR];
    for (size_t j = 0; j < factors; j++)
        complete &=
            load->data->codes[sgmc_data_place(load->data, row) * factors + j] != SGMC_NO_CODE;
    return complete;
}

static sgmc_status drop_incomplete_rows(sgmc_load *load) {
    sgmc_data *data = load->data;
    uint8_t *complete = SGMC_TAKE(&load->pool, uint8_t, sgmc_marks_bytes(data->rows));
    if (!complete)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t row = 0; row < data->rows; row++)
        if (sgmc_data_holds(data, row) && is_complete(load, row))
            sgmc_marks_add(complete, row);
    sgmc_peers_complete(data->peers, complete, sgmc_marks_bytes(data->rows));
    for (size_t row = 0; row < data->rows; row++) {
        if (sgmc_marks_have(complete, row))
            SGMC_TRY(sgmc_load_place_row(load, row - load->dropped, row + 1));
        else
            SGMC_TRY(sgmc_load_drop_row(load, row - load->dropped));
    }
    const size_t *widths = load->widths;
    return sgmc_data_select(data,
                            sgmc_row_shape_of(data, widths[SGMC_ROLE_NUMERIC],
                                              widths[SGMC_ROLE_FACTOR], widths[SGMC_ROLE_TARGET]),
                            complete, load->error);
}

sgmc_status sgmc_arrays_read(sgmc_load *load, sgmc_array *arrays, size_t count) {
    if (count == 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s has no dataset that the model uses, so its rows cannot be counted",
                         load->request->path);
    SGMC_TRY(check_shapes(load, arrays, count));
    SGMC_TRY(plan(load, arrays, count));
    SGMC_TRY(sgmc_load_reserve(load, arrays->rows, 0));
    for (size_t i = 0; i < count; i++) {
        sgmc_pool scratch = {0};
        sgmc_status status = read_array(load, &arrays[i], &scratch);
        sgmc_pool_release(&scratch);
        SGMC_TRY(status);
    }
    load->data->rows = arrays->rows;
    return load->request->drop_missing ? drop_incomplete_rows(load) : SGMC_OK;
}
