#include "gradients/outline.h"

#include "core/memory.h"

#include <cblas.h>
#include <string.h>

void sgmc_outline_trace(sgmc_outline *outline, const double *matrix, size_t size) {
    outline->size = size;
    for (size_t j = 0; j < size; j++) {
        const double *column = matrix + j * size;
        int *first = &outline->strips[j / SGMC_STRIP].first,
            *end = &outline->strips[j / SGMC_STRIP].end;
        if (j % SGMC_STRIP == 0) {
            *first = (int)j;
            *end = (int)SGMC_MIN(j + SGMC_STRIP, size);
        }
        for (int i = 0; i < *first; i++)
            *first = column[i] != 0 ? i : *first;
        for (int i = (int)size; i > *end; i--)
            *end = column[i - 1] != 0 ? i : *end;
    }
}

/* The strip at column j, from row `first` down. `x` and `y` are whole vectors. */
static void add_strip(const sgmc_outline *outline, const double *matrix, size_t j, int first,
                      bool transposed, const double *x, double *y) {
    const size_t size = outline->size;
    cblas_dgemv(CblasColMajor, transposed ? CblasTrans : CblasNoTrans,
                outline->strips[j / SGMC_STRIP].end - first, (int)SGMC_MIN(size - j, SGMC_STRIP), 1,
                matrix + j * size + first, (int)size, transposed ? x + first : x + j, 1, 1,
                transposed ? y + j : y + first, 1);
}

void sgmc_outline_add_product(const sgmc_outline *outline, const double *matrix, const double *x,
                              double *y) {
    for (size_t j = 0; j < outline->size; j += SGMC_STRIP)
        add_strip(outline, matrix, j, outline->strips[j / SGMC_STRIP].first, false, x, y);
}

void sgmc_outline_transposed_product(const sgmc_outline *outline, const double *matrix,
                                     const double *x, double *y) {
    memset(y, 0, outline->size * sizeof(double));
    for (size_t j = 0; j < outline->size; j += SGMC_STRIP)
        add_strip(outline, matrix, j, outline->strips[j / SGMC_STRIP].first, true, x, y);
}

void sgmc_outline_symmetric_product(const sgmc_outline *outline, const double *matrix,
                                    const double *x, double *y) {
    memset(y, 0, outline->size * sizeof(double));
    for (size_t j = 0; j < outline->size; j += SGMC_STRIP) {
        const int below = (int)(j + SGMC_STRIP);
        add_strip(outline, matrix, j, (int)j, true, x, y);
        if (below < outline->strips[j / SGMC_STRIP].end)
            add_strip(outline, matrix, j, below, false, x, y);
    }
}
