#include "gradients/estimator.h"

#include "data/shards.h"
#include "gradients/shuffle.h"

#include <math.h>
#include <string.h>

/* Slabs stay loaded up to this size; beyond it, the last one is loaded again and again. */
enum { KEPT_BYTES = 8 << 20, MOST_BATCH = 1 << 20 };

typedef struct {
    sgmc_slab slab;
    sgmc_slab_values center; /* control variates: the rows' values at the fit's center */
    size_t holds;            /* the number of the slab of the batch that is loaded, plus 1 */
} kept_slab;

/* A batch is `fixed` rows that never change, then `batch` drawn ones, each in slabs of its own. */
struct sgmc_estimator {
    const sgmc_fit *fit;
    sgmc_design design;
    int method;
    size_t fixed, batch, most_batch;
    int loaded_for;   /* the method that the slabs suit; a checkpoint may restore another */
    size_t own_batch; /* of the drawn rows, those that this process holds */
    size_t *rows;     /* [most_batch] their places */
    double *scales;   /* [most_batch] control variates: 1 / (batch probability) */
    sgmc_shuffle shuffle;
    size_t slab_rows, kept_count;
    kept_slab *kept;
    sgmc_slab_values values;
    double *move, *product; /* [size] theta - center, and the Hessian times that */
    double *sums;           /* [size + 1] over the rows: the gradient, then the energy */
};

static size_t slabs_for(const sgmc_estimator *e, size_t rows) {
    return (rows + e->slab_rows - 1) / e->slab_rows;
}

/* A slab is written once and read twice, so wide rows come few at a time, and stay in the cache.
 * Many outputs reuse each row enough, and need long products. */
static size_t choose_slab_rows(const sgmc_design *design) {
    enum { CACHED_DOUBLES = 1 << 14, LEAST_ROWS = 8 };
    const size_t rows = CACHED_DOUBLES * design->model->regression->outputs / design->row_size;
    return SGMC_MIN(sgmc_round_up(rows + 1, LEAST_ROWS), SGMC_SLAB);
}

/* A Gaussian likelihood equals its expansion, so it needs no rows. */
static bool expansion_is_exact(const sgmc_estimator *e) {
    return e->method != SGMC_GRADIENT_PLAIN && e->fit->prior_share;
}

/* Of the fixed rows, those that this process holds. */
static size_t own_fixed(const sgmc_estimator *e) {
    if (!e->fixed)
        return 0;
    return e->method == SGMC_GRADIENT_FULL ? sgmc_data_held(e->design.data) : e->fit->heavy_count;
}

static void use_all_rows(sgmc_estimator *e) {
    e->method = SGMC_GRADIENT_FULL;
    e->fixed = expansion_is_exact(e) ? 0 : e->design.data->rows;
    e->batch = 0;
}

sgmc_estimator *sgmc_estimator_create(const sgmc_model *model, const sgmc_data *data,
                                      const sgmc_fit *fit, int method, size_t batch,
                                      sgmc_pool *pool) {
    sgmc_estimator *e = SGMC_TAKE(pool, sgmc_estimator, 1);
    if (!e)
        return NULL;
    *e = (sgmc_estimator){.fit = fit,
                          .design = sgmc_design_create(model, data, false, pool),
                          .method = method,
                          .batch = batch,
                          .most_batch = batch,
                          .shuffle = sgmc_shuffle_create(data->rows),
                          .values = sgmc_slab_values_create(model, pool),
                          .move = SGMC_TAKE(pool, double, model->regression->size),
                          .product = SGMC_TAKE(pool, double, model->regression->size),
                          .sums = SGMC_TAKE(pool, double, model->regression->size + 1)};
    if (method == SGMC_GRADIENT_FULL || expansion_is_exact(e) || !batch || batch >= data->rows ||
        (method == SGMC_GRADIENT_CONTROL_VARIATE && fit->all_heavy == data->rows)) {
        use_all_rows(e);
        e->most_batch = 0;
    } else if (method == SGMC_GRADIENT_CONTROL_VARIATE) {
        e->fixed = fit->all_heavy;
        e->most_batch = SGMC_MAX(batch, SGMC_MIN(MOST_BATCH, (data->rows - e->fixed) / 3));
    }
    SGMC_KEEP(pool, e->method);
    SGMC_KEEP(pool, e->fixed);
    SGMC_KEEP(pool, e->batch);
    SGMC_KEEP(pool, e->shuffle);
    e->rows = SGMC_TAKE(pool, size_t, e->most_batch);
    e->scales = SGMC_TAKE(pool, double, e->most_batch);
    e->slab_rows = choose_slab_rows(&e->design);
    e->kept_count = SGMC_MIN(sgmc_slabs_within(&e->design, KEPT_BYTES) * SGMC_SLAB / e->slab_rows,
                             slabs_for(e, own_fixed(e)) + slabs_for(e, e->most_batch));
    e->kept = SGMC_TAKE(pool, kept_slab, e->kept_count);
    for (size_t i = 0; i < e->kept_count && !pool->failed; i++) {
        e->kept[i].slab = sgmc_slab_create(&e->design, e->slab_rows, pool);
        if (e->method == SGMC_GRADIENT_CONTROL_VARIATE)
            e->kept[i].center = sgmc_slab_values_create(model, pool);
    }
    return pool->failed ? NULL : e;
}

