#include "posterior/diagnostics.h"

#include "core/normal.h"
#include "posterior/mixing.h"
#include "posterior/ordering.h"

#include <math.h>

enum { FEWEST_DRAWS = 4 };

struct sgmc_diagnostics {
    size_t chains, draws, count;
    size_t kept; /* in the halves: an odd chain loses its middle draw */
    sgmc_mixing mixing;
    sgmc_ranked *sorted, *spare;
    double *scores; /* [2 * kept] by the sum of a tie's first and last rank; 0 until needed */
};

sgmc_diagnostics *sgmc_diagnostics_create(size_t chains, size_t draws, sgmc_pool *pool) {
    sgmc_diagnostics *work = SGMC_TAKE(pool, sgmc_diagnostics, 1);
    if (!work)
        return NULL;
    size_t count = chains * draws, kept = chains * (draws / 2 * 2);
    *work = (sgmc_diagnostics){.chains = chains, .draws = draws, .count = count, .kept = kept};
    work->sorted = SGMC_TAKE(pool, sgmc_ranked, count);
    work->spare = SGMC_TAKE(pool, sgmc_ranked, count);
    work->scores = SGMC_TAKE(pool, double, 2 * kept);
    sgmc_mixing_start(&work->mixing, 2 * chains, draws / 2, pool);
    return pool->failed ? NULL : work;
}

/* Finds the non-finite and the constant chains, and the range. */
static void inspect(const sgmc_diagnostics *work, const double *values, sgmc_diagnosis *found,
                    double *low, double *high) {
    size_t missing = 0;
    for (size_t chain = work->chains; chain-- > 0;) {
        const double *draws = values + chain * work->draws;
        double least = INFINITY, most = -INFINITY;
        size_t gaps = 0;
        for (size_t i = 0; i < work->draws; i++) {
            least = SGMC_MIN(draws[i], least);
            most = SGMC_MAX(draws[i], most);
            gaps += isnan(draws[i]) != 0;
        }
        if (gaps || least == -INFINITY || most == INFINITY)
            found->non_finite = chain + 1;
        else if (least == most && work->draws > 1)
            found->constant = chain + 1;
        missing += gaps;
        *low = fmin(*low, least);
        *high = fmax(*high, most);
    }
    found->absent = missing == work->count;
}

static void describe(const sgmc_diagnostics *work, sgmc_estimate *estimate) {
    const sgmc_ranked *sorted = work->sorted;
    estimate->q5 = sgmc_ordering_quantile(sorted, work->count, 0.05);
    estimate->q50 = sgmc_ordering_quantile(sorted, work->count, 0.5);
    estimate->q95 = sgmc_ordering_quantile(sorted, work->count, 0.95);
    /* The median is within an sd of the mean, so sums about it lose no digits. */
    double sum = 0, squares = 0, count = (double)work->count;
    for (size_t i = 0; i < work->count; i++) {
        double gap = sorted[i].value - estimate->q50;
        sum += gap;
        squares += gap * gap;
    }
    estimate->mean = estimate->q50 + sum / count;
    estimate->sd = sqrt((squares - sum * sum / count) / (count - 1));
}

/* Takes the middle draws of odd chains out of `sorted`, and renumbers the rest. */
static void drop_middles(sgmc_diagnostics *work) {
    uint32_t draws = (uint32_t)work->draws;
    for (size_t i = 0, kept = 0; draws % 2 && i < work->count; i++) {
        sgmc_ranked item = work->sorted[i];
        uint32_t chain = item.index / draws, draw = item.index % draws;
        item.index -= chain + (draw > draws / 2);
        if (draw != draws / 2)
            work->sorted[kept++] = item;
    }
}

/* Fills the halves with the normal scores of the ranks, which ties share. */
static void score_ranks(sgmc_diagnostics *work, const sgmc_ranked *sorted) {
    for (size_t first = 0, last = 0; first < work->kept; first = ++last) {
        while (last + 1 < work->kept && sorted[last + 1].value == sorted[first].value)
            last++;
        double *score = &work->scores[first + last];
        if (*score == 0) {
            double rank = (double)(first + last) / 2 + 1;
            *score = sgmc_normal_quantile((rank - 0.375) / ((double)work->kept + 0.25));
        }
        for (size_t i = first; i <= last; i++)
            work->mixing.values[sorted[i].index] = *score;
    }
}

/* Orders the draws by their distance from the median: the farthest left is at one of the ends. */
static void fold(const sgmc_diagnostics *work, double median, sgmc_ranked *folded) {
    const sgmc_ranked *left = work->sorted, *right = left + work->kept - 1;
    for (size_t place = work->kept - 1; place > 0; place--) {
        double below = fabs(left->value - median), above = fabs(right->value - median);
        size_t from_left = below > above;
        folded[place].value = SGMC_MAX(below, above);
        folded[place].index = right->index + (uint32_t)from_left * (left->index - right->index);
        left += from_left;
        right -= 1 - from_left;
    }
    folded[0] = (sgmc_ranked){fabs(left->value - median), left->index, 0};
}

static double ess_of_halves(sgmc_diagnostics *work) {
    sgmc_mixing_center(&work->mixing);
    return sgmc_mixing_ess(&work->mixing);
}

static double ess_below(sgmc_diagnostics *work, double quantile) {
    for (size_t i = 0; i < work->kept; i++)
        work->mixing.values[work->sorted[i].index] = work->sorted[i].value <= quantile;
    return ess_of_halves(work);
}

static void diagnose(sgmc_diagnostics *work, sgmc_diagnosis *found) {
    sgmc_estimate *estimate = &found->estimate;
    drop_middles(work);
    score_ranks(work, work->sorted);
    double bulk_r_hat = sgmc_mixing_center(&work->mixing);
    estimate->ess_bulk = sgmc_mixing_ess(&work->mixing);
    fold(work, estimate->q50, work->spare);
    score_ranks(work, work->spare);
    found->split_r_hat = fmax(bulk_r_hat, sgmc_mixing_center(&work->mixing));
    estimate->r_hat = work->chains > 1 ? found->split_r_hat : NAN;
    estimate->ess_tail = fmin(ess_below(work, estimate->q5), ess_below(work, estimate->q95));
    for (size_t i = 0; i < work->kept; i++)
        work->mixing.values[work->sorted[i].index] = work->sorted[i].value - estimate->q50;
    estimate->mcse_mean = estimate->sd / sqrt(ess_of_halves(work));
}

sgmc_diagnosis sgmc_diagnostics_run(sgmc_diagnostics *work, const double *values) {
    sgmc_diagnosis found = {{NULL, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}, NAN, 0, 0, false};
    double low = INFINITY, high = -INFINITY;
    inspect(work, values, &found, &low, &high);
    if (found.non_finite || found.absent)
        return found;
    sgmc_ordering_sort(values, work->count, low, high, work->sorted, work->spare);
    describe(work, &found.estimate);
    if (work->draws >= FEWEST_DRAWS && low < high)
        diagnose(work, &found);
    return found;
}
