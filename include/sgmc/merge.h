/* Pooling the chains of several runs. */
#ifndef SGMC_MERGE_H
#define SGMC_MERGE_H

#include <sgmc/status.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes a run file with the chains of these, in order. They must have finished, on the same data
 * and with the same options but for "seed" and "chains". An existing output is an error unless
 * `replace`. */
sgmc_status sgmc_merge(const char *const *paths, size_t count, const char *output, bool replace,
                       sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
