/* The bytes of a file or a pipe, inflated if they are gzip, and their format. */
#ifndef SGMC_DATA_INPUT_H
#define SGMC_DATA_INPUT_H

#include "core/error.h"

#include <stdbool.h>
#include <zlib.h>

typedef enum { SGMC_FORMAT_TABLE, SGMC_FORMAT_HDF5, SGMC_FORMAT_IDX } sgmc_format;

typedef struct {
    const char *path; /* for messages */
    bool standard;
    sgmc_format format;
    gzFile file;
    size_t file_size;             /* 0 for a pipe */
    int system_error, zlib_error; /* the first of each */
    /* Read to tell the format, and then handed out first, since a pipe cannot go back. */
    char head[4096];
    size_t head_size, head_used;
} sgmc_input;

/* What messages call the file. */
const char *sgmc_input_name(const char *path);

/* The path "-" is standard input. A format that cannot be read is an error. Close the input
 * whatever this returns. */
sgmc_status sgmc_input_open(sgmc_input *input, const char *path, sgmc_error *error);
void sgmc_input_close(sgmc_input *input);

/* Gives fewer bytes than asked for at the end or at a fault: call sgmc_input_check then. */
size_t sgmc_input_read(sgmc_input *input, void *buffer, size_t bytes);
/* Fails if reading met a fault, which the message places at "`unit` `position`". */
sgmc_status sgmc_input_check(const sgmc_input *input, const char *unit, size_t position,
                             sgmc_error *error);

/* The estimated share of the input that has been used, if the last `unused` bytes read have not
 * been; 0 where that is unknown. */
double sgmc_input_progress(const sgmc_input *input, size_t unused);
/* The most bytes that the input could give. */
size_t sgmc_input_bound(const sgmc_input *input);

#endif
