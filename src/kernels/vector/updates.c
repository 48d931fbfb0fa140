#include "kernels/updates.h"
#include "core/memory.h"
#include "kernels/vector/noise.h"

enum { LEAST_FETCHED = 8192 };

INLINE void fill(sgmc_random *random, float index, size_t count, float *values) {
    _Alignas(VECTOR_BYTES) float strip[STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = SGMC_MIN(count - first, STRIP);
        fill_strip(random, index, length, strip);
        memcpy(values + first, strip, length * sizeof(float));
    }
}

static void normals(sgmc_random *random, size_t count, float *values) {
    fill(random, 0, count, values);
}

static void stables(sgmc_random *random, float index, size_t count, float *values) {
    fill(random, index, count, values);
}

/* What a rule works on. It is a local copy, so that stores to the arrays cannot alias it. */
typedef struct {
    const float *gradient, *precisions;
    float *x, *p, *v;
    float precision, scale;
    sgmc_hamiltonian_step step;
    sgmc_rescaling rescaling;
    sgmc_stable_law law;
    float coldness;
    floats prior, virial, squares, kinetic;
} pass;

/* Moves coordinates i to i + lanes - 1, given the noise z. */
typedef void rule(pass *at, size_t i, size_t lanes, floats z);

INLINE void sweep(rule *move, pass at, size_t count, sgmc_random *random, sgmc_sums *sums) {
    _Alignas(VECTOR_BYTES) float strip[STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = SGMC_MIN(count - first, STRIP);
        if (random) {
            /* Large layers live in main memory: fetch them while the noise is made. */
            for (size_t i = 0; i < length && count > LEAST_FETCHED; i += 16)
                __builtin_prefetch(at.x + first + i, 1);
            fill_strip(random, at.law.index, length, strip);
        }
        size_t i = 0;
        for (; i + LANES <= length; i += LANES)
            move(&at, first + i, LANES, random ? load(strip + i) : splat(0));
        if (i < length)
            move(&at, first + i, length - i, random ? load_first(strip + i, length - i) : splat(0));
    }
    const quad totals = sum_lanes_of_four((floats[]){at.prior, at.virial, at.squares, at.kinetic});
    sums->prior += totals[0];
    sums->virial += totals[1];
    sums->squares += totals[2];
    sums->kinetic += totals[3];
}

INLINE floats add_prior(pass *at, floats gradient, floats precision, floats x) {
    floats pull = precision * x;
    at->prior += pull * x;
    at->virial += (gradient + pull) * x;
    return gradient + pull;
}

INLINE void langevin_rule(pass *at, size_t i, size_t lanes, floats z) {
    floats x = load_first(at->x + i, lanes);
    floats total = add_prior(at, load_first(at->gradient + i, lanes), splat(at->precision), x);
    at->squares += total * total;
    store_first(at->x + i, lanes, x + (at->step.noise * z - at->step.step * total));
}

static void langevin(const sgmc_piece *piece, float step, float noise, sgmc_random *random,
                     float *x, sgmc_sums *sums) {
    pass at = {.gradient = piece->gradient,
               .precision = piece->precision,
               .x = x + piece->offset,
               .step = {.step = step, .noise = noise}};
    sweep(langevin_rule, at, piece->count, random, sums);
}

INLINE void descent_rule(pass *at, size_t i, size_t lanes, floats z) {
    (void)z;
    floats x = load_first(at->x + i, lanes);
    floats total = add_prior(at, load_first(at->gradient + i, lanes), splat(at->precision), x);
    floats velocity = at->step.memory * load_first(at->p + i, lanes) + at->scale * total;
    store_first(at->p + i, lanes, velocity);
    store_first(at->x + i, lanes, x - at->step.step * velocity);
}

static void descend(const sgmc_piece *piece, float scale, float rate, float momentum,
                    float *velocity, float *x, sgmc_sums *sums) {
    pass at = {.gradient = piece->gradient,
               .precision = piece->precision,
               .scale = scale,
               .x = x + piece->offset,
               .p = velocity + piece->offset,
               .step = {.step = rate, .memory = momentum}};
    sweep(descent_rule, at, piece->count, NULL, sums);
}

INLINE floats load_precision(const pass *at, size_t i, size_t lanes) {
    return at->precisions ? load_first(at->precisions + i, lanes) : splat(at->precision);
}

