/* A posterior as samplers see it: a vector of floats, and estimates of the energy U and of its
 * gradient there. A problem is what a process's chains share; each chain has a target of its own.
 */
#ifndef SGMC_GRADIENTS_TARGET_H
#define SGMC_GRADIENTS_TARGET_H

#include "gradients/frame.h"
#include "models/network.h"

typedef struct {
    const sgmc_options *options;
    const sgmc_model *model;
    const sgmc_data *data;
    size_t size;        /* of the position, which need not be that of a draw */
    sgmc_priors priors; /* a regression's */
    sgmc_fit fit;       /* likewise; the caller fills it */
    sgmc_prior prior;   /* a network's --prior */

    /* Chosen by the sampler, before any target is made. */
    size_t batch;
    int gradient;          /* a regression's: an SGMC_GRADIENT_ value */
    sgmc_frame_kind frame; /* likewise */
    bool checked;          /* likewise: Stein's identities are checked at each draw */
    bool sampled_scales;   /* a network's: its prior scales are sampled too */
    bool decays;           /* the prior is weight decay, */
    double decay;          /* of this precision */
    size_t probe_count;

    sgmc_axis parts; /* groups of coordinates, each with its own temperatures */
    size_t *part_sizes;
    sgmc_pool pool;
} sgmc_problem;

/* Reads the priors. Release the problem even on failure. */
sgmc_status sgmc_problem_create(const sgmc_options *options, const sgmc_model *model,
                                const sgmc_data *data, sgmc_problem *problem, sgmc_error *error);
void sgmc_problem_release(sgmc_problem *problem);

/* What a kept draw shows beside its parameters. */
typedef struct {
    double *probe;          /* [probe_count] */
    double *probe_noise;    /* one number; see SGMC_STAT_PROBE_NOISE */
    double *rms, *prior_sd; /* [parts]; left alone where they do not apply */
} sgmc_digest;

typedef struct sgmc_target sgmc_target;

typedef struct {
    void (*start)(sgmc_target *target, sgmc_random *random, float *position);
    /* False if the estimates are exact, and so have not changed. */
    bool (*next_batch)(sgmc_target *target, sgmc_random *random);
    /* Hands the gradient on the current batch to `sink`, which may move the position. Returns the
     * energy. Both leave out the normal prior that each piece names. */
    double (*evaluate)(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context);
    /* The position in the model's layout. With a digest, it spoils the current batch. */
    void (*export)(sgmc_target *target, const float *position, void *draw,
                   const sgmc_digest *digest);

    /* If the problem is checked: the position and a nearly exact gradient, in units of sds. */
    void (*assess)(sgmc_target *target, sgmc_random *random, const float *position,
                   double temperature, double *z, double *gradient);
    /* Regressions: divides the variance of the estimates by `factor`. Call next_batch before using
     * them. */
    void (*grow_batch)(sgmc_target *target, double factor);
    /* With sampled scales: draws them, given the position. */
    void (*draw_scales)(sgmc_target *target, sgmc_random *random, const float *position);
} sgmc_target_methods;

struct sgmc_target {
    const sgmc_target_methods *methods;
    const sgmc_problem *problem;
    size_t size;
    size_t batch;        /* the rows that an estimate stands on */
    uint64_t gradients;  /* evaluations so far */
    const char *failure; /* why the last energy was not finite, if the target knows */
    float blur;          /* a network's: the sd of noise that next_batch adds to the features */
    /* Coordinates that should stay at zero until the rest have found the data. */
    size_t late_offset, late_count;
};

/* Each lives in `pool`, and is null when out of memory. */
sgmc_target *sgmc_target_create(const sgmc_problem *problem, sgmc_pool *pool);
sgmc_target *sgmc_regression_target_create(const sgmc_problem *problem, sgmc_pool *pool);
sgmc_target *sgmc_network_target_create(const sgmc_problem *problem, sgmc_pool *pool);

/* The whole energy, with its whole gradient[size], on the current batch. */
double sgmc_target_gradient(sgmc_target *target, const float *position, double temperature,
                            float *gradient);

/* A regression's largest posterior sd along any coordinate of its frame. */
double sgmc_problem_width(const sgmc_problem *problem);

#endif
