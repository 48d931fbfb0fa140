/* The map from the coordinates u that a sampler moves to a regression's theta. Samplers work in
 * float; theta is a double center plus a move from it, so a narrow posterior loses nothing. */
#ifndef SGMC_GRADIENTS_FRAME_H
#define SGMC_GRADIENTS_FRAME_H

#include "gradients/fit.h"

typedef enum {
    SGMC_FRAME_ORIGIN,   /* theta = u */
    SGMC_FRAME_CENTER,   /* theta = center + u */
    SGMC_FRAME_DIAGONAL, /* theta = center + unit u */
    SGMC_FRAME_WHITE,    /* u is close to a standard normal */
    SGMC_FRAME_EXPANDED, /* a density's only: see chart.h */
} sgmc_frame_kind;

/* The least that a simplex's part may be in the expanded frame. */
#define SGMC_LEAST_EXPANDED 1e-30F

typedef struct {
    sgmc_frame_kind kind;
    const sgmc_model *model;
    const sgmc_priors *priors;
    const sgmc_fit *fit;
    /* [size] each, of the last point: y, dy/du, d log Jacobian/du, and dy/d log sigma */
    double *y, *slopes, *bends, *drifts;
    double sigma_bend; /* d log Jacobian/d log sigma */
} sgmc_frame;

/* Check the pool afterwards. */
sgmc_frame sgmc_frame_create(sgmc_frame_kind kind, const sgmc_model *model,
                             const sgmc_priors *priors, const sgmc_fit *fit, sgmc_pool *pool);

/* Fills theta, and returns the log of the Jacobian, up to a constant. */
double sgmc_frame_apply(sgmc_frame *frame, const float *u, double *theta);

/* Turns the gradient of U at the last theta, which it overwrites, into the gradient in u of
 * U - temperature log Jacobian. */
void sgmc_frame_pull_back(sgmc_frame *frame, double *gradient, double temperature, float *pulled);

#endif
