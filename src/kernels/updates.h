/* Update rules, each one pass over its parameters that also draws the noise and adds a Gaussian
 * prior. Arrays need no padding. With g the given gradient, G = g + precision x. */
#ifndef SGMC_KERNELS_UPDATES_H
#define SGMC_KERNELS_UPDATES_H

#include "core/random.h"

#include <stddef.h>

/* A run of coordinates and the gradient there. */
typedef struct {
    size_t offset, count;
    const float *gradient;   /* [count] */
    float precision;         /* of a normal(0) prior that `gradient` leaves out */
    const float *precisions; /* [count], used in its place if not null; Hamiltonian and Adam only */
    size_t part;             /* which of the target's parts it lies in */
} sgmc_piece;

/* Sums over coordinates, taken before the move, to which a rule adds. */
typedef struct {
    double prior;   /* precision x^2 */
    double virial;  /* x G */
    double squares; /* G^2, from the rules whose step is tuned by it */
    double kinetic; /* momentum times velocity */
} sgmc_sums;

typedef struct {
    float step;
    float averaging; /* the weight of the new g^2 in v */
    float floor;     /* a curvature that keeps s finite */
    float memory;    /* of momentum: alpha */
    float noise;     /* sd added to momentum */
} sgmc_hamiltonian_step;

/* RMSprop's preconditioner: v += averaging (G^2 - v), and then s^2 = 1 / (damping + unit sqrt(v)),
 * to 11 bits. Where `v` is null, s is 1. */
typedef struct {
    float *v;
    float averaging, damping, unit;
} sgmc_rescaling;

/* The symmetric stable law whose characteristic function is exp(-|t|^index), and the slope of a
 * kinetic energy: with r = 1 / (bend + q^2), speed(q) = q r sum_k terms[k] (2 bend r - 1)^k. */
enum { SGMC_SPEED_TERMS = 8 };
typedef struct {
    float index; /* from 1 to 2 */
    float bend, terms[SGMC_SPEED_TERMS];
} sgmc_stable_law;

typedef struct {
    float step, memory, noise, temperature;
    const sgmc_stable_law *law; /* of z, and of the speed; if null, z is normal and speed(q) = q */
} sgmc_inertial_step;

/* Arrays are whole vectors, indexed from the piece's offset. */
typedef struct {
    void (*normals)(sgmc_random *random, size_t count, float *values);
    /* x += -step G + noise z */
    void (*langevin)(const sgmc_piece *piece, float step, float noise, sgmc_random *random,
                     float *x, sgmc_sums *sums);
    /* velocity = momentum velocity + scale G; x -= rate velocity */
    void (*descend)(const sgmc_piece *piece, float scale, float rate, float momentum,
                    float *velocity, float *x, sgmc_sums *sums);
    /* Adam: v += averaging (G^2 - v); p += (1 - memory) (G - p); x -= step p / sqrt(v + floor) */
    void (*adam)(const sgmc_piece *piece, const sgmc_hamiltonian_step *step, float *v, float *p,
                 float *x, sgmc_sums *sums);
    /* v += averaging (g^2 - v); s = (v + precision + floor)^(-1/2), to 12 bits;
     * p' = p - step clip(s G, 4); p = memory p' + noise z; x += step s (p' + p) / 2 */
    void (*hamiltonian)(const sgmc_piece *piece, const sgmc_hamiltonian_step *step,
                        sgmc_random *random, float *v, float *p, float *x, sgmc_sums *sums);

    void (*stables)(sgmc_random *random, float index, size_t count, float *values);
    /* Fills s[count] from v as it stands. */
    void (*scales)(const sgmc_rescaling *rescaling, size_t count, float *s);
    /* x += -step s^2 G + noise s z. It sums (s G)^2, as does the next. */
    void (*rescaled_langevin)(const sgmc_piece *piece, float step, float noise,
                              const sgmc_rescaling *rescaling, sgmc_random *random, float *x,
                              sgmc_sums *sums);
    /* BAOAB, with u(p) = sqrt(T) speed(p / sqrt(T)): p' = p - step s G; p = memory p' + noise z;
     * x += step s (u(p') + u(p)) / 2. It sums the mean of p' u(p') and p u(p). */
    void (*inertial)(const sgmc_piece *piece, const sgmc_inertial_step *step,
                     const sgmc_rescaling *rescaling, sgmc_random *random, float *p, float *x,
                     sgmc_sums *sums);
    /* v += averaging (G^2 / T - v); x += (sqrt(2 T / step) z - G) / (v / 2 + 1 / step) */
    void (*score)(const sgmc_piece *piece, float step, float temperature, float averaging,
                  sgmc_random *random, float *v, float *x, sgmc_sums *sums);
    /* T log q(x | y) / q(y | x), for Langevin proposals q and the gradients at both ends. */
    double (*reversal)(size_t count, float step, const float *x, const float *x_gradient,
                       const float *y, const float *y_gradient);
} sgmc_update_kernels;

#endif
