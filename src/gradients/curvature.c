/* Hessians from differences of gradients. Coordinates too far apart in a band to share a row move
 * together (Curtis, Powell and Reid, 1974), so a hierarchical model needs few gradients. */
#include "gradients/approximator.h"

#include <math.h>
#include <string.h>

enum { PROBES = 4, SCALING_ROUNDS = 8 };
static const double fine_reach = 1e-3, pattern_reach = 0.25, least_link = 1e-8;

void sgmc_curvature_units(sgmc_approximator *a, const double *precision) {
    for (size_t i = 0; i < a->size; i++)
        a->unit[a->band.order[i]] = 1 / sqrt(precision[sgmc_band_row(&a->band, i) + i]);
}

static size_t band_colours(const sgmc_band *band) {
    return band->banded ? 2 * band->width + 1 : 0;
}

size_t sgmc_curvature_colours(const sgmc_approximator *a) {
    return a->probed ? PROBES : band_colours(&a->band) + a->size - a->band.banded;
}

/* A power of two, which adds to x without rounding. */
static double step_for(double x, double wanted) {
    return ldexp(1, ilogb(fmax(wanted, 1e-11 * fabs(x))));
}

/* The gradient at center + sign (offset + steps). */
static bool find_gradient(sgmc_approximator *a, const double *center, const double *offset,
                          double sign, double *gradient) {
    for (size_t i = 0; i < a->size; i++)
        a->x[i] = center[i] + sign * offset[i] + sign * a->steps[i];
    return isfinite(sgmc_landscape_evaluate(&a->landscape, a->x, &a->terms, gradient));
}

static bool find_bases(sgmc_approximator *a, const double *center, const double *offset) {
    memset(a->steps, 0, a->size * sizeof(double));
    return find_gradient(a, center, offset, 1, a->bases) &&
           find_gradient(a, center, offset, -1, a->bases + a->size);
}

/* The Hessian times the steps. Opposite steps at the two points cancel the error's first order. */
static bool find_change(sgmc_approximator *a, const double *center, const double *offset) {
    if (!find_gradient(a, center, offset, 1, a->change) ||
        !find_gradient(a, center, offset, -1, a->gradient))
        return false;
    for (size_t i = 0; i < a->size; i++)
        a->change[i] =
            ((a->change[i] - a->bases[i]) - (a->gradient[i] - a->bases[a->size + i])) / 2;
    return true;
}

/* Adds a share of column j. An entry that its mirror image's column gives too takes half of each.
 */
static void add_column(const sgmc_approximator *a, size_t j, double share, double *hessian) {
    const sgmc_band *band = &a->band;
    const bool border = j >= band->banded;
    const size_t end = border ? a->size : SGMC_MIN(j + band->width + 1, band->banded);
    share /= a->steps[band->order[j]];
    for (size_t i = sgmc_band_first(band, j); i < end; i++) {
        const bool twice = i != j && (i >= band->banded) == border;
        hessian[sgmc_band_row(band, SGMC_MAX(i, j)) + SGMC_MIN(i, j)] +=
            (twice ? share / 2 : share) * a->change[band->order[i]];
    }
}

static bool add_colour(sgmc_approximator *a, const double *center, const double *offset,
                       size_t colour, double reach, double *hessian) {
    const sgmc_band *band = &a->band;
    const size_t shared = band_colours(band);
    const size_t first = colour < shared ? colour : band->banded + colour - shared;
    const size_t end = colour < shared ? band->banded : first + 1, period = SGMC_MAX(shared, 1);
    memset(a->steps, 0, a->size * sizeof(double));
    for (size_t j = first; j < end; j += period) {
        const size_t k = band->order[j];
        a->steps[k] = step_for(center[k], reach * a->unit[k]);
    }
    if (!find_change(a, center, offset))
        return false;
    for (size_t j = first; j < end; j += period)
        add_column(a, j, 1 / (double)a->pairs, hessian);
    return true;
}

