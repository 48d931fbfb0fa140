#include "posterior/run_gaussians.h"

#include "core/moments.h"
#include "core/room.h"

#include <cblas.h>
#include <string.h>

enum { BATCH_BYTES = 4 << 20 };

typedef struct {
    sgmc_run_gaussians *run;
    const sgmc_layout *layout;
    size_t batch, draw_bytes;
    char *draws;  /* [batch][draw_bytes] */
    double *sums; /* two arrays of a whole draw's size, or a batch of centred coordinates */
    sgmc_pool pool;
} scan;

static scan begin_scan(sgmc_run_gaussians *run, bool centred) {
    scan s = {run, &sgmc_reader_header(run->reader)->layout, .pool = {0}};
    s.draw_bytes = s.layout->size * s.layout->element;
    s.batch = SGMC_MIN(BATCH_BYTES / s.draw_bytes + 1, run->draws);
    s.draws = sgmc_pool_take(&s.pool, s.batch, s.draw_bytes);
    s.sums = SGMC_TAKE(&s.pool, double, centred ? s.batch * run->size : 2 * s.layout->size);
    return s;
}

/* Reads the batch that starts at a draw, and sets `count` to its size. */
static sgmc_status read_batch(const scan *s, size_t chain, size_t first, size_t *count,
                              sgmc_error *error) {
    *count = SGMC_MIN(s->batch, s->run->draws - first);
    return sgmc_reader_get_draws(s->run->reader, chain, first, *count, s->draws, error);
}

/* The means and variances of whole draws. */
static sgmc_status find_moments(const scan *s, size_t chain, double *mean, double *variance,
                                sgmc_error *error) {
    sgmc_reader *reader = s->run->reader;
    const size_t size = s->layout->size, draws = s->run->draws;
    sgmc_chain_report report;
    SGMC_TRY(sgmc_reader_get_report(reader, chain, &report, error));
    /* An optimising method stores the moments of its iterates, and not of its draws. */
    if (report.moment_count == draws &&
        sgmc_reader_header(reader)->claim != SGMC_CLAIM_APPROXIMATION) {
        SGMC_TRY(sgmc_reader_get_array(reader, chain, SGMC_CHAIN_MEAN, 0, mean, error));
        return sgmc_reader_get_array(reader, chain, SGMC_CHAIN_VARIANCE, 0, variance, error);
    }
    memset(mean, 0, size * sizeof *mean);
    memset(variance, 0, size * sizeof *variance);
    for (size_t done = 0, count = 0; done < draws; done += count) {
        SGMC_TRY(read_batch(s, chain, done, &count, error));
        for (size_t i = 0; i < count; i++)
            sgmc_moments_add(size, done + i + 1, s->layout->element, s->draws + i * s->draw_bytes,
                             mean, variance);
    }
    sgmc_moments_variance(size, draws, variance, variance);
    return SGMC_OK;
}

static void pick(const double *from, const size_t *places, size_t count, double *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[places[i]];
}

static sgmc_status measure_chains(const scan *s, sgmc_error *error) {
    const sgmc_run_gaussians *run = s->run;
    double *mean = s->sums, *variance = s->sums + s->layout->size;
    double *pooled = run->variances[run->chains];
    for (size_t chain = 0; chain < run->chains; chain++) {
        SGMC_TRY(find_moments(s, chain, mean, variance, error));
        pick(mean, run->elements, run->size, run->means[chain]);
        pick(variance, run->elements, run->size, run->variances[chain]);
        sgmc_moments_merge(run->size, chain * run->draws, run->means[run->chains], pooled,
                           run->draws, run->means[chain], run->variances[chain]);
    }
    sgmc_moments_variance(run->size, run->chains * run->draws, pooled, pooled);
    return SGMC_OK;
}

