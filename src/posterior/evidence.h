/* The measurements of a run on which its verdict rests. */
#ifndef SGMC_POSTERIOR_EVIDENCE_H
#define SGMC_POSTERIOR_EVIDENCE_H

#include "posterior/diagnostics.h"
#include "store/reader.h"

/* Both are NaN where nothing was measured. */
typedef struct {
    double value, error;
} sgmc_measurement;

typedef struct {
    const sgmc_run_header *header;
    size_t draws;
    bool finished;
    bool network; /* its weights are not read */
    size_t parameter_count;
    sgmc_diagnosis *parameters; /* named */
    sgmc_diagnosis *probes;     /* [probe_count]; networks only */
    size_t still_chain;         /* a network's first chain, from 1, that never moves; or 0 */
    const char **parts;         /* [parts.length] */
    sgmc_measurement *kinetic, *configurational; /* [parts.length] over the temperature asked for */
    double coldest, hottest;                     /* of the temperatures asked for */
    double divergent;                            /* a share of all trajectories */
    double probe_noise;                          /* its mean */
    size_t stein_chains;                         /* those that have finished */
    sgmc_measurement *gradient, *spread;         /* [direction_count] pooled over them */
    sgmc_gradient_noise noise;
} sgmc_evidence;

/* The arrays and names live in `pool`; `header` is the reader's. */
sgmc_status sgmc_evidence_gather(sgmc_reader *reader, sgmc_pool *pool, sgmc_evidence *evidence,
                                 sgmc_error *error);

#endif
