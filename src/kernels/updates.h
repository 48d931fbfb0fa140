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
} sgmc_update_kernels;

#endif
