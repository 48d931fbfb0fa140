/* The claim, the sizes and the layout of a run, as JSON. */
#ifndef SGMC_STORE_PLAN_H
#define SGMC_STORE_PLAN_H

#include "store/contents.h"

/* A new reference, or null when out of memory. */
json_t *sgmc_plan_encode(const sgmc_run_header *header);

/* Fills those fields of `header`, from `pool`. False if the JSON makes no sense, or the pool
 * fails. */
bool sgmc_plan_decode(json_t *plan, sgmc_pool *pool, sgmc_run_header *header);

/* Whether they differ in nothing but their chains and draws. */
bool sgmc_plan_alike(const sgmc_run_header *a, const sgmc_run_header *b);

/* The bytes of the file's numbers, to within its coordinates; it cannot overflow. */
double sgmc_plan_bytes(const sgmc_run_header *header);

#endif
