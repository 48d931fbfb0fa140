/* A run's draws, in formats that other tools read. */
#ifndef SGMC_EXPORT_H
#define SGMC_EXPORT_H

#include <sgmc/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the committed draws of the run file `path`, a few at a time. An `output` whose name ends
 * in .safetensors gets a tensor of shape (chain, draw, ...) for each block. Any other gets CSV:
 * .chain and .draw, counted from 1, and a column for each parameter. Null or "-" is standard
 * output. An existing file is replaced only on success. */
sgmc_status sgmc_export_draws(const char *path, const char *output, sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
