#include "posterior/tensors.h"

#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors is little-endian");

sgmc_tensor_list sgmc_tensor_list_create(sgmc_element element) {
    return (sgmc_tensor_list){json_pack("{s{}}", "__metadata__"), .element = element};
}

void sgmc_tensor_list_add(sgmc_tensor_list *list, const char *name, size_t rank,
                          const size_t *shape) {
    json_t *lengths = json_array();
    const size_t start = list->bytes;
    size_t bytes = list->element;
    for (size_t i = 0; i < rank; i++) {
        list->failed |= json_array_append_new(lengths, json_integer((json_int_t)shape[i]));
        bytes *= shape[i];
    }
    list->bytes += bytes;
    list->failed |= json_object_set_new(
        list->header, name,
        json_pack("{ss so s[II]}", "dtype", list->element == SGMC_FLOAT ? "F32" : "F64", "shape",
                  lengths, "data_offsets", (json_int_t)start, (json_int_t)list->bytes));
}

void sgmc_tensor_list_note(sgmc_tensor_list *list, const char *key, json_t *value) {
    char *text = json_is_string(value) ? NULL : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    list->failed |= json_object_set_new(json_object_get(list->header, "__metadata__"), key,
                                        json_string(text ? text : json_string_value(value)));
    free(text);
    json_decref(value);
}

sgmc_status sgmc_tensor_list_write(sgmc_tensor_list *list, sgmc_output *output, sgmc_error *error) {
    char *text = list->failed ? NULL : json_dumps(list->header, JSON_COMPACT);
    json_decref(list->header);
    if (!text)
        return SGMC_OUT_OF_MEMORY(error);
    /* Blanks align the numbers, so that a reader can map them. */
    const uint64_t length = strlen(text), padded = sgmc_round_up(length, sizeof(double));
    sgmc_output_bytes(output, &padded, sizeof padded);
    sgmc_output_bytes(output, text, length);
    sgmc_output_bytes(output, "        ", padded - length);
    free(text);
    return SGMC_OK;
}
