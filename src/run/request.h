/* What a run file remembers of how it was asked for, so that the same run can be planned again. */
#ifndef SGMC_RUN_REQUEST_H
#define SGMC_RUN_REQUEST_H

#include "run/team.h"
#include "store/contents.h"

#include "core/options.h"

/* Of the run that is being resumed. */
typedef struct {
    uint64_t fingerprint;
    size_t rows;
    size_t draws;  /* for each chain: the goal from now on */
    bool finished; /* it has them all */
} sgmc_earlier;

/* The header's `request`: a new reference, or null when out of memory. */
json_t *sgmc_request_encode(const sgmc_options *options, size_t rows);

/* Collective. If a run is to be continued, fills `earlier` and creates its options, with which the
 * `asked` ones must agree. Otherwise `options` stays null. Destroy them even on failure. Only when
 * `resuming` must the file exist, and may the draws grow. */
sgmc_status sgmc_request_recall(sgmc_team *team, const sgmc_options *asked, bool resuming,
                                sgmc_earlier *earlier, sgmc_options **options, sgmc_error *error);

#endif
