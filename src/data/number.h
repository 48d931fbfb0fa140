/* Decimal text to a correctly rounded double, whatever the locale. */
#ifndef SGMC_DATA_NUMBER_H
#define SGMC_DATA_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* True if the whole text is a number with the decimal `mark`. It may be infinite or NaN. */
bool sgmc_number_parse(const char *text, size_t length, char mark, double *value);

#ifdef __cplusplus
}
#endif
#endif
