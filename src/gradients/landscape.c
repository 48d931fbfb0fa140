#include "gradients/landscape.h"

#include "data/shards.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* After the gradient in `sums`. */
enum { LOG_LIKELIHOOD, FAILURES, EXTRA_SUMS };

sgmc_landscape sgmc_landscape_create(sgmc_instance *instance, sgmc_pool *pool) {
    const size_t count = instance->constraints.count;
    return (sgmc_landscape){
        instance,
        instance->constraints.size,
        .theta = SGMC_TAKE(pool, double, count),
        .notes = SGMC_TAKE(pool, double, 2 * count),
        .sums = SGMC_TAKE(pool, double, count + EXTRA_SUMS),
        .places = SGMC_TAKE(pool, size_t, SGMC_MIN(instance->chunk, instance->data->rows))};
}

static double add_rows(const sgmc_landscape *e, sgmc_rows rows) {
    return rows.weight * sgmc_instance_batch(e->instance, e->theta, rows.count,
                                             (const int64_t *)rows.places, -rows.weight, e->sums);
}

/* A row at random from each stretch, since a table's order may well be periodic. */
static double add_stride(const sgmc_landscape *e, size_t stride) {
    const sgmc_data *data = e->instance->data;
    const size_t all = stride == 1 ? sgmc_data_held(data) : data->rows / stride;
    double sum = 0;
    for (size_t done = 0; done < all && isfinite(sum); done += e->instance->chunk) {
        size_t count = SGMC_MIN(e->instance->chunk, all - done);
        for (size_t i = 0; i < count; i++)
            e->places[i] = done + i;
        for (size_t i = 0; i < count && stride > 1; i++)
            e->places[i] = e->places[i] * stride + sgmc_random_mix(e->places[i]) % stride;
        if (stride > 1)
            count = sgmc_data_own(data, count, e->places);
        sum += add_rows(e, (sgmc_rows){count, e->places, 1});
    }
    return sum;
}

/* Gives every peer the message of the first that `has` one. */
static void share_message(sgmc_instance *instance, bool has, bool failed) {
    sgmc_peers *peers = instance->data->peers;
    if (sgmc_peers_least(peers, has ? peers->index : peers->count) != peers->index)
        instance->error = (sgmc_error){""};
    sgmc_peers_complete(peers, &instance->error, sizeof instance->error);
    if (failed)
        instance->status = SGMC_FAILED;
}

static double add_likelihood(const sgmc_landscape *e, const sgmc_terms *terms) {
    sgmc_instance *instance = e->instance;
    const size_t count = instance->constraints.count;
    double *extra = e->sums + count;
    if (terms->stride == 1 && instance->plugin->total_log_likelihood)
        extra[LOG_LIKELIHOOD] = sgmc_instance_total(instance, e->theta, -1, e->sums);
    else if (terms->stride && sgmc_plugin_has_rows(instance->plugin))
        extra[LOG_LIKELIHOOD] = add_stride(e, terms->stride);
    for (size_t i = 0; i < SGMC_COUNT(terms->lists); i++)
        extra[LOG_LIKELIHOOD] += add_rows(e, terms->lists[i]);
    if (!instance->data->peers)
        return extra[LOG_LIKELIHOOD];
    extra[FAILURES] = instance->status != SGMC_OK;
    const bool own = isnan(extra[LOG_LIKELIHOOD]);
    sgmc_peers_sum(instance->data->peers, SGMC_DOUBLE, e->sums, count + EXTRA_SUMS);
    if (isnan(extra[LOG_LIKELIHOOD]))
        share_message(instance, extra[FAILURES] > 0 ? instance->status != SGMC_OK : own,
                      extra[FAILURES] > 0);
    return extra[LOG_LIKELIHOOD];
}

double sgmc_landscape_evaluate(sgmc_landscape *e, const double *x, const sgmc_terms *terms,
                               double *gradient) {
    const sgmc_constraints *constraints = &e->instance->constraints;
    const double temperature = terms->bare ? 0 : terms->temperature;
    double log_density = temperature * sgmc_constraints_apply(constraints, x, e->theta, e->notes);
    memset(e->sums, 0, (constraints->count + EXTRA_SUMS) * sizeof(double));
    const double likelihood = add_likelihood(e, terms);
    const double prior = terms->bare ? 0 : sgmc_instance_prior(e->instance, e->theta, -1, e->sums);
    sgmc_constraints_pull_back(constraints, e->theta, e->notes, e->sums, temperature, gradient);
    log_density += likelihood + prior;
    if (isfinite(log_density + cblas_dasum((int)e->size, gradient, 1)))
        return -log_density;
    /* Where one part rejects a point, the other need not be defined. */
    const bool rejected = likelihood == -INFINITY || prior == -INFINITY;
    return e->instance->status != SGMC_OK || (!rejected && isnan(likelihood + prior)) ? NAN
                                                                                      : INFINITY;
}

double sgmc_landscape_work(const sgmc_landscape *e, size_t stride) {
    const sgmc_instance *instance = e->instance;
    const sgmc_plugin_context *context = &instance->context;
    const sgmc_plugin *plugin = instance->plugin;
    sgmc_peers *peers = instance->data->peers;
    const double fixed = 200 + 20 * (double)e->size;
    const double stated = sgmc_peers_total(peers, context->work) / (double)sgmc_peers_count(peers);
    if (stated > 0)
        return fixed + stated / (double)SGMC_MAX(stride, 1);
    /* With both a total and rows, the total is a short cut; with neither, there is only a prior. */
    if (!stride || (stride == 1 && !plugin->total_log_likelihood == !sgmc_plugin_has_rows(plugin)))
        return fixed;
    const double cells = (double)(context->feature_count + context->target_count);
    return fixed + (double)instance->data->rows / (double)stride * (30 + 2 * cells);
}