INLINE pass adaptive_pass(const sgmc_piece *piece, const sgmc_hamiltonian_step *step, float *v,
                          float *p, float *x) {
    return (pass){.gradient = piece->gradient,
                  .precision = piece->precision,
                  .precisions = piece->precisions,
                  .x = x + piece->offset,
                  .p = p + piece->offset,
                  .v = v + piece->offset,
                  .step = *step};
}

INLINE void adam_rule(pass *at, size_t i, size_t lanes, floats z) {
    (void)z;
    floats x = load_first(at->x + i, lanes);
    floats total =
        add_prior(at, load_first(at->gradient + i, lanes), load_precision(at, i, lanes), x);
    floats v = load_first(at->v + i, lanes), p = load_first(at->p + i, lanes);
    v += at->step.averaging * (total * total - v);
    p += (1 - at->step.memory) * (total - p);
    store_first(at->v + i, lanes, v);
    store_first(at->p + i, lanes, p);
    store_first(at->x + i, lanes, x - at->step.step * p * rough_inverse_root(v + at->step.floor));
}

static void adam(const sgmc_piece *piece, const sgmc_hamiltonian_step *step, float *v, float *p,
                 float *x, sgmc_sums *sums) {
    sweep(adam_rule, adaptive_pass(piece, step, v, p, x), piece->count, NULL, sums);
}

INLINE void hamiltonian_rule(pass *at, size_t i, size_t lanes, floats z) {
    floats x = load_first(at->x + i, lanes);
    floats g = load_first(at->gradient + i, lanes);
    floats precision = load_precision(at, i, lanes);
    floats v = load_first(at->v + i, lanes);
    v += at->step.averaging * (g * g - v);
    floats s = rough_inverse_root(v + precision + at->step.floor);
    floats p = load_first(at->p + i, lanes);
    at->kinetic += p * p;
    floats kicked = p - at->step.step * clamp(s * add_prior(at, g, precision, x), 4);
    p = at->step.memory * kicked + at->step.noise * z;
    store_first(at->v + i, lanes, v);
    store_first(at->p + i, lanes, p);
    store_first(at->x + i, lanes, x + 0.5F * at->step.step * s * (kicked + p));
}

static void hamiltonian(const sgmc_piece *piece, const sgmc_hamiltonian_step *step,
                        sgmc_random *random, float *v, float *p, float *x, sgmc_sums *sums) {
    sweep(hamiltonian_rule, adaptive_pass(piece, step, v, p, x), piece->count,
          step->noise > 0 ? random : NULL, sums);
}

INLINE floats scale_of(const sgmc_rescaling *rescaling, floats v) {
    return rough_inverse_root(rescaling->damping +
                              rescaling->unit * v * rough_inverse_root(v + 1e-30F));
}

static void scales(const sgmc_rescaling *rescaling, size_t count, float *s) {
    for (size_t i = 0; i < count; i += LANES) {
        const size_t lanes = SGMC_MIN(count - i, LANES);
        store_first(s + i, lanes, scale_of(rescaling, load_first(rescaling->v + i, lanes)));
    }
}

/* Returns s G, and s in `scale`. */
INLINE floats rescaled_force(pass *at, size_t i, size_t lanes, floats x, floats *scale) {
    floats total = add_prior(at, load_first(at->gradient + i, lanes), splat(at->precision), x);
    *scale = splat(1);
    if (at->v) {
        floats v = load_first(at->v + i, lanes);
        v += at->rescaling.averaging * (total * total - v);
        store_first(at->v + i, lanes, v);
        *scale = scale_of(&at->rescaling, v);
    }
    total *= *scale;
    at->squares += total * total;
    return total;
}

INLINE pass rescaled_pass(const sgmc_piece *piece, const sgmc_rescaling *rescaling, float *x) {
    return (pass){.gradient = piece->gradient,
                  .precision = piece->precision,
                  .x = x + piece->offset,
                  .v = rescaling->v ? rescaling->v + piece->offset : NULL,
                  .rescaling = *rescaling};
}

INLINE void rescaled_langevin_rule(pass *at, size_t i, size_t lanes, floats z) {
    floats x = load_first(at->x + i, lanes), s;
    floats force = rescaled_force(at, i, lanes, x, &s);
    store_first(at->x + i, lanes, x + s * (at->step.noise * z - at->step.step * force));
}

static void rescaled_langevin(const sgmc_piece *piece, float step, float noise,
                              const sgmc_rescaling *rescaling, sgmc_random *random, float *x,
                              sgmc_sums *sums) {
    pass at = rescaled_pass(piece, rescaling, x);
    at.step = (sgmc_hamiltonian_step){.step = step, .noise = noise};
    sweep(rescaled_langevin_rule, at, piece->count, random, sums);
}

