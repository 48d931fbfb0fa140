#include "posterior/selection.h"

#include "core/memory.h"

#include <math.h>

enum { MAX_SAMPLE = 15 };

/* An element that should lie just past `rank`, on the side that leaves the least to search. */
static double choose_pivot(const double *values, size_t count, size_t rank) {
    size_t size = count < 32 ? 1 : count < 512 ? 3 : MAX_SAMPLE;
    double sample[MAX_SAMPLE] = {0};
    for (size_t i = 0; i < size; i++) {
        double value = values[(2 * i + 1) * count / (2 * size)];
        size_t place = i;
        for (; place > 0 && sample[place - 1] > value; place--)
            sample[place] = sample[place - 1];
        sample[place] = value;
    }
    size_t place = rank * size / count;
    return sample[place < size / 2 ? place + 1 : place > size / 2 ? place - 1 : place];
}

/* Moves the values below `pivot` to the front, with no branch to mispredict, and counts them. */
static size_t partition(double *values, size_t count, double pivot) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < pivot;
    }
    return below;
}

/* Returns the value of that rank, and lowers `next` to the value of the following one. */
static double select_rank(double *values, size_t count, size_t rank, double *next) {
    for (;;) {
        double pivot = choose_pivot(values, count, rank);
        size_t below = partition(values, count, pivot);
        if (rank < below) {
            *next = pivot;
            count = below;
            continue;
        }
        if (below == 0) {
            below = SGMC_MAX(partition(values, count, nextafter(pivot, INFINITY)), 1);
            if (rank < below) {
                for (size_t i = rank + 1; i < count; i++)
                    *next = SGMC_MIN(*next, values[i]);
                return pivot;
            }
        }
        values += below;
        count -= below;
        rank -= below;
    }
}

double sgmc_quantile_from_logs(double *logs, size_t count, double level) {
    double position = level * (double)(count - 1), next = INFINITY;
    size_t rank = (size_t)position;
    double value = exp(select_rank(logs, count, rank, &next));
    return position > (double)rank ? value + (position - (double)rank) * (exp(next) - value)
                                   : value;
}
