/* Stochastic-gradient Fisher scoring (Ahn et al., 2012):
 * theta <- theta + (F / 2 + 1 / h)^-1 (sqrt(2 T / h) z - grad U).
 * Their F is the rows' covariance of gradients times N (N + n) / n: the posterior's precision plus
 * the batches' noise. That is the mean of grad U grad U' / T along the chain, which is used here,
 * since it holds for any estimator, and for a model that does not fit its data. */
#include "samplers/langevin.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

enum { USUAL_FULL = 300, MOST_FULL = 1000, WORK = 8 };
enum { DIAGONAL, GRADIENT = DIAGONAL, NORMALS, VECTORS };
/* F forgets its start, and then settles: the step at time t has the weight `forgetting` / t.
 * Its start counts as some steps, since a direction that it underrates would take a huge one. */
static const double forgetting = 4, first_steps = 20, least_annealing_weight = 1e-3;
/* F's axes are found again whenever the chain has grown older by this factor. */
static const double ageing = 1.05;

typedef struct {
    sgmc_course course;
    double next_axes;
    double arrays[]; /* a full F's */
} state;

typedef struct {
    double *covariance, *axes; /* [size][size]; the upper triangle, and columns */
    double *values;            /* [size] along the axes, ascending */
    double *work;              /* [WORK size] */
} fisher;

static bool is_full(const sgmc_walker *w) {
    return w->recipe->extra_state > 0;
}

static fisher fisher_of(const sgmc_walker *w) {
    const size_t n = w->target->size;
    double *arrays = ((state *)w->state)->arrays;
    return (fisher){arrays, arrays + n * n, arrays + 2 * n * n, arrays + 2 * n * n + n};
}

static double weight_of(const sgmc_walker *w) {
    const bool annealed = w->schedule.first_temperature != w->schedule.last_temperature;
    return fmax(forgetting / ((double)w->step + first_steps),
                annealed ? least_annealing_weight : 0);
}

static void score(void *context, const sgmc_piece *piece) {
    sgmc_walker *w = context;
    w->updates->score(piece, (float)w->step_size, (float)w->moment.temperature, (float)weight_of(w),
                      &w->random, w->vectors[DIAGONAL], w->position, &w->sums[piece->part]);
}

/* Few gradients leave some directions unseen, so at first little is made of the correlations. */
static void find_axes(const fisher *f, size_t n, double steps) {
    const double trust = pow(steps, 2) / (pow(steps, 2) + pow(8 * (double)n, 2));
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j; i++)
            f->axes[j * n + i] = f->covariance[j * n + i] * (i == j ? 1 : trust);
    if (LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'U', (int)n, f->axes, (int)n, f->values, f->work,
                           WORK * (int)n))
        f->values[0] = NAN;
}

static void learn(sgmc_walker *w, const fisher *f) {
    state *s = w->state;
    const int n = (int)w->target->size;
    const double weight = weight_of(w), steps = (double)w->step;
    for (int i = 0; i < n; i++)
        f->work[i] = w->vectors[GRADIENT][i];
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, n, 1, weight / w->moment.temperature,
                f->work, n, 1 - weight, f->covariance, n);
    if (steps < s->next_axes)
        return;
    find_axes(f, (size_t)n, steps);
    s->next_axes = steps + (ageing - 1) * forgetting / weight;
}

static void move_fully(sgmc_walker *w) {
    const fisher f = fisher_of(w);
    const int n = (int)w->target->size;
    float *gradient = w->vectors[GRADIENT], *z = w->vectors[NORMALS];
    w->energy = sgmc_target_gradient(w->target, w->position, w->moment.temperature, gradient);
    sgmc_walker_add_sums(w, gradient);
    learn(w, &f);
    const double noise = sqrt(2 * w->moment.temperature / w->step_size);
    double *push = f.work, *turned = f.work + n;
    w->updates->normals(&w->random, (size_t)n, z);
    for (int i = 0; i < n; i++)
        push[i] = noise * z[i] - gradient[i];
    cblas_dgemv(CblasColMajor, CblasTrans, n, n, 1, f.axes, n, push, 1, 0, turned, 1);
    for (int i = 0; i < n; i++)
        turned[i] /= 0.5 * fabs(f.values[i]) + 1 / w->step_size;
    cblas_dgemv(CblasColMajor, CblasNoTrans, n, n, 1, f.axes, n, turned, 1, 0, push, 1);
    for (int i = 0; i < n; i++)
        w->position[i] += (float)push[i];
}

static void start(sgmc_walker *w) {
    const size_t n = w->target->size;
    const double least =
        w->target->problem->checked ? pow(((sgmc_course *)w->state)->width, -2) : 0;
    sgmc_dynamics_start_squares(w, least, 1 / w->moment.temperature, w->vectors[DIAGONAL]);
    for (size_t i = 0; i < n && is_full(w); i++)
        fisher_of(w).covariance[i * n + i] = w->vectors[DIAGONAL][i];
}

static void move(sgmc_walker *w, const sgmc_rescaling *rescaling) {
    (void)rescaling;
    if (w->step == 0)
        start(w);
    if (is_full(w))
        move_fully(w);
    else
        w->energy =
            w->target->methods->evaluate(w->target, w->position, w->moment.temperature, score, w);
}

/* F corrects for the batches' noise and for a Gaussian's curvature, or for their diagonals. */
static double bound(const sgmc_walker *w, const sgmc_course *course) {
    if (!w->target->problem->checked)
        return 1 / course->gauge.curvature;
    return (is_full(w) ? 4 : 2) * sgmc_langevin_bound(w, course);
}

static double pace(const sgmc_walker *w) {
    double most = is_full(w) ? fisher_of(w).values[w->target->size - 1] : 0;
    for (size_t i = 0; i < w->target->size && !is_full(w); i++)
        most = fmax(most, w->vectors[DIAGONAL][i]);
    return 1 / (1 + 0.5 * most * ((const sgmc_course *)w->state)->step_size);
}

static const sgmc_dynamics dynamics = {
    .vectors = VECTORS,
    .bound = bound,
    .move = move,
    .memory = sgmc_langevin_memory,
    .pace = pace,
};

static sgmc_status plan(sgmc_problem *problem, sgmc_recipe *recipe, sgmc_error *error) {
    const size_t n = problem->size;
    const int asked = problem->options->fisher;
    if (asked == SGMC_FISHER_FULL && n > MOST_FULL)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--fisher full takes at most %d parameters, and this model has %zu; use "
                         "--fisher diagonal",
                         MOST_FULL, n);
    SGMC_TRY(sgmc_dynamics_plan(problem, recipe, error));
    /* A tuned step is too small for F's correlations to matter. */
    const bool usual = problem->checked && problem->options->step_size.given && n <= USUAL_FULL;
    if (asked ? asked == SGMC_FISHER_FULL : usual)
        recipe->extra_state = n * (2 * n + 1 + WORK) * sizeof(double);
    return SGMC_OK;
}

/* Within an epoch the batches' noise cancels, which would leave the chain cold. */
static void step(sgmc_walker *w) {
    if (w->target->shuffle)
        sgmc_shuffle_restart(w->target->shuffle);
    sgmc_dynamics_step(w);
}

const sgmc_sampler_kind sgmc_sgfs = {
    .name = "sgfs",
    .summary = "Langevin steps scaled by the gradients' covariance, which allows for their noise",
    .traits = SGMC_MINIBATCH_TRAITS | SGMC_HAS_FISHER,
    .state_size = sizeof(state),
    .dynamics = &dynamics,
    .plan = plan,
    .step = step,
};
