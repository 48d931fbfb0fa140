#include "kernels/batches.h"
#include "core/memory.h"
#include "kernels/vector/vector.h"

typedef double four_doubles __attribute__((vector_size(32)));

/* Centring is done in double, or a column of Unix times would lose its spread. */
INLINE void scale_four(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *scaling,
                       const char *from, char *to, size_t j) {
    four_doubles x, center, factor;
    memcpy(&center, scaling->center + j, sizeof center);
    memcpy(&factor, scaling->inverse_scale + j, sizeof factor);
    for (int i = 0; i < 4; i++)
        x[i] = sgmc_element_get(from_type, from, j + i);
    x = (x - center) * factor;
    const quad narrow = __builtin_convertvector(x, quad);
    memcpy(to + j * to_type, to_type == SGMC_DOUBLE ? (const void *)&x : &narrow,
           4 * (size_t)to_type);
}

/* The element types are constants after inlining. */
INLINE void scale_row(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *scaling,
                      const char *restrict from, char *restrict to) {
    const size_t width = scaling->width;
    if (width >= 4) {
        for (size_t j = 0; j + 4 < width; j += 4)
            scale_four(from_type, to_type, scaling, from, to, j);
        scale_four(from_type, to_type, scaling, from, to, width - 4);
    } else {
        for (size_t j = 0; j < width; j++) {
            double x = (sgmc_element_get(from_type, from, j) - scaling->center[j]) *
                       scaling->inverse_scale[j];
            if (to_type == SGMC_DOUBLE)
                ((double *)to)[j] = x;
            else
                ((float *)to)[j] = (float)x;
        }
    }
}

INLINE void prefetch(const char *start, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte += 64)
        __builtin_prefetch(start + byte);
    __builtin_prefetch(start + bytes - 1);
}

/* Bytes lose nothing in float, which is several times quicker. */
static void gather_pixels(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row) {
    enum { COLUMNS = 1024, AHEAD = 8 };
    float center[COLUMNS], factor[COLUMNS];
    for (size_t first = 0; first < scaling->width; first += COLUMNS) {
        const size_t width = SGMC_MIN(scaling->width - first, COLUMNS);
        const char *base = (const char *)scaling->from + first;
        for (size_t j = 0; j < width; j++) {
            center[j] = (float)scaling->center[first + j];
            factor[j] = (float)scaling->inverse_scale[first + j];
        }
        for (size_t i = 0; i < count; i++) {
            const uint8_t *restrict from = (const uint8_t *)base + rows[i] * scaling->width;
            float *restrict row = to + i * to_row + first;
            if (i + AHEAD < count)
                prefetch(base + rows[i + AHEAD] * scaling->width, width);
            for (size_t j = 0; j < width; j++)
                row[j] = ((float)from[j] - center[j]) * factor[j];
        }
    }
}

INLINE void gather_as(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *given,
                      size_t count, const size_t *rows, char *to, size_t to_row) {
    const sgmc_scaling scaling = *given;
    const size_t bytes = scaling.width * from_type, ahead = bytes > 512 ? 2 : 16;
    const char *base = scaling.from;
    for (size_t i = 0; i < count + ahead; i++) {
        if (i < count && (i == 0 || rows[i] != rows[i - 1] + 1))
            prefetch(base + rows[i] * bytes, bytes);
        if (i >= ahead)
            scale_row(from_type, to_type, &scaling, base + rows[i - ahead] * bytes,
                      to + (i - ahead) * to_row * to_type);
    }
}

INLINE void gather(sgmc_element to_type, const sgmc_scaling *scaling, size_t count,
                   const size_t *rows, void *to, size_t to_row) {
    if (scaling->width == 0)
        return;
    if (scaling->element == SGMC_BYTE && to_type == SGMC_FLOAT)
        gather_pixels(scaling, count, rows, to, to_row);
    else if (scaling->element == SGMC_BYTE)
        gather_as(SGMC_BYTE, to_type, scaling, count, rows, to, to_row);
    else if (scaling->element == SGMC_FLOAT)
        gather_as(SGMC_FLOAT, to_type, scaling, count, rows, to, to_row);
    else
        gather_as(SGMC_DOUBLE, to_type, scaling, count, rows, to, to_row);
}

static void gather_floats(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row) {
    gather(SGMC_FLOAT, scaling, count, rows, to, to_row);
}

static void gather_doubles(const sgmc_scaling *scaling, size_t count, const size_t *rows,
                           double *to, size_t to_row) {
    gather(SGMC_DOUBLE, scaling, count, rows, to, to_row);
}

/* x plus a hash of (other, key), modulo size. The hash has 23 bits, so its product stays below. */
INLINE ints turn(ints x, ints other, uint32_t key, int32_t size) {
    words hash = ((words)other ^ key) * 0x9e3779b1U;
    hash = (hash ^ (hash >> 15)) * 0x85ebca6bU;
    const floats share = __builtin_convertvector((ints)(hash >> 9), floats) * 0x1p-23F;
    x += __builtin_convertvector(share * (float)size, ints) - size;
    return x + ((x < 0) & size);
}

static void permute(const sgmc_grid *grid, int32_t line, int32_t column, int32_t *lines,
                    int32_t *columns) {
    enum { VECTORS = SGMC_PERMUTED / LANES };
    ints y[VECTORS], x[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        y[v] = line + (ints){0};
        x[v] = column + v * LANES + lane_numbers();
    }
    for (int i = 0; i < SGMC_GRID_KEYS; i += 2) {
        for (int v = 0; v < VECTORS; v++)
            y[v] = turn(y[v], x[v], grid->keys[i], grid->height);
        for (int v = 0; v < VECTORS; v++)
            x[v] = turn(x[v], y[v], grid->keys[i + 1], grid->width);
    }
    memcpy(lines, y, sizeof y);
    memcpy(columns, x, sizeof x);
}

const sgmc_batch_kernels SGMC_FOR_SET(sgmc_batches) = {
    .permute = permute,
    .gather_floats = gather_floats,
    .gather_doubles = gather_doubles,
};
