#include "data/safetensors.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_HEADER_BYTES = 100000000 }; /* the format's own limit */
typedef enum { F16, BF16, F32, F64, TYPES } type;
static const char *const type_names[TYPES] = {"F16", "BF16", "F32", "F64"};
static const size_t type_bytes[TYPES] = {2, 2, 4, 8};

static sgmc_status fail_read(const char *path, sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
}

static sgmc_status read_header(sgmc_tensors *t, size_t length, sgmc_error *error) {
    sgmc_pool pool = {0};
    char *text = SGMC_TAKE(&pool, char, length);
    if (!text)
        return SGMC_OUT_OF_MEMORY(error);
    if (fread(text, 1, length, t->file) == length)
        t->header = json_loadb(text, length, 0, NULL);
    sgmc_pool_release(&pool);
    return SGMC_OK;
}

sgmc_status sgmc_tensors_open(const char *path, sgmc_tensors *t, sgmc_error *error) {
    *t = (sgmc_tensors){path, fopen(path, "rb"), .header = NULL};
    struct stat status;
    uint64_t length = 0;
    if (!t->file || fstat(fileno(t->file), &status) != 0)
        return fail_read(path, error);
    if (fread(&length, sizeof length, 1, t->file) == 1 && length <= MOST_HEADER_BYTES &&
        sizeof length + length <= (size_t)status.st_size)
        SGMC_TRY(read_header(t, length, error));
    if (ferror(t->file))
        return fail_read(path, error);
    if (!json_is_object(t->header))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s is not a .safetensors file; from PyTorch, write one with "
                         "safetensors.torch.save_file(model.state_dict(), NAME)",
                         path);
    t->start = sizeof length + length;
    t->bytes = (size_t)status.st_size - t->start;
    return SGMC_OK;
}

void sgmc_tensors_close(sgmc_tensors *t) {
    if (t->file)
        fclose(t->file);
    json_decref(t->header);
}

static const json_t *field(const sgmc_tensors *t, const char *name, const char *key) {
    return json_object_get(json_object_get(t->header, name), key);
}

size_t sgmc_tensors_rank(const sgmc_tensors *t, const char *name) {
    return json_array_size(field(t, name, "shape"));
}

size_t sgmc_tensors_length(const sgmc_tensors *t, const char *name, size_t axis) {
    return (size_t)json_integer_value(json_array_get(field(t, name, "shape"), axis));
}

static double decode(type kind, const unsigned char *bytes) {
    uint32_t word = 0;
    if (kind == F64) {
        double value = 0;
        memcpy(&value, bytes, sizeof value);
        return value;
    }
    memcpy(&word, bytes, type_bytes[kind]);
    if (kind == F16) {
        const int power = (int)(word >> 10 & 31), fraction = (int)(word & 1023);
        const double size =
            power == 31 ? NAN : ldexp(fraction + (power ? 1024 : 0), SGMC_MAX(power, 1) - 25);
        return word >> 15 ? -size : size;
    }
    float value = 0;
    word <<= kind == BF16 ? 16 : 0;
    memcpy(&value, &word, sizeof value);
    return value;
}

sgmc_status sgmc_tensors_read(const sgmc_tensors *t, const char *name, size_t count,
                              sgmc_pool *pool, double **values, sgmc_error *error) {
    const char *type_name = json_string_value(field(t, name, "dtype"));
    const json_t *offsets = field(t, name, "data_offsets");
    const size_t first = (size_t)json_integer_value(json_array_get(offsets, 0));
    const size_t end = (size_t)json_integer_value(json_array_get(offsets, 1));
    type kind = 0;
    while (kind < TYPES && !(type_name && strcmp(type_name, type_names[kind]) == 0))
        kind++;
    if (kind == TYPES || first > end || end > t->bytes || (end - first) / type_bytes[kind] != count)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s: the tensor '%s' is missing, cut short, or not %zu floating-point "
                         "numbers; save the file again",
                         t->path, name, count);
    if (!(*values = SGMC_TAKE(pool, double, count)))
        return SGMC_OUT_OF_MEMORY(error);
    if (fseeko(t->file, (off_t)(t->start + first), SEEK_SET) != 0 ||
        fread(*values, type_bytes[kind], count, t->file) != count)
        return fail_read(t->path, error);
    /* From the end, so that each number widens over bytes that have been read. */
    for (size_t i = count; i-- > 0;)
        if (!isfinite((*values)[i] = decode(kind, (unsigned char *)*values + i * type_bytes[kind])))
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s: the tensor '%s' holds a number that is not finite; its training "
                             "diverged",
                             t->path, name);
    return SGMC_OK;
}
