/* Predictions and held-out scores from a run file. All figures are in the data's own units, and
 * the same inputs give the same figures. */
#ifndef SGMC_PREDICT_H
#define SGMC_PREDICT_H

#include <sgmc/plugin.h>
#include <sgmc/status.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SGMC_DEFAULT_MEMORY_MB = 1024 };

/* Zero-initialise, then set `run` and `data`. */
typedef struct {
    const char *run, *data;
    const char *labels;     /* the labels of an IDX image file, or null */
    bool header, no_header; /* at most one: whether a table's first row holds names */
    bool drop_missing;
    size_t draws;      /* evenly spaced draws of each chain, or 0 for all */
    bool mean_weights; /* each chain's mean in place of its draws */
    size_t memory_mb;  /* for draws and unfinished predictions, or 0 for the default */
    size_t threads;    /* or 0 for $OMP_NUM_THREADS, else every core that the process may use */
    /* For a plug-in's run, its code: the path of the same library, or else its descriptor. */
    const char *model;
    const sgmc_plugin *plugin;
} sgmc_predict_inputs;

typedef struct {
    const char *output;   /* replaced only on success; null for standard output */
    const double *levels; /* [level_count] of the quantiles, between 0 and 1 */
    size_t level_count;   /* 0 for 0.05 and 0.95 */
    size_t functions;     /* whole functions to write in place of the summaries, or 0 */
} sgmc_predict_options;

/* Writes a CSV table with a row for each row of the data. */
sgmc_status sgmc_predict(const sgmc_predict_inputs *inputs, const sgmc_predict_options *options,
                         const sgmc_listener *listener, sgmc_error *error);

/* A score that does not apply is NaN, as is the standard error of one row. */
typedef struct {
    double log_lik, log_lik_se;
    double rmse, crps, coverage_90;
    double accuracy, brier, ece;
} sgmc_scores;

typedef struct {
    const char *name;
    sgmc_scores scores;
} sgmc_target_scores;

/* A forecast probability, how often the event came about, and the share of rows behind both. */
typedef struct {
    double predicted, observed, share;
} sgmc_calibration_point;

typedef struct {
    double feature, target; /* a class is its index, from 0 */
} sgmc_data_point;

typedef struct {
    size_t rows; /* that were scored: those of weight 0 are not */
    bool classification;
    /* With several targets, `log_lik` is their joint one, and the rest pool over them. */
    sgmc_scores scores;
    size_t target_count;
    sgmc_target_scores *targets;
    /* For classes, the occupied bins of `ece`; otherwise central intervals from 5% to 95%. */
    size_t calibration_count;
    sgmc_calibration_point *calibration;
    /* Up to 1,000 evenly spaced rows, if there is one target and one feature, a number. */
    size_t point_count;
    sgmc_data_point *points;
} sgmc_evaluation;

/* Scores the data. Unless `pointwise` is null, it names a netCDF file that receives the
 * log-likelihood of each row under each draw, and is replaced only on success. */
sgmc_status sgmc_evaluation_create(const sgmc_predict_inputs *inputs, const char *pointwise,
                                   const sgmc_listener *listener, sgmc_evaluation **evaluation,
                                   sgmc_error *error);
/* Accepts null. */
void sgmc_evaluation_destroy(sgmc_evaluation *evaluation);

#ifdef __cplusplus
}
#endif
#endif
