/* The figures of `sgmc compare`, and the reasons why some make no sense for a pair of runs. */
#include "models/layout.h"
#include "posterior/matching.h"
#include "posterior/predictive_kl.h"
#include "posterior/run_gaussians.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FULL = 4000,        /* parameters in a full covariance */
    MOST_CHAIN_FULL = 500,   /* in one of each chain, */
    DRAWS_PER_PARAMETER = 10 /* which with fewer draws than this adds more noise than it explains */
};
/* A parameter follows from others if they leave this share of its variance, which is rounding. */
static const double unexplained = 1e-13;
static const char *const ORDINALS[] = {"first", "second"};

typedef struct {
    sgmc_comparison comparison; /* first, so that a pointer to it is a pointer to this */
    sgmc_pool pool;
} owned_comparison;

typedef struct {
    const sgmc_compare_inputs *inputs;
    const sgmc_listener *listener;
    const sgmc_run_header *headers[2];
    sgmc_run_gaussians runs[2];
    sgmc_comparison *result;
    sgmc_pool *texts, scratch;
} pair;

#define REASON(self, ...) sgmc_pool_format((self)->texts, __VA_ARGS__)

static const char *name_of(pair *self, int side, size_t element) {
    const sgmc_block *block = self->headers[side]->layout.blocks;
    while (element >= block->offset + block->count)
        block++;
    const char *name = sgmc_element_name(block, element - block->offset, self->texts);
    return name ? name : "";
}

static const char *described(const pair *self, int side, const char *key) {
    const char *text = json_string_value(json_object_get(self->headers[side]->model, key));
    return text ? text : "";
}

static bool alike(const pair *self, const char *key) {
    const json_t *first = json_object_get(self->headers[0]->model, key);
    const json_t *second = json_object_get(self->headers[1]->model, key);
    return first == second || json_equal(first, second);
}

static bool has_kind(const pair *self, const char *kind) {
    return !strcmp(described(self, 0, "kind"), kind) || !strcmp(described(self, 1, "kind"), kind);
}

/* Why parameters of one name would not mean the same, or null. A plug-in may stand for anything. */
static const char *check_models(pair *self) {
    if (!alike(self, "kind") && !has_kind(self, "plugin"))
        return REASON(self, "the runs are of different models, %s and %s",
                      described(self, 0, "kind"), described(self, 1, "kind"));
    if (!alike(self, "hidden") || !alike(self, "activation"))
        return "the runs are of different networks, whose weights have nothing in common";
    return NULL;
}

/* The first element of a side's draws that the other run lacks. */
static size_t find_unmatched(pair *self, int side) {
    const size_t *matches = sgmc_match_layout(&self->headers[side]->layout,
                                              &self->headers[!side]->layout, &self->scratch);
    size_t element = 0;
    while (matches && matches[element] != SGMC_UNMATCHED)
        element++;
    return element;
}

/* Sets the runs' elements. Returns why they cannot be compared, or null. */
static const char *match_parameters(pair *self) {
    const sgmc_layout *first = &self->headers[0]->layout, *second = &self->headers[1]->layout;
    size_t *own = self->runs[0].elements = SGMC_TAKE(&self->scratch, size_t, first->size);
    size_t *other = self->runs[1].elements = sgmc_match_layout(first, second, &self->scratch);
    size_t count = 0;
    for (size_t i = 0; !self->scratch.failed && i < first->size; i++)
        if (other[i] != SGMC_UNMATCHED) {
            own[count] = i;
            other[count++] = other[i];
        }
    if (!count)
        return "the runs have no parameter in common";
    const int side = count == first->size;
    if (!self->inputs->shared && count < self->headers[side]->layout.size)
        return REASON(
            self,
            "the runs have different parameters: only the %s has %s; --shared compares the "
            "%zu that both have",
            ORDINALS[side], name_of(self, side, find_unmatched(self, side)), count);
    self->result->parameters = self->runs[0].size = self->runs[1].size = count;
    return NULL;
}

