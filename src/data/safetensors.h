/* Reads a .safetensors file: a JSON header that lists the tensors, then their bytes. */
#ifndef SGMC_DATA_SAFETENSORS_H
#define SGMC_DATA_SAFETENSORS_H

#include "core/error.h"
#include "core/memory.h"

#include <jansson.h>
#include <stdio.h>

typedef struct {
    const char *path;
    FILE *file;
    json_t *header;      /* each tensor's entry, by name, and "__metadata__" */
    size_t start, bytes; /* of the tensors' data */
} sgmc_tensors;

/* Close it even on failure. */
sgmc_status sgmc_tensors_open(const char *path, sgmc_tensors *tensors, sgmc_error *error);
void sgmc_tensors_close(sgmc_tensors *tensors);

/* 0 where there is no such tensor, or no such axis. */
size_t sgmc_tensors_rank(const sgmc_tensors *tensors, const char *name);
size_t sgmc_tensors_length(const sgmc_tensors *tensors, const char *name, size_t axis);

/* Reads a tensor of `count` finite F16, BF16, F32 or F64 numbers into `pool`. */
sgmc_status sgmc_tensors_read(const sgmc_tensors *tensors, const char *name, size_t count,
                              sgmc_pool *pool, double **values, sgmc_error *error);

#endif
