/* A posterior as samplers see it: a vector of floats, and estimates of the energy U and of its
 * gradient there. A problem is what a process's chains share; each chain has a target of its own.
 */
#ifndef SGMC_GRADIENTS_TARGET_H
#define SGMC_GRADIENTS_TARGET_H

#include "gradients/approximation.h"
#include "gradients/frame.h"
#include "gradients/shuffle.h"
#include "models/network.h"

/* What is known of a posterior before any chain starts, whatever the model. */
typedef struct {
    bool scaled;           /* a center and a scale for each coordinate: the frames apply */
    bool whitened;         /* and coordinates in which it is close to a standard normal */
    bool irregular;        /* though it may have any shape, such as a funnel's */
    bool control_variates; /* are available, */
    size_t batch;          /* with this batch, or 0 if any will do */
    bool few_rows;         /* batches would save too little: use every row */
    bool indivisible;      /* the likelihood is not a sum over rows, so there are no batches */
    double row_work;       /* multiply-adds in one row's gradient */
} sgmc_findings;

typedef struct sgmc_problem_methods sgmc_problem_methods;

typedef struct {
    const sgmc_problem_methods *methods;
    const sgmc_options *options;
    const sgmc_model *model;
    const sgmc_data *data;
    size_t size;        /* of the position, which need not be that of a draw */
    size_t verbatim;    /* its first coordinates, which a draw shows as they are */
    sgmc_priors priors; /* a regression's */
    sgmc_fit fit;       /* likewise; filled by methods->fit */
    sgmc_prior prior;   /* a network's --prior */
    double *point;      /* a settled model's draw */

    sgmc_instance *instance;          /* a density's code, */
    sgmc_approximation approximation; /* and its fit */

    /* Chosen by the sampler, before any target is made. */
    size_t batch;
    int gradient;          /* if it is scaled: an SGMC_GRADIENT_ value */
    sgmc_frame_kind frame; /* likewise */
    bool checked;          /* likewise: Stein's identities are checked at each draw */
    bool jumps;            /* a density's: the target's `jump` is used */
    size_t expanded;       /* a density's: see sgmc_problem_expand */
    bool sampled_scales;   /* a network's: its prior scales are sampled too */
    bool decays;           /* the prior is weight decay, */
    double decay;          /* of this precision */
    float dropout;         /* a network's: the chance that a hidden unit is silent in a row */
    bool spread;           /* a network's: evaluate_spread is used */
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
    /* If it is scaled: divides the variance of the estimates by `factor`. Call next_batch before
     * using them. */
    void (*grow_batch)(sgmc_target *target, double factor);
    /* If the problem jumps: a Metropolis move to the same position in another mode's frame, from
     * `energy`. True if it moved. */
    bool (*jump)(sgmc_target *target, sgmc_random *random, const float *position,
                 double temperature, double energy);
    /* With sampled scales: draws them, given the position. */
    void (*draw_scales)(sgmc_target *target, sgmc_random *random, const float *position);
    /* Optional. The inverse of `export`. False when out of memory. */
    bool (*import)(sgmc_target *target, const void *draw, float *position);
    /* Optional. As `evaluate`, for the mean energy under independent normals. The gradient in the
     * variances comes in pieces whose offsets run from `size` on. */
    double (*evaluate_spread)(sgmc_target *target, const float *means, const float *variances,
                              sgmc_sink *sink, void *context);
    /* Optional. Recomputes, in an average of draws, what follows from the other parameters. */
    void (*settle)(sgmc_target *target, double *mean);
} sgmc_target_methods;

struct sgmc_target {
    const sgmc_target_methods *methods;
    const sgmc_problem *problem;
    size_t size;
    size_t batch;          /* the rows that an estimate stands on */
    uint64_t gradients;    /* evaluations so far */
    const char *failure;   /* why the last energy was not finite, if the target knows */
    bool broken;           /* and no later one will be: the model has reported an error */
    float blur;            /* a network's: the sd of noise that next_batch adds to the features */
    sgmc_shuffle *shuffle; /* that deals the batches, if one does */
    /* Coordinates that should stay at zero until the rest have found the data. */
    size_t late_offset, late_count;
};

/* The results of a fit: a structure that other processes copy, but for its pool, and the arrays
 * that it points to, which they share. */
enum { SGMC_MOST_FIT_ARRAYS = 16 };
typedef struct {
    void *structure;
    size_t size;
    sgmc_pool *pool;
    size_t array_count;
    sgmc_movable arrays[SGMC_MOST_FIT_ARRAYS];
} sgmc_fitted;

/* One table for each form of model. */
struct sgmc_problem_methods {
    /* Reads the priors, and sets the size and the parts. */
    sgmc_status (*create)(sgmc_problem *problem, sgmc_error *error);
    /* Optional, together: work on the data that one process does for its node, and its results. */
    sgmc_status (*fit)(sgmc_problem *problem, const sgmc_listener *listener, sgmc_error *error);
    sgmc_fitted (*fitted)(sgmc_problem *problem);
    sgmc_findings (*findings)(const sgmc_problem *problem);
    double (*width)(const sgmc_problem *problem); /* if it is scaled */
    sgmc_target *(*create_target)(const sgmc_problem *problem, sgmc_pool *pool);
    void (*release)(sgmc_problem *problem); /* optional */
};
extern const sgmc_problem_methods sgmc_regression_problem, sgmc_network_problem,
    sgmc_density_problem, sgmc_point_problem;

/* For `create`: makes room for the parts' labels and sizes. */
sgmc_status sgmc_problem_reserve_parts(sgmc_problem *problem, size_t count, sgmc_error *error);

/* Turns to the expanded frame, if the model has a simplex. Returns how many coordinates, which are
 * the first, are then parts of one; or 0. */
size_t sgmc_problem_expand(sgmc_problem *problem);

/* Call it after the fit. */
sgmc_findings sgmc_problem_findings(const sgmc_problem *problem);

/* Lives in `pool`, and is null when out of memory. */
sgmc_target *sgmc_target_create(const sgmc_problem *problem, sgmc_pool *pool);

/* The whole energy, with its whole gradient[size], on the current batch. */
double sgmc_target_gradient(sgmc_target *target, const float *position, double temperature,
                            float *gradient);

/* A scaled problem's largest posterior sd along any coordinate of its frame. */
double sgmc_problem_width(const sgmc_problem *problem);

#endif
