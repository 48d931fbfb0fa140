#include "kernels/kernels.h"
#include "kernels/vector/vector.h"

#define QUOTE(text) #text
#define NAME_OF(set) QUOTE(set)

extern const sgmc_batch_kernels SGMC_FOR_SET(sgmc_batches);
extern const sgmc_correlation_kernels SGMC_FOR_SET(sgmc_correlation);
extern const sgmc_dot_kernels SGMC_FOR_SET(sgmc_dots);
extern const sgmc_hidden_kernels SGMC_FOR_SET(sgmc_hidden);
extern const sgmc_layer_kernels SGMC_FOR_SET(sgmc_layers);
extern const sgmc_loss_kernels SGMC_FOR_SET(sgmc_losses);
extern const sgmc_mixture_kernels SGMC_FOR_SET(sgmc_mixture);
extern const sgmc_update_kernels SGMC_FOR_SET(sgmc_updates);

const sgmc_kernels SGMC_FOR_SET(sgmc_kernels) = {
    .name = NAME_OF(SGMC_INSTRUCTION_SET),
    .lanes = LANES,
    .batches = &SGMC_FOR_SET(sgmc_batches),
    .correlation = &SGMC_FOR_SET(sgmc_correlation),
    .dots = &SGMC_FOR_SET(sgmc_dots),
    .hidden = &SGMC_FOR_SET(sgmc_hidden),
    .layers = &SGMC_FOR_SET(sgmc_layers),
    .losses = &SGMC_FOR_SET(sgmc_losses),
    .mixture = &SGMC_FOR_SET(sgmc_mixture),
    .updates = &SGMC_FOR_SET(sgmc_updates),
};
