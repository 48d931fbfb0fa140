/* Vector code. Each file in vector/ is compiled once per instruction set, and exports one table. */
#ifndef SGMC_KERNELS_KERNELS_H
#define SGMC_KERNELS_KERNELS_H

#include "kernels/batches.h"
#include "kernels/correlation.h"
#include "kernels/dots.h"
#include "kernels/hidden.h"
#include "kernels/layers.h"
#include "kernels/losses.h"
#include "kernels/mixture.h"
#include "kernels/updates.h"

typedef struct {
    const char *name;
    size_t lanes; /* floats in a vector */
    const sgmc_batch_kernels *batches;
    const sgmc_correlation_kernels *correlation;
    const sgmc_dot_kernels *dots;
    const sgmc_hidden_kernels *hidden;
    const sgmc_layer_kernels *layers;
    const sgmc_loss_kernels *losses;
    const sgmc_mixture_kernels *mixture;
    const sgmc_update_kernels *updates;
} sgmc_kernels;

/* The sets that this CPU can run, widest first; null past the last. */
const sgmc_kernels *sgmc_kernels_at(size_t index);

static inline const sgmc_kernels *sgmc_kernels_best(void) {
    return sgmc_kernels_at(0);
}

/* Makes this thread flush denormals, which are slow, to zero. Returns the mode to restore. */
uint64_t sgmc_denormals_flush(void);
void sgmc_denormals_restore(uint64_t mode);

#endif
