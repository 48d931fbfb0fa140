#ifndef SGMC_SAMPLERS_CLAIM_H
#define SGMC_SAMPLERS_CLAIM_H

/* How far the draws can be taken for the posterior, which decides how they are judged. */
typedef enum {
    SGMC_CLAIM_POSTERIOR,     /* every parameter should mix */
    SGMC_CLAIM_PREDICTIONS,   /* a network: only the probe predictions can mix */
    SGMC_CLAIM_EXPLORATION,   /* chains visit modes and do not reach equilibrium */
    SGMC_CLAIM_APPROXIMATION, /* an optimising method */
    SGMC_CLAIM_POINT,         /* every draw is the same, by design */
} sgmc_claim;

#endif
