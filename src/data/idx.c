/* IDX: two zero bytes, a type, a rank, a big-endian size for each dimension, then the values. */
#include "data/arrays.h"
#include "data/formats.h"

#include <endian.h>

typedef struct {
    sgmc_input *input;
    hid_t type;
} idx_file;

static hid_t stored_type(uint8_t code) {
    switch (code) {
    case 0x08:
        return H5T_NATIVE_UINT8;
    case 0x09:
        return H5T_NATIVE_INT8;
    case 0x0B:
        return H5T_STD_I16BE;
    case 0x0C:
        return H5T_STD_I32BE;
    case 0x0D:
        return H5T_IEEE_F32BE;
    case 0x0E:
        return H5T_IEEE_F64BE;
    default:
        return H5I_INVALID_HID;
    }
}

/* The error for an input that ends after `values` values. */
static sgmc_status cut_off(const sgmc_load *load, const sgmc_array *array, size_t values) {
    const idx_file *file = array->state;
    size_t row = values / array->columns + 1;
    SGMC_TRY(sgmc_input_check(file->input, "row", row, load->error));
    return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                     "%s, row %zu, column %zu: the file is cut off before the end of its %zu rows; "
                     "copy it again",
                     array->path, row, values % array->columns + 1, array->rows);
}

/* Reading on to the end also makes zlib verify its checksum. */
static sgmc_status expect_end(const sgmc_load *load, const sgmc_array *array) {
    const idx_file *file = array->state;
    char extra = 0;
    if (sgmc_input_read(file->input, &extra, 1) > 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s goes on after the %zu rows that its IDX header gives; correct the "
                         "header, or copy the file again",
                         array->path, array->rows);
    return sgmc_input_check(file->input, "row", array->rows, load->error);
}

static sgmc_status read_rows(sgmc_load *load, const sgmc_array *array, size_t first, size_t rows,
                             sgmc_element element, void *values) {
    const idx_file *file = array->state;
    size_t count = rows * array->columns, size = H5Tget_size(file->type);
    size_t got = sgmc_input_read(file->input, values, count * size) / size;
    if (got < count)
        return cut_off(load, array, first * array->columns + got);
    if (H5Tconvert(file->type, sgmc_array_memory_type(element), count, values, NULL, H5P_DEFAULT) <
        0)
        return SGMC_OUT_OF_MEMORY(load->error);
    return first + rows == array->rows ? expect_end(load, array) : SGMC_OK;
}

static sgmc_status read_header(const sgmc_load *load, idx_file *file, sgmc_array *array) {
    sgmc_input *input = file->input;
    uint8_t magic[4] = {0};
    uint32_t sizes[UINT8_MAX] = {0};
    sgmc_input_read(input, magic, sizeof magic);
    size_t rank = magic[3], size_bytes = rank * sizeof *sizes;
    file->type = stored_type(magic[2]);
    bool valid = input->format == SGMC_FORMAT_IDX && file->type >= 0 &&
                 sgmc_input_read(input, sizes, size_bytes) == size_bytes;
    *array = (sgmc_array){.path = input->path,
                          .rows = be32toh(sizes[0]),
                          .columns = 1,
                          .chunk_rows = 1,
                          .read = read_rows,
                          .state = file};
    for (size_t i = 1; i < rank && valid; i++)
        valid = !__builtin_mul_overflow(array->columns, be32toh(sizes[i]), &array->columns);
    if (!valid || array->columns == 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s is not an IDX file, or its header is cut off or damaged", input->path);
    if (array->rows == 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s has no rows of data", input->path);
    array->element = sgmc_array_element(file->type);
    /* A header that promises more than the file can hold must not be given the memory. */
    size_t room = (sgmc_input_bound(input) - sizeof magic - size_bytes) / H5Tget_size(file->type);
    if (array->rows <= room / array->columns)
        return SGMC_OK;
    size_t bytes = 0;
    for (size_t got = 1; got > 0; bytes += got)
        got = sgmc_input_read(input, sizes, sizeof sizes);
    return cut_off(load, array, bytes / H5Tget_size(file->type));
}

static sgmc_status check_options(const sgmc_load *load) {
    const sgmc_data_request *request = load->request;
    const char *format = "an IDX file";
    if (!load->like) {
        SGMC_TRY(sgmc_load_refuse(load, request->target, "--target", format));
        SGMC_TRY(sgmc_load_refuse(load, request->features, "--features", format));
        SGMC_TRY(sgmc_load_refuse(load, request->offset, "--offset", format));
        SGMC_TRY(sgmc_load_refuse(load, request->weights, "--weights", format));
    } else if (load->like->offset) {
        return SGMC_FAIL(
            load->error, SGMC_BAD_DATA,
            "the model needs the offset '%s', which an IDX file such as %s cannot hold",
            load->like->offset, request->path);
    }
    if (load->with_targets && !request->labels)
        return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                         "%s is an IDX file; name the file of its labels with --labels",
                         request->path);
    if (!load->like &&
        (request->target_rule == SGMC_TARGET_REAL || request->target_rule == SGMC_TARGET_COUNT))
        return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                         "--labels gives classes, which this model does not take; use --model "
                         "softmax, or mlp with the categorical likelihood");
    return SGMC_OK;
}

static sgmc_status read_files(sgmc_load *load, sgmc_input *images, sgmc_input *labels) {
    idx_file files[] = {{.input = images}, {.input = labels}};
    sgmc_array arrays[2];
    SGMC_TRY(read_header(load, &files[0], &arrays[0]));
    arrays[0].role = SGMC_ROLE_NUMERIC;
    SGMC_TRY(sgmc_load_refuse(
        load, load->request->drop_missing && H5Tget_class(files[0].type) != H5T_FLOAT,
        "--drop-missing", "an IDX file of whole numbers"));
    if (!load->with_targets)
        return sgmc_arrays_read(load, arrays, 1);
    SGMC_TRY(sgmc_input_open(labels, load->request->labels, load->error));
    SGMC_TRY(read_header(load, &files[1], &arrays[1]));
    arrays[1].role = SGMC_ROLE_TARGET;
    if (arrays[1].columns != 1)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s has %zu values in a row, so it holds images, not labels; give the "
                         "images first, and the labels with --labels",
                         labels->path, arrays[1].columns);
    return sgmc_arrays_read(load, arrays, 2);
}

sgmc_status sgmc_idx_read(sgmc_load *load, sgmc_input *images) {
    SGMC_TRY(check_options(load));
    sgmc_hdf5_setup();
    load->pixels = true;
    sgmc_input labels = {0};
    sgmc_status status = read_files(load, images, &labels);
    sgmc_input_close(&labels);
    return status;
}
