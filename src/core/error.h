/* Filling errors and sending notes. */
#ifndef SGMC_CORE_ERROR_H
#define SGMC_CORE_ERROR_H

#include <sgmc/status.h>

void sgmc_error_format(sgmc_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fills `error` and evaluates to `status`. A message names the cause and the way out. */
#define SGMC_FAIL(error, status, ...) (sgmc_error_format(error, __VA_ARGS__), status)

void sgmc_error_out_of_memory(sgmc_error *error);
#define SGMC_OUT_OF_MEMORY(error) (sgmc_error_out_of_memory(error), SGMC_FAILED)

/* Returns a failed call's status from the calling function. */
#define SGMC_TRY(call)                                                                             \
    do {                                                                                           \
        sgmc_status tried = (call);                                                                \
        if (tried != SGMC_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

/* `listener` may be null. */
void sgmc_note(const sgmc_listener *listener, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
