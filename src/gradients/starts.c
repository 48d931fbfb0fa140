/* Where the search for modes starts. */
#include "gradients/approximator.h"

#include <math.h>
#include <string.h>

enum { TRIES = 60, MOST_COMPONENTS = 32, SD_SAMPLES = 4 };
static const double small_move = 0.01;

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

/* Half the time the one of least weight, if a simplex gives weights. */
static size_t choose_dropped(sgmc_approximator *a, size_t length, const double *theta) {
    const sgmc_constraints *constraints = &a->landscape.instance->constraints;
    size_t dropped = random_below(a, length);
    const bool lightest = random_below(a, 2);
    for (size_t s = 0; s < constraints->span_count && lightest; s++) {
        const sgmc_span *span = &constraints->spans[s];
        for (size_t i = 0; i < length && span->length == length && span->constraint == SGMC_SIMPLEX;
             i++)
            dropped = theta[span->first + i] < theta[span->first + dropped] ? i : dropped;
    }
    return dropped;
}

/* Fills sds[count] with rough ones of theta, from a few of a Gaussian's points. */
static void find_sds(sgmc_approximator *a, const sgmc_gaussian *g, const double *theta,
                     double *sds) {
    const sgmc_constraints *constraints = &a->landscape.instance->constraints;
    double *moved = a->landscape.sums;
    memset(sds, 0, constraints->count * sizeof(double));
    for (int sample = 0; sample < SD_SAMPLES; sample++) {
        for (size_t i = 0; i < a->size; i++)
            a->x[i] = small_move * sgmc_random_sign(&a->random);
        sgmc_band_apply(&a->band, g->factor, SGMC_BAND_TRANSPOSED_SOLVE, a->x, a->scratch);
        for (size_t i = 0; i < a->size; i++)
            a->x[i] += g->center[i];
        sgmc_constraints_apply(constraints, a->x, moved, a->landscape.notes);
        for (size_t i = 0; i < constraints->count; i++)
            sds[i] += fabs(moved[i] - theta[i]) / (small_move * SD_SAMPLES);
    }
}

/* Takes element `dropped` out, and puts in two of element `split`, `gap` to either side of it as
 * far as the constraint allows. */
static void split_element(const sgmc_span *span, double *values, size_t dropped, size_t split,
                          double gap) {
    const double value = values[split];
    if (dropped < split)
        memmove(values + dropped, values + dropped + 1, (split - dropped) * sizeof(double));
    else
        memmove(values + split + 1, values + split, (dropped - split) * sizeof(double));
    double *pair = values + split - (dropped < split);
    const size_t first = (size_t)(pair - values);
    const bool ordered = span->constraint == SGMC_ORDERED || span->constraint == SGMC_LOWER_ORDERED;
    if (ordered && first > 0)
        gap = fmin(gap, (value - pair[-1]) / 2);
    if (ordered && first + 2 < span->length)
        gap = fmin(gap, (pair[2] - value) / 2);
    if (span->constraint == SGMC_LOWER_ORDERED)
        gap = fmin(gap, (value - span->lower) / 2);
    else if (!ordered && span->constraint != SGMC_UNCONSTRAINED)
        gap = 0;
    pair[0] = value - gap;
    pair[1] = value + gap;
}

/* A mixture's usual poor optimum has one component that is wasted and another that covers two
 * clusters. This gives up one, splits another, and makes the weights even. A mean's sd times the
 * root of its rows is about the width of its component. */
static bool split_and_merge(sgmc_approximator *a, const sgmc_gaussian *best, double *x) {
    const sgmc_instance *instance = a->landscape.instance;
    const sgmc_constraints *constraints = &instance->constraints;
    const size_t length = choose_length(a);
    if (!length)
        return false;
    double *theta = a->landscape.theta, *sds = a->bases;
    sgmc_constraints_apply(constraints, best->center, theta, a->landscape.notes);
    find_sds(a, best, theta, sds);
    const size_t dropped = choose_dropped(a, length, theta);
    const size_t split = (dropped + 1 + random_below(a, length - 1)) % length;
    const double rows =
        (double)instance->data->rows / (double)(SGMC_MAX(a->terms.stride, 1) * length);
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        double *values = theta + span->first;
        if (span->length == length && span->constraint != SGMC_SIMPLEX)
            split_element(span, values, dropped, split, sds[span->first + split] * sqrt(rows));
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

bool sgmc_start_choose(sgmc_approximator *a, size_t attempt, const sgmc_gaussian *best, double *x) {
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
