/* A bound is an exponential, two are a logistic, an order is a sum of exponentials, and a simplex
 * is a broken stick, under which a Dirichlet's coordinates are independent. */
#include "models/constraints.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The two parts of a logistic split, each with its own digits. */
typedef struct {
    double share, rest;
} split;

static split split_at(double x) {
    const double odds = exp(-fabs(x)), large = 1 / (1 + odds);
    return x > 0 ? (split){large, odds * large} : (split){odds * large, large};
}

/* Rounding must not put a parameter on its bound, where a density may be infinite. */
static double step_from(double bound, double step) {
    const double value = bound + step;
    if (value != bound)
        return value;
    return bound + copysign(fmax(fabs(bound) * DBL_EPSILON, DBL_MIN), step);
}

/* A stick's coordinate is 0 where the pieces are equal. */
static double stick_shift(const sgmc_span *span, size_t i) {
    return log((double)(span->length - 1 - i));
}

static double apply_simplex(const sgmc_span *span, const double *x, double *theta, double *notes) {
    double stick = 1, log_jacobian = 0;
    for (size_t i = 0; i < span->length; i++) {
        const split cut =
            i + 1 < span->length ? split_at(x[i] - stick_shift(span, i)) : (split){1, 0};
        theta[i] = step_from(0, stick * cut.share);
        stick *= cut.rest;
        notes[2 * i] = cut.share;
        notes[2 * i + 1] = cut.rest;
        log_jacobian += log(theta[i]);
    }
    return log_jacobian;
}

static double apply_bounded(const sgmc_span *span, const double *x, double *theta, double *notes) {
    const double width = span->upper - span->lower;
    double log_jacobian = 0;
    for (size_t i = 0; i < span->length; i++) {
        const split cut = split_at(x[i]);
        theta[i] = x[i] > 0 ? step_from(span->upper, -width * cut.rest)
                            : step_from(span->lower, width * cut.share);
        notes[2 * i] = width * cut.share * cut.rest;
        notes[2 * i + 1] = cut.rest - cut.share;
        log_jacobian += 2 * log(fmax(cut.share, cut.rest)) - fabs(x[i]);
    }
    return log_jacobian;
}

static bool is_ordered(const sgmc_span *span) {
    return span->constraint == SGMC_ORDERED || span->constraint == SGMC_LOWER_ORDERED;
}

/* What an element is an exponential step away from. */
static double base_of(const sgmc_span *span, const double *theta, size_t i) {
    if (is_ordered(span) && i > 0)
        return theta[i - 1];
    return span->constraint == SGMC_UPPER ? span->upper : span->lower;
}

static double apply_steps(const sgmc_span *span, const double *x, double *theta, double *notes) {
    double log_jacobian = 0;
    for (size_t i = 0; i < span->length; i++) {
        const bool unbound = span->constraint == SGMC_ORDERED && i == 0;
        const double slope = unbound ? 1 : span->constraint == SGMC_UPPER ? -exp(x[i]) : exp(x[i]);
        theta[i] = unbound ? x[i] : step_from(base_of(span, theta, i), slope);
        notes[2 * i] = slope;
        notes[2 * i + 1] = !unbound;
        log_jacobian += unbound ? 0 : x[i];
    }
    return log_jacobian;
}

double sgmc_constraints_apply(const sgmc_constraints *constraints, const double *x, double *theta,
                              double *notes) {
    double log_jacobian = 0;
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        const double *from = x + span->free;
        double *to = theta + span->first, *noted = notes + 2 * span->first;
        if (span->constraint == SGMC_UNCONSTRAINED)
            memcpy(to, from, span->length * sizeof(double));
        else if (span->constraint == SGMC_SIMPLEX)
            log_jacobian += apply_simplex(span, from, to, noted);
        else if (span->constraint == SGMC_BOUNDED)
            log_jacobian += apply_bounded(span, from, to, noted);
        else
            log_jacobian += apply_steps(span, from, to, noted);
    }
    return log_jacobian;
}

static void pull_back_simplex(const sgmc_span *span, const double *theta, const double *notes,
                              const double *gradient, double temperature, double *pulled) {
    double later = 0;
    for (size_t i = span->length; i-- > 0;) {
        const double by_log = theta[i] * gradient[i] - temperature;
        if (i + 1 < span->length)
            pulled[i] = notes[2 * i + 1] * by_log - notes[2 * i] * later;
        later += by_log;
    }
}

/* The notes hold each element's slope, and that of the log Jacobian. */
static void pull_back_steps(const sgmc_span *span, const double *notes, const double *gradient,
                            double temperature, double *pulled) {
    double carried = 0;
    for (size_t i = span->length; i-- > 0;) {
        carried = is_ordered(span) ? carried + gradient[i] : gradient[i];
        pulled[i] = carried * notes[2 * i] - temperature * notes[2 * i + 1];
    }
}

void sgmc_constraints_pull_back(const sgmc_constraints *constraints, const double *theta,
                                const double *notes, const double *gradient, double temperature,
                                double *pulled) {
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        const double *from = gradient + span->first, *noted = notes + 2 * span->first;
        double *to = pulled + span->free;
        if (span->constraint == SGMC_UNCONSTRAINED)
            memcpy(to, from, span->length * sizeof(double));
        else if (span->constraint == SGMC_SIMPLEX)
            pull_back_simplex(span, theta + span->first, noted, from, temperature, to);
        else
            pull_back_steps(span, noted, from, temperature, to);
    }
}

static size_t invert_simplex(const sgmc_span *span, const double *theta, double *x) {
    double later = 0;
    for (size_t i = span->length; i-- > 0;) {
        if (!(theta[i] > 0))
            return i;
        if (i + 1 < span->length)
            x[i] = log(theta[i] / later) + stick_shift(span, i);
        later += theta[i];
    }
    return fabs(later - 1) < 1e-6 ? span->length : 0;
}

static size_t invert_steps(const sgmc_span *span, const double *theta, double *x) {
    for (size_t i = 0; i < span->length; i++) {
        const double step = theta[i] - base_of(span, theta, i);
        if (span->constraint == SGMC_UNCONSTRAINED || (span->constraint == SGMC_ORDERED && i == 0))
            x[i] = theta[i];
        else if (span->constraint == SGMC_BOUNDED)
            x[i] = log(step) - log(span->upper - theta[i]);
        else
            x[i] = log(span->constraint == SGMC_UPPER ? -step : step);
        if (!isfinite(x[i]))
            return i;
    }
    return span->length;
}

size_t sgmc_constraints_invert(const sgmc_constraints *constraints, const double *theta,
                               double *x) {
    for (size_t s = 0; s < constraints->span_count; s++) {
        const sgmc_span *span = &constraints->spans[s];
        const size_t bad = span->constraint == SGMC_SIMPLEX
                               ? invert_simplex(span, theta + span->first, x + span->free)
                               : invert_steps(span, theta + span->first, x + span->free);
        if (bad < span->length)
            return span->first + bad;
    }
    return constraints->count;
}

size_t sgmc_constraints_parameter(const sgmc_constraints *constraints, size_t coordinate) {
    const sgmc_span *span = constraints->spans;
    while (coordinate >= span->free + sgmc_span_size(span))
        span++;
    return span->first + coordinate - span->free;
}
