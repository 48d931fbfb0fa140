/* The search for modes, from several starts on a sample of the rows, and then on more and more. */
#include "gradients/approximator.h"

#include "core/room.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROWTH = 16, /* of the rows, from stage to stage */
    LEAST_ROWS = 2000,
    ROWS_PER_COORDINATE = 40,
    ALWAYS_DENSE = 48, /* coordinates: too few to look for a pattern */
    MOST_PATTERNED = 20000,
    MOST_ENTRIES = 2100000,
    FEWEST_STARTS = 4,
    FEW_STARTS = 10,
    MOST_STARTS = 24,
    MOST_CHEAP_STARTS = 100,
    MOST_EXTENSION = 8,
    PLANES = 5,
    MOST_ROUNDS = 60,
    WIDTH_SAMPLES = 32,
};
/* Budgets, in multiply-adds. */
static const double cheap_round = 2e5, starts_work = 3e9, pattern_work = 5e10, rounds_work = 2e11;
/* A mode is dropped if its mass is this many nats below the heaviest's. */
static const double negligible = 10;

typedef struct {
    sgmc_approximator a;
    size_t count, room;
    sgmc_gaussian modes[SGMC_MOST_MODES + 1]; /* by cost; one more is being worked on */
} search;

static void use_rows(sgmc_approximator *a, size_t stride) {
    a->terms.stride = stride;
    a->work = sgmc_landscape_work(&a->landscape, stride);
}

static double round_work(const sgmc_approximator *a) {
    const double entries = (double)sgmc_band_entries(&a->band);
    return 2 * (double)(a->pairs * (sgmc_curvature_colours(a) + 20)) * a->work +
           entries * (100 + entries / (double)a->size);
}

static size_t afford(double budget, double each, size_t least, size_t most) {
    return (size_t)fmin(fmax(budget / each, (double)least), (double)most);
}

static void refine(sgmc_approximator *a, sgmc_gaussian *g, double rival) {
    sgmc_gaussian_refine(a, g, afford(rounds_work, round_work(a), 4, MOST_ROUNDS), rival);
}

/* Each coordinate's have a mean square of 1, so with one pair they are signs indeed. */
static void draw_signs(sgmc_approximator *a) {
    for (size_t i = 0; i < a->pairs * a->size; i++)
        a->signs[i] = sgmc_random_normal(&a->random);
    for (size_t i = 0; i < a->size; i++) {
        const int pairs = (int)a->pairs, size = (int)a->size;
        cblas_dscal(pairs, sqrt(pairs) / cblas_dnrm2(pairs, a->signs + i, size), a->signs + i,
                    size);
    }
}

/* Takes the memory that depends on the band. */
static void use_band(search *s, sgmc_band band, bool probed) {
    sgmc_approximator *a = &s->a;
    a->band = band;
    a->probed = probed;
    a->pairs = 1;
    a->pairs = round_work(a) < cheap_round ? SGMC_MANY_PAIRS : 1;
    draw_signs(a);
    a->hessian = SGMC_TAKE(&a->pool, double, sgmc_band_entries(&band));
    a->trial = sgmc_gaussian_create(a);
    s->room = 0;
}

static sgmc_gaussian *next_mode(search *s) {
    if (s->count == s->room)
        s->modes[s->room++] = sgmc_gaussian_create(&s->a);
    return s->a.pool.failed ? NULL : &s->modes[s->count];
}

static bool begin_at_start(search *s, size_t attempt, sgmc_gaussian *g) {
    if (!g || !sgmc_start_choose(&s->a, attempt, s->count ? s->modes : NULL, g->center))
        return false;
    sgmc_curvature_scale(&s->a, g->center);
    return sgmc_gaussian_begin(&s->a, g);
}

