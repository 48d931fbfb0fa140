/* Divergences between Gaussian mixtures. Each is a weighted sum over components, so the work is
 * done for one component at a time, against all the others. */
#include "posterior/gaussians.h"

#include <math.h>

enum { FEWEST_POINTS = 16, MOST_POINTS = 1 << 17 };
/* The multiply-adds that points may cost by default, and what an exponential or a normal costs. */
static const double usual_work = 1e10, special_work = 64;

typedef struct {
    sgmc_gaussians set;
    size_t points;  /* of each component */
    sgmc_gap *gaps; /* [count] from the component at hand */
    double *logs;   /* [count][columns] the log of each weighted component at some points */
    double *linear, *quadratic;            /* [count][piece] */
    double *ratios, *peaks, *sums, *terms; /* [columns] */
} study;

static size_t choose_points(const sgmc_gaussians *set, size_t drawing) {
    const double size = (double)set->dimension, count = (double)set->count;
    const double each = set->diagonal ? 2 * size * count : size * size * (count + 1) / 2;
    const double all = fmin(usual_work / (each + special_work * (size + count)), MOST_POINTS);
    return SGMC_MAX((size_t)all / drawing, FEWEST_POINTS);
}

static sgmc_status begin(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q, study *s,
                         sgmc_error *error) {
    sgmc_gaussians *set = &s->set;
    SGMC_TRY(sgmc_gaussians_gather(p, q, set, error));
    SGMC_TRY(sgmc_gaussians_factorise(set, error));
    const size_t columns = SGMC_MAX(set->piece, SGMC_POINT_BATCH);
    s->gaps = SGMC_TAKE(&set->pool, sgmc_gap, set->count);
    s->logs = SGMC_TAKE(&set->pool, double, set->count *columns);
    s->linear = SGMC_TAKE(&set->pool, double, set->count * set->piece);
    s->quadratic = SGMC_TAKE(&set->pool, double, set->count * set->piece);
    s->ratios = SGMC_TAKE(&set->pool, double, columns);
    s->peaks = SGMC_TAKE(&set->pool, double, columns);
    s->sums = SGMC_TAKE(&set->pool, double, columns);
    s->terms = SGMC_TAKE(&set->pool, double, columns);
    return set->pool.failed ? SGMC_OUT_OF_MEMORY(error) : SGMC_OK;
}

static void find_gaps(const study *s, size_t a) {
    for (size_t c = 0; c < s->set.count; c++)
        s->gaps[c] = sgmc_gaussians_gap(&s->set, a, c);
}

/* Leaves in `sums` the log density of the mixture of the components `first` to `end` - 1. */
static void mix_logs(const study *s, size_t first, size_t end, size_t columns) {
    const sgmc_mixture_kernels *kernels = s->set.kernels->mixture;
    for (size_t i = 0; i < columns; i++) {
        s->peaks[i] = s->logs[first * columns + i];
        s->sums[i] = 0;
    }
    for (size_t c = first + 1; c < end; c++)
        for (size_t i = 0; i < columns; i++)
            s->peaks[i] = SGMC_MAX(s->peaks[i], s->logs[c * columns + i]);
    for (size_t c = first; c < end; c++) {
        for (size_t i = 0; i < columns; i++)
            s->terms[i] = s->logs[c * columns + i] - s->peaks[i];
        kernels->exponentials(s->terms, columns, s->terms);
        for (size_t i = 0; i < columns; i++)
            s->sums[i] += s->terms[i];
    }
    kernels->logarithms(s->sums, columns, s->sums);
    for (size_t i = 0; i < columns; i++)
        s->sums[i] += s->peaks[i];
}

