/* A radix sort on each value's position within the range leaves only near ties to compare. */
#include "posterior/ordering.h"

#include <math.h>
#include <stdlib.h>

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS, LONGEST_INSERTION = 24 };

static int compare_values(const void *first, const void *second) {
    double a = ((const sgmc_ranked *)first)->value, b = ((const sgmc_ranked *)second)->value;
    return (a > b) - (a < b);
}

static void sort_run(sgmc_ranked *run, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (run[i - 1].value <= run[i].value)
            continue;
        if (count > LONGEST_INSERTION) {
            qsort(run, count, sizeof *run, compare_values);
            return;
        }
        sgmc_ranked moving = run[i];
        size_t place = i;
        for (; place > 0 && run[place - 1].value > moving.value; place--)
            run[place] = run[place - 1];
        run[place] = moving;
    }
}

static void distribute(const sgmc_ranked *from, size_t count, int shift, uint32_t *counts,
                       sgmc_ranked *to) {
    uint32_t start = 0;
    for (size_t digit = 0; digit < DIGITS; digit++) {
        uint32_t members = counts[digit];
        counts[digit] = start;
        start += members;
    }
    for (size_t i = 0; i < count; i++)
        to[counts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sgmc_ordering_sort(const double *values, size_t count, double low, double high,
                        sgmc_ranked *sorted, sgmc_ranked *spare) {
    uint32_t low_counts[DIGITS] = {0}, high_counts[DIGITS] = {0};
    /* Halves, so that the range cannot overflow. */
    double scale = (DIGITS * DIGITS - 1) / (high / 2 - low / 2);
    if (!isfinite(scale))
        scale = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = (uint32_t)((values[i] / 2 - low / 2) * scale);
        sorted[i] = (sgmc_ranked){values[i], (uint32_t)i, key};
        low_counts[key % DIGITS]++;
        high_counts[key / DIGITS]++;
    }
    distribute(sorted, count, 0, low_counts, spare);
    distribute(spare, count, DIGIT_BITS, high_counts, sorted);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && sorted[end].key == sorted[first].key)
            end++;
        sort_run(sorted + first, end - first);
    }
}

double sgmc_ordering_quantile(const sgmc_ranked *sorted, size_t count, double probability) {
    double position = probability * (double)(count - 1);
    size_t below = (size_t)position, above = below + (below + 1 < count);
    return sorted[below].value +
           (position - (double)below) * (sorted[above].value - sorted[below].value);
}
