/* A network as a target: reshuffled batches, and its priors. */
#include "data/shards.h"
#include "gradients/calibration.h"
#include "gradients/relay.h"
#include "gradients/shuffle.h"
#include "gradients/target.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The prior sd of the output biases and of log variances. */
static const double free_sd = 5;
/* Fixed prior variances, times the fan-in. The first is also where sampled scales start. */
static const double table_variance = 10, image_variance = 300;
/* A sampled precision has a Gamma(1, rate / fan-in) prior, and is at least fan-in / 25. */
static const double scale_rate = 10, variance_head_rate = 0.1, most_variance = 25;
enum { SPARSE_INPUTS = 15 };

typedef struct {
    sgmc_target base;
    const sgmc_network *net;
    sgmc_pass *pass;
    sgmc_relay *relay;       /* with peers */
    sgmc_training *training; /* with dropout or batch normalisation */
    sgmc_spread *spread;
    sgmc_calibration *calibration; /* with batch normalisation */
    uint64_t key;                  /* of the batch's masks or noise */
    sgmc_shuffle shuffle;
    size_t *rows;
    float *part_precisions; /* [parts] */
    float *precisions;      /* [size], with sampled scales */
    float *with_prior;      /* [size], for a --prior that the update rules cannot add */
    /* Of the evaluation under way. */
    const float *position;
    sgmc_sink *sink;
    void *context;
    double prior_energy;
} network_target;

static void start_layer(const sgmc_layer *layer, int init, sgmc_random *random, float *weights) {
    const double in = (double)layer->in, kept = fmin(SPARSE_INPUTS, in);
    const double variance = init == SGMC_INIT_XAVIER   ? 2 / (in + (double)layer->out)
                            : init == SGMC_INIT_HE     ? 2 / in
                            : init == SGMC_INIT_SPARSE ? 1 / kept
                                                       : 1 / in;
    double left = 0;
    for (size_t i = 0; i < layer->in * layer->out; i++) {
        if (init == SGMC_INIT_UNIFORM)
            weights[i] = (float)(2 * sgmc_random_uniform(random) - 1);
        if (init == SGMC_INIT_SPARSE) { /* selection sampling, row by row */
            const size_t column = i % layer->in;
            left = column ? left : kept;
            const bool chosen = sgmc_random_uniform(random) * (in - (double)column) < left;
            left -= chosen;
            weights[i] = chosen ? weights[i] : 0;
        }
        weights[i] *= (float)sqrt(variance);
    }
}

static void start(sgmc_target *target, sgmc_random *random, float *position) {
    const sgmc_network *net = ((network_target *)target)->net;
    for (size_t l = 0; l < net->depth; l++) {
        const sgmc_layer *layer = &net->layers[l];
        target->problem->model->kernels->updates->normals(random, layer->in * layer->out,
                                                          position + layer->weights);
        start_layer(layer, target->problem->options->init, random, position + layer->weights);
        for (size_t i = 0; i < layer->out && layer->norm; i++)
            position[layer->norm + i] =
                position[layer->norm + SGMC_NORM_VARIANCES * layer->out + i] = 1;
    }
    memset(position + target->late_offset, 0, target->late_count * sizeof(float));
}

/* Peers share one stream, but their rows must not share their noise. */
static uint64_t own_key(const network_target *t, uint64_t key) {
    return key ^ sgmc_random_mix(sgmc_peers_index(t->base.problem->data->peers));
}

static bool next_batch(sgmc_target *target, sgmc_random *random) {
    network_target *t = (network_target *)target;
    const double scale = (double)target->problem->data->rows / (double)target->batch;
    sgmc_shuffle_take(&t->shuffle, random, target->batch, t->rows);
    sgmc_pass_load_batch(t->pass, target->batch, t->rows,
                         target->problem->options->prior_only ? 0 : scale);
    if (t->training || t->spread)
        t->key = sgmc_random_bits(random);
    if (target->blur > 0) {
        sgmc_random own;
        sgmc_random_start(&own, own_key(t, sgmc_random_bits(random)));
        sgmc_pass_blur(t->pass, target->blur, &own);
    }
    return true;
}

