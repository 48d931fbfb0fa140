/* Sampling on some of the ranks of a program that uses MPI itself. */
#ifndef SGMC_COMMUNICATOR_H
#define SGMC_COMMUNICATOR_H

#include <sgmc/sample.h>

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A team of the ranks of `communicator`, each of which must make the same calls. It works on a
 * duplicate, so its messages never meet the caller's. MPI must be initialised, and stays so. */
sgmc_status sgmc_team_create_on(MPI_Comm communicator, sgmc_team **team, sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
