#include "gradients/chart.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The shape of the sum's Gamma distribution. Untuned it is the posterior's concentration, as the
 * sticks' curvatures show it, so that no part forgets its past in a time much under 1. */
static double choose_shape(const sgmc_chart *chart, const sgmc_span *span) {
    double shape = (double)span->length, left = 1;
    for (size_t i = 0; i + 1 < span->length && !chart->textbook; i++) {
        const double odds =
            exp(chart->fit->centers[span->free + i]) / (double)(span->length - 1 - i);
        shape = fmax(shape, pow((1 + odds) / chart->fit->unit[span->free + i], 2) / (odds * left));
        left /= 1 + odds;
    }
    return shape;
}

void sgmc_chart_reserve(sgmc_chart *chart, sgmc_pool *pool) {
    const size_t size = chart->constraints->size;
    chart->pulls = SGMC_TAKE(pool, double, chart->mode_count *size);
    chart->scratch = SGMC_TAKE(pool, double, 2 * size);
    chart->shapes = SGMC_TAKE(pool, double, chart->constraints->span_count);
    SGMC_KEEP(pool, chart->mode);
    for (size_t s = 0; s < chart->constraints->span_count && !pool->failed; s++)
        if (chart->constraints->spans[s].constraint == SGMC_SIMPLEX)
            chart->shapes[s] = choose_shape(chart, &chart->constraints->spans[s]);
}

static void apply_factor(const sgmc_chart *chart, size_t mode, sgmc_band_operation operation,
                         double *vector) {
    const sgmc_band *band = &chart->fit->band;
    sgmc_band_apply(band, chart->fit->factors + mode * sgmc_band_entries(band), operation, vector,
                    chart->scratch);
}

/* The log of the current mode's responsibility for x, over its factor's determinant. */
static double share_among_modes(sgmc_chart *chart, const double *x) {
    const sgmc_approximation *fit = chart->fit;
    const size_t size = fit->band.size;
    double largest = -INFINITY, sum = 0;
    for (size_t k = 0; k < chart->mode_count; k++) {
        double *pull = chart->pulls + k * size;
        for (size_t i = 0; i < size; i++)
            pull[i] = x[i] - fit->centers[k * size + i];
        apply_factor(chart, k, SGMC_BAND_TRANSPOSED_TIMES, pull);
        chart->shares[k] = fit->log_determinants[k] - cblas_ddot((int)size, pull, 1, pull, 1) / 2;
        largest = fmax(largest, chart->shares[k]);
        apply_factor(chart, k, SGMC_BAND_TIMES, pull);
    }
    const double own = chart->shares[chart->mode] - largest;
    for (size_t k = 0; k < chart->mode_count; k++)
        sum += chart->shares[k] = exp(chart->shares[k] - largest);
    cblas_dscal((int)chart->mode_count, 1 / sum, chart->shares, 1);
    return own - log(sum) - fit->log_determinants[chart->mode];
}

static double apply_white(sgmc_chart *chart, const float *u, double *x) {
    const size_t size = chart->fit->band.size;
    for (size_t i = 0; i < size; i++)
        x[i] = u[i];
    apply_factor(chart, chart->mode, SGMC_BAND_TRANSPOSED_SOLVE, x);
    for (size_t i = 0; i < size; i++)
        x[i] += chart->fit->centers[chart->mode * size + i];
    return chart->mode_count > 1 ? share_among_modes(chart, x) : 0;
}

static double unit_of(const sgmc_chart *chart, size_t i) {
    return chart->kind == SGMC_FRAME_CENTER || chart->textbook ? 1 : chart->fit->unit[i];
}

static bool is_expanded(const sgmc_chart *chart, const sgmc_span *span) {
    return chart->kind == SGMC_FRAME_EXPANDED && span->constraint == SGMC_SIMPLEX;
}

size_t sgmc_chart_expanded_count(const sgmc_constraints *constraints) {
    size_t count = 0;
    for (size_t s = 0; s < constraints->span_count; s++)
        count +=
            constraints->spans[s].constraint == SGMC_SIMPLEX ? constraints->spans[s].length : 0;
    return count;
}

/* Walks through the spans, and says where each lies in u. */
typedef struct {
    const sgmc_span *span;
    size_t at, next_expanded, next_other, index;
} cursor;

static bool advance(const sgmc_chart *chart, cursor *c) {
    const sgmc_constraints *constraints = chart->constraints;
    if (c->index == 0 && chart->kind == SGMC_FRAME_EXPANDED)
        c->next_other = sgmc_chart_expanded_count(constraints);
    if (c->index == constraints->span_count)
        return false;
    c->span = &constraints->spans[c->index++];
    size_t *next = is_expanded(chart, c->span) ? &c->next_expanded : &c->next_other;
    c->at = *next;
    *next += is_expanded(chart, c->span) ? c->span->length : sgmc_span_size(c->span);
    return true;
}

static double shape_of(const sgmc_chart *chart, const sgmc_span *span) {
    return chart->shapes[span - chart->constraints->spans];
}