static void add_prior(void *context, const sgmc_piece *bare) {
    network_target *t = context;
    sgmc_piece piece = {bare->offset,
                        bare->count,
                        bare->gradient,
                        t->part_precisions[bare->part],
                        t->precisions ? t->precisions + bare->offset : NULL,
                        bare->part};
    if (t->with_prior && piece.offset < t->net->noise) {
        for (size_t i = 0; i < piece.count; i++) {
            double slope = 0;
            t->prior_energy +=
                sgmc_prior_energy(&t->base.problem->prior, t->position[piece.offset + i], &slope);
            t->with_prior[i] = piece.gradient[i] + (float)slope;
        }
        piece.gradient = t->with_prior;
    }
    t->sink(t->context, &piece);
}

/* `variances` may be null. */
static double evaluate_spread(sgmc_target *target, const float *position, const float *variances,
                              sgmc_sink *sink, void *context) {
    network_target *t = (network_target *)target;
    t->position = position;
    t->sink = sink;
    t->context = context;
    t->prior_energy = 0;
    target->gradients++;
    const uint64_t key = own_key(t, t->key);
    sgmc_sink *first = t->relay ? sgmc_relay_take : add_prior;
    void *its = t->relay ? (void *)t->relay : t;
    double loss = variances ? sgmc_spread_gradient(t->spread, position, variances, key, first, its)
                  : t->training ? sgmc_training_gradient(t->training, position, key, first, its)
                                : sgmc_pass_gradient(t->pass, position, first, its);
    if (t->relay)
        loss = sgmc_relay_finish(t->relay, loss);
    return loss + t->prior_energy;
}

static double evaluate(sgmc_target *target, const float *position, double temperature,
                       sgmc_sink *sink, void *context) {
    (void)temperature;
    return evaluate_spread(target, position, NULL, sink, context);
}

/* Draws the precision of `count` weights that lie `stride` apart. */
static void draw_group(network_target *t, sgmc_random *random, size_t first, size_t count,
                       size_t stride, double rate, size_t fan) {
    double squares = 0;
    for (size_t i = first; i < first + count * stride; i += stride)
        squares += t->position[i] * t->position[i];
    const double precision =
        sgmc_random_gamma(random, 1 + 0.5 * (double)count) / (rate / (double)fan + 0.5 * squares);
    const float bounded = (float)fmax(precision, (double)fan / most_variance);
    for (size_t i = first; i < first + count * stride; i += stride)
        t->precisions[i] = bounded;
}

/* The groups: each input's weights; each later layer's; each layer's hidden biases; each output's.
 */
static void draw_scales(sgmc_target *target, sgmc_random *random, const float *position) {
    network_target *t = (network_target *)target;
    const sgmc_layer *first = t->net->layers, *last = first + t->net->depth - 1;
    t->position = position;
    for (size_t i = 0; i < first->in; i++)
        draw_group(t, random, first->weights + i, first->out, first->in, scale_rate, first->in);
    for (const sgmc_layer *layer = first; layer < last; layer++) {
        if (layer > first)
            draw_group(t, random, layer->weights, layer->in * layer->out, 1, scale_rate, layer->in);
        draw_group(t, random, layer->biases, layer->out, 1, scale_rate, layer->in);
    }
    for (size_t at = last->weights; at < last->biases; at += last->in)
        draw_group(t, random, at, last->in, 1,
                   target->late_count && at >= target->late_offset ? variance_head_rate
                                                                   : scale_rate,
                   last->in);
}

