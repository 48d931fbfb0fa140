/* What every sampler's step is wrapped in. */
#include "samplers/sampler.h"

#include "core/moments.h"
#include "gradients/svrg.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static void keep_scalars(sgmc_walker *walker) {
    sgmc_pool *pool = &walker->pool;
    SGMC_KEEP(pool, walker->schedule);
    SGMC_KEEP(pool, walker->random);
    SGMC_KEEP(pool, walker->step);
    SGMC_KEEP(pool, walker->moment);
    SGMC_KEEP(pool, walker->step_size);
    SGMC_KEEP(pool, walker->energy);
    SGMC_KEEP(pool, walker->snapshot);
    SGMC_KEEP(pool, walker->moment_count);
    sgmc_pool_keep(pool, &walker->tally, offsetof(sgmc_tally, parts));
    if (!walker->target)
        return;
    SGMC_KEEP(pool, walker->target->batch);
    SGMC_KEEP(pool, walker->target->gradients);
    SGMC_KEEP(pool, walker->target->blur);
}

sgmc_status sgmc_walker_create(const sgmc_problem *problem, const sgmc_recipe *recipe,
                               uint64_t seed, sgmc_walker *walker, sgmc_error *error) {
    const size_t size = problem->size;
    *walker = (sgmc_walker){.recipe = recipe,
                            .updates = problem->model->kernels->updates,
                            .schedule = recipe->schedule};
    sgmc_pool *pool = &walker->pool;
    walker->target = problem->gradient == SGMC_GRADIENT_SVRG ? sgmc_svrg_create(problem, pool)
                                                             : sgmc_target_create(problem, pool);
    walker->position = SGMC_TAKE_KEPT(pool, float, size);
    walker->state = sgmc_pool_take_kept(pool, 1, recipe->kind->state_size + recipe->extra_state);
    walker->sums = SGMC_TAKE(pool, sgmc_sums, problem->parts.length);
    walker->tally.parts = SGMC_TAKE_KEPT(pool, sgmc_sums, problem->parts.length);
    const size_t moments =
        recipe->kind->averages ? sgmc_moment_index(problem, size) : problem->model->layout.size;
    walker->mean = SGMC_TAKE_KEPT(pool, double, moments);
    walker->squares = SGMC_TAKE_KEPT(pool, double, moments);
    walker->vectors = SGMC_TAKE(pool, float *, recipe->vectors);
    for (size_t i = 0; i < recipe->vectors && !pool->failed; i++)
        walker->vectors[i] = SGMC_TAKE_KEPT(pool, float, size);
    keep_scalars(walker);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_random_start(&walker->random, seed);
    walker->target->methods->start(walker->target, &walker->random, walker->position);
    return SGMC_OK;
}

bool sgmc_walker_step(sgmc_walker *walker) {
    const size_t parts = walker->target->problem->parts.length;
    memset(walker->sums, 0, parts * sizeof(sgmc_sums));
    walker->moment = sgmc_schedule_at(&walker->schedule, walker->step);
    if (walker->target->problem->options->gradient == SGMC_GRADIENT_SVRG)
        sgmc_svrg_follow(walker->target, walker->step, &walker->random, walker->position,
                         walker->moment.temperature);
    walker->recipe->kind->step(walker);
    walker->step++;
    walker->tally.steps++;
    double virial = 0;
    for (size_t i = 0; i < parts; i++) {
        walker->energy += 0.5 * walker->sums[i].prior;
        virial += walker->sums[i].virial;
        walker->tally.parts[i].virial += walker->sums[i].virial;
        walker->tally.parts[i].kinetic += walker->sums[i].kinetic;
    }
    /* The virial takes in every coordinate and every component of the gradient. */
    return isfinite(walker->energy + virial);
}

void sgmc_walker_hold_late(sgmc_walker *walker, float *momentum) {
    const sgmc_target *target = walker->target;
    /* The optimising methods count from the whole run, so that they all take the same steps. */
    const uint64_t until = walker->recipe->kind->traits & SGMC_HAS_OPTIMISER
                               ? sgmc_schedule_total(&walker->schedule) / 4
                               : walker->schedule.warmup / 2;
    if (walker->step >= until || target->problem->options->init_from)
        return;
    memset(walker->position + target->late_offset, 0, target->late_count * sizeof(float));
    if (momentum)
        memset(momentum + target->late_offset, 0, target->late_count * sizeof(float));
}

void sgmc_walker_add_to_moments(sgmc_walker *walker, const void *draw) {
    const sgmc_problem *problem = walker->target->problem;
    const sgmc_layout *layout = &problem->model->layout;
    sgmc_moments_add(layout->size, ++walker->moment_count, layout->element, draw, walker->mean,
                     walker->squares);
    if (walker->recipe->kind->averages)
        sgmc_moments_add(problem->size - problem->verbatim, walker->moment_count, SGMC_FLOAT,
                         walker->position + problem->verbatim, walker->mean + layout->size,
                         walker->squares + layout->size);
}

void sgmc_walker_deal(const sgmc_walker *w, const float *gradient, sgmc_sink *sink, void *context) {
    const sgmc_problem *problem = w->target->problem;
    for (size_t part = 0, first = 0; part < problem->parts.length;
         first += problem->part_sizes[part++])
        sink(context,
             &(sgmc_piece){first, problem->part_sizes[part], gradient + first, .part = part});
}

static void add_sums(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    const int count = (int)piece->count;
    w->sums[piece->part].virial +=
        cblas_dsdot(count, piece->gradient, 1, w->position + piece->offset, 1);
    w->sums[piece->part].squares += cblas_dsdot(count, piece->gradient, 1, piece->gradient, 1);
}

void sgmc_walker_add_sums(sgmc_walker *walker, const float *gradient) {
    sgmc_walker_deal(walker, gradient, add_sums, walker);
}

void sgmc_walker_clear_tally(sgmc_walker *walker) {
    memset(walker->tally.parts, 0, walker->target->problem->parts.length * sizeof(sgmc_sums));
    walker->tally = (sgmc_tally){.parts = walker->tally.parts};
}

void sgmc_walker_release(sgmc_walker *walker) {
    sgmc_pool_release(&walker->pool);
}
