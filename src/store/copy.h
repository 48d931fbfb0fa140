/* Copies between run files that differ only in their chains and planned draws. */
#ifndef SGMC_STORE_COPY_H
#define SGMC_STORE_COPY_H

#include "store/file.h"

/* A chain's first `draws` draws, its checkpoints, and all else that is its own. */
void sgmc_copy_chain(sgmc_file *to, size_t to_chain, sgmc_file *from, size_t from_chain,
                     size_t draws);
/* What belongs to no chain, and is not derived from them. */
void sgmc_copy_inputs(sgmc_file *to, sgmc_file *from);

#endif