/* Adds to squares[size] a share of those of the Hessian times the units, with random signs. Their
 * roots balance its rows (Bradley and Murray, 2011), and unlike its diagonal are never negative. */
static bool add_probe(sgmc_approximator *a, const double *center, const double *offset,
                      double reach, double share, double *squares) {
    for (size_t i = 0; i < a->size; i++)
        a->steps[i] = sgmc_random_sign(&a->random) * reach * a->unit[i];
    if (!find_change(a, center, offset))
        return false;
    for (size_t i = 0; i < a->size; i++)
        squares[i] += share * pow(a->change[i] / (reach * a->unit[i]), 2);
    return true;
}

bool sgmc_curvature_measure(sgmc_approximator *a, const double *center, double reach,
                            double *hessian, double *secant) {
    const double share = 1 / (double)a->pairs;
    memset(hessian, 0, sgmc_band_entries(&a->band) * sizeof(double));
    *secant = 0;
    for (size_t pair = 0; pair < a->pairs; pair++) {
        const double *offset = a->offsets + pair * a->size;
        if (!find_bases(a, center, offset))
            return false;
        for (size_t i = 0; i < a->size; i++)
            *secant += share * offset[i] * (a->bases[i] - a->bases[a->size + i]) / 2;
        for (size_t colour = 0; colour < sgmc_curvature_colours(a); colour++)
            if (!(a->probed ? add_probe(a, center, offset, reach, share / PROBES, hessian)
                            : add_colour(a, center, offset, colour, reach, hessian)))
                return false;
    }
    for (size_t i = 0; i < a->size && a->probed; i++)
        hessian[i] = sqrt(hessian[i]);
    return true;
}

void sgmc_curvature_scale(sgmc_approximator *a, const double *x) {
    double *squares = a->scratch;
    memset(a->offsets, 0, a->size * sizeof(double));
    for (size_t i = 0; i < a->size; i++)
        a->unit[i] = 1;
    find_bases(a, x, a->offsets);
    for (int round = 0; round < SCALING_ROUNDS; round++) {
        memset(squares, 0, a->size * sizeof(double));
        const bool finite = add_probe(a, x, a->offsets, fine_reach, 1, squares);
        for (size_t i = 0; i < a->size; i++) {
            const double wanted = finite ? pow(squares[i], -0.25) : 1e-6 * a->unit[i];
            /* Half way, in logs, which damps the noise of one probe. */
            a->unit[i] = fmax(fmin(sqrt(a->unit[i] * wanted), 1), 1e-12 * fabs(x[i]) + 1e-60);
        }
    }
}

sgmc_band sgmc_curvature_pattern(sgmc_approximator *a, const double *x, size_t stride) {
    const size_t words = a->size / 64 + 1;
    sgmc_pool pool = {0};
    uint64_t *links = SGMC_TAKE(&pool, uint64_t, a->size * words);
    sgmc_terms terms = a->terms;
    terms.stride = stride;
    for (size_t i = 0; i < a->size; i++)
        a->x[i] = x[i] + a->offsets[i];
    sgmc_landscape_evaluate(&a->landscape, a->x, &terms, a->bases);
    for (size_t j = 0; j < a->size && links; j++) {
        const double here = a->x[j];
        a->x[j] += pattern_reach * a->unit[j];
        sgmc_landscape_evaluate(&a->landscape, a->x, &terms, a->gradient);
        a->x[j] = here;
        for (size_t i = 0; i < a->size; i++) {
            if (i == j || fabs(a->gradient[i] - a->bases[i]) * a->unit[i] < least_link)
                continue;
            links[i * words + j / 64] |= (uint64_t)1 << j % 64;
            links[j * words + i / 64] |= (uint64_t)1 << i % 64;
        }
    }
    a->pool.failed |= !links;
    const sgmc_band band = links ? sgmc_band_cover(a->size, links, &a->pool) : a->band;
    sgmc_pool_release(&pool);
    return band;
}