sgmc_status sgmc_run_gaussians_measure(sgmc_run_gaussians *run, sgmc_error *error) {
    run->chains = sgmc_reader_header(run->reader)->chains;
    run->draws = sgmc_reader_draw_count(run->reader);
    SGMC_TRY(sgmc_room_require(16 * (double)(run->chains + 3) * (double)run->size,
                               "holding the moments of a run's chains",
                               "compare the runs on a larger machine", error));
    run->means = SGMC_TAKE(&run->pool, double *, run->chains + 1);
    run->variances = SGMC_TAKE(&run->pool, double *, run->chains + 1);
    run->covariances = SGMC_TAKE(&run->pool, double *, run->chains + 1);
    for (size_t chain = 0; !run->pool.failed && chain <= run->chains; chain++) {
        run->means[chain] = SGMC_TAKE(&run->pool, double, run->size);
        run->variances[chain] = SGMC_TAKE(&run->pool, double, run->size);
    }
    scan s = begin_scan(run, false);
    const sgmc_status status =
        run->pool.failed || s.pool.failed ? SGMC_OUT_OF_MEMORY(error) : measure_chains(&s, error);
    sgmc_pool_release(&s.pool);
    return status;
}

/* Adds `share` of the products of a batch's deviations to the lower triangle of a covariance. */
static void add_products(const scan *s, size_t count, size_t owner, double share) {
    const sgmc_run_gaussians *run = s->run;
    const double *mean = run->means[owner];
    const int n = (int)run->size;
    for (size_t draw = 0; draw < count; draw++)
        for (size_t i = 0; i < run->size; i++)
            s->sums[draw * run->size + i] =
                sgmc_element_get(s->layout->element, s->draws + draw * s->draw_bytes,
                                 run->elements[i]) -
                mean[i];
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, n, (int)count, share, s->sums, n, 1,
                run->covariances[owner], n);
}

static sgmc_status correlate_chains(const scan *s, sgmc_error *error) {
    const sgmc_run_gaussians *run = s->run;
    const double draws = (double)run->draws;
    for (size_t chain = 0; chain < run->chains; chain++)
        for (size_t done = 0, count = 0; done < run->draws; done += count) {
            SGMC_TRY(read_batch(s, chain, done, &count, error));
            add_products(s, count, run->chains, 1 / (draws * (double)run->chains - 1));
            if (run->covariances[chain])
                add_products(s, count, chain, 1 / (draws - 1));
        }
    for (size_t chain = 0; chain <= run->chains; chain++)
        for (size_t i = 0; run->covariances[chain] && i < run->size; i++)
            for (size_t j = 0; j < i; j++)
                run->covariances[chain][j * run->size + i] =
                    run->covariances[chain][i * run->size + j];
    return SGMC_OK;
}

sgmc_status sgmc_run_gaussians_correlate(sgmc_run_gaussians *run, bool each_chain,
                                         sgmc_error *error) {
    SGMC_TRY(sgmc_room_for_blas(error));
    for (size_t chain = each_chain ? 0 : run->chains; chain <= run->chains; chain++)
        run->covariances[chain] = SGMC_TAKE(&run->pool, double, run->size * run->size);
    scan s = begin_scan(run, true);
    const sgmc_status status =
        run->pool.failed || s.pool.failed ? SGMC_OUT_OF_MEMORY(error) : correlate_chains(&s, error);
    sgmc_pool_release(&s.pool);
    return status;
}

void sgmc_run_gaussians_keep(sgmc_run_gaussians *run, const size_t *kept, size_t count) {
    if (count == run->size)
        return;
    for (size_t chain = 0; chain <= run->chains; chain++) {
        double *covariance = run->covariances[chain];
        pick(run->means[chain], kept, count, run->means[chain]);
        pick(run->variances[chain], kept, count, run->variances[chain]);
        for (size_t i = 0; covariance && i < count; i++)
            pick(covariance + kept[i] * run->size, kept, count, covariance + i * count);
    }
    for (size_t i = 0; i < count; i++)
        run->elements[i] = run->elements[kept[i]];
    run->size = count;
}

sgmc_gaussian sgmc_run_gaussians_get(const sgmc_run_gaussians *run, size_t chain, bool full) {
    return (sgmc_gaussian){run->size, run->means[chain],
                           full ? run->covariances[chain] : run->variances[chain], !full};
}