static void keep(pair *self, const size_t *kept, size_t count) {
    for (int side = 0; side < 2; side++)
        sgmc_run_gaussians_keep(&self->runs[side], kept, count);
}

static sgmc_gaussian pooled(const pair *self, int side, bool full) {
    return sgmc_run_gaussians_get(&self->runs[side], self->runs[side].chains, full);
}

/* A parameter that both runs fix at one value says nothing. Keeps at least one coordinate. */
static sgmc_status drop_constants(pair *self, sgmc_error *error) {
    const sgmc_gaussian a = pooled(self, 0, false), b = pooled(self, 1, false);
    size_t *kept = SGMC_TAKE(&self->scratch, size_t, a.dimension), count = 0;
    if (!kept)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < a.dimension; i++)
        if (a.covariance[i] != 0 || b.covariance[i] != 0 || a.mean[i] != b.mean[i])
            kept[count++] = i;
    keep(self, kept, SGMC_MAX(count, 1));
    return SGMC_OK;
}

/* Why the Gaussian of all chains, or that of some chain, has no density; or null. */
static const char *check_spread(pair *self, bool each_chain) {
    for (int side = 0; side < 2; side++) {
        const sgmc_run_gaussians *run = &self->runs[side];
        const size_t end = run->chains + !each_chain;
        for (size_t chain = each_chain ? 0 : run->chains; chain < end; chain++)
            for (size_t i = 0; i < run->size; i++)
                if (run->variances[chain][i] == 0)
                    return REASON(self,
                                  "%s does not vary in %sthe %s run, which then has no density",
                                  name_of(self, side, run->elements[i]),
                                  each_chain ? "a chain of " : "", ORDINALS[side]);
    }
    return NULL;
}

static const char *check_full(pair *self) {
    const size_t size = self->runs[0].size;
    for (int side = 0; side < 2; side++) {
        const size_t draws = self->runs[side].chains * self->runs[side].draws;
        if (draws <= size)
            return REASON(
                self, "a full covariance of %zu parameters needs more draws than the %s run's %zu",
                size, ORDINALS[side], draws);
    }
    return size <= MOST_FULL
               ? NULL
               : REASON(self, "a full covariance takes at most %d parameters, not %zu", MOST_FULL,
                        size);
}

/* Two runs of one posterior differ by about this much, and more if their draws are correlated. */
static void warn_of_noise(const pair *self) {
    const double size = (double)self->runs[0].size;
    double noise = 0;
    for (int side = 0; side < 2; side++)
        noise += size * (size + 3) / 4 / (double)(self->runs[side].chains * self->runs[side].draws);
    if (noise >= 1)
        sgmc_note(self->listener,
                  "the draws are few for a full covariance of %.0f parameters: chance alone adds "
                  "%.3g or more to kl_full",
                  size, noise);
}

static int rising(const void *a, const void *b) {
    return *(const size_t *)a < *(const size_t *)b ? -1 : 1;
}

/* Where both runs keep to one subspace, as proportions do, the divergences are those within it. */
static sgmc_status drop_dependents(pair *self, sgmc_error *error) {
    const size_t size = self->runs[0].size;
    const double *a = pooled(self, 0, true).covariance, *b = pooled(self, 1, true).covariance;
    double *both = SGMC_TAKE(&self->scratch, double, size *(size + 2)), *work = both + size * size;
    int *pivots = SGMC_TAKE(&self->scratch, int, size), rank = 0;
    size_t *kept = SGMC_TAKE(&self->scratch, size_t, size);
    if (self->scratch.failed)
        return SGMC_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < size; i++)
        work[i] = 1 / sqrt(a[i * (size + 1)] + b[i * (size + 1)]);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            both[i * size + j] = (a[i * size + j] + b[i * size + j]) * work[i] * work[j];
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', (int)size, both, (int)size, pivots, &rank,
                        unexplained, work);
    for (size_t i = 0; i < (size_t)rank; i++)
        kept[i] = (size_t)pivots[i] - 1;
    qsort(kept, (size_t)rank, sizeof *kept, rising);
    if (rank && (size_t)rank < size)
        sgmc_note(self->listener,
                  "full covariances leave out the parameters that follow from the others in both "
                  "runs: %zu, such as %s",
                  size - (size_t)rank, name_of(self, 0, self->runs[0].elements[pivots[rank] - 1]));
    if (rank)
        keep(self, kept, (size_t)rank);
    return SGMC_OK;
}

