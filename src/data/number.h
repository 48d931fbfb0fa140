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

/* The bytes that must be readable before and after a line that sgmc_numbers_scan looks at. */
enum { SGMC_NUMBER_PADDING = 64 };

/* Reads `count` finite numbers with a `separator` between each two and any spaces before each, and
 * returns where the last ends. Returns null for anything else, and for some rare spellings that
 * sgmc_number_parse takes. A `mark` of 0 allows no fractions. */
const char *sgmc_numbers_scan(const char *text, size_t count, char separator, char mark,
                              double *values);

#ifdef __cplusplus
}
#endif
#endif
