/* Reads the calling program's columns, as a table of numbers. */
#include "data/arrays.h"
#include "data/formats.h"

static sgmc_status read_block(sgmc_load *load, const sgmc_array *array, size_t first, size_t rows,
                              sgmc_element element, void *values) {
    (void)element;
    for (const sgmc_given_column *column = load->request->given; column; column = column->previous)
        for (size_t i = 0; i < rows; i++)
            ((double *)values)[i * array->columns + column->number] =
                column->values[(first + i) * column->stride];
    return SGMC_OK;
}

sgmc_status sgmc_given_read(sgmc_load *load) {
    const sgmc_data_request *request = load->request;
    SGMC_TRY(sgmc_load_refuse(load, request->labels, "--labels", "not a file of images"));
    const char **names = SGMC_TAKE(&load->pool, const char *, request->given->number + 1);
    if (!names)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (const sgmc_given_column *column = request->given; column; column = column->previous)
        names[column->number] = column->name;
    load->table = true;
    sgmc_array array = {.path = request->path,
                        .role = SGMC_ROLE_NUMERIC,
                        .rows = request->given->rows,
                        .columns = request->given->number + 1,
                        .chunk_rows = 1,
                        .element = SGMC_DOUBLE,
                        .names = names,
                        .read = read_block};
    return sgmc_arrays_read(load, &array, 1);
}