/* Turns a refusal of the divergence functions, or an overflow, into a reason. */
static sgmc_status settle(pair *self, sgmc_status status, sgmc_divergence *figure,
                          sgmc_error *error) {
    if (status != SGMC_OK && status != SGMC_BAD_DATA)
        return status;
    figure->reason = NULL;
    if (status == SGMC_BAD_DATA)
        figure->reason = REASON(self, "%s, p being the first run and q the second", error->message);
    else if (!isfinite(figure->value))
        figure->reason = "the figure overflows";
    figure->value = figure->reason ? NAN : figure->value;
    return SGMC_OK;
}

typedef sgmc_status divergence(const sgmc_gaussian *, const sgmc_gaussian *, double *,
                               sgmc_error *);

static sgmc_status measure(pair *self, divergence *between, bool full, sgmc_divergence *figure,
                           sgmc_error *error) {
    const sgmc_gaussian a = pooled(self, 0, full), b = pooled(self, 1, full);
    return settle(self, between(&a, &b, &figure->value, error), figure, error);
}

static sgmc_status jensen_shannon(const sgmc_gaussian *p, const sgmc_gaussian *q, double *value,
                                  sgmc_error *error) {
    const sgmc_gaussian_mixture sides[2] = {{1, p, NULL}, {1, q, NULL}};
    return sgmc_jensen_shannon_mixture(&sides[0], &sides[1], 0, value, error);
}

static sgmc_status measure_mixtures(pair *self, sgmc_error *error) {
    sgmc_comparison *result = self->result;
    sgmc_gaussian_mixture sides[2];
    if ((result->mixture_reason = check_spread(self, true)))
        return SGMC_OK;
    for (int side = 0; side < 2; side++) {
        const sgmc_run_gaussians *run = &self->runs[side];
        sgmc_gaussian *chains = SGMC_TAKE(&self->scratch, sgmc_gaussian, run->chains);
        if (!chains)
            return SGMC_OUT_OF_MEMORY(error);
        for (size_t chain = 0; chain < run->chains; chain++)
            chains[chain] = sgmc_run_gaussians_get(run, chain, result->mixture_full);
        sides[side] = (sgmc_gaussian_mixture){run->chains, chains, NULL};
    }
    const sgmc_status status = sgmc_kl_mixture(&sides[0], &sides[1], 0, &result->kl_mixture, error);
    sgmc_divergence figure = {result->kl_mixture.monte_carlo, NULL};
    SGMC_TRY(settle(self, status, &figure, error));
    result->mixture_reason = figure.reason;
    return SGMC_OK;
}

static void give_reason(sgmc_comparison *result, const char *reason) {
    result->kl_diagonal = result->kl_full = result->jensen_shannon = result->bhattacharyya =
        result->wasserstein2 = (sgmc_divergence){NAN, reason};
    result->mixture_reason = reason;
}

/* The figures that need both runs to have a density. */
static sgmc_status measure_densities(pair *self, sgmc_error *error) {
    sgmc_comparison *result = self->result;
    SGMC_TRY(measure(self, sgmc_kl_gaussian, false, &result->kl_diagonal, error));
    if (!result->mixture_full)
        SGMC_TRY(measure_mixtures(self, error));
    if (result->full) {
        SGMC_TRY(drop_dependents(self, error));
        warn_of_noise(self);
        SGMC_TRY(measure(self, sgmc_kl_gaussian, true, &result->kl_full, error));
    }
    if (result->mixture_full)
        SGMC_TRY(measure_mixtures(self, error));
    SGMC_TRY(
        measure(self, sgmc_bhattacharyya_gaussian, result->full, &result->bhattacharyya, error));
    return measure(self, jensen_shannon, result->full, &result->jensen_shannon, error);
}

