/* The shape of a draw: one flat array, with named views. */
#ifndef SGMC_MODELS_LAYOUT_H
#define SGMC_MODELS_LAYOUT_H

#include "core/element.h"
#include "core/memory.h"

/* Axes of one name are the same axis. No axis has the name of a block. */
typedef struct {
    const char *name;
    size_t length;       /* at least 1 */
    const char **labels; /* [length], or null to number the positions */
} sgmc_axis;

/* An element is called `name`, `name[label]` or `name[label,label]`; positions count from 1. */
typedef struct {
    const char *name;
    size_t offset, count; /* in elements; row-major */
    int rank;             /* 0 to 2 */
    sgmc_axis axes[2];
} sgmc_block;

typedef struct {
    sgmc_element element; /* SGMC_FLOAT for networks, else SGMC_DOUBLE */
    size_t size;          /* the blocks lie back to back and cover this */
    size_t block_count;
    sgmc_block *blocks;
} sgmc_layout;

/* Appends a block to the layout, whose `blocks` has room. Null axes are left out. */
void sgmc_layout_add(sgmc_layout *layout, const char *name, const sgmc_axis *first,
                     const sgmc_axis *second);

/* The name of a block's element. Null when the pool fails. */
const char *sgmc_element_name(const sgmc_block *block, size_t index, sgmc_pool *pool);

/* An axis's label, or its position counted from 1. Null when the pool fails. */
const char *sgmc_axis_label(const sgmc_axis *axis, size_t position, sgmc_pool *pool);

/* The name of a draw's element, cut short if need be, for messages. */
typedef struct {
    char text[96];
} sgmc_name;
sgmc_name sgmc_layout_name(const sgmc_layout *layout, size_t index);

#endif
