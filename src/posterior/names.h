/* What the elements of a draw are called. */
#ifndef SGMC_POSTERIOR_NAMES_H
#define SGMC_POSTERIOR_NAMES_H

#include "core/memory.h"
#include "models/layout.h"

/* The name of a block's element, as layout.h gives it. Null when the pool fails. */
const char *sgmc_element_name(const sgmc_block *block, size_t index, sgmc_pool *pool);

/* An axis's label, or its position counted from 1. Null when the pool fails. */
const char *sgmc_axis_label(const sgmc_axis *axis, size_t position, sgmc_pool *pool);

#endif
