/* The header of a .safetensors file that is being written. */
#ifndef SGMC_POSTERIOR_TENSORS_H
#define SGMC_POSTERIOR_TENSORS_H

#include "core/element.h"
#include "posterior/output.h"

#include <jansson.h>
#include <stdbool.h>

/* A failure for lack of memory is kept, for sgmc_tensor_list_write to report. */
typedef struct {
    json_t *header;
    sgmc_element element; /* of every tensor */
    size_t bytes;
    bool failed;
} sgmc_tensor_list;

sgmc_tensor_list sgmc_tensor_list_create(sgmc_element element);
/* Their bytes are to follow the header, in this order. */
void sgmc_tensor_list_add(sgmc_tensor_list *list, const char *name, size_t rank,
                          const size_t *shape);
/* Adds metadata: a string as it is, and anything else as its JSON. Takes over the reference. */
void sgmc_tensor_list_note(sgmc_tensor_list *list, const char *key, json_t *value);
/* Writes the header and releases it. */
sgmc_status sgmc_tensor_list_write(sgmc_tensor_list *list, sgmc_output *output, sgmc_error *error);

#endif
