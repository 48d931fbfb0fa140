/* The types in which arrays of numbers are held. */
#ifndef SGMC_CORE_ELEMENT_H
#define SGMC_CORE_ELEMENT_H

#include <stddef.h>
#include <stdint.h>

/* The values are sizes in bytes. */
typedef enum { SGMC_BYTE = 1, SGMC_FLOAT = 4, SGMC_DOUBLE = 8 } sgmc_element;

static inline double sgmc_element_get(sgmc_element element, const void *array, size_t index) {
    if (element == SGMC_DOUBLE)
        return ((const double *)array)[index];
    if (element == SGMC_FLOAT)
        return ((const float *)array)[index];
    return ((const uint8_t *)array)[index];
}

#endif
