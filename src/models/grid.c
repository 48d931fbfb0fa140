/* Finds the step to which a target was rounded. */
#include "models/network.h"

#include <stdlib.h>

/* The grid is read from the commonest values that together hold this share of the rows. */
static const double coverage = 0.98;
/* In a small table, rare levels alone exceed the rest: there, a few rows may always be left out. */
enum { FEW_ROWS = 8 };

static int compare(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The rows whose value occurs at least `least` times. Counts the gaps between those values, and
 * puts them in `gaps`, which may be null or `values` itself. */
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
            gaps[*gap_count] = value - previous;
        *gap_count += rows > 0;
        previous = value;
        rows += end - i;
    }
    return rows;
}

static bool shows_the_grid(const double *values, size_t count, size_t least) {
    size_t gap_count = 0;
    const size_t rows = scan(values, count, least, NULL, &gap_count);
    /* Two common values are no evidence of a grid: they may be the bounds of a censored target. */
    return (double)rows >= coverage * (double)count ||
           (gap_count > 1 && count - rows <= SGMC_MIN(FEW_ROWS, count / 3));
}

double sgmc_grid_step(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    size_t least = 1, gap_count = 0;
    while (shows_the_grid(values, count, 2 * least))
        least *= 2;
    scan(values, count, least, values, &gap_count);
    if (!gap_count) /* one value fills the column */
        scan(values, count, 1, values, &gap_count);
    if (!gap_count)
        return 0;
    qsort(values, gap_count, sizeof *values, compare);
    return values[gap_count / 10];
}
