/* What HDF5 and IDX have in common: arrays of rows, read a block at a time into their roles. */
#ifndef SGMC_DATA_ARRAYS_H
#define SGMC_DATA_ARRAYS_H

#include "data/hdf5.h"
#include "data/load.h"

typedef struct sgmc_array sgmc_array;
struct sgmc_array {
    const char *path, *dataset; /* `dataset` is null for IDX */
    sgmc_role role;             /* SGMC_ROLE_NUMERIC for features of either kind */
    size_t rows, columns;       /* further dimensions are flattened into the columns */
    size_t chunk_rows;          /* reading is fastest in multiples of this */
    sgmc_element element;
    bool text;                /* `read` gives codes of the field's levels, or NaN */
    const char *const *names; /* [columns] of a lone array that is a whole table; else null */
    sgmc_field *fields;       /* [columns], set before the first read */
    /* Called for consecutive rows, with an element at least as wide as the array's own. */
    sgmc_status (*read)(sgmc_load *load, const sgmc_array *array, size_t first, size_t rows,
                        sgmc_element element, void *values);
    void *state;
};

/* The narrowest element that holds an HDF5 integer, float or enum type. */
sgmc_element sgmc_array_element(hid_t type);
hid_t sgmc_array_memory_type(sgmc_element element);

/* Reads the arrays, of which those of features come first, into the load. */
sgmc_status sgmc_arrays_read(sgmc_load *load, sgmc_array *arrays, size_t count);

#endif
