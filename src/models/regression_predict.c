/* A regression's predictions, from draws and columns in the data's own units. */
#include "models/design.h"

#include <math.h>
#include <string.h>

/* Callers ask for the same rows under draw after draw, so loaded slabs are kept. */
enum { KEPT_BYTES = 16 << 20 };

typedef struct {
    sgmc_design design;
    size_t slab_count;
    sgmc_slab *slabs;
    size_t *first_rows;   /* of what each slab holds */
    uint64_t fingerprint; /* of the data that they came from */
    double *theta, *eta, *means;
} predictor;

void *sgmc_regression_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                       sgmc_pool *pool) {
    const sgmc_regression *r = model->regression;
    predictor *p = SGMC_TAKE(pool, predictor, 1);
    if (!p)
        return NULL;
    p->design = sgmc_design_create(model, data, true, pool);
    p->slab_count = SGMC_MIN(sgmc_slabs_within(&p->design, KEPT_BYTES), data->rows / SGMC_SLAB + 1);
    p->slabs = SGMC_TAKE(pool, sgmc_slab, p->slab_count);
    p->first_rows = SGMC_TAKE(pool, size_t, p->slab_count);
    p->theta = SGMC_TAKE(pool, double, r->coefficients);
    p->eta = SGMC_TAKE(pool, double, r->outputs *SGMC_SLAB);
    p->means = SGMC_TAKE(pool, double, r->outputs *SGMC_SLAB);
    for (size_t i = 0; i < p->slab_count && !pool->failed; i++)
        p->slabs[i] = sgmc_slab_create(&p->design, SGMC_SLAB, pool);
    return p;
}

/* Writes a slab's predictions to outputs[output][stride]. */
static void predict_slab(predictor *p, const sgmc_slab *slab, const double *draw, double *outputs,
                         size_t stride) {
    const sgmc_model *model = p->design.model;
    const sgmc_regression *r = model->regression;
    sgmc_slab_multiply(&p->design, slab, p->theta, true, p->eta);
    if (model->family == SGMC_CATEGORICAL) {
        double cumulants[SGMC_SLAB];
        sgmc_slab_cumulants(model, slab->count, p->eta, cumulants, p->means);
        for (size_t i = 0; i < slab->count; i++)
            outputs[i] = -cumulants[i];
        for (size_t k = 0; k < r->outputs; k++)
            for (size_t i = 0; i < slab->count; i++)
                outputs[(k + 1) * stride + i] = p->eta[k * SGMC_SLAB + i] - cumulants[i];
        return;
    }
    memcpy(outputs, p->eta, slab->count * sizeof(double));
    if (model->family != SGMC_GAUSSIAN)
        return;
    const double sigma = draw[r->coefficients];
    for (size_t i = 0; i < slab->count; i++)
        outputs[stride + i] = sigma;
    for (size_t i = 0; i < slab->count && p->design.data->weights; i++)
        if (slab->weights[i] > 0)
            outputs[stride + i] /= sqrt(slab->weights[i]);
}

void sgmc_regression_predict(void *state, const void *draw, size_t first, size_t count,
                             double *outputs) {
    predictor *p = state;
    const sgmc_regression *r = p->design.model->regression;
    const double *values = draw, *coef = values + (r->intercept ? r->outputs : 0);
    const size_t features = r->width - r->intercept;
    for (size_t k = 0; k < r->outputs; k++) {
        p->theta[k * r->width] = values[k];
        memcpy(p->theta + k * r->width + r->intercept, coef + k * features,
               features * sizeof(double));
    }
    for (size_t i = 0; i < p->slab_count && p->fingerprint != p->design.data->fingerprint; i++)
        p->slabs[i].count = 0;
    p->fingerprint = p->design.data->fingerprint;
    for (size_t done = 0, slot = 0; done < count; done += SGMC_SLAB, slot++) {
        if (slot == p->slab_count)
            slot = 0;
        sgmc_slab *slab = &p->slabs[slot];
        if (p->first_rows[slot] != first + done || slab->count != SGMC_MIN(count - done, SGMC_SLAB))
            sgmc_slab_load_range(&p->design, slab, first + done, first + count, 1);
        p->first_rows[slot] = first + done;
        predict_slab(p, slab, values, outputs + done, count);
    }
}