/* Two chains of Horner's rule, for the even and the odd terms, halve the wait. */
INLINE floats velocity_of(const pass *at, floats p) {
    if (!(at->law.index > 0))
        return p;
    floats r = 1.0F / (at->law.bend + at->coldness * p * p);
    floats u = 2 * at->law.bend * r - 1.0F, u2 = u * u;
    floats even = splat(at->law.terms[SGMC_SPEED_TERMS - 2]),
           odd = splat(at->law.terms[SGMC_SPEED_TERMS - 1]);
#pragma GCC unroll 8
    for (int k = SGMC_SPEED_TERMS - 4; k >= 0; k -= 2) {
        even = even * u2 + at->law.terms[k];
        odd = odd * u2 + at->law.terms[k + 1];
    }
    return p * r * (even + u * odd);
}

INLINE void inertial_rule(pass *at, size_t i, size_t lanes, floats z) {
    floats x = load_first(at->x + i, lanes), s;
    floats kicked =
        load_first(at->p + i, lanes) - at->step.step * rescaled_force(at, i, lanes, x, &s);
    floats p = at->step.memory * kicked + at->step.noise * z;
    floats before = 0.5F * velocity_of(at, kicked), after = 0.5F * velocity_of(at, p);
    at->kinetic += kicked * before + p * after;
    store_first(at->p + i, lanes, p);
    store_first(at->x + i, lanes, x + at->step.step * s * (before + after));
}

static void inertial(const sgmc_piece *piece, const sgmc_inertial_step *step,
                     const sgmc_rescaling *rescaling, sgmc_random *random, float *p, float *x,
                     sgmc_sums *sums) {
    pass at = rescaled_pass(piece, rescaling, x);
    at.p = p + piece->offset;
    at.step =
        (sgmc_hamiltonian_step){.step = step->step, .memory = step->memory, .noise = step->noise};
    if (!step->law) { /* a loop of its own, from which the compiler drops the law */
        sweep(inertial_rule, at, piece->count, random, sums);
        return;
    }
    at.law = *step->law;
    at.coldness = 1 / step->temperature;
    sweep(inertial_rule, at, piece->count, random, sums);
}

INLINE void score_rule(pass *at, size_t i, size_t lanes, floats z) {
    floats x = load_first(at->x + i, lanes), v = load_first(at->v + i, lanes);
    floats total = add_prior(at, load_first(at->gradient + i, lanes), splat(at->precision), x);
    at->squares += total * total;
    v += at->step.averaging * (at->coldness * total * total - v);
    store_first(at->v + i, lanes, v);
    store_first(at->x + i, lanes, x + (at->step.noise * z - total) / (0.5F * v + at->step.floor));
}

static void score(const sgmc_piece *piece, float step, float temperature, float averaging,
                  sgmc_random *random, float *v, float *x, sgmc_sums *sums) {
    pass at = rescaled_pass(piece, &(sgmc_rescaling){0}, x);
    at.v = v + piece->offset;
    at.step = (sgmc_hamiltonian_step){
        .averaging = averaging, .floor = 1 / step, .noise = sqrtf(2 * temperature / step)};
    at.coldness = 1 / temperature;
    sweep(score_rule, at, piece->count, random, sums);
}

/* Each strip is summed in float, and the strips in double. */
static double reversal(size_t count, float step, const float *x, const float *x_gradient,
                       const float *y, const float *y_gradient) {
    double total = 0;
    for (size_t first = 0; first < count; first += STRIP) {
        floats sum = splat(0);
        for (size_t i = first; i < SGMC_MIN(count, first + STRIP); i += LANES) {
            const size_t lanes = SGMC_MIN(count - i, LANES);
            floats here = load_first(x_gradient + i, lanes),
                   there = load_first(y_gradient + i, lanes);
            floats jump = load_first(y + i, lanes) - load_first(x + i, lanes);
            sum += (here + there) * (0.5F * jump - 0.25F * step * (there - here));
        }
        total += sum_lanes(sum);
    }
    return total;
}

const sgmc_update_kernels SGMC_FOR_SET(sgmc_updates) = {
    .normals = normals,
    .langevin = langevin,
    .descend = descend,
    .adam = adam,
    .hamiltonian = hamiltonian,
    .stables = stables,
    .scales = scales,
    .rescaled_langevin = rescaled_langevin,
    .inertial = inertial,
    .score = score,
    .reversal = reversal,
};
