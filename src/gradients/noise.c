/* A round takes eight gradients at one position. Differences of pairs cancel the unknown mean, and
 * give the size and shape of the noise. Sums of four such differences are 4^(1 / index) times as
 * large, coordinate by coordinate, which gives the tail index (Mohammadi et al., 2015). */
#include "gradients/noise.h"

#include <cblas.h>
#include <math.h>

enum { BATCHES = 8, PAIRS = BATCHES / 2, MOST_WATCHED = 2048, MOST_ROUNDS = 256 };
/* Rounds may take this share of the gradients, or else this many multiply-adds in all. */
static const double share_of_work = 0.02, slight_work = 4e6;

struct sgmc_noise {
    size_t size, watched; /* a large model is watched at one coordinate in each stratum */
    float *gradients;     /* [BATCHES][watched] */
    struct {
        double rounds, squares;
        double overlaps, norms; /* over two differences: (a . b)^2, and |a|^2 |b|^2 */
        double log_growth, growths;
    } sums;
};

sgmc_noise *sgmc_noise_create(size_t size, sgmc_pool *pool) {
    sgmc_noise *noise = SGMC_TAKE(pool, sgmc_noise, 1);
    if (!noise)
        return NULL;
    noise->size = size;
    noise->watched = SGMC_MIN(size, MOST_WATCHED);
    noise->gradients = sgmc_pool_take(pool, BATCHES, noise->watched * sizeof(float));
    SGMC_KEEP(pool, noise->sums);
    return pool->failed ? NULL : noise;
}

typedef struct {
    const sgmc_noise *noise;
    float *gradient;
} watcher;

static void watch(void *context, const sgmc_piece *piece) {
    const watcher *w = context;
    const size_t size = w->noise->size, watched = w->noise->watched;
    const size_t end = piece->offset + piece->count;
    for (size_t k = piece->offset * watched / size; k < watched && k * size / watched < end; k++) {
        const size_t i = k * size / watched + sgmc_random_mix(k) % (size / watched);
        if (i >= piece->offset && i < end)
            w->gradient[k] = piece->gradient[i - piece->offset];
    }
}

/* The Walsh-Hadamard transform of a coordinate's gradients makes seven sums of differences. */
static void add_tails(sgmc_noise *noise, size_t k) {
    double g[BATCHES], growth = 1;
    for (size_t b = 0; b < BATCHES; b++)
        g[b] = noise->gradients[b * noise->watched + k];
    for (size_t b = 1; b < BATCHES; b++)
        growth /= g[b] - g[b - 1];
    for (size_t span = 1; span < BATCHES; span *= 2)
        for (size_t b = 0; b < BATCHES; b++)
            if (b & span) {
                const double difference = g[b - span] - g[b];
                g[b - span] += g[b];
                g[b] = difference;
            }
    for (size_t b = 1; b < BATCHES; b++)
        growth *= g[b];
    if (!isnormal(growth)) /* some batches did not touch this coordinate */
        return;
    noise->sums.log_growth += log(fabs(growth));
    noise->sums.growths += BATCHES - 1;
}

/* Unwatched coordinates take more from the terms off the diagonal than from those on it. */
static void add_overlap(sgmc_noise *noise, const float *a, const float *b) {
    const int n = (int)noise->watched;
    const double dot = cblas_dsdot(n, a, 1, b, 1);
    double diagonal = 0;
    for (int k = 0; k < n; k++)
        diagonal += pow((double)a[k] * b[k], 2);
    noise->sums.overlaps += dot * dot - diagonal * (1 - n / (double)noise->size);
    noise->sums.norms += cblas_dsdot(n, a, 1, a, 1) * cblas_dsdot(n, b, 1, b, 1);
}

static void add_round(sgmc_noise *noise) {
    const size_t n = noise->watched;
    for (size_t k = 0; k < n; k++)
        add_tails(noise, k);
    for (size_t pair = 0; pair < PAIRS; pair++) {
        float *difference = noise->gradients + 2 * pair * n;
        cblas_saxpy((int)n, -1, difference + n, 1, difference, 1);
        noise->sums.squares += cblas_dsdot((int)n, difference, 1, difference, 1);
        for (size_t other = 0; other < pair; other++)
            add_overlap(noise, difference, noise->gradients + 2 * other * n);
    }
}

static bool is_affordable(const sgmc_noise *noise, const sgmc_target *target) {
    const double spent = BATCHES * noise->sums.rounds;
    return !spent || (noise->sums.rounds < MOST_ROUNDS &&
                      (spent + BATCHES <= share_of_work * (double)target->gradients ||
                       spent * (double)target->batch * (double)(noise->size + 16) < slight_work));
}

bool sgmc_noise_sample(sgmc_noise *noise, sgmc_target *target, sgmc_random *random,
                       const float *position, double temperature) {
    if (!is_affordable(noise, target))
        return false;
    const uint64_t gradients = target->gradients;
    bool noisy = target->batch < target->problem->data->rows;
    for (size_t b = 0; b < BATCHES && noisy; b++)
        if ((noisy = target->methods->next_batch(target, random)))
            target->methods->evaluate(target, position, temperature, watch,
                                      &(watcher){noise, noise->gradients + b * noise->watched});
    target->gradients = gradients;
    if (noisy)
        add_round(noise);
    noise->sums.rounds++;
    return noisy;
}

sgmc_noise_figures sgmc_noise_describe(const sgmc_noise *noise) {
    const double size = (double)noise->size;
    const double anisotropy = size * noise->sums.overlaps / noise->sums.norms;
    const double inverse_index = noise->sums.log_growth / noise->sums.growths / log(PAIRS);
    return (sgmc_noise_figures){
        sqrt(noise->sums.squares / (BATCHES * noise->sums.rounds * (double)noise->watched)),
        anisotropy < 1 ? 1 : anisotropy, inverse_index < 0.25 ? 4 : 1 / inverse_index};
}
