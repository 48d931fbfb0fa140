/* The components of two Gaussian mixtures, and what divergences need to know of each pair of them.
 * Only this file tells diagonal covariances from full ones.
 *
 * A point of component a is x = mean + root z, z being standard normal. Its *distance* from another
 * component c is the squared Mahalanobis distance, so log c(x) = -(log det + distance) / 2, up to a
 * constant that all components share. */
#ifndef SGMC_POSTERIOR_GAUSSIANS_H
#define SGMC_POSTERIOR_GAUSSIANS_H

#include "core/error.h"
#include "core/memory.h"
#include "kernels/kernels.h"

#include <sgmc/divergence.h>

enum { SGMC_POINT_BATCH = 128 };

typedef struct {
    size_t dimension;
    size_t count, first_count; /* components of both mixtures, and of the first, which come first */
    size_t piece;              /* the coordinates that one call of sgmc_gaussians_slopes covers */
    bool diagonal;
    const double **means, **covariances; /* [count] */
    double *log_weights, *log_dets;      /* [count] */
    const sgmc_kernels *kernels;
    double **roots; /* [count] full covariances' Cholesky factors: lower, column-major */
    double *work, *points;
    float *noise;
    sgmc_pool pool;
} sgmc_gaussians;

/* The sum, or NaN if it is not positive and finite, or a value is negative. */
double sgmc_total_mass(size_t count, const double *masses);

/* Checks the mixtures, and leaves out components of weight 0. Release the pool even on failure. */
sgmc_status sgmc_gaussians_gather(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q,
                                  sgmc_gaussians *set, sgmc_error *error);
/* Fails if a covariance is singular. The functions below need it. */
sgmc_status sgmc_gaussians_factorise(sgmc_gaussians *set, sgmc_error *error);

typedef struct {
    double kl;       /* KL(a || c) */
    double distance; /* of a's mean from c */
} sgmc_gap;
sgmc_gap sgmc_gaussians_gap(const sgmc_gaussians *set, size_t a, size_t c);

typedef struct {
    double log_product; /* the log of the integral of a(x) c(x) */
    double bhattacharyya;
} sgmc_overlap;
sgmc_overlap sgmc_gaussians_overlap(const sgmc_gaussians *set, size_t a, size_t c);

/* Moving one coordinate of z from 0 to t adds 2 t linear + t^2 quadratic to the distance from c.
 * Fills both for the piece that starts at coordinate `first`, and returns its length. */
size_t sgmc_gaussians_slopes(const sgmc_gaussians *set, size_t a, size_t c, size_t first,
                             double *linear, double *quadratic);

/* Draws up to SGMC_POINT_BATCH points of a, and gives distances[component][points]. `gaps` are
 * a's from every component. */
void sgmc_gaussians_draw(const sgmc_gaussians *set, size_t a, const sgmc_gap *gaps,
                         sgmc_random *random, size_t points, double *distances);

#endif
