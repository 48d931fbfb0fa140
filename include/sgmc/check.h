/* Checks of a plug-in (sgmc/plugin.h). */
#ifndef SGMC_CHECK_H
#define SGMC_CHECK_H

#include <sgmc/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compares the gradients of the model that `options` names with finite differences, at a few points
 * and on its data, and its functions with one another. `results` receives a line for each thing
 * checked. A fault is SGMC_FAILED, with a message that names the function and the parameters. */
sgmc_status sgmc_check_model(const sgmc_options *options, const sgmc_listener *notes,
                             const sgmc_listener *results, sgmc_error *error);

/* Refuses a library other than the one that a run sampled, by its hash and without loading it. A
 * null `library` passes. */
sgmc_status sgmc_check_library(const char *run, const char *library, sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
