/* Monte Carlo dropout (Gal and Ghahramani, 2016). Training gives each row its own mask on the
 * hidden units. A draw is one mask, applied to the weights that leave those units. */
#include "samplers/descent.h"

#include <string.h>

static const double table_rate = 0.005, image_rate = 0.2;

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const sgmc_network *net = problem->model->network;
    if (!net)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler dropout silences hidden units, and --model %s has none; use "
                         "mlp, or --sampler vi",
                         problem->options->model);
    problem->dropout =
        (float)SGMC_OR(problem->options->dropout_rate, net->images ? image_rate : table_rate);
    SGMC_TRY(sgmc_descent_plan(problem, recipe, SGMC_OPTIMIZER_ADAM, error));
    return sgmc_descent_plan_steps(problem, recipe, SGMC_SCHEDULE_POLYNOMIAL,
                                   SGMC_SCHEDULE_CYCLICAL, error);
}

/* After the last step the optimiser's first vector is free, and keeps the weights. */
static void draw(sgmc_walker *w) {
    const sgmc_problem *problem = w->target->problem;
    const sgmc_network *net = problem->model->network;
    const size_t bytes = w->target->size * sizeof(float);
    float *weights = w->vectors[0];
    if (!w->moment_count)
        memcpy(weights, w->position, bytes);
    for (const sgmc_layer *layer = net->layers + 1; layer < net->layers + net->depth; layer++) {
        /* The mask lies in the first row, which is therefore multiplied last. */
        float *mask = w->position + layer->weights;
        for (size_t j = 0; j < layer->in; j++)
            mask[j] =
                sgmc_random_uniform(&w->random) < problem->dropout ? 0 : 1 / (1 - problem->dropout);
        for (size_t i = layer->out; i-- > 0;)
            for (size_t j = 0, at = layer->weights + i * layer->in; j < layer->in; j++, at++)
                w->position[at] = mask[j] * weights[at];
    }
}

const sgmc_sampler_kind sgmc_dropout = {
    .name = "dropout",
    .summary = "Monte Carlo dropout, for networks",
    .traits = SGMC_DESCENT_TRAITS | SGMC_HAS_DROPOUT | SGMC_HAS_BATCH_NORM,
    .state_size = sizeof(sgmc_descent),
    .plan = plan,
    .step = sgmc_descent_scheduled_step,
    .draw = draw,
};
