/* Finds the step to which a target was rounded. */
#include "models/network.h"

#include <stdlib.h>

/* The grid is read from the commonest values that together hold this share of the rows. */
static const double coverage = 0.98;

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The rows whose value occurs at least `least` times. If `gaps` is not null, it takes the gaps
 * between those values, and may be `values` itself. */
static size_t scan(const double *values, size_t count, size_t least, double *gaps,
                   size_t *gap_count) {
    size_t rows = 0;
    double previous = 0;
    for (size_t i = 0, end = 0; i < count; i = end) {
        const double value = values[i];
        while (end < count && values[end] == value)
            end++;
        if (end - i < least)
            continue;
        if (gaps && rows)
            gaps[(*gap_count)++] = value - previous;
        previous = value;
        rows += end - i;
    }
    return rows;
}

double sgmc_grid_step(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    size_t least = 1, gap_count = 0;
    while ((double)scan(values, count, 2 * least, NULL, NULL) >= coverage * (double)count)
        least *= 2;
    scan(values, count, least, values, &gap_count);
    if (!gap_count) /* one value fills the column */
        scan(values, count, 1, values, &gap_count);
    if (!gap_count)
        return 0;
    qsort(values, gap_count, sizeof *values, compare);
    return values[gap_count / 10];
}
