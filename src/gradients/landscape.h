/* A density's energy in its free coordinates x. Every sum of its likelihood over rows, and over the
 * peers that hold them, is made here. */
#ifndef SGMC_GRADIENTS_LANDSCAPE_H
#define SGMC_GRADIENTS_LANDSCAPE_H

#include "models/density.h"

typedef struct {
    size_t count;
    const size_t *places; /* [count] in this process's arrays */
    double weight;
} sgmc_rows;

/* What to add up. */
typedef struct {
    size_t stride; /* 1 for all rows, n for a fixed one of every n, or 0 for none */
    sgmc_rows lists[2];
    bool bare;          /* leave out the prior and the Jacobian */
    double temperature; /* which multiplies the log Jacobian */
} sgmc_terms;

typedef struct {
    sgmc_instance *instance;
    size_t size;
    double *theta, *notes; /* of the last point */
    double *sums;          /* the gradient in theta, and what is summed over peers with it */
    size_t *places;        /* [instance->chunk] */
} sgmc_landscape;

/* Check the pool afterwards. */
sgmc_landscape sgmc_landscape_create(sgmc_instance *instance, sgmc_pool *pool);

/* Returns the energy and fills gradient[size]. The energy is finite only if the gradient is too. It
 * is NaN if the model failed or gave NaN, as its instance's message then says; else INFINITY. */
double sgmc_landscape_evaluate(sgmc_landscape *landscape, const double *x, const sgmc_terms *terms,
                               double *gradient);

/* The rough number of multiply-adds in an evaluation. Peers call it together. */
double sgmc_landscape_work(const sgmc_landscape *landscape, size_t stride);

#endif
