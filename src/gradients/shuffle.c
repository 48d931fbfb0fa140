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

void sgmc_shuffle_restart(sgmc_shuffle *s) {
    s->line = s->grid.height;
    s->column = 0;
}

static void permute_next_run(sgmc_shuffle *s, sgmc_random *random) {
    if (s->line == s->grid.height) {
        s->line = 0;
        for (int i = 0; i < SGMC_GRID_KEYS; i++)
            s->grid.keys[i] = (uint32_t)sgmc_random_bits(random);
    }
    sgmc_kernels_best()->batches->permute(&s->grid, s->line, s->column, s->lines, s->columns);
}

void sgmc_shuffle_take(sgmc_shuffle *s, sgmc_random *random, size_t count, size_t *rows) {
    const size_t width = (size_t)s->grid.width, total = s->rows;
    for (size_t taken = 0; taken < count;) {
        const size_t first = (size_t)s->column % SGMC_PERMUTED;
        const size_t run =
            SGMC_MIN(SGMC_MIN(SGMC_PERMUTED - first, width - (size_t)s->column), count - taken);
        if (!first)
            permute_next_run(s, random);
        for (size_t j = first; j < first + run; j++) {
            const size_t row = (size_t)s->lines[j] * width + (size_t)s->columns[j];
            rows[taken] = row;
            taken += row < total; /* cells past the last row are skipped */
        }
        s->column += (int32_t)run;
        if (s->column == s->grid.width) {
            s->column = 0;
            s->line++;
        }
    }
}
