#include "samplers/gauge.h"

#include <cblas.h>
#include <math.h>

enum { CHECKED_EVERY = 10, UNCHECKED_EVERY = 50, FIRST_PROBES = 5 };
enum { DIRECTION, HERE, THERE, VARIANCES };

bool sgmc_gauge_due(const sgmc_walker *w) {
    return w->step % (w->target->problem->checked ? CHECKED_EVERY : UNCHECKED_EVERY) == 0;
}

static void rescale(size_t size, const float *scales, float *values) {
    for (size_t i = 0; i < size && scales; i++)
        values[i] *= scales[i];
}

static void find_gradient(sgmc_walker *w, const float *position, const float *scales,
                          float *gradient) {
    sgmc_target_gradient(w->target, position, w->moment.temperature, gradient);
    rescale(w->target->size, scales, gradient);
}

static double length_of(const sgmc_walker *w, const float *values) {
    return sqrt(cblas_dsdot((int)w->target->size, values, 1, values, 1));
}

/* One power iteration, by a difference of gradients on one batch. The estimate rises quickly and
 * falls slowly, since too large a step is the worse mistake. */
static void probe_curvature(sgmc_gauge *gauge, sgmc_walker *w, float *const *vectors,
                            const float *scales) {
    const size_t size = w->target->size;
    float *direction = vectors[DIRECTION], *there = vectors[THERE];
    if (!isnormal(length_of(w, direction)))
        w->updates->normals(&w->random, size, direction);
    const double length = length_of(w, direction);
    rescale(size, scales, direction);
    const float reach =
        (float)((1e-3 * length_of(w, w->position) + 1e-6) / length_of(w, direction));
    cblas_scopy((int)size, w->position, 1, there, 1);
    cblas_saxpy((int)size, reach, direction, 1, there, 1);
    find_gradient(w, there, scales, direction);
    cblas_saxpy((int)size, -1, vectors[HERE], 1, direction, 1);
    const double curvature = length_of(w, direction) / (reach * length);
    const double fall = w->target->problem->checked ? fmax(0.01, 1 / (double)gauge->probes) : 0.1;
    const double weight = gauge->probes < FIRST_PROBES
                              ? 1
                              : fmin(curvature > gauge->curvature ? 0.3 : fall, 10 * fall);
    if (isfinite(curvature))
        gauge->curvature += weight * (curvature - gauge->curvature);
}

static double weight_of(const sgmc_gauge *gauge) {
    return fmax(0.01, 2 / ((double)gauge->probes + 1));
}

/* Differences miss a kink's curvature, but its mean is that of the squared gradient. */
static void allow_for_kinks(sgmc_gauge *gauge, double squares) {
    gauge->squares += weight_of(gauge) * (squares - gauge->squares);
    gauge->curvature = fmax(gauge->curvature, gauge->squares);
}

static void probe_noise(sgmc_gauge *gauge, sgmc_walker *w, float *const *vectors,
                        const float *scales) {
    if (!w->target->methods->next_batch(w->target, &w->random))
        return;
    find_gradient(w, w->position, scales, vectors[THERE]);
    const float weight = (float)weight_of(gauge);
    float *variances = vectors[VARIANCES];
    gauge->noise = 0;
    for (size_t i = 0; i < w->target->size; i++) {
        const float change = vectors[THERE][i] - vectors[HERE][i];
        if (isfinite(change))
            variances[i] += weight * (0.5F * change * change - variances[i]);
        gauge->noise = SGMC_MAX(gauge->noise, variances[i]);
    }
}

void sgmc_gauge_probe(sgmc_gauge *gauge, sgmc_walker *w, float *const *vectors,
                      const float *scales) {
    do {
        gauge->probes++;
        w->target->methods->next_batch(w->target, &w->random);
        find_gradient(w, w->position, scales, vectors[HERE]);
        probe_curvature(gauge, w, vectors, scales);
        const double squares = pow(length_of(w, vectors[HERE]), 2) / (double)w->target->size;
        if (w->target->problem->checked) {
            probe_noise(gauge, w, vectors, scales);
            allow_for_kinks(gauge, squares / w->moment.temperature);
        } else if (gauge->probes == 1) {
            gauge->noise = squares;
        }
    } while (gauge->probes < FIRST_PROBES);
}

void sgmc_gauge_follow(sgmc_gauge *gauge, const sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    if (problem->checked)
        return;
    double squares = 0;
    for (size_t i = 0; i < problem->parts.length; i++)
        squares += w->sums[i].squares / (double)w->target->size;
    gauge->noise += fmax(0.01, 1 / ((double)w->step + 2)) * (squares - gauge->noise);
}
