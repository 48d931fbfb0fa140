/* A rank's part in a run: it rotates among its chains, passes on their messages, and on rank 0
 * polls the coordinator in between. */
#ifndef SGMC_RUN_WORKER_H
#define SGMC_RUN_WORKER_H

#include "run/plan.h"

/* Collective. Completes the plan's header. The time limit counts from `start`, in sgmc_seconds. */
sgmc_status sgmc_worker_run(sgmc_team *team, sgmc_plan *plan, const sgmc_monitor *monitor,
                            double start, sgmc_error *error);

#endif
