/* A Gaussian process's predictions and functions. A kernel is factorised once, for as long as the
 * draws that follow repeat it. */
#include "models/gp.h"

#include "core/random.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Rows that are solved for at once: enough that reading the factor costs little. */
enum { BATCH = 512 };
/* The share of the signal's variance that a function may lack in any row. */
static const double negligible = 1e-12;

typedef struct {
    const sgmc_gp *gp;
    const sgmc_data *data;
    sgmc_process process;
    double *kernel, *inputs, *links;
} predictor;

static predictor prepare(const sgmc_gp *gp, const sgmc_data *data, size_t batch, sgmc_pool *pool) {
    return (predictor){gp,
                       data,
                       sgmc_process_create(&gp->rows, false, pool),
                       SGMC_TAKE(pool, double, gp->rows.features + 2),
                       SGMC_TAKE(pool, double, batch * gp->rows.features),
                       SGMC_TAKE(pool, double, batch * gp->rows.count)};
}

void *sgmc_gp_create_predictor(const sgmc_model *model, const sgmc_data *data, sgmc_pool *pool) {
    predictor *p = SGMC_TAKE(pool, predictor, 1);
    if (p)
        *p = prepare(model->gp, data, SGMC_MIN(data->rows, BATCH), pool);
    return p;
}

/* Fills the means and the links of some rows. False if the draw is unusable. */
static bool project(predictor *p, const double *draw, size_t first, size_t count, double *means) {
    sgmc_gp_get_kernel(p->gp, draw, p->kernel);
    if (!sgmc_process_condition(&p->process, p->kernel))
        return false;
    for (size_t i = 0; i < count; i++)
        sgmc_gp_get_input(p->gp, p->data, first + i, p->inputs + i * p->gp->rows.features);
    sgmc_process_project(&p->process, count, p->inputs, means, p->links);
    return true;
}

static double signal_sd(const predictor *p) {
    return p->kernel[p->gp->rows.features + SGMC_SIGNAL];
}

static void spoil(double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

void sgmc_gp_predict(void *state, const void *draw, size_t first, size_t count, double *outputs) {
    predictor *p = state;
    const size_t rows = p->gp->rows.count;
    const double *weights = p->data->weights;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = SGMC_MIN(count - done, BATCH);
        if (!project(p, draw, first + done, batch, outputs + done)) {
            spoil(outputs, 3 * count);
            return;
        }
        for (size_t i = 0, row = first + done; i < batch; i++, row++) {
            const double *links = p->links + i * rows, signal = signal_sd(p);
            const double left = fmax(1 - cblas_ddot((int)rows, links, 1, links, 1), 0);
            const double weight = weights && weights[row] > 0 ? weights[row] : 1;
            outputs[count + done + i] =
                signal * sqrt(left + sgmc_process_noise(&p->process, weight));
            outputs[2 * count + done + i] = signal * signal * left;
        }
    }
}

/* The posterior of the function over all rows. Close rows make its covariance singular, so the
 * root comes from a Cholesky factorisation with pivots, and has only `rank` columns. */
typedef struct {
    predictor predictor;
    size_t size;
    double *means, *root, *work;
    int *pivots, rank;
    sgmc_random random;
} joint;

static bool find_root(joint *j) {
    const predictor *p = &j->predictor;
    const int size = (int)j->size;
    if (!sgmc_process_covary(&p->process, j->size, p->inputs, p->links, j->root))
        return false;
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', size, j->root, size, j->pivots, &j->rank, negligible,
                        j->work);
    return true;
}

static void draw_function(joint *j, double *values) {
    const double signal = signal_sd(&j->predictor);
    memset(j->work, 0, j->size * sizeof *j->work);
    for (size_t k = 0; k < (size_t)j->rank; k++)
        cblas_daxpy((int)(j->size - k), signal * sgmc_random_normal(&j->random),
                    j->root + k * (j->size + 1), 1, j->work + k, 1);
    for (size_t i = 0; i < j->size; i++)
        values[j->pivots[i] - 1] = j->means[j->pivots[i] - 1] + j->work[i];
}

bool sgmc_gp_draw_functions(const sgmc_gp *gp, const sgmc_data *data, size_t draw_count,
                            const double *draws, uint64_t seed, size_t count, double *functions) {
    const size_t size = data->rows, width = gp->rows.features + 2;
    sgmc_pool pool = {0};
    joint j = {prepare(gp, data, size, &pool),
               size,
               SGMC_TAKE(&pool, double, size),
               SGMC_TAKE(&pool, double, size *size),
               SGMC_TAKE(&pool, double, 2 * size),
               SGMC_TAKE(&pool, int, size),
               .rank = 0};
    sgmc_random_start(&j.random, seed);
    bool enough = !pool.failed, usable = false;
    const double *last = NULL;
    for (size_t k = 0; enough && k < count; k++) {
        const double *draw = draws + k * draw_count / count * width;
        if (!last || memcmp(last, draw, width * sizeof *draw) != 0) {
            usable = project(&j.predictor, draw, 0, size, j.means);
            enough = !usable || find_root(&j);
        }
        last = draw;
        if (usable && enough)
            draw_function(&j, functions + k * size);
        else
            spoil(functions + k * size, size);
    }
    sgmc_pool_release(&pool);
    return enough;
}
