/* A run's draws as an array in memory. */
#ifndef SGMC_DRAWS_H
#define SGMC_DRAWS_H

#include <sgmc/status.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t chains, draws;     /* the draws that each chain has so far, which may be none */
    size_t size;              /* the numbers in a draw */
    const char *const *names; /* [size], as in `sgmc summary`: sigma, coef[age], theta[1] */
    const double *values;     /* [chains][draws][size] */
} sgmc_draws;

/* Reads one block of parameters, such as "coef", or all of them if `block` is null. */
sgmc_status sgmc_draws_create(const char *path, const char *block, sgmc_draws **draws,
                              sgmc_error *error);
/* Accepts null. */
void sgmc_draws_destroy(sgmc_draws *draws);

#ifdef __cplusplus
}
#endif
#endif
