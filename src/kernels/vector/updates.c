#include "kernels/updates.h"
#include "core/memory.h"
#include "kernels/vector/vector.h"

/* Noise is made a strip at a time, in the first-level cache, just before it is used. Short loops
 * let the processor overlap the long chains of the logarithm and the root. */
enum { STRIP = 512, LEAST_FETCHED = 8192 };

INLINE words rotate(words x, int bits) {
    return (x << bits) | (x >> (32 - bits));
}

INLINE words next_words(words s[4]) {
    words result = rotate(s[0] + s[3], 7) + s[0];
    words shifted = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 11);
    return result;
}

/* Box and Muller's transform. Each pair of vectors takes a vector of words for the radius, whose
 * 31 bits reach 6.5 sd, then one for an angle in (-pi/2, pi/2) and the sign of its cosine. */
INLINE void fill_strip(sgmc_random *random, size_t count, float strip[STRIP]) {
    words s[4];
    for (int i = 0; i < 4; i++)
        memcpy(&s[i], random->lanes[i], sizeof s[i]);
    for (size_t i = 0; i < count; i += (size_t)2 * LANES) {
        store(strip + i, __builtin_convertvector((ints)((next_words(s) >> 1) | 1), floats));
        store(strip + i + LANES, (floats)next_words(s));
    }
    for (int i = 0; i < 4; i++)
        memcpy(random->lanes[i], &s[i], sizeof s[i]);
    for (size_t i = 0; i < count; i += (size_t)2 * LANES)
        store(strip + i, -2.0F * scaled_logarithm(load(strip + i), 31));
    for (size_t i = 0; i < count; i += (size_t)2 * LANES) {
        floats radius = square_root(load(strip + i));
        words bits = (words)load(strip + i + LANES);
        floats x = __builtin_convertvector((ints)bits, floats) * (float)(M_PI * 0x1p-32);
        floats x2 = x * x;
        floats sine = x * (0.999996616F +
                           x2 * (-0.166648284F + x2 * (0.00830632526F - x2 * 0.000183636548F)));
        floats cosine =
            0.999993303F + x2 * (-0.499912464F + x2 * (0.0414877678F - x2 * 0.00127121406F));
        store(strip + i, radius * sine);
        store(strip + i + LANES, radius * (floats)((words)cosine ^ (bits << 31)));
    }
}

static void normals(sgmc_random *random, size_t count, float *values) {
    _Alignas(VECTOR_BYTES) float strip[STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = SGMC_MIN(count - first, STRIP);
        fill_strip(random, length, strip);
        memcpy(values + first, strip, length * sizeof(float));
    }
}

/* What a rule works on. It is a local copy, so that stores to the arrays cannot alias it. */
typedef struct {
    const float *gradient, *precisions;
    float *x, *p, *v;
    float precision, scale;
    sgmc_hamiltonian_step step;
    floats prior, virial, squares, kinetic;
} pass;

/* Moves coordinates i to i + lanes - 1, given standard normals z. */
typedef void rule(pass *at, size_t i, size_t lanes, floats z);

INLINE void sweep(rule *move, pass at, size_t count, sgmc_random *random, sgmc_sums *sums) {
    _Alignas(VECTOR_BYTES) float strip[STRIP];
    for (size_t first = 0; first < count; first += STRIP) {
        size_t length = SGMC_MIN(count - first, STRIP);
        if (random) {
            /* Large layers live in main memory: fetch them while the noise is made. */
            for (size_t i = 0; i < length && count > LEAST_FETCHED; i += 16)
                __builtin_prefetch(at.x + first + i, 1);
            fill_strip(random, length, strip);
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

const sgmc_update_kernels SGMC_FOR_SET(sgmc_updates) = {
    .normals = normals,
    .langevin = langevin,
    .descend = descend,
    .adam = adam,
    .hamiltonian = hamiltonian,
};