static sgmc_status compare_parameters(pair *self, sgmc_error *error) {
    sgmc_comparison *result = self->result;
    const char *reason = check_models(self);
    reason = reason ? reason : match_parameters(self);
    give_reason(result, reason);
    if (reason)
        return SGMC_OK;
    if (json_array_size(json_object_get(self->headers[0]->model, "hidden")))
        sgmc_note(self->listener, "networks with very different weights can predict alike%s",
                  self->inputs->predictions.data ? ": go by kl_predictive"
                                                 : "; --data compares their predictions");
    for (int side = 0; side < 2; side++)
        SGMC_TRY(sgmc_run_gaussians_measure(&self->runs[side], error));
    SGMC_TRY(drop_constants(self, error));
    const char *flat = check_spread(self, false), *too_many = check_full(self);
    const size_t size = self->runs[0].size;
    give_reason(result, flat);
    result->kl_full.reason = too_many ? too_many : flat;
    result->full = !too_many;
    result->mixture_full =
        result->full && size <= MOST_CHAIN_FULL &&
        SGMC_MIN(self->runs[0].draws, self->runs[1].draws) >= DRAWS_PER_PARAMETER * size;
    for (int side = 0; result->full && side < 2; side++)
        SGMC_TRY(sgmc_run_gaussians_correlate(&self->runs[side], result->mixture_full, error));
    SGMC_TRY(measure(self, sgmc_wasserstein2_gaussian, result->full, &result->wasserstein2, error));
    return flat ? SGMC_OK : measure_densities(self, error);
}

static sgmc_status compare(pair *self, sgmc_error *error) {
    const sgmc_compare_inputs *inputs = self->inputs;
    const bool predicts = inputs->predictions.data != NULL;
    if (!inputs->runs[0] || !inputs->runs[1])
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name two run files");
    for (int side = 0; side < 2; side++) {
        SGMC_TRY(sgmc_reader_create(inputs->runs[side], &self->runs[side].reader, error));
        self->headers[side] = sgmc_reader_header(self->runs[side].reader);
        SGMC_TRY(sgmc_predictive_check_draws(self->runs[side].reader, inputs->runs[side],
                                             predicts ? NULL : self->listener, error));
    }
    self->result->kl_predictive = (sgmc_divergence){NAN, "no data were given"};
    if (predicts)
        SGMC_TRY(sgmc_predictive_kl(inputs, self->listener, self->texts,
                                    &self->result->kl_predictive, error));
    SGMC_TRY(compare_parameters(self, error));
    return self->texts->failed || self->scratch.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

sgmc_status sgmc_comparison_create(const sgmc_compare_inputs *inputs, const sgmc_listener *listener,
                                   sgmc_comparison **comparison, sgmc_error *error) {
    sgmc_pool pool = {0};
    owned_comparison *owned = SGMC_TAKE(&pool, owned_comparison, 1);
    *comparison = NULL;
    if (!owned)
        return SGMC_OUT_OF_MEMORY(error);
    owned->pool = pool;
    pair self = {inputs, listener, .result = &owned->comparison, .texts = &owned->pool};
    const sgmc_status status = compare(&self, error);
    for (int side = 0; side < 2; side++) {
        sgmc_reader_destroy(self.runs[side].reader);
        sgmc_pool_release(&self.runs[side].pool);
    }
    sgmc_pool_release(&self.scratch);
    if (status == SGMC_OK)
        *comparison = &owned->comparison;
    else
        sgmc_pool_release(&owned->pool);
    return status;
}

void sgmc_comparison_destroy(sgmc_comparison *comparison) {
    if (comparison)
        sgmc_pool_release(&((owned_comparison *)comparison)->pool);
}
