/* Mean-field variational inference (Blundell et al., 2015): an independent normal for each
 * coordinate. The position holds the means, and the optimiser minimises the mean energy less the
 * entropy, which is the KL divergence from the posterior up to a constant. */
#include "samplers/descent.h"

#include <math.h>
#include <string.h>

/* After the optimiser's memory of the means and of the log sds. A network needs the first two. */
enum { LOG_SDS, VARIANCES, SPREAD_VECTORS, NOISE = SPREAD_VECTORS, POINT, AHEAD, BEHIND, VECTORS };

/* Of a weight, times its fan-in. */
static const float most_table_variance = 0.05F, most_image_variance = 2;

static float *own(const sgmc_walker *w, size_t which) {
    return w->vectors[2 * sgmc_descent_vectors(w->recipe) + which];
}

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    if (options->optimizer == SGMC_OPTIMIZER_ADAMW)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "vi has its prior in its loss, which adamw would leave out; use adam");
    problem->spread = problem->model->network != NULL;
    if (problem->spread && options->prior &&
        (problem->prior.kind != SGMC_NORMAL || problem->prior.location != 0))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "vi on a network needs a prior of the form normal(0,s); change --prior, "
                         "or use --sampler auto");
    SGMC_TRY(sgmc_descent_plan(problem, recipe, SGMC_OPTIMIZER_ADAM, error));
    /* Whitening would make the family a different one. */
    if (problem->frame == SGMC_FRAME_WHITE)
        problem->frame = SGMC_FRAME_DIAGONAL;
    recipe->vectors = 2 * recipe->vectors + (problem->spread ? SPREAD_VECTORS : VECTORS);
    return sgmc_descent_plan_steps(problem, recipe, SGMC_SCHEDULE_POLYNOMIAL,
                                   SGMC_SCHEDULE_CYCLICAL, error);
}

/* Narrow, so that the means find the data before the noise can hide it. */
static void start(sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    const bool in_sds = problem->frame == SGMC_FRAME_DIAGONAL;
    const float log_sd = in_sds ? -0.5F : (float)(-2 - 0.5 * log((double)problem->data->rows));
    float *log_sds = own(w, LOG_SDS);
    for (size_t i = 0; i < w->target->size; i++)
        log_sds[i] = log_sd;
    problem->model->kernels->hidden->variances(w->target->size, INFINITY, log_sds,
                                               own(w, VARIANCES));
    if (!problem->spread && !problem->options->init_from)
        memset(w->position, 0, w->target->size * sizeof(float));
}

/* Left free, a network's sds grow to the prior's, which silences its units one by one: on a few
 * dozen rows the best fit is a constant. Under the default prior they are bounded. */
static float most_log_sd(const sgmc_problem *problem, size_t part) {
    const sgmc_network *net = problem->model->network;
    if (!net || problem->options->prior || problem->decays || part + 1 >= 2 * net->depth)
        return INFINITY;
    const size_t fan = net->layers[part / 2].in;
    return 0.5F * logf((net->images ? most_image_variance : most_table_variance) / (float)fan);
}

/* Moves log sds by their gradient, which lies in their variances' place, and restores those. */
static void move_log_sds(sgmc_walker *w, size_t offset, size_t count, size_t part) {
    float *log_sds = own(w, LOG_SDS), *variances = own(w, VARIANCES) + offset;
    sgmc_descent_move(w, &(sgmc_piece){offset, count, variances, .part = part}, w->step_size,
                      w->vectors + sgmc_descent_vectors(w->recipe), log_sds);
    w->target->problem->model->kernels->hidden->variances(
        count, most_log_sd(w->target->problem, part), log_sds + offset, variances);
}

/* The KL divergence from a normal prior is in closed form: the optimiser adds the means' share of
 * it, and the kernel that of the variances. */
static void take_piece(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    if (piece->offset < w->target->size) {
        sgmc_descent_sink(w, piece);
        return;
    }
    sgmc_piece spread = *piece;
    spread.offset -= w->target->size;
    w->energy += w->target->problem->model->kernels->hidden->spread_gradient(
        &spread, own(w, LOG_SDS), own(w, VARIANCES));
    move_log_sds(w, spread.offset, spread.count, spread.part);
}

static double gradient_at(sgmc_walker *w, float side, float *gradient) {
    const float *z = own(w, NOISE), *variances = own(w, VARIANCES);
    float *point = own(w, POINT);
    for (size_t i = 0; i < w->target->size; i++)
        point[i] = w->position[i] + side * sqrtf(variances[i]) * z[i];
    return sgmc_target_gradient(w->target, point, 1, gradient);
}

/* For any model: two opposite draws on one batch, which cancel the noise of the means' gradient to
 * first order. The entropy's gradient, 1, is estimated by z^2, which cancels each coordinate's own
 * share of the noise in its log sd (Roeder et al., 2017). */
static void step_by_draws(sgmc_walker *w) {
    const size_t size = w->target->size;
    float *z = own(w, NOISE), *ahead = own(w, AHEAD), *behind = own(w, BEHIND);
    float *variances = own(w, VARIANCES);
    const float *log_sds = own(w, LOG_SDS);
    w->updates->normals(&w->random, size, z);
    w->energy = gradient_at(w, 1, ahead) / 2;
    w->energy += gradient_at(w, -1, behind) / 2;
    for (size_t i = 0; i < size; i++) {
        variances[i] = (sqrtf(variances[i]) * (ahead[i] - behind[i]) / 2 - z[i]) * z[i];
        ahead[i] = (ahead[i] + behind[i]) / 2;
        w->energy -= log_sds[i];
    }
    sgmc_descent_sink(w, &(sgmc_piece){0, size, ahead, .part = 0});
    move_log_sds(w, 0, size, 0);
}

static void step(sgmc_walker *w) {
    sgmc_target *target = w->target;
    if (w->step == 0)
        start(w);
    sgmc_descent_begin(w, sgmc_descent_factor(w));
    if (!target->problem->spread) {
        step_by_draws(w);
        return;
    }
    w->energy = 0;
    const double loss =
        target->methods->evaluate_spread(target, w->position, own(w, VARIANCES), take_piece, w);
    w->energy += loss;
    sgmc_walker_hold_late(w, w->vectors[0]);
}

/* After the last step the optimiser's first vector is free, and keeps the means. */
static void draw(sgmc_walker *w) {
    float *means = w->vectors[0];
    const float *variances = own(w, VARIANCES);
    if (!w->moment_count)
        memcpy(means, w->position, w->target->size * sizeof(float));
    w->updates->normals(&w->random, w->target->size, w->position);
    for (size_t i = 0; i < w->target->size; i++)
        w->position[i] = means[i] + sqrtf(variances[i]) * w->position[i];
}

const sgmc_sampler_kind sgmc_vi = {
    .name = "vi",
    .summary = "mean-field variational inference: independent normals",
    .traits = SGMC_DESCENT_TRAITS | SGMC_HAS_PRIOR,
    .state_size = sizeof(sgmc_descent),
    .plan = plan,
    .step = step,
    .draw = draw,
};
