/* Where the search for modes starts. */
#include "gradients/approximator.h"

#include <math.h>
#include <string.h>

enum { TRIES = 60, MOST_COMPONENTS = 32 };

static size_t random_below(sgmc_approximator *a, size_t count) {
    return (size_t)(sgmc_random_bits(&a->random) % count);
}

/* The length of one of the vectors that could index a mixture's components, or 0. */
static size_t choose_length(sgmc_approximator *a) {
    const sgmc_constraints *constraints = &a->landscape.instance->constraints;
    size_t length = 0;
    for (size_t s = 0, seen = 0; s < constraints->span_count; s++) {
        const size_t own = constraints->spans[s].length;
        if (own >= 2 && own <= MOST_COMPONENTS && random_below(a, ++seen) == 0)
            length = own;
    }
    return length;
}

/* Takes element `dropped` out of values[length], and puts two of element `split` in. */
static void split_element(double *values, size_t dropped, size_t split, double gap) {
    const double value = values[split];
    if (dropped < split)
        memmove(values + dropped, values + dropped + 1, (split - dropped) * sizeof(double));
    else
        memmove(values + split + 1, values + split, (dropped - split) * sizeof(double));
    values[split - (dropped < split)] = value;
    values[split + (dropped > split)] = value + gap;
}

/* A mixture's usual poor optimum has one component that is wasted and another that covers two
 * clusters. This gives up one at random, splits another, and makes the weights even. */
static bool split_and_merge(sgmc_approximator *a, const double *best, double *x) {
    const sgmc_constraints *constraints = &a->landscape.instance->constraints;
    const size_t length = choose_length(a);
    if (!length)
        return false;
    const size_t split = random_below(a, length);
    const size_t dropped = (split + 1 + random_below(a, length - 1)) % length;
    double *theta = a->landscape.theta;
    sgmc_constraints_apply(constraints, best, theta, a->landscape.notes);
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        double *values = theta + span->first;
        if (span->length == length && span->constraint != SGMC_SIMPLEX)
            split_element(values, dropped, split,
                          fabs(values[split]) * pow(10, -2 - 3 * sgmc_random_uniform(&a->random)));
        for (size_t i = 0; i < span->length && span->constraint == SGMC_SIMPLEX; i++)
            values[i] = 1 / (double)span->length;
        if (span->length == 1 && span->constraint == SGMC_BOUNDED)
            values[0] = (span->lower + span->upper) / 2;
    }
    return sgmc_constraints_invert(constraints, theta, x) == constraints->count;
}

static double random_within(sgmc_approximator *a, double radius) {
    return radius * (2 * sgmc_random_uniform(&a->random) - 1);
}

/* The first start is the origin, and the next few are near it. */
static void scatter(sgmc_approximator *a, size_t attempt, double *x) {
    static const double radii[] = {2, 4, 2, 8, 1, 8, 0.1, 16, 4, 8, 40};
    const double radius = attempt ? radii[(attempt - 1) % SGMC_COUNT(radii)] : 0;
    /* In many dimensions, chance alone never has the coordinates all high or all low. */
    const double shared = attempt % 2 ? 0 : random_within(a, radius);
    for (size_t i = 0; i < a->size; i++)
        x[i] = shared + random_within(a, attempt % 2 ? radius : radius / 8);
}

bool sgmc_start_choose(sgmc_approximator *a, size_t attempt, const double *best, double *x) {
    sgmc_instance *instance = a->landscape.instance;
    const bool varies = best && attempt % 2 == 0 && !instance->plugin->initialize;
    for (size_t tries = 0; tries < TRIES && instance->status == SGMC_OK; tries++) {
        if (tries || !varies || !split_and_merge(a, best, x))
            scatter(a, (attempt + 1) / 2 + tries, x);
        sgmc_instance_initialize(instance, sgmc_random_bits(&a->random), x, a->landscape.theta,
                                 a->landscape.notes);
        if (isfinite(sgmc_landscape_evaluate(&a->landscape, x, &a->terms, a->gradient)))
            return true;
    }
    return false;
}
