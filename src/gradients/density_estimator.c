/* A control variate takes from the batch its own expansion about the center, and adds that of all
 * rows. The batch's Hessian is only ever needed along one direction, which a difference of its
 * gradients gives: so the second order costs one more call, and asks nothing of the model. */
#include "gradients/density_estimator.h"

#include "data/shards.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Beyond this share of the rows, a control variate costs more than all of them. */
static const double most_share = 0.3;

struct sgmc_density_estimator {
    sgmc_landscape *landscape;
    const sgmc_approximation *fit;
    const sgmc_data *data;
    struct {
        int method;
        size_t batch;
        uint64_t key; /* from which a control variate's batch follows */

        sgmc_shuffle shuffle;
    } kept;
    size_t *drawn;  /* a plain batch's rows */
    size_t *places; /* of this process's rows in the batch */
    sgmc_terms terms;
    /* The batch at the center, for the key and size that these name. */
    uint64_t built_key;
    size_t built_batch;
    double reach; /* of the difference, as a share of the move */
    double center_energy, *center_gradient;
    double *move, *bend, *near, *scratch;
};

static size_t most_rows(const sgmc_data *data) {
    return (size_t)(most_share * (double)data->rows);
}

/* As short as rounding allows: a hierarchical model's third derivative grows with its size, and
 * the share of it that a difference takes in makes the gradient disagree with the energy. */
static double choose_reach(const sgmc_approximation *fit) {
    double digits = 1e3;
    for (size_t i = 0; i < fit->band.size; i++)
        digits = fmax(digits, fabs(fit->centers[i]) / fit->unit[i]);
    return fmin(4 * sqrt(DBL_EPSILON * digits), 0.01);
}

static void prepare_control_variate(sgmc_density_estimator *e, sgmc_pool *pool) {
    const size_t size = e->landscape->size, count = e->fit->heavy_count;
    e->reach = choose_reach(e->fit);
    size_t *heavy = SGMC_TAKE(pool, size_t, count);
    e->places = SGMC_TAKE(pool, size_t, SGMC_MAX(e->kept.batch, most_rows(e->data)));
    double **vectors[] = {&e->center_gradient, &e->move, &e->bend, &e->near, &e->scratch};
    for (size_t i = 0; i < SGMC_COUNT(vectors); i++)
        *vectors[i] = SGMC_TAKE(pool, double, 2 * size);
    if (pool->failed || !count)
        return;
    memcpy(heavy, e->fit->heavy, count * sizeof(size_t));
    e->terms.lists[1] = (sgmc_rows){sgmc_data_own(e->data, count, heavy), heavy, 1};
}

sgmc_density_estimator *sgmc_density_estimator_create(sgmc_landscape *landscape,
                                                      const sgmc_approximation *fit, int method,
                                                      size_t batch, sgmc_pool *pool) {
    const sgmc_data *data = landscape->instance->data;
    sgmc_density_estimator *e = SGMC_TAKE(pool, sgmc_density_estimator, 1);
    if (!e)
        return NULL;
    *e = (sgmc_density_estimator){landscape, fit, data, .kept.batch = batch};
    e->kept.method = method && batch >= data->rows ? SGMC_GRADIENT_FULL : method;
    SGMC_KEEP(pool, e->kept);
    if (e->kept.method == SGMC_GRADIENT_PLAIN) {
        e->kept.shuffle = sgmc_shuffle_create(data->rows);
        e->drawn = SGMC_TAKE_KEPT(pool, size_t, batch);
        e->places = SGMC_TAKE(pool, size_t, batch);
    } else if (e->kept.method == SGMC_GRADIENT_CONTROL_VARIATE) {
        prepare_control_variate(e, pool);
    }
    return pool->failed ? NULL : e;
}

bool sgmc_density_estimator_next_batch(sgmc_density_estimator *e, sgmc_random *random) {
    if (e->kept.method == SGMC_GRADIENT_CONTROL_VARIATE) {
        e->kept.key = sgmc_random_bits(random);
        return true;
    }
    if (e->kept.method != SGMC_GRADIENT_PLAIN)
        return false;
    sgmc_shuffle_take(&e->kept.shuffle, random, e->kept.batch, e->drawn);
    e->built_batch = 0;
    return true;
}

void sgmc_density_estimator_grow(sgmc_density_estimator *e, double factor) {
    if (e->kept.method != SGMC_GRADIENT_CONTROL_VARIATE)
        return;
    e->kept.batch = (size_t)ceil((double)e->kept.batch * factor);
    if (sgmc_density_estimator_rows(e) > most_rows(e->data))
        e->kept.method = SGMC_GRADIENT_FULL;
}

sgmc_shuffle *sgmc_density_estimator_shuffle(sgmc_density_estimator *e) {
    return e->kept.method == SGMC_GRADIENT_PLAIN ? &e->kept.shuffle : NULL;
}