/* Finds the Hessian's pattern near a diagonal Gaussian, which then starts the search in earnest. */
static bool begin_with_pattern(search *s) {
    sgmc_approximator *a = &s->a;
    const size_t stride = a->terms.stride;
    use_band(s, sgmc_band_create(a->size, a->size, &a->pool), true);
    if (!begin_at_start(s, 0, next_mode(s)))
        return false;
    sgmc_gaussian_refine(a, &s->modes[0], 8, INFINITY);
    if (a->size > MOST_PATTERNED || (double)a->size * a->work > pattern_work)
        return true;
    /* Links that few rows make need more rows to be seen. */
    const size_t finer = afford((double)(a->size * stride) * a->work, pattern_work / 50, 1, stride);
    const double *center = s->modes[0].center;
    sgmc_curvature_units(a, s->modes[0].precision);
    const sgmc_band band = sgmc_curvature_pattern(a, center, stride ? finer : 0);
    if (a->pool.failed || sgmc_band_entries(&band) > MOST_ENTRIES)
        return !a->pool.failed;
    use_band(s, band, false);
    if (!next_mode(s))
        return false;
    memcpy(s->modes[0].center, center, a->size * sizeof(double));
    return sgmc_gaussian_begin(a, &s->modes[0]);
}

/* The squared distance of x from a Gaussian's center, in its sds. */
static double distance(sgmc_approximator *a, const sgmc_gaussian *g, const double *x) {
    for (size_t i = 0; i < a->size; i++)
        a->change[i] = x[i] - g->center[i];
    sgmc_band_apply(&a->band, g->factor, SGMC_BAND_TRANSPOSED_TIMES, a->change, a->scratch);
    return cblas_ddot((int)a->size, a->change, 1, a->change, 1);
}

/* Two Gaussians are separate modes if each is far out in the other, with a ridge between them. */
static bool are_separate(sgmc_approximator *a, const sgmc_gaussian *g, const sgmc_gaussian *h) {
    const double far = 9 + (double)a->size;
    if (distance(a, g, h->center) < far || distance(a, h, g->center) < far)
        return false;
    const double ends =
        fmax(sgmc_landscape_evaluate(&a->landscape, g->center, &a->terms, a->gradient),
             sgmc_landscape_evaluate(&a->landscape, h->center, &a->terms, a->gradient));
    for (int plane = 1; plane <= PLANES; plane++)
        if (sgmc_gaussian_find_pass(a, g, h->center, plane / (PLANES + 1.0)) > ends + 1)
            return true;
    return false;
}

static int by_cost(const void *a, const void *b) {
    const double x = ((const sgmc_gaussian *)a)->cost, y = ((const sgmc_gaussian *)b)->cost;
    return (x > y) - (x < y);
}

/* Keeps the separate modes that matter, in order. Only the one at `newest`, if that is not null,
 * needs comparing with the rest. On a sample of the rows, costs are less sure. */
static void prune(search *s, const double *newest) {
    const size_t stride = s->a.terms.stride, all = s->count;
    const double rows =
        stride > 1 ? (double)s->a.landscape.instance->data->rows / (double)stride : 0;
    qsort(s->modes, all, sizeof *s->modes, by_cost);
    s->count = 0;
    for (size_t i = 0; i < all && s->count < SGMC_MOST_MODES; i++) {
        const sgmc_gaussian mode = s->modes[i];
        bool kept = mode.cost < s->modes[0].cost + negligible + sqrt(rows);
        for (size_t j = 0; j < s->count && kept; j++)
            kept = (newest && newest != mode.center && newest != s->modes[j].center) ||
                   are_separate(&s->a, &s->modes[j], &mode);
        if (kept) {
            s->modes[i] = s->modes[s->count];
            s->modes[s->count++] = mode;
        }
    }
}

static void try_starts(search *s) {
    sgmc_approximator *a = &s->a;
    if (a->size <= ALWAYS_DENSE)
        use_band(s, sgmc_band_create(a->size, 0, &a->pool), false);
    if (!(a->size <= ALWAYS_DENSE ? begin_at_start(s, 0, next_mode(s)) : begin_with_pattern(s)))
        return;
    const double each = 10 * round_work(a);
    const size_t starts = afford(starts_work, each, 1, MOST_STARTS);
    size_t end = SGMC_MAX(SGMC_MIN(starts, a->size <= ALWAYS_DENSE ? FEW_STARTS : FEWEST_STARTS),
                          afford(starts_work / 50, each, 1, MOST_CHEAP_STARTS));
    for (size_t attempt = 0; attempt < end; attempt++) {
        if (attempt && !begin_at_start(s, attempt, next_mode(s)))
            continue;
        sgmc_gaussian *g = &s->modes[s->count];
        const double best = s->count ? s->modes[0].cost : INFINITY;
        refine(a, g, best + negligible);
        /* A start that ends elsewhere shows that the search is hard, and earns it more. */
        if (s->count++ && g->cost < best - negligible)
            end = SGMC_MAX(end, SGMC_MIN(attempt + 2 * starts, MOST_EXTENSION * starts));
        else if (g->cost > best + negligible && a->size <= ALWAYS_DENSE)
            end = SGMC_MAX(end, starts);
        prune(s, g->center);
    }
}

