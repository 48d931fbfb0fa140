#include "gradients/svrg.h"

#include <cblas.h>
#include <string.h>

typedef struct {
    sgmc_target_methods methods; /* first, so that the target's pointer to them leads here */
    const sgmc_target_methods *plain;
    sgmc_problem plain_problem, whole_problem;
    sgmc_target *whole;
    uint64_t every;
    float *anchor, *anchor_gradient; /* [size] */
    struct {
        double energy, temperature;
    } at_anchor;
    /* Of the evaluation under way. */
    float *estimate; /* [size] */
    const float *position;
    double tilt; /* the energy whose gradient is the correction */
    sgmc_sink *sink;
    void *context;
} svrg;

static svrg *svrg_of(const sgmc_target *target) {
    return (svrg *)target->methods;
}

static void keep_gradient(void *context, const sgmc_piece *piece) {
    memcpy(((svrg *)context)->anchor_gradient + piece->offset, piece->gradient,
           piece->count * sizeof(float));
}

void sgmc_svrg_follow(sgmc_target *target, uint64_t step, sgmc_random *random,
                      const float *position, double temperature) {
    svrg *s = svrg_of(target);
    if (step % s->every)
        return;
    memcpy(s->anchor, position, target->size * sizeof(float));
    s->whole->methods->next_batch(s->whole, random);
    s->at_anchor.temperature = temperature;
    s->at_anchor.energy =
        s->whole->methods->evaluate(s->whole, position, temperature, keep_gradient, s);
    target->gradients++;
    if (s->whole->failure)
        target->failure = s->whole->failure;
}

static void find_correction(void *context, const sgmc_piece *piece) {
    svrg *s = context;
    const int count = (int)piece->count;
    float *correction = s->estimate + piece->offset;
    cblas_scopy(count, s->anchor_gradient + piece->offset, 1, correction, 1);
    cblas_saxpy(count, -1, piece->gradient, 1, correction, 1);
    s->tilt += cblas_sdot(count, correction, 1, s->position + piece->offset, 1) -
               cblas_sdot(count, correction, 1, s->anchor + piece->offset, 1);
}

static void correct(void *context, const sgmc_piece *plain) {
    svrg *s = context;
    sgmc_piece piece = *plain;
    cblas_saxpy((int)piece.count, 1, plain->gradient, 1, s->estimate + piece.offset, 1);
    piece.gradient = s->estimate + piece.offset;
    s->sink(s->context, &piece);
}

static double evaluate(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context) {
    svrg *s = svrg_of(target);
    s->position = position;
    s->tilt = 0;
    s->sink = sink;
    s->context = context;
    const double then =
        s->plain->evaluate(target, s->anchor, s->at_anchor.temperature, find_correction, s);
    const double now = s->plain->evaluate(target, position, temperature, correct, s);
    return now - then + s->at_anchor.energy + s->tilt;
}

sgmc_target *sgmc_svrg_create(const sgmc_problem *problem, sgmc_pool *pool) {
    const size_t rows = problem->data->rows;
    svrg *s = SGMC_TAKE(pool, svrg, 1);
    if (!s)
        return NULL;
    *s = (svrg){.plain_problem = *problem,
                .whole_problem = *problem,
                .every = SGMC_OR(problem->options->svrg_every,
                                 (rows + problem->batch - 1) / problem->batch),
                .anchor = SGMC_TAKE_KEPT(pool, float, problem->size),
                .anchor_gradient = SGMC_TAKE_KEPT(pool, float, problem->size),
                .estimate = SGMC_TAKE(pool, float, problem->size)};
    SGMC_KEEP(pool, s->at_anchor);
    s->plain_problem.gradient = SGMC_GRADIENT_PLAIN;
    s->whole_problem.gradient = SGMC_GRADIENT_FULL;
    s->whole_problem.batch = rows;
    s->whole = sgmc_target_create(&s->whole_problem, pool);
    sgmc_target *target = sgmc_target_create(&s->plain_problem, pool);
    if (pool->failed)
        return NULL;
    s->plain = target->methods;
    s->methods = *s->plain;
    s->methods.evaluate = evaluate;
    target->methods = &s->methods;
    return target;
}
