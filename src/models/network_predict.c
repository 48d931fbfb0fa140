/* A network's predictions, in the data's own units. */
#include "models/network.h"

#include <math.h>

enum { ROWS = 128 };

typedef struct {
    const sgmc_model *model;
    sgmc_pass *pass;
    const sgmc_data *data;
    uint64_t fingerprint;
    size_t first, count; /* the rows that the pass holds */
    double *eta, *means; /* [classes - 1][ROWS] */
} predictor;

void *sgmc_network_create_predictor(const sgmc_model *model, const sgmc_data *data,
                                    sgmc_pool *pool) {
    predictor *p = SGMC_TAKE(pool, predictor, 1);
    if (p)
        *p = (predictor){.model = model,
                         .data = data,
                         .pass = sgmc_pass_create(model, data, ROWS, pool),
                         .eta = SGMC_TAKE(pool, double, model->output_count *ROWS),
                         .means = SGMC_TAKE(pool, double, model->output_count *ROWS)};
    return p;
}

static void take_classes(predictor *p, const float *logits, size_t stride, double *outputs,
                         size_t total) {
    const size_t others = p->model->output_count - 1;
    double cumulants[ROWS];
    for (size_t k = 0; k < others; k++)
        for (size_t i = 0; i < p->count; i++)
            p->eta[k * ROWS + i] = (double)logits[(k + 1) * stride + i] - logits[i];
    p->model->kernels->losses->softmax_cumulant(others, p->count, p->eta, ROWS, cumulants,
                                                p->means);
    for (size_t k = 0; k <= others; k++)
        for (size_t i = 0; i < p->count; i++)
            outputs[k * total + i] = (k ? p->eta[(k - 1) * ROWS + i] : 0) - cumulants[i];
}

static void take_gaussians(predictor *p, const float *draw, const float *heads, size_t stride,
                           double *outputs, size_t total) {
    const sgmc_network *net = p->model->network;
    const size_t targets = p->model->schema->target_count;
    for (size_t t = 0; t < targets; t++) {
        const sgmc_column *target = &p->model->schema->targets[t];
        double *sd = outputs + (targets + t) * total;
        for (size_t i = 0; i < p->count; i++)
            outputs[t * total + i] = target->center + target->scale * heads[t * stride + i];
        if (net->likelihood == SGMC_LIKELIHOOD_GAUSSIAN) {
            for (size_t i = 0; i < p->count; i++)
                sd[i] = draw[net->noise + t];
            continue;
        }
        /* The bound is the one at which training's exponential saturates. */
        for (size_t i = 0; i < p->count; i++)
            p->eta[i] = SGMC_MIN(87, heads[(targets + t) * stride + i]);
        p->model->kernels->losses->poisson_cumulant(p->count, p->eta, p->means, p->means);
        for (size_t i = 0; i < p->count; i++)
            sd[i] = target->scale * sqrt(p->means[i] + net->variance_floors[t]);
    }
}

void sgmc_network_predict(void *state, const void *draw, size_t first, size_t count,
                          double *outputs) {
    predictor *p = state;
    uint64_t mode = sgmc_denormals_flush();
    for (size_t done = 0; done < count; done += ROWS) {
        size_t rows[ROWS], length = SGMC_MIN(count - done, ROWS), stride = 0;
        if (p->first != first + done || p->count != length ||
            p->fingerprint != p->data->fingerprint) {
            p->fingerprint = p->data->fingerprint;
            p->first = first + done;
            p->count = length;
            for (size_t i = 0; i < length; i++)
                rows[i] = p->first + i;
            sgmc_pass_load(p->pass, length, rows, 1);
        }
        const float *heads = sgmc_pass_forward(p->pass, draw, &stride);
        if (p->model->family == SGMC_CATEGORICAL)
            take_classes(p, heads, stride, outputs + done, count);
        else
            take_gaussians(p, draw, heads, stride, outputs + done, count);
    }
    sgmc_denormals_restore(mode);
}