/* A probe is a training row's scaled mean, or the probability of its own class. */
static double read_probe(const network_target *t, size_t row, const float *outputs, size_t stride,
                         double *variance) {
    const sgmc_model *model = t->base.problem->model;
    if (model->family == SGMC_GAUSSIAN) {
        const size_t targets = model->schema->target_count, which = row % targets;
        *variance = t->net->variance_floors[which] + expf(t->base.late_count
                                                              ? outputs[(targets + which) * stride]
                                                              : t->position[t->net->noise + which]);
        return outputs[which * stride];
    }
    const sgmc_data *data = t->base.problem->data;
    const float own = outputs[(size_t)data->targets[sgmc_data_place(data, row)] * stride];
    double odds = 0;
    for (size_t k = 0; k < model->output_count; k++)
        odds += expf(outputs[k * stride] - own);
    *variance = (1 - 1 / odds) / odds;
    return 1 / odds;
}

static void probe(network_target *t, const float *position, const sgmc_digest *digest) {
    const sgmc_data *data = t->base.problem->data;
    const size_t total = t->base.problem->probe_count;
    double noise = 0, variance = 0;
    if (!total)
        return;
    t->position = position;
    memset(digest->probe, 0, total * sizeof(double));
    for (size_t first = 0, stride = 0; first < total; first += t->base.batch) {
        const size_t count = SGMC_MIN(total - first, t->base.batch);
        for (size_t i = 0; i < count; i++)
            t->rows[i] = (first + i) * data->rows / total;
        sgmc_pass_load_batch(t->pass, count, t->rows, 0);
        const float *outputs = sgmc_pass_forward(t->pass, position, &stride);
        for (size_t i = first; i < first + count; i++) {
            const size_t row = i * data->rows / total;
            if (!sgmc_data_holds(data, row))
                continue;
            digest->probe[i] = read_probe(t, row, outputs++, stride, &variance);
            noise += sqrt(variance) / (double)total;
        }
    }
    sgmc_peers_sum(data->peers, SGMC_DOUBLE, digest->probe, total);
    *digest->probe_noise = sgmc_peers_total(data->peers, noise);
}

static void export(sgmc_target *target, const float *position, void *draw,
                   const sgmc_digest *digest) {
    network_target *t = (network_target *)target;
    const sgmc_model *model = target->problem->model;
    memcpy(draw, position, target->size * sizeof(float));
    if (digest && t->calibration)
        sgmc_calibration_run(t->calibration, draw);
    if (digest)
        probe(t, draw, digest);
    sgmc_network_export(model, draw);
    if (!digest)
        return;
    for (size_t part = 0; part < 2 * t->net->depth; part++) {
        const sgmc_block *block = &model->layout.blocks[part];
        const float *weights = position + block->offset;
        digest->rms[part] =
            sqrt(cblas_dsdot((int)block->count, weights, 1, weights, 1) / (double)block->count);
        if (!t->precisions || part + 1 == 2 * t->net->depth)
            continue;
        double variance = 0;
        for (size_t i = 0; i < block->count; i++)
            variance += 1 / t->precisions[block->offset + i];
        digest->prior_sd[part] = sqrt(variance / (double)block->count);
    }
}

static bool import(sgmc_target *target, const void *draw, float *position) {
    memcpy(position, draw, target->size * sizeof(float));
    sgmc_network_import(target->problem->model, position);
    return true;
}

static void settle(sgmc_target *target, double *mean) {
    network_target *t = (network_target *)target;
    if (t->calibration)
        sgmc_calibration_settle(t->calibration, mean);
}

static double part_precision(const network_target *t, size_t part) {
    const sgmc_problem *problem = t->base.problem;
    if (problem->model->layout.blocks[part].offset == t->net->noise)
        return problem->decays ? 0 : 1 / (free_sd * free_sd);
    if (problem->decays)
        return problem->decay;
    if (problem->options->prior)
        return t->with_prior ? 0 : sgmc_prior_precision(&problem->prior, 0);
    if (part + 1 >= 2 * t->net->depth)
        return 1 / (free_sd * free_sd);
    const sgmc_layer *layer = &t->net->layers[part / 2];
    return (double)layer->in / (t->net->images ? image_variance : table_variance);
}