/* A sample's posterior is that of less data, so each stage starts a few sds from where it ends. */
static void find_modes(search *s, bool prior_only) {
    sgmc_approximator *a = &s->a;
    const sgmc_instance *instance = a->landscape.instance;
    const size_t enough = SGMC_MAX(LEAST_ROWS, ROWS_PER_COORDINATE * a->size);
    const bool samples =
        sgmc_plugin_has_rows(instance->plugin) && !instance->plugin->total_log_likelihood;
    const size_t most = samples ? instance->data->rows / enough : 1;
    use_rows(a, prior_only ? 0 : most < 4 ? 1 : most);
    try_starts(s);
    while (a->terms.stride > 1 && s->count) {
        const size_t before = a->terms.stride, fewer = before / GROWTH;
        use_rows(a, fewer < 4 ? 1 : fewer);
        a->pairs = 1;
        draw_signs(a);
        for (size_t i = 0; i < s->count; i++)
            if (sgmc_gaussian_carry(a, &s->modes[i], (double)before / (double)a->terms.stride))
                refine(a, &s->modes[i], INFINITY);
        prune(s, NULL);
    }
    /* What suits a sample may be impossible under some other row. */
    if (!s->count && a->terms.stride == 1 && most >= 4 && !a->pool.failed)
        try_starts(s);
}

static sgmc_status explain_no_start(const sgmc_instance *instance, sgmc_error *error) {
    static const char advice[] = "check it with 'sgmc check-model', declare its parameters' "
                                 "constraints, or give it the function 'initialize'";
    if (instance->error.message[0])
        return SGMC_FAIL(error, SGMC_FAILED, "%.700s, and no starting point was better; %s",
                         instance->error.message, advice);
    return SGMC_FAIL(error, SGMC_FAILED,
                     "model '%s': the log density is -infinity at every starting point; %s",
                     instance->plugin->name, advice);
}

/* A Gaussian that has spread or drifted this far has found nothing to stop it. */
static sgmc_status check_proper(sgmc_approximator *a, const sgmc_gaussian *g, sgmc_error *error) {
    const sgmc_instance *instance = a->landscape.instance;
    sgmc_constraints_apply(&instance->constraints, g->center, a->landscape.theta,
                           a->landscape.notes);
    for (size_t i = 0; i < a->size; i++) {
        const size_t which = sgmc_constraints_parameter(&instance->constraints, a->band.order[i]);
        if (g->factor[sgmc_band_row(&a->band, i) + i] < 1e-40 ||
            fabs(a->landscape.theta[which]) > 1e100)
            return SGMC_FAIL(error, SGMC_FAILED,
                             "model '%s': the posterior is improper, since neither the prior nor "
                             "the data bound %s; give it a proper prior",
                             instance->plugin->name,
                             sgmc_layout_name(instance->layout, which).text);
    }
    return SGMC_OK;
}

static void measure_widths(sgmc_approximator *a, sgmc_approximation *result) {
    memset(a->gradient, 0, a->size * sizeof(double));
    for (int sample = 0; sample < WIDTH_SAMPLES; sample++) {
        for (size_t i = 0; i < a->size; i++)
            a->x[i] = sgmc_random_sign(&a->random);
        sgmc_band_apply(&a->band, result->factors, SGMC_BAND_TRANSPOSED_SOLVE, a->x, a->scratch);
        for (size_t i = 0; i < a->size; i++)
            a->gradient[i] += a->x[i] * a->x[i] / WIDTH_SAMPLES;
    }
    for (size_t i = 0; i < a->size; i++) {
        result->widest = fmax(result->widest, sqrt(a->gradient[i]));
        result->widest_in_units = fmax(result->widest_in_units, sqrt(a->gradient[i]) / a->unit[i]);
    }
}

