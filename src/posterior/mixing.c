#include "posterior/mixing.h"

#include <math.h>
#include <string.h>

/* Chains that mix need a few lags, each a dot product. Past DIRECT_LAGS, Fourier transforms give
 * all the rest for about the same cost. */
enum { DIRECT_LAGS = 64, LANES = 8 };

void sgmc_mixing_start(sgmc_mixing *mixing, size_t halves, size_t length, sgmc_pool *pool) {
    size_t size = 2;
    while (size < 2 * length)
        size *= 2;
    *mixing = (sgmc_mixing){
        .halves = halves,
        .length = length,
        .values = SGMC_TAKE(pool, double, halves *length),
        .size = size,
        .real = SGMC_TAKE(pool, double, size),
        .imaginary = SGMC_TAKE(pool, double, size),
        .power = SGMC_TAKE(pool, double, size),
        .cosines = SGMC_TAKE(pool, double, size),
        .sines = SGMC_TAKE(pool, double, size),
    };
}

/* Separate partial sums let the compiler use vectors without reordering anything. */
static double dot(const double *a, const double *b, size_t count) {
    double partial[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            partial[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += partial[lane];
    return sum;
}

static double mean_of(const double *values, size_t count) {
    double partial[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            partial[lane] += values[i + lane];
    for (; i < count; i++)
        partial[0] += values[i];
    return (partial[0] + partial[1] + partial[2] + partial[3]) / (double)count;
}

double sgmc_mixing_center(sgmc_mixing *mixing) {
    size_t length = mixing->length;
    double grand_mean = 0, between = 0, squares = 0, halves = (double)mixing->halves;
    for (size_t half = 0; half < mixing->halves; half++) {
        double *values = mixing->values + half * length, mean = mean_of(values, length);
        for (size_t i = 0; i < length; i++)
            values[i] -= mean;
        squares += dot(values, values, length);
        double gap = mean - grand_mean;
        grand_mean += gap / (double)(half + 1);
        between += gap * (mean - grand_mean);
    }
    mixing->within = squares / (halves * (double)(length - 1));
    mixing->total = squares / (halves * (double)length) + between / (halves - 1);
    return sqrt(mixing->total / mixing->within);
}

/* The factors for butterflies `span` apart lie from index `span` on. */
static void fill_twiddles(sgmc_mixing *mixing) {
    for (size_t span = 1; span < mixing->size; span *= 2) {
        for (size_t i = 0; i < span; i++) {
            mixing->cosines[span + i] = cos(M_PI * (double)i / (double)span);
            mixing->sines[span + i] = sin(M_PI * (double)i / (double)span);
        }
    }
}

/* From natural to bit-reversed order, by decimation in frequency. */
static void transform(sgmc_mixing *mixing) {
    double *restrict re = mixing->real, *restrict im = mixing->imaginary;
    for (size_t span = mixing->size / 2; span > 0; span /= 2) {
        const double *cosines = mixing->cosines + span, *sines = mixing->sines + span;
        for (size_t start = 0; start < mixing->size; start += 2 * span) {
            for (size_t i = 0, a = start, b = start + span; i < span; i++, a++, b++) {
                double x = re[a] - re[b], y = im[a] - im[b];
                re[a] += re[b];
                im[a] += im[b];
                re[b] = x * cosines[i] + y * sines[i];
                im[b] = y * cosines[i] - x * sines[i];
            }
        }
    }
}

static void reverse_bits(const double *from, size_t size, double *to) {
    for (size_t i = 0, reversed = 0; i < size; i++) {
        to[reversed] = from[i];
        size_t bit = size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
    }
}

/* Leaves the lagged products, summed over halves, in `power`. Two halves go through a transform as
 * one complex series, since the real part of its autocovariance is the sum of theirs. */
static void find_all_lags(sgmc_mixing *mixing) {
    size_t size = mixing->size, length = mixing->length, bytes = size * sizeof(double);
    if (mixing->cosines[1] == 0)
        fill_twiddles(mixing);
    memset(mixing->power, 0, bytes);
    for (size_t half = 0; half < mixing->halves; half += 2) {
        memset(mixing->real, 0, bytes);
        memset(mixing->imaginary, 0, bytes);
        memcpy(mixing->real, mixing->values + half * length, length * sizeof(double));
        memcpy(mixing->imaginary, mixing->values + (half + 1) * length, length * sizeof(double));
        transform(mixing);
        for (size_t i = 0; i < size; i++)
            mixing->power[i] +=
                (mixing->real[i] * mixing->real[i] + mixing->imaginary[i] * mixing->imaginary[i]) /
                (double)size;
    }
    reverse_bits(mixing->power, size, mixing->real);
    memset(mixing->imaginary, 0, bytes);
    transform(mixing);
    reverse_bits(mixing->real, size, mixing->power);
}

/* Lags must be asked for in order. */
static double correlation(sgmc_mixing *mixing, size_t lag) {
    size_t length = mixing->length;
    if (lag == DIRECT_LAGS)
        find_all_lags(mixing);
    double products = lag >= DIRECT_LAGS ? mixing->power[lag] : 0;
    for (size_t half = 0; lag < DIRECT_LAGS && half < mixing->halves; half++) {
        const double *values = mixing->values + half * length;
        products += dot(values, values + lag, length - lag);
    }
    return 1 - (mixing->within - products / (double)(mixing->halves * length)) / mixing->total;
}

double sgmc_mixing_ess(sgmc_mixing *mixing) {
    double count = (double)(mixing->halves * mixing->length);
    if (mixing->total == 0)
        return count;
    double even = 1, pair = even + correlation(mixing, 1), smallest = pair, sum = 0;
    for (size_t lag = 2; lag + 2 < mixing->length && pair > 0; lag += 2) {
        smallest = fmin(smallest, pair);
        sum += smallest;
        even = correlation(mixing, lag);
        pair = even + correlation(mixing, lag + 1);
    }
    /* The last even lag steadies the estimate for antithetic chains, and the floor bounds it. */
    double time = 2 * sum - 1 + (even > 0 || pair >= 0 ? even : 0);
    return isnan(pair) ? NAN : count / fmax(time, 1 / log10(count));
}
