/* Stochastic-gradient Riemannian Langevin dynamics (Patterson and Teh, 2013). A simplex is positive
 * numbers over their sum, and each of those moves by
 * theta <- |theta + h (T - theta dU/dtheta) + sqrt(2 h T theta) z|. Other coordinates take SGLD's
 * step. Mirroring is biased within a few steps of zero, where small counts keep a chain; so without
 * --step-size those take the exact transition of the square-root diffusion (Baker et al., 2018). */
#include "samplers/langevin.h"

#include <math.h>

enum { NOISE };
/* In the expanded frame's units. Each adds about half a percent to an sd. */
static const double usual_step = 0.02, most_heat = 0.02;
/* Below this many times h T, a coordinate is near zero. */
static const float near_zero = 20;

static double draw_gamma(sgmc_random *random, double shape) {
    if (shape >= 1)
        return sgmc_random_gamma(random, shape);
    return sgmc_random_gamma(random, shape + 1) * pow(sgmc_random_uniform(random), 1 / shape);
}

/* For a small mean. */
static double draw_poisson(sgmc_random *random, double mean) {
    const double least = exp(-mean);
    double count = 0, product = sgmc_random_uniform(random);
    while (product > least) {
        product *= sgmc_random_uniform(random);
        count++;
    }
    return count;
}

/* Under the drift `inflow` - theta, with the inflow held, as for a Dirichlet it nearly is. */
static float diffuse(sgmc_walker *w, double theta, double inflow) {
    const double temperature = w->moment.temperature, scale = -expm1(-w->step_size) * temperature;
    const double jumps = draw_poisson(&w->random, theta * exp(-w->step_size) / scale);
    return (float)(scale * draw_gamma(&w->random, inflow / temperature + jumps));
}

static void move_simplexes(sgmc_walker *w, size_t count, const float *restrict gradient) {
    const float step = (float)w->step_size, temperature = (float)w->moment.temperature;
    const float spread = 2 * step * temperature;
    float *restrict theta = w->position, *restrict next = w->vectors[NOISE];
    w->updates->normals(&w->random, count, next);
    for (size_t i = 0; i < count; i++)
        next[i] = fabsf(theta[i] + step * (temperature - theta[i] * gradient[i]) +
                        sqrtf(spread * theta[i]) * next[i]);
    const float near = w->target->problem->options->step_size.given ? 0 : near_zero * spread / 2;
    for (size_t i = 0; i < count; i++) {
        const float inflow = temperature - theta[i] * gradient[i] + theta[i];
        w->sums[0].virial += theta[i] * gradient[i];
        if (theta[i] < near && inflow > 0)
            next[i] = diffuse(w, theta[i], inflow);
        theta[i] = next[i] < SGMC_LEAST_EXPANDED ? SGMC_LEAST_EXPANDED : next[i];
    }
}

static void apply(void *context, const sgmc_piece *whole) {
    sgmc_walker *w = context;
    const size_t expanded = w->target->problem->expanded;
    const sgmc_piece rest = {expanded, whole->count - expanded,
                             .gradient = whole->gradient + expanded};
    move_simplexes(w, expanded, whole->gradient);
    if (rest.count)
        w->updates->langevin(&rest, (float)w->step_size,
                             (float)sqrt(2 * w->step_size * w->moment.temperature), &w->random,
                             w->position, w->sums);
}

/* A plain batch's gradient has about the variance of the curvature times rows / batch. */
static double choose_step(const sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    const double noise = problem->gradient == SGMC_GRADIENT_PLAIN
                             ? sgmc_steps_per_epoch(problem) / w->moment.temperature
                             : 0;
    return fmin(usual_step, most_heat / noise) / problem->approximation.sharpest_in_units;
}

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    (void)rescaling;
    sgmc_course *course = w->state;
    if (course->tuning)
        course->step_size = choose_step(w);
    w->step_size = course->step_size * w->moment.factor;
    w->energy =
        w->target->methods->evaluate(w->target, w->position, w->moment.temperature, apply, w);
}

static const sgmc_dynamics dynamics = {.vectors = 1, .move = move, .memory = sgmc_langevin_memory};

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    if (problem->options->precondition)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler sgrld has a metric of its own; drop --precondition");
    SGMC_TRY(sgmc_dynamics_plan(problem, recipe, error));
    if (!sgmc_problem_expand(problem))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler sgrld is for models with a simplex, such as dirichlet; use "
                         "sgld for this one");
    return SGMC_OK;
}

const sgmc_sampler_kind sgmc_sgrld = {
    .name = "sgrld",
    .summary = "Riemannian Langevin dynamics, for proportions on a simplex",
    .traits = SGMC_MINIBATCH_TRAITS,
    .state_size = sizeof(sgmc_course),
    .dynamics = &dynamics,
    .plan = plan,
    .step = sgmc_dynamics_step,
};
