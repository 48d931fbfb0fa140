#include "models/layout.h"

#include <stdio.h>

void sgmc_layout_add(sgmc_layout *layout, const char *name, const sgmc_axis *first,
                     const sgmc_axis *second) {
    sgmc_block block = {.name = name, .offset = layout->size, .count = 1};
    const sgmc_axis *axes[] = {first, second};
    for (int i = 0; i < 2; i++)
        if (axes[i]) {
            block.axes[block.rank++] = *axes[i];
            block.count *= axes[i]->length;
        }
    layout->blocks[layout->block_count++] = block;
    layout->size += block.count;
}

const char *sgmc_axis_label(const sgmc_axis *axis, size_t position, sgmc_pool *pool) {
    return axis->labels ? sgmc_pool_format(pool, "%s", axis->labels[position])
                        : sgmc_pool_format(pool, "%zu", position + 1);
}

const char *sgmc_element_name(const sgmc_block *block, size_t index, sgmc_pool *pool) {
    if (block->rank == 0)
        return sgmc_pool_format(pool, "%s", block->name);
    size_t columns = block->rank == 2 ? block->axes[1].length : 1;
    const char *row = sgmc_axis_label(&block->axes[0], index / columns, pool);
    const char *column =
        block->rank == 2 ? sgmc_axis_label(&block->axes[1], index % columns, pool) : "";
    if (!row || !column)
        return NULL;
    return sgmc_pool_format(pool, "%s[%s%s%s]", block->name, row, block->rank == 2 ? "," : "",
                            column);
}

sgmc_name sgmc_layout_name(const sgmc_layout *layout, size_t index) {
    const sgmc_block *block = layout->blocks;
    while (index >= block->offset + block->count)
        block++;
    sgmc_pool pool = {0};
    const char *whole = sgmc_element_name(block, index - block->offset, &pool);
    sgmc_name name;
    snprintf(name.text, sizeof name.text, "%s", whole ? whole : block->name);
    sgmc_pool_release(&pool);
    return name;
}
