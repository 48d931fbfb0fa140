/* Pairs the parameters of two runs by their names. */
#ifndef SGMC_POSTERIOR_MATCHING_H
#define SGMC_POSTERIOR_MATCHING_H

#include "core/memory.h"
#include "models/layout.h"

#include <stdint.h>

#define SGMC_UNMATCHED SIZE_MAX

/* For each position of `from`, the position of `to` with the same label, or SGMC_UNMATCHED. Null
 * when the pool fails. */
size_t *sgmc_match_axis(const sgmc_axis *from, const sgmc_axis *to, sgmc_pool *pool);

/* The same for each element of a draw. */
size_t *sgmc_match_layout(const sgmc_layout *from, const sgmc_layout *to, sgmc_pool *pool);

#endif
