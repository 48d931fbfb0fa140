/* Stochastic weight averaging (Izmailov et al., 2018): the mean of an optimiser's late iterates.
 * With a cyclical rate it takes several from each cycle (fast-SWA; Athiwaratkun et al., 2019). A
 * draw is the mean so far, and the last is the whole mean. */
#include "samplers/average.h"

#include <string.h>

enum { SNAPSHOTS = 100 };

typedef struct {
    sgmc_descent descent;
    bool displaced; /* a draw has taken the position's place, which waits in the last vector */
} state;

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    sgmc_schedule *schedule = &recipe->schedule;
    const uint64_t draws = schedule->draws = SGMC_OR(problem->options->draws, 1);
    SGMC_TRY(sgmc_average_plan(problem, recipe, (sgmc_average_defaults){0.75, 1, SNAPSHOTS, draws},
                               error));
    if (draws == 1)
        return SGMC_OK;
    sgmc_schedule_set_thin(schedule, recipe->average.count / draws * recipe->average.every);
    schedule->length = SGMC_MIN(schedule->length, schedule->warmup);
    schedule->warmup -= schedule->length;
    recipe->vectors++;
    return SGMC_OK;
}

static void step(sgmc_walker *w) {
    state *s = w->state;
    if (s->displaced)
        memcpy(w->position, w->vectors[w->recipe->vectors - 1], w->target->size * sizeof(float));
    s->displaced = false;
    sgmc_average_step(w);
}

static void draw(sgmc_walker *w) {
    state *s = w->state;
    s->displaced = w->step < sgmc_schedule_total(&w->schedule);
    if (s->displaced)
        memcpy(w->vectors[w->recipe->vectors - 1], w->position, w->target->size * sizeof(float));
    for (size_t i = 0; i < w->target->size; i++)
        w->position[i] = (float)sgmc_average_mean(w, i);
}

const sgmc_sampler_kind sgmc_swa = {
    .name = "swa",
    .summary = "the average of SGD's late iterates: one set of weights for each chain",
    .traits = SGMC_AVERAGE_TRAITS,
    .averages = true,
    .state_size = sizeof(state),
    .plan = plan,
    .step = step,
    .draw = draw,
};