/* Turns the distances in `logs` into logs, and sets `ratios` to log(p / q) at each point. */
static void find_ratios(const study *s, size_t columns) {
    const sgmc_gaussians *set = &s->set;
    for (size_t c = 0; c < set->count; c++) {
        const double height = set->log_weights[c] - set->log_dets[c] / 2;
        for (size_t i = 0; i < columns; i++)
            s->logs[c * columns + i] = height - s->logs[c * columns + i] / 2;
    }
    mix_logs(s, 0, set->first_count, columns);
    for (size_t i = 0; i < columns; i++)
        s->ratios[i] = s->sums[i];
    mix_logs(s, set->first_count, set->count, columns);
    for (size_t i = 0; i < columns; i++)
        s->ratios[i] -= s->sums[i];
}

/* Finds the ratios at the next batch of a's points, and returns its size. */
static size_t draw_ratios(const study *s, size_t a, size_t done, sgmc_random *random) {
    const size_t batch = SGMC_MIN(SGMC_POINT_BATCH, s->points - done);
    /* Seeding by the place in its own mixture keeps a symmetric divergence symmetric. */
    if (!done)
        sgmc_random_start(random, a < s->set.first_count ? a : a - s->set.first_count);
    sgmc_gaussians_draw(&s->set, a, s->gaps, random, batch, s->logs);
    find_ratios(s, batch);
    return batch;
}

/* The mean ratio at the points that lie sqrt(dimension) either way along each axis of z. */
static double unscented(const study *s, size_t a) {
    const sgmc_gaussians *set = &s->set;
    const double size = (double)set->dimension;
    double sum = 0;
    for (size_t first = 0, count = 0; first < set->dimension; first += count) {
        for (size_t c = 0; c < set->count; c++)
            count = sgmc_gaussians_slopes(set, a, c, first, s->linear + c * set->piece,
                                          s->quadratic + c * set->piece);
        for (int sign = -1; sign <= 1; sign += 2) {
            const double reach = 2 * sign * sqrt(size);
            for (size_t c = 0; c < set->count; c++)
                for (size_t i = 0, j = c * set->piece; i < count; i++, j++)
                    s->logs[c * count + i] =
                        s->gaps[c].distance + reach * s->linear[j] + size * s->quadratic[j];
            find_ratios(s, count);
            sum += set->kernels->mixture->describe(s->ratios, count).mean * (double)count;
        }
    }
    return sum / (2 * size);
}

/* The cost of coding a by the component c alone. */
static double matched_kl(const study *s, size_t a, size_t c) {
    return s->gaps[c].kl + (s->set.log_weights[a] - s->set.log_weights[c]);
}

/* The mean ratio at random points of a. The ratio of a to its match, whose mean is known, is a
 * control variate: it leaves no error where the components lie far apart. */
static double monte_carlo(const study *s, size_t a, size_t match, double *variance) {
    const double known = matched_kl(s, a, match), n = (double)s->points;
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    sgmc_random random;
    for (size_t done = 0; done < s->points;) {
        const size_t batch = draw_ratios(s, a, done, &random);
        for (size_t i = 0; i < batch; i++) {
            const double x = s->logs[a * batch + i] - s->logs[match * batch + i];
            const double y = s->ratios[i] - x, dx = x - mean_x, dy = y - mean_y;
            mean_x += dx / (double)++done;
            mean_y += dy / (double)done;
            xx += dx * (x - mean_x);
            xy += dx * (y - mean_y);
            yy += dy * (y - mean_y);
        }
    }
    /* The ratio less the control is y. Where the mixtures are equal, y is exactly -x. */
    const double slope = xx > 0 ? xy / xx : 0;
    *variance = fmax(yy - slope * xy, 0) / (n * (n - 2));
    return (1 + slope) * known + (mean_y - slope * mean_x);
}

