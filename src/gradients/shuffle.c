#include "gradients/shuffle.h"

#include "core/memory.h"
#include "kernels/kernels.h"

#include <math.h>

sgmc_shuffle sgmc_shuffle_create(size_t rows) {
    const size_t width =
        sgmc_round_up((size_t)ceil(sqrt((double)rows)), rows > 512 ? SGMC_PERMUTED : 1);
    const int32_t height = (int32_t)((rows + width - 1) / width);
    return (sgmc_shuffle){rows, {.height = height, .width = (int32_t)width}, .line = height};
}

void sgmc_shuffle_take(sgmc_shuffle *shuffle, sgmc_random *random, size_t count, size_t *rows) {
    const sgmc_layer_kernels *kernels = sgmc_kernels_best()->layers;
    sgmc_shuffle s = *shuffle;
    for (size_t taken = 0; taken < count;) {
        if (s.line == s.grid.height) {
            s.line = 0;
            for (int i = 0; i < SGMC_GRID_KEYS; i++)
                s.grid.keys[i] = (uint32_t)sgmc_random_bits(random);
        }
        int32_t lines[SGMC_PERMUTED], columns[SGMC_PERMUTED];
        kernels->permute(&s.grid, s.line, s.column, lines, columns);
        /* Cells past the last row are skipped. */
        for (int j = 0; j < SGMC_PERMUTED && s.column < s.grid.width && taken < count;
             j++, s.column++) {
            const size_t row = (size_t)lines[j] * (size_t)s.grid.width + (size_t)columns[j];
            rows[taken] = row;
            taken += row < s.rows;
        }
        if (s.column == s.grid.width) {
            s.column = 0;
            s.line++;
        }
    }
    *shuffle = s;
}
