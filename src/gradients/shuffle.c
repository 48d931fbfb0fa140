#include "gradients/shuffle.h"

#include <math.h>

sgmc_shuffle sgmc_shuffle_create(size_t rows) {
    uint32_t width = (uint32_t)ceil(sqrt((double)rows));
    uint32_t height = (uint32_t)((rows + width - 1) / width);
    return (sgmc_shuffle){.rows = rows, .height = height, .width = width, .line = height};
}

/* x plus a hash of (other, key), modulo size. */
static inline uint32_t turn(uint32_t x, uint32_t other, uint32_t key, uint32_t size) {
    uint32_t hash = (other ^ key) * 0x9e3779b1U;
    hash = (hash ^ (hash >> 15)) * 0x85ebca6bU;
    x += (uint32_t)(((uint64_t)hash * size) >> 32);
    return x >= size ? x - size : x;
}

/* A Feistel network on the grid (Black and Rogaway, 2002); cells past the last row are skipped. */
void sgmc_shuffle_take(sgmc_shuffle *shuffle, sgmc_random *random, size_t count, size_t *rows) {
    sgmc_shuffle s = *shuffle;
    for (size_t taken = 0; taken < count;) {
        if (s.line == s.height) {
            s.line = 0;
            for (int i = 0; i < SGMC_SHUFFLE_ROUNDS; i++)
                s.keys[i] = (uint32_t)sgmc_random_bits(random);
        }
        uint32_t line = s.line, column = s.column;
        for (int i = 0; i < SGMC_SHUFFLE_ROUNDS; i += 2) {
            line = turn(line, column, s.keys[i], s.height);
            column = turn(column, line, s.keys[i + 1], s.width);
        }
        rows[taken] = (size_t)line * s.width + column;
        taken += rows[taken] < s.rows;
        if (++s.column == s.width) {
            s.column = 0;
            s.line++;
        }
    }
    *shuffle = s;
}