static double log_add(double a, double b) {
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Adds the terms of component a. `monte_carlo_se` gathers a variance. */
static void add_component(const study *s, size_t a, sgmc_kl_estimates *kl) {
    const sgmc_gaussians *set = &s->set;
    double near[2] = {-INFINITY, -INFINITY}, product[2] = {-INFINITY, -INFINITY}; /* of p, of q */
    size_t match = set->first_count;
    find_gaps(s, a);
    for (size_t c = 0; c < set->count; c++) {
        const bool in_q = c >= set->first_count;
        near[in_q] = log_add(near[in_q], set->log_weights[c] - s->gaps[c].kl);
        product[in_q] = log_add(product[in_q], set->log_weights[c] +
                                                   sgmc_gaussians_overlap(set, a, c).log_product);
        if (in_q && matched_kl(s, a, c) < matched_kl(s, a, match))
            match = c;
        if (in_q)
            kl->minimum = fmin(kl->minimum, s->gaps[c].kl);
    }
    const double weight = exp(set->log_weights[a]);
    const double entropy = ((double)set->dimension * log(2 * M_PI * M_E) + set->log_dets[a]) / 2;
    double variance = 0;
    kl->monte_carlo += weight * monte_carlo(s, a, match, &variance);
    kl->monte_carlo_se += weight * weight * variance;
    kl->unscented += weight * unscented(s, a);
    kl->matching += weight * matched_kl(s, a, match);
    kl->product += weight * (product[0] - product[1]);
    kl->variational += weight * (near[0] - near[1]);
    kl->lower_bound += weight * (near[0] - product[1] - entropy);
    kl->upper_bound += weight * (product[0] - near[1] + entropy);
}

sgmc_status sgmc_kl_mixture(const sgmc_gaussian_mixture *p, const sgmc_gaussian_mixture *q,
                            size_t samples, sgmc_kl_estimates *kl, sgmc_error *error) {
    study s;
    *kl = (sgmc_kl_estimates){.minimum = INFINITY};
    const sgmc_status status = begin(p, q, &s, error);
    if (status == SGMC_OK) {
        s.points =
            samples ? SGMC_MAX(samples, FEWEST_POINTS) : choose_points(&s.set, s.set.first_count);
        for (size_t a = 0; a < s.set.first_count; a++)
            add_component(&s, a, kl);
        kl->monte_carlo_se = sqrt(kl->monte_carlo_se);
        /* No KL is negative. A NaN, from an overflow, stays. */
        kl->monte_carlo = kl->monte_carlo < 0 ? 0 : kl->monte_carlo;
        kl->lower_bound = kl->lower_bound < 0 ? 0 : kl->lower_bound;
    }
    sgmc_pool_release(&s.set.pool);
    return status;
}

/* The mean over a's points of what each tells of the mixture that it came from: log 2 less the
 * entropy of that guess. Unlike the terms of the two KLs, it lies between 0 and log 2. */
static double mean_information(const study *s, size_t a) {
    double sum = 0;
    sgmc_random random;
    find_gaps(s, a);
    for (size_t done = 0, batch = 0; done < s->points; done += batch) {
        batch = draw_ratios(s, a, done, &random);
        for (size_t i = 0; i < batch; i++) {
            const double odds = fmin(fabs(s->ratios[i]), 50), less = exp(-odds);
            sum += M_LN2 - log1p(less) - odds * less / (1 + less);
        }
    }
    return sum / (double)s->points;
}

sgmc_status sgmc_jensen_shannon_mixture(const sgmc_gaussian_mixture *p,
                                        const sgmc_gaussian_mixture *q, size_t samples,
                                        double *divergence, sgmc_error *error) {
    study s;
    *divergence = NAN;
    const sgmc_status status = begin(p, q, &s, error);
    if (status == SGMC_OK) {
        double sum = 0;
        s.points = samples ? samples : choose_points(&s.set, s.set.count);
        for (size_t a = 0; a < s.set.count; a++)
            sum += exp(s.set.log_weights[a]) * mean_information(&s, a) / 2;
        *divergence = fmin(fmax(sum, 0), M_LN2);
    }
    sgmc_pool_release(&s.set.pool);
    return status;
}
