/* The shape of a draw: one flat array, with named views. */
#ifndef SGMC_MODELS_LAYOUT_H
#define SGMC_MODELS_LAYOUT_H

#include "core/element.h"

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
    sgmc_element element; /* SGMC_DOUBLE for regressions, SGMC_FLOAT for networks */
    size_t size;          /* the blocks lie back to back and cover this */
    size_t block_count;
    sgmc_block *blocks;
} sgmc_layout;

#endif
