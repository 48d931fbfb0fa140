#include <sgmc/summary.h>

#include "posterior/verdict.h"

#include <math.h>

typedef struct {
    sgmc_summary summary; /* first, so that a pointer to it is a pointer to this */
    sgmc_pool pool;
} owned_summary;

static bool copy_figures(const sgmc_evidence *evidence, sgmc_pool *pool, sgmc_summary *summary) {
    const sgmc_run_header *header = evidence->header;
    *summary = (sgmc_summary){
        .chains = header->chains,
        .draws = evidence->draws,
        .finished = evidence->finished,
        .gradient_noise = evidence->noise,
        .parameter_count = evidence->parameter_count,
        .parameters = SGMC_TAKE(pool, sgmc_estimate, evidence->parameter_count),
        .temperatures = SGMC_TAKE(pool, sgmc_temperatures, header->parts.length),
    };
    if (pool->failed)
        return false;
    for (size_t i = 0; i < evidence->parameter_count; i++) {
        summary->parameters[i] = evidence->parameters[i].estimate;
        if (header->claim == SGMC_CLAIM_APPROXIMATION)
            summary->parameters[i].r_hat = NAN;
    }
    for (size_t i = 0; i < header->parts.length; i++) {
        sgmc_temperatures found = {evidence->parts[i], evidence->kinetic[i].value,
                                   evidence->configurational[i].value};
        if (!isnan(found.kinetic) || !isnan(found.configurational))
            summary->temperatures[summary->part_count++] = found;
    }
    return true;
}

static sgmc_status summarise(sgmc_reader *reader, sgmc_summary **summary, sgmc_error *error) {
    sgmc_pool pool = {0};
    sgmc_evidence evidence;
    owned_summary *owned = SGMC_TAKE(&pool, owned_summary, 1);
    sgmc_status status =
        owned ? sgmc_evidence_gather(reader, &pool, &evidence, error) : SGMC_OUT_OF_MEMORY(error);
    if (status == SGMC_OK && !(copy_figures(&evidence, &pool, &owned->summary) &&
                               sgmc_verdict_reach(&evidence, &pool, &owned->summary)))
        status = SGMC_OUT_OF_MEMORY(error);
    if (status != SGMC_OK) {
        sgmc_pool_release(&pool);
        return status;
    }
    owned->pool = pool;
    *summary = &owned->summary;
    return SGMC_OK;
}

sgmc_status sgmc_summary_create(const char *path, sgmc_summary **summary, sgmc_error *error) {
    *summary = NULL;
    sgmc_reader *reader = NULL;
    SGMC_TRY(sgmc_reader_create(path, &reader, error));
    sgmc_status status = summarise(reader, summary, error);
    sgmc_reader_destroy(reader);
    return status;
}

void sgmc_summary_destroy(sgmc_summary *summary) {
    if (summary)
        sgmc_pool_release(&((owned_summary *)summary)->pool);
}