/* By power iteration. */
static double measure_sharpness(sgmc_approximator *a, const double *precision) {
    double length = 1;
    for (size_t i = 0; i < a->size; i++)
        a->x[i] = sgmc_random_normal(&a->random);
    for (int round = 0; round < WIDTH_SAMPLES; round++) {
        for (size_t i = 0; i < a->size; i++)
            a->x[i] *= a->unit[i] / length;
        sgmc_band_apply(&a->band, precision, SGMC_BAND_SYMMETRIC_TIMES, a->x, a->scratch);
        for (size_t i = 0; i < a->size; i++)
            a->x[i] *= a->unit[i];
        length = cblas_dnrm2((int)a->size, a->x, 1);
    }
    return length;
}

static void keep_modes(search *s, sgmc_approximation *result) {
    sgmc_approximator *a = &s->a;
    const size_t entries = sgmc_band_entries(&a->band), bytes = a->size * sizeof(double);
    result->band = a->band;
    result->band.order = SGMC_TAKE(&result->pool, size_t, a->size);
    result->mode_count = s->count;
    result->centers = SGMC_TAKE(&result->pool, double, s->count * a->size);
    result->factors = SGMC_TAKE(&result->pool, double, s->count *entries);
    result->unit = SGMC_TAKE(&result->pool, double, a->size);
    result->work = a->work;
    result->few_rows = true;
    if (result->pool.failed)
        return;
    memcpy(result->band.order, a->band.order, a->size * sizeof(size_t));
    for (size_t i = 0; i < s->count; i++) {
        memcpy(result->centers + i * a->size, s->modes[i].center, bytes);
        memcpy(result->factors + i * entries, s->modes[i].factor, entries * sizeof(double));
        result->log_determinants[i] = s->modes[i].log_determinant;
    }
    sgmc_curvature_units(a, s->modes[0].precision);
    memcpy(result->unit, a->unit, bytes);
    measure_widths(a, result);
    result->sharpest_in_units = measure_sharpness(a, s->modes[0].precision);
}

static bool wants_expansion(const sgmc_instance *instance, const sgmc_options *options) {
    if (options->prior_only || !sgmc_plugin_has_rows(instance->plugin))
        return false;
    if (options->gradient == SGMC_GRADIENT_CONTROL_VARIATE || options->batch.given)
        return true;
    return options->gradient != SGMC_GRADIENT_FULL && !instance->plugin->total_log_likelihood &&
           instance->data->rows >= LEAST_ROWS;
}

static sgmc_status approximate(search *s, const sgmc_options *options, sgmc_approximation *result,
                               sgmc_error *error) {
    sgmc_approximator *a = &s->a;
    sgmc_instance *instance = a->landscape.instance;

    find_modes(s, options->prior_only);
    SGMC_TRY(sgmc_instance_check(instance, error));
    if (a->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    if (!s->count)
        return explain_no_start(instance, error);
    SGMC_TRY(check_proper(a, &s->modes[0], error));
    keep_modes(s, result);
    if (!result->pool.failed && wants_expansion(instance, options))
        sgmc_expansion_create(a, result);
    SGMC_TRY(sgmc_instance_check(instance, error));
    return a->pool.failed || result->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_approximation_create(sgmc_instance *instance, const sgmc_options *options,
                                      const sgmc_listener *listener, sgmc_approximation *result,
                                      sgmc_error *error) {
    const size_t size = instance->constraints.size;
    *result = (sgmc_approximation){0};
    SGMC_TRY(sgmc_room_for_blas(error));
    search s = {.a = {.terms.temperature = 1, .size = size}};
    sgmc_approximator *a = &s.a;
    a->landscape = sgmc_landscape_create(instance, &a->pool);
    double **vectors[] = {&a->signs, &a->offsets,  &a->bases,  &a->scratch, &a->unit,
                          &a->steps, &a->gradient, &a->change, &a->x};
    for (size_t i = 0; i < SGMC_COUNT(vectors); i++)
        *vectors[i] = SGMC_TAKE(&a->pool, double,
                                (i < 2 ? SGMC_MANY_PAIRS : 2) * instance->constraints.count);
    const sgmc_status status =
        a->pool.failed ? SGMC_OUT_OF_MEMORY(error) : approximate(&s, options, result, error);
    if (status == SGMC_OK && result->mode_count > 1)
        sgmc_note(listener,
                  "the posterior has at least %zu separate modes; auto and hmc jump between them, "
                  "and other samplers start in the heaviest",
                  result->mode_count);
    sgmc_pool_release(&a->pool);
    return status;
}
