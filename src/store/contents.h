/* What a run file holds, as its writer takes it and its reader returns it. */
#ifndef SGMC_STORE_CONTENTS_H
#define SGMC_STORE_CONTENTS_H

#include "core/memory.h"
#include "models/layout.h"
#include "samplers/claim.h"

#include <jansson.h>

/* Everything that is fixed before the file is created. */
typedef struct {
    const char *command_line, *sampler, *blas_core, *instruction_set;
    json_t *options, *model, *schema; /* resolved options; the descriptions that predict needs */
    json_t *request;                  /* what it takes to plan the same run again */
    uint64_t seed, fingerprint;
    sgmc_claim claim;
    size_t chains, draws; /* draws planned for each chain */
    sgmc_layout layout;
    sgmc_axis parts;        /* labelled groups of coordinates, each with its own temperatures */
    size_t probe_count;     /* predictions kept with each draw; may be 0 */
    size_t direction_count; /* directions in which Stein's identities are checked; may be 0 */
    size_t deviation_count; /* SWAG's rank, or 0 */
    size_t state_bytes;     /* of a chain's checkpoint: a multiple of 8 */
    /* Training rows that predictions need; there may be none. A reader leaves the pointer null. */
    size_t input_rows, input_columns;
    const double *inputs;
} sgmc_run_header;

/* Statistics of a draw. Those that do not apply to the sampler are NaN. */
typedef enum {
    SGMC_STAT_STEP_SIZE,
    SGMC_STAT_ENERGY,      /* the minibatch estimate of U */
    SGMC_STAT_TEMPERATURE, /* the one asked for */
    SGMC_STAT_ACCEPTANCE,  /* mean Metropolis probability since the previous draw */
    SGMC_STAT_DIVERGENT,   /* share of trajectories since the previous draw that blew up */
    SGMC_STAT_PROBE_NOISE, /* the typical sd of an observation about its probe prediction */
    SGMC_STAT_COUNT
} sgmc_stat;

/* Statistics of each part of a draw. The two temperatures should equal SGMC_STAT_TEMPERATURE. */
typedef enum {
    SGMC_PART_KINETIC,
    SGMC_PART_CONFIGURATIONAL,
    SGMC_PART_RMS,      /* networks: the root mean square of the weights */
    SGMC_PART_PRIOR_SD, /* networks: the root mean variance of a prior whose scales are sampled */
    SGMC_PART_STAT_COUNT
} sgmc_part_stat;

/* A kept draw travels as one record of bytes. These are offsets into it. */
typedef struct {
    size_t stats;      /* double [SGMC_STAT_COUNT] */
    size_t part_stats; /* double [SGMC_PART_STAT_COUNT][parts.length] */
    size_t probe;      /* double [probe_count] */
    size_t draw;       /* layout.element [layout.size] */
    size_t size;       /* of the whole record: a multiple of 8 */
} sgmc_record_shape;

static inline sgmc_record_shape sgmc_record_shape_of(const sgmc_run_header *header) {
    sgmc_record_shape shape = {.part_stats = SGMC_STAT_COUNT * sizeof(double)};
    shape.probe = shape.part_stats + SGMC_PART_STAT_COUNT * header->parts.length * sizeof(double);
    shape.draw = shape.probe + header->probe_count * sizeof(double);
    shape.size = sgmc_round_up(shape.draw + header->layout.size * header->layout.element, 8);
    return shape;
}

enum { SGMC_TRACE_LENGTH = 64 };

/* What a chain reports at each checkpoint. */
typedef struct {
    uint64_t seed;                /* of its own random stream */
    uint64_t warmup, thin, batch; /* steps, steps and rows, as chosen */
    uint64_t gradients;           /* evaluations, warm-up included */
    uint64_t moment_count;        /* kept draws, or SWAG's snapshots */
    double step_size, seconds;
    double trace[SGMC_TRACE_LENGTH]; /* energy at even intervals through warm-up */
    double noise_sd, noise_anisotropy, noise_tail_index; /* see gradients/noise.h */
} sgmc_chain_report;

/* Arrays that a chain sends at each checkpoint; its deviations only at the last. */
typedef enum {
    SGMC_CHAIN_MEAN,      /* double [layout.size] */
    SGMC_CHAIN_VARIANCE,  /* double [layout.size], dividing by moment_count - 1 (0 for one draw) */
    SGMC_CHAIN_DEVIATION, /* layout.element [layout.size]: one of deviation_count */
    SGMC_CHAIN_STEIN,     /* double [SGMC_STEIN_COUNT][direction_count] */
} sgmc_chain_array;

/* Means over a chain's kept draws in whitened directions z, with g = grad U / temperature, and
 * their standard errors by batch means (NaN where the chain is too short for them). */
typedef enum {
    SGMC_STEIN_GRADIENT, /* g, which should be 0; in posterior sds, the error of the mean */
    SGMC_STEIN_GRADIENT_ERROR,
    SGMC_STEIN_SPREAD, /* z g, which should be 1; near the ratio of variances */
    SGMC_STEIN_SPREAD_ERROR,
    SGMC_STEIN_COUNT
} sgmc_stein_stat;

#endif
