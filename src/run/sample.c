/* A run from beginning to end: recall the earlier one if there is any, plan, and work. */
#include "run/request.h"
#include "run/sharing.h"
#include "run/worker.h"

#include <cblas.h>

static sgmc_status plan_and_work(sgmc_team *team, const sgmc_options *options,
                                 const sgmc_earlier *earlier, const sgmc_monitor *monitor,
                                 double start, sgmc_error *error) {
    const int threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    sgmc_plan plan;
    sgmc_status status = sgmc_plan_create(team, options, earlier, &monitor->listener, &plan, error);
    if (status == SGMC_OK && !(earlier && earlier->finished))
        status = sgmc_worker_run(team, &plan, monitor, start, error);
    sgmc_plan_release(&plan);
    sgmc_sharing_end(team);
    openblas_set_num_threads(threads);
    return status;
}

static sgmc_status run(sgmc_team *team, const sgmc_options *options, bool resuming,
                       const sgmc_monitor *monitor, sgmc_error *error) {
    const double start = sgmc_seconds();
    static const sgmc_monitor silent = {0};
    monitor = monitor ? monitor : &silent;
    sgmc_earlier earlier;
    sgmc_options *recalled = NULL;
    sgmc_status status = sgmc_request_recall(team, options, resuming, &earlier, &recalled, error);
    /* A finished run needs its data only to refuse other data. */
    const bool finished = recalled && earlier.finished;
    if (status == SGMC_OK && (!finished || options->data))
        status = plan_and_work(team, recalled ? recalled : options, recalled ? &earlier : NULL,
                               monitor, start, error);
    if (status == SGMC_OK && finished && sgmc_team_leads(team))
        sgmc_note(&monitor->listener, "%s has already finished, with %zu draws a chain",
                  options->output, earlier.draws);
    sgmc_options_destroy(recalled);
    return status;
}

sgmc_status sgmc_sample(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                        sgmc_error *error) {
    return run(team, options, false, monitor, error);
}

sgmc_status sgmc_resume(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                        sgmc_error *error) {
    return run(team, options, true, monitor, error);
}