/* One row from each of `batch` strata of equal probability. The binary searches advance together,
 * so that their cache misses overlap. */
static void draw_weighted(sgmc_estimator *e, sgmc_random *random) {
    const sgmc_fit *fit = e->fit;
    const double *cumulative = fit->cumulative, stratum = fit->light_total / (double)e->batch;
    const size_t held = sgmc_data_held(e->design.data);
    size_t own = 0;
    for (size_t i = 0; i < e->batch; i++) {
        const double at =
            fmin(((double)i + sgmc_random_uniform(random)) * stratum, fit->light_total);
        e->scales[own] = fmin(at - fit->light_from, cumulative[held - 1]);
        e->rows[own] = 0;
        own += at > fit->light_from && at <= fit->light_to;
    }
    e->own_batch = own;
    for (size_t span = held; span > 1; span -= span / 2)
        for (size_t i = 0; i < own; i++)
            e->rows[i] += (cumulative[e->rows[i] + span / 2 - 1] < e->scales[i]) * (span / 2);
    for (size_t i = 0; i < own; i++) {
        const size_t row = e->rows[i];
        e->scales[i] = stratum / (cumulative[row] - (row ? cumulative[row - 1] : 0));
    }
}

static void forget_slabs(sgmc_estimator *e, size_t from) {
    for (size_t i = 0; i < e->kept_count; i++)
        if (e->kept[i].holds > from)
            e->kept[i].holds = 0;
}

static void follow_method(sgmc_estimator *e) {
    if (e->loaded_for == e->method)
        return;
    e->loaded_for = e->method;
    e->own_batch = 0;
    forget_slabs(e, 0);
}

bool sgmc_estimator_next_batch(sgmc_estimator *e, sgmc_random *random) {
    follow_method(e);
    if (!e->batch)
        return false;
    if (e->method == SGMC_GRADIENT_PLAIN) {
        sgmc_shuffle_take(&e->shuffle, random, e->batch, e->rows);
        e->own_batch = sgmc_data_own(e->design.data, e->batch, e->rows);
    } else {
        draw_weighted(e, random);
    }
    forget_slabs(e, slabs_for(e, own_fixed(e)));
    return true;
}

void sgmc_estimator_grow(sgmc_estimator *e, double factor) {
    if (e->method != SGMC_GRADIENT_CONTROL_VARIATE)
        return;
    e->batch = (size_t)ceil((double)e->batch * factor);
    if (e->batch > e->most_batch)
        use_all_rows(e);
    forget_slabs(e, 0);
}

sgmc_shuffle *sgmc_estimator_shuffle(sgmc_estimator *e) {
    return &e->shuffle;
}

size_t sgmc_estimator_rows(const sgmc_estimator *e) {
    return e->batch ? e->fixed + e->batch : e->design.data->rows;
}

static const kept_slab *get_slab(sgmc_estimator *e, size_t number) {
    kept_slab *kept = &e->kept[SGMC_MIN(number, e->kept_count - 1)];
    if (kept->holds == number + 1)
        return kept;
    kept->holds = number + 1;
    sgmc_slab *slab = &kept->slab;
    const bool drawn = number >= slabs_for(e, own_fixed(e));
    const size_t first = (number - (drawn ? slabs_for(e, own_fixed(e)) : 0)) * e->slab_rows;
    const size_t count = SGMC_MIN((drawn ? e->own_batch : own_fixed(e)) - first, e->slab_rows);
    if (e->method == SGMC_GRADIENT_FULL)
        sgmc_slab_load_range(&e->design, slab, first, first + count, 1);
    else
        sgmc_slab_load(&e->design, slab, count, (drawn ? e->rows : e->fit->heavy) + first);
    if (e->method == SGMC_GRADIENT_CONTROL_VARIATE) {
        for (size_t i = 0; i < count && drawn; i++)
            slab->weights[i] *= e->scales[first + i];
        sgmc_slab_multiply(&e->design, slab, e->fit->center, true, kept->center.eta);
        sgmc_slab_cumulants(e->design.model, count, kept->center.eta, kept->center.cumulants,
                            kept->center.means);
    }
    return kept;
}

