/* Decides whether a run can be trusted, and says what to try if not. */
#ifndef SGMC_POSTERIOR_VERDICT_H
#define SGMC_POSTERIOR_VERDICT_H

#include "posterior/evidence.h"

/* Fills the summary's problems, notes, and probe and Stein figures, from `pool`. False when out of
 * memory. */
bool sgmc_verdict_reach(const sgmc_evidence *evidence, sgmc_pool *pool, sgmc_summary *summary);

#endif
