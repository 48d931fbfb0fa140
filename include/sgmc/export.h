/* A run's draws, in formats that other tools read. */
#ifndef SGMC_EXPORT_H
#define SGMC_EXPORT_H

#include <sgmc/status.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *run;
    const char *output; /* null or "-" is standard output */
    /* Which weights of a network go to a .safetensors file. */
    size_t chain, draw; /* from 1; 0 is the first chain, and its last draw */
    bool mean_weights;  /* the chain's mean, in place of a draw */
    bool all_draws;     /* every draw, as for any other model */
} sgmc_export_request;

/* Writes the committed draws of a run file, a few at a time. An output whose name ends in
 * .safetensors gets a tensor of shape (chain, draw, ...) for each block; or, of a network, one draw
 * as the state of a PyTorch nn.Sequential that takes unscaled features. Any other gets CSV: .chain
 * and .draw, counted from 1, and a column for each parameter. An existing file is replaced only on
 * success. `listener` may be null. */
sgmc_status sgmc_export_draws(const sgmc_export_request *request, const sgmc_listener *listener,
                              sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