/* What the rows' losses add to their second-order expansions. The targets cancel. */
static double residual_loss(sgmc_estimator *e, const kept_slab *kept, double *gradient) {
    const sgmc_model *model = e->design.model;
    const sgmc_slab *slab = &kept->slab;
    const sgmc_slab_values *now = &e->values, *then = &kept->center;
    const size_t end = model->regression->outputs * SGMC_SLAB;
    const double coupled = model->family == SGMC_CATEGORICAL;
    double *shift = now->slopes, first[SGMC_SLAB] = {0}, loss = 0;
    sgmc_slab_multiply(&e->design, slab, e->move, false, shift);
    for (size_t k = 0; k < end; k += SGMC_SLAB)
        for (size_t i = 0; i < slab->count; i++) {
            now->eta[k + i] = then->eta[k + i] + shift[k + i];
            first[i] += then->means[k + i] * shift[k + i];
        }
    sgmc_slab_cumulants(model, slab->count, now->eta, now->cumulants, now->means);
    for (size_t k = 0; k < end; k += SGMC_SLAB)
        for (size_t i = 0; i < slab->count; i++) {
            const double linear = then->means[k + i] * (shift[k + i] - coupled * first[i]);
            now->cumulants[i] -= 0.5 * linear * shift[k + i];
            now->slopes[k + i] =
                slab->weights[i] > 0
                    ? slab->weights[i] * (now->means[k + i] - then->means[k + i] - linear)
                    : 0;
        }
    for (size_t i = 0; i < slab->count; i++)
        if (slab->weights[i] > 0)
            loss += slab->weights[i] * (now->cumulants[i] - then->cumulants[i] - first[i]);
    sgmc_slab_add_gradient(&e->design, slab, now->slopes, gradient);
    return loss;
}

static double expansion(sgmc_estimator *e, const double *theta, double *gradient) {
    const sgmc_fit *fit = e->fit;
    const size_t n = e->design.model->regression->coefficients;
    const double precision = fit->prior_share ? exp(-2 * theta[n]) : 1;
    double energy = 0;
    for (size_t i = 0; i < n; i++)
        e->move[i] = theta[i] - fit->center[i];
    sgmc_outline_symmetric_product(&fit->hessian_outline, fit->hessian, e->move, e->product);
    for (size_t i = 0; i < n; i++) {
        energy += e->move[i] * (fit->gradient[i] + 0.5 * e->product[i]);
        gradient[i] = precision * (fit->gradient[i] + e->product[i]);
    }
    energy = precision * (energy + fit->energy);
    if (!fit->prior_share)
        return energy;
    gradient[n] = fit->rows - 2 * energy;
    return energy + fit->rows * theta[n];
}

double sgmc_estimator_evaluate(sgmc_estimator *e, const double *theta, double *gradient) {
    const size_t size = e->design.model->regression->size;
    const bool expanded = e->method == SGMC_GRADIENT_CONTROL_VARIATE || expansion_is_exact(e);
    memset(gradient, 0, size * sizeof(double));
    const double energy = expanded ? expansion(e, theta, gradient) : 0;
    if (!e->fixed && !e->batch)
        return energy;
    follow_method(e);
    double *sums = memset(e->sums, 0, (size + 1) * sizeof(double));
    for (size_t i = 0, end = slabs_for(e, own_fixed(e)) + slabs_for(e, e->own_batch); i < end;
         i++) {
        const kept_slab *kept = get_slab(e, i);
        sums[size] += expanded ? residual_loss(e, kept, sums)
                               : sgmc_slab_loss(&e->design, &kept->slab, theta, &e->values, sums);
    }
    sgmc_peers_sum(e->design.data->peers, SGMC_DOUBLE, sums, size + 1);
    const double scale =
        e->method == SGMC_GRADIENT_PLAIN ? (double)e->design.data->rows / (double)e->batch : 1;
    for (size_t i = 0; i < size; i++)
        gradient[i] += scale * sums[i];
    return energy + scale * sums[size];
}
