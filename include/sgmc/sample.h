/* Sampling a posterior into a run file. */
#ifndef SGMC_SAMPLE_H
#define SGMC_SAMPLE_H

#include <sgmc/plugin.h>
#include <sgmc/status.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The options of `sgmc sample`, under their long names without the dashes; "data" is the file. */
typedef struct sgmc_options sgmc_options;

typedef struct {
    const char *name;
    const char *argument; /* a placeholder for help text; null for a switch */
    const char *help;
} sgmc_option_info;

/* Each lists its entries from index 0, and returns null past the last. */
const sgmc_option_info *sgmc_option_at(size_t index);
const char *sgmc_model_at(size_t index, const char **summary);
const char *sgmc_sampler_at(size_t index, const char **summary);

/* Null when out of memory. `command_line` is stored in the run file, and may be null. */
sgmc_options *sgmc_options_create(const char *command_line);
void sgmc_options_destroy(sgmc_options *options);
/* Checks and copies `value`, which is null for a switch. */
sgmc_status sgmc_options_set(sgmc_options *options, const char *name, const char *value,
                             sgmc_error *error);

/* Adds a column to a table that takes the place of the data file, and that options such as "target"
 * and "categorical" refer to. Row r is values[r * stride], and NaN is a missing value. The numbers
 * are read by sgmc_sample, and must be the same on every process. */
sgmc_status sgmc_options_add_column(sgmc_options *options, const char *name, const double *values,
                                    size_t rows, size_t stride, sgmc_error *error);

/* Takes the model from a descriptor in this program, in place of the option "model". The
 * descriptor must outlive the options. */
sgmc_status sgmc_options_set_model(sgmc_options *options, const sgmc_plugin *model,
                                   sgmc_error *error);

/* The option "time-limit" in seconds, or infinity. */
double sgmc_options_time_limit(const sgmc_options *options);

/* The processes of one run. Under an MPI launcher, or if the caller has initialised MPI, these are
 * the ranks of MPI_COMM_WORLD, and each must make the same calls. Otherwise it is this process
 * alone, and MPI is never started. */
typedef struct sgmc_team sgmc_team;

sgmc_status sgmc_team_create(sgmc_team **team, sgmc_error *error);
/* True on one process: the one that writes the file, and should print the outcome. */
bool sgmc_team_leads(const sgmc_team *team);
/* Waits for every process, then finalises MPI if sgmc_team_create started it. */
void sgmc_team_destroy(sgmc_team *team);

typedef struct {
    double fraction;       /* of all chains' steps */
    double seconds;        /* since sampling began */
    double seconds_left;   /* NaN until it can be estimated */
    size_t draws, planned; /* for each chain: those that every chain has, and the goal */
} sgmc_progress;

/* Any function may be null. Each note and report goes to one process of the team. */
typedef struct {
    sgmc_listener listener;
    /* Called about once a second, with listener.context, and last with a fraction of 1. */
    void (*progress)(void *context, const sgmc_progress *progress);
    /* Asked on every process between steps. If it is true on the leader, or any with chains, all
     * stop at a checkpoint. The library installs no signal handler: let yours set a flag for this
     * to read. */
    bool (*stop)(void *context);
    /* Called on every process when the data is read and fitted. Until then `stop` is not asked, and
     * no file has been touched, so the process may end at any moment. */
    void (*started)(void *context);
} sgmc_monitor;

/* Runs the chains; with the option "resume", from where an existing output left off. Every process
 * of the team gets the same status and message. `monitor` may be null. */
sgmc_status sgmc_sample(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                        sgmc_error *error);

/* Continues the run in the file that the option "output" names. Other options come from that file,
 * and a larger "draws" lengthens the run. */
sgmc_status sgmc_resume(sgmc_team *team, const sgmc_options *options, const sgmc_monitor *monitor,
                        sgmc_error *error);

#ifdef __cplusplus
}
#endif
#endif