size_t sgmc_density_estimator_rows(const sgmc_density_estimator *e) {
    if (e->kept.method == SGMC_GRADIENT_CONTROL_VARIATE)
        return SGMC_MIN(e->kept.batch + e->fit->heavy_count, e->data->rows);
    return e->kept.method == SGMC_GRADIENT_PLAIN ? e->kept.batch
           : e->kept.method                      ? e->data->rows
                                                 : 0;
}

/* A plug-in reads a row at a time, and in a large table would wait for each in turn. */
static void prefetch(const sgmc_density_estimator *e, sgmc_rows rows) {
    enum { LINE = 64, SMALL_TABLE = 2 << 20, MOST_BYTES = 256 << 10 };
    const sgmc_plugin_context *context = &e->landscape->instance->context;
    const size_t bytes = context->numeric_count * e->data->element;
    if (e->data->rows * (bytes + context->target_count * sizeof(double)) < SMALL_TABLE)
        return;
    for (size_t i = 0; i < SGMC_MIN(rows.count, MOST_BYTES / (bytes + LINE)); i++) {
        const size_t place = rows.places[i];
        for (size_t at = 0; bytes && at < bytes + LINE - 1; at += LINE)
            __builtin_prefetch(
                (const char *)e->data->numeric + place * bytes + SGMC_MIN(at, bytes - 1), 0, 2);
        if (e->data->targets)
            __builtin_prefetch(e->data->targets + place * context->target_count, 0, 2);
    }
}

static void use_places(sgmc_density_estimator *e, size_t count) {
    e->terms.lists[0] = (sgmc_rows){sgmc_data_own(e->data, count, e->places), e->places,
                                    (double)e->data->rows / (double)e->kept.batch};
    prefetch(e, e->terms.lists[0]);
    e->built_key = e->kept.key;
    e->built_batch = e->kept.batch;
}

/* One row from each of `batch` equal stretches, which is also the order that memory likes. */
static void build_control_variate(sgmc_density_estimator *e) {
    const double stretch = (double)e->data->rows / (double)e->kept.batch;
    sgmc_random random = {.counter = e->kept.key};
    size_t count = 0;
    for (size_t i = 0; i < e->kept.batch; i++) {
        const size_t row = (size_t)(((double)i + sgmc_random_uniform(&random)) * stretch);
        e->places[count] = SGMC_MIN(row, e->data->rows - 1);
        count += !e->fit->heavy_count || !sgmc_marks_have(e->fit->heavy_marks, e->places[count]);
    }
    use_places(e, count);
    e->terms.bare = true;
    e->center_energy =
        sgmc_landscape_evaluate(e->landscape, e->fit->centers, &e->terms, e->center_gradient);
}

/* Puts in `bend` the Hessian of all rows, less the batch's, times the move. */
static double find_bend(sgmc_density_estimator *e) {
    const size_t size = e->landscape->size;
    for (size_t i = 0; i < size; i++)
        e->scratch[i] = e->fit->centers[i] + e->reach * e->move[i];
    e->terms.bare = true;
    const double energy = sgmc_landscape_evaluate(e->landscape, e->scratch, &e->terms, e->near);
    memcpy(e->bend, e->move, size * sizeof(double));
    sgmc_band_apply(&e->fit->band, e->fit->hessian, SGMC_BAND_SYMMETRIC_TIMES, e->bend, e->scratch);
    for (size_t i = 0; i < size; i++)
        e->bend[i] -= (e->near[i] - e->center_gradient[i]) / e->reach;
    return isfinite(energy) ? 0 : energy;
}

/* Adds the expansion of all rows, less the batch's. */
static double correct(sgmc_density_estimator *e, const double *x, double *gradient) {
    const sgmc_approximation *fit = e->fit;
    for (size_t i = 0; i < e->landscape->size; i++)
        e->move[i] = x[i] - fit->centers[i];
    double energy = fit->energy - e->center_energy + (fit->hessian ? find_bend(e) : 0);
    for (size_t i = 0; i < e->landscape->size; i++) {
        const double tilt = fit->gradient[i] - e->center_gradient[i];
        gradient[i] += tilt + e->bend[i];
        energy += (tilt + e->bend[i] / 2) * e->move[i];
    }
    return energy;
}

double sgmc_density_estimator_evaluate(sgmc_density_estimator *e, const double *x,
                                       double temperature, double *gradient) {
    const int method = e->kept.method;
    if (!method || method == SGMC_GRADIENT_FULL)
        return sgmc_landscape_evaluate(
            e->landscape, x, &(sgmc_terms){.stride = method != 0, .temperature = temperature},
            gradient);
    const bool stale = e->built_batch != e->kept.batch || e->built_key != e->kept.key;
    if (stale && method == SGMC_GRADIENT_PLAIN) {
        memcpy(e->places, e->drawn, e->kept.batch * sizeof(size_t));
        use_places(e, e->kept.batch);
    } else if (stale) {
        build_control_variate(e);
    }
    e->terms.bare = false;
    e->terms.temperature = temperature;
    const double energy = sgmc_landscape_evaluate(e->landscape, x, &e->terms, gradient);
    return method == SGMC_GRADIENT_PLAIN || !isfinite(energy) ? energy
                                                              : energy + correct(e, x, gradient);
}
