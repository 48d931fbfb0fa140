/* Waiting for other ranks. A rank that blocks in MPI burns a core, so these poll and sleep. */
#ifndef SGMC_RUN_WAITING_H
#define SGMC_RUN_WAITING_H

#include <mpi.h>
#include <stddef.h>

double sgmc_seconds(void);
/* Sleeps, for longer the more rounds in a row have found nothing to do. */
void sgmc_doze(unsigned *idle_rounds);

/* Completes the request. Only a long wait sleeps, and never by more than a small part of itself. */
void sgmc_await(MPI_Request *request);
void sgmc_meet(MPI_Comm ranks);
void sgmc_broadcast(void *bytes, size_t size, int root, MPI_Comm ranks);

#endif
