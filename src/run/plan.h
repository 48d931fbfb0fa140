/* Everything that a run settles before its chains start. Each process has the same plan. */
#ifndef SGMC_RUN_PLAN_H
#define SGMC_RUN_PLAN_H

#include "run/request.h"
#include "samplers/sampler.h"
#include "store/contents.h"

typedef struct {
    sgmc_data data;
    sgmc_schema *schema;
    sgmc_model *model;
    sgmc_problem problem;
    sgmc_recipe recipe;
    sgmc_run_header header;
    sgmc_record_shape record;
    const sgmc_earlier *earlier; /* null unless the run is resumed */
} sgmc_plan;

/* Collective. One crew reads the data and fits, for all. Release the plan even on failure; the
 * arrays that it shares last until sgmc_sharing_end. If the `earlier` run has finished, this only
 * checks the data against it. */
sgmc_status sgmc_plan_create(sgmc_team *team, const sgmc_options *options,
                             const sgmc_earlier *earlier, const sgmc_listener *listener,
                             sgmc_plan *plan, sgmc_error *error);
void sgmc_plan_release(sgmc_plan *plan);

/* The rank that speaks for a chain: the first of its crew. Chains are dealt from rank 1 on, and
 * rank 0 takes its turn only where that shortens the run. */
int sgmc_plan_owner(const sgmc_team *team, size_t chain, size_t chains);
/* Whether `rank` is that one, or another of its crew. */
bool sgmc_plan_runs(const sgmc_team *team, size_t chain, size_t chains, int rank);

#endif