static double apply_expanded(const sgmc_chart *chart, const sgmc_span *span, const float *u,
                             double *x) {
    double later = 0, logs = 0;
    for (size_t i = span->length; i-- > 0;) {
        const double own = log((double)u[i]);
        if (i + 1 < span->length)
            x[i] = own - log(later / (double)(span->length - 1 - i));
        later += u[i];
        logs += own;
    }
    return shape_of(chart, span) * log(later) - later - logs;
}

double sgmc_chart_apply(sgmc_chart *chart, const float *u, double *x) {
    if (chart->kind == SGMC_FRAME_WHITE)
        return apply_white(chart, u, x);
    double log_factor = 0;
    for (cursor c = {0}; advance(chart, &c);) {
        const size_t free = c.span->free;
        if (is_expanded(chart, c.span))
            log_factor += apply_expanded(chart, c.span, u + c.at, x + free);
        else
            for (size_t i = 0; i < sgmc_span_size(c.span); i++)
                x[free + i] =
                    chart->fit->centers[free + i] + unit_of(chart, free + i) * u[c.at + i];
    }
    return log_factor;
}

static void pull_back_expanded(const sgmc_chart *chart, const sgmc_span *span, const float *u,
                               const double *gradient, double temperature, float *pulled) {
    double *later = chart->scratch, sum = 0;
    for (size_t i = span->length; i-- > 0;) {
        if (i + 1 < span->length)
            later[i] = sum;
        sum += u[i];
    }
    double shared = temperature * (1 - shape_of(chart, span) / sum);
    for (size_t i = 0; i < span->length; i++) {
        const bool last = i + 1 == span->length;
        pulled[i] = (float)(((last ? 0 : gradient[i]) + temperature) / u[i] + shared);
        shared -= last ? 0 : gradient[i] / later[i];
    }
}

static void pull_back_white(const sgmc_chart *chart, double *gradient, double temperature,
                            float *pulled) {
    const size_t size = chart->fit->band.size;
    for (size_t k = 0; k < chart->mode_count && chart->mode_count > 1; k++)
        cblas_daxpy((int)size, temperature * ((k == chart->mode) - chart->shares[k]),
                    chart->pulls + k * size, 1, gradient, 1);
    apply_factor(chart, chart->mode, SGMC_BAND_SOLVE, gradient);
    for (size_t i = 0; i < size; i++)
        pulled[i] = (float)gradient[i];
}

void sgmc_chart_pull_back(sgmc_chart *chart, const float *u, double *gradient, double temperature,
                          float *pulled) {
    if (chart->kind == SGMC_FRAME_WHITE) {
        pull_back_white(chart, gradient, temperature, pulled);
        return;
    }
    for (cursor c = {0}; advance(chart, &c);) {
        const size_t free = c.span->free;
        if (is_expanded(chart, c.span))
            pull_back_expanded(chart, c.span, u + c.at, gradient + free, temperature,
                               pulled + c.at);
        else
            for (size_t i = 0; i < sgmc_span_size(c.span); i++)
                pulled[c.at + i] = (float)(gradient[free + i] * unit_of(chart, free + i));
    }
}

void sgmc_chart_locate(const sgmc_chart *chart, const double *x, const double *theta, float *u) {
    for (cursor c = {0}; advance(chart, &c);) {
        const size_t free = c.span->free;
        if (is_expanded(chart, c.span))
            for (size_t i = 0; i < c.span->length; i++)
                u[c.at + i] = (float)fmax(shape_of(chart, c.span) * theta[c.span->first + i],
                                          SGMC_LEAST_EXPANDED);
        else
            for (size_t i = 0; i < sgmc_span_size(c.span); i++)
                u[c.at + i] = (float)((x[free + i] - chart->fit->centers[free + i]) /
                                      unit_of(chart, free + i));
    }
}

/* About the means that the center gives, under which a part's log has the variance 1 / mean. */
static void standardise_expanded(const sgmc_chart *chart, const sgmc_span *span, const float *u,
                                 double temperature, double *z, double *gradient) {
    double left = shape_of(chart, span);
    for (size_t i = 0; i < span->length; i++) {
        const double others = (double)(span->length - 1 - i);
        const double own = others > 0 ? exp(chart->fit->centers[span->free + i]) : 1;
        const double mean = left * own / (own + others), root = sqrt(mean);
        left *= others / (own + others);
        z[i] = log(u[i] / mean) * root;
        gradient[i] = (u[i] * gradient[i] - temperature) / root;
    }
}

void sgmc_chart_standardise(const sgmc_chart *chart, const float *u, const float *pulled,
                            double temperature, double *z, double *gradient) {
    for (cursor c = {0}; advance(chart, &c);) {
        const bool expanded = is_expanded(chart, c.span);
        for (size_t i = 0; i < (expanded ? c.span->length : sgmc_span_size(c.span)); i++) {
            const size_t free = c.span->free + i;
            const double unit = expanded || chart->kind == SGMC_FRAME_WHITE
                                    ? 1
                                    : chart->fit->unit[free] / unit_of(chart, free);
            z[c.at + i] = u[c.at + i] / unit;
            gradient[c.at + i] = pulled[c.at + i] * unit;
        }
        if (expanded)
            standardise_expanded(chart, c.span, u + c.at, temperature, z + c.at, gradient + c.at);
    }
}