static const sgmc_target_methods methods = {start,
                                            next_batch,
                                            evaluate,
                                            export,
                                            .draw_scales = draw_scales,
                                            .import = import,
                                            .evaluate_spread = evaluate_spread,
                                            .settle = settle};

static sgmc_target *create_target(const sgmc_problem *problem, sgmc_pool *pool) {
    const sgmc_model *model = problem->model;
    const size_t size = model->layout.size;
    network_target *t = SGMC_TAKE(pool, network_target, 1);
    if (!t)
        return NULL;
    *t = (network_target){
        .base = {&methods, problem, .size = size, .batch = problem->batch},
        .net = model->network,
        .pass = sgmc_pass_create(model, problem->data,
                                 SGMC_MIN(problem->batch, sgmc_data_held(problem->data)), pool),
        .shuffle = sgmc_shuffle_create(problem->data->rows),
        .rows = SGMC_TAKE(pool, size_t, problem->batch),
        .part_precisions = SGMC_TAKE(pool, float, problem->parts.length)};
    t->base.shuffle = &t->shuffle;
    if (problem->data->peers)
        t->relay = sgmc_relay_create(problem->data->peers, size, add_prior, t, pool);
    if (problem->sampled_scales)
        t->precisions = SGMC_TAKE_KEPT(pool, float, size);
    SGMC_KEEP(pool, t->shuffle);
    if (problem->options->prior &&
        (problem->prior.kind != SGMC_NORMAL || problem->prior.location != 0))
        t->with_prior = SGMC_TAKE(pool, float, size);
    if (!pool->failed && (problem->dropout > 0 || t->net->batch_norm))
        t->training = sgmc_training_create(t->pass, problem->dropout, pool);
    if (!pool->failed && problem->spread)
        t->spread = sgmc_spread_create(t->pass, pool);
    if (t->net->batch_norm)
        t->calibration = sgmc_calibration_create(problem, t->pass, t->training, pool);
    if (pool->failed)
        return NULL;
    for (size_t part = 0; part < problem->parts.length; part++) {
        const sgmc_block *block = &model->layout.blocks[part];
        t->part_precisions[part] = (float)part_precision(t, part);
        for (size_t i = 0; i < block->count && t->precisions; i++)
            t->precisions[block->offset + i] = t->part_precisions[part];
    }
    if (t->net->likelihood == SGMC_LIKELIHOOD_HETEROSCEDASTIC) {
        const sgmc_layer *last = &t->net->layers[t->net->depth - 1];
        t->base.late_count = last->in * last->out / 2;
        t->base.late_offset = last->weights + t->base.late_count;
    }
    return &t->base;
}

static sgmc_status create_problem(sgmc_problem *problem, sgmc_error *error) {
    const sgmc_layout *layout = &problem->model->layout;
    const char *prior = problem->options->prior;
    SGMC_TRY(sgmc_problem_reserve_parts(problem, layout->block_count, error));
    for (size_t i = 0; i < layout->block_count; i++) {
        problem->parts.labels[i] = layout->blocks[i].name;
        problem->part_sizes[i] = layout->blocks[i].count;
    }
    problem->verbatim = problem->model->network->noise;
    SGMC_TRY(sgmc_prior_parse("prior", prior, false, &problem->prior, error));
    if (prior && problem->prior.kind == SGMC_FLAT)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a network's posterior is improper under --prior flat; drop it, or give "
                         "a wide normal(0,s)");
    return SGMC_OK;
}

/* Three products for each weight and row; an activation costs about thirty multiply-adds. */
static sgmc_findings list_findings(const sgmc_problem *problem) {
    const sgmc_network *net = problem->model->network;
    sgmc_findings findings = {.row_work = 3 * (double)problem->model->layout.size};
    for (size_t l = 0; l < net->depth; l++)
        findings.row_work += 30 * (double)net->layers[l].out;
    return findings;
}

const sgmc_problem_methods sgmc_network_problem = {
    .create = create_problem, .findings = list_findings, .create_target = create_target};
