#include "models/design.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

sgmc_design sgmc_design_create(const sgmc_model *model, const sgmc_data *data, bool raw,
                               sgmc_pool *pool) {
    size_t row_size = 1 + model->schema->numeric_count;
    return (sgmc_design){.model = model,
                         .data = data,
                         .scaling = sgmc_model_scaling(model->schema, data, raw, pool),
                         .raw = raw,
                         .row_size = row_size,
                         .scratch = SGMC_TAKE(pool, double, SGMC_SLAB *row_size)};
}

sgmc_slab sgmc_slab_create(const sgmc_design *design, size_t capacity, sgmc_pool *pool) {
    return (sgmc_slab){
        .dense = SGMC_TAKE(pool, double, capacity * design->row_size),
        .columns = SGMC_TAKE(pool, int32_t, design->model->schema->factor_count * SGMC_SLAB),
        .targets = SGMC_TAKE(pool, double, capacity),
        .offsets = SGMC_TAKE(pool, double, capacity),
        .weights = SGMC_TAKE(pool, double, capacity)};
}

size_t sgmc_slabs_within(const sgmc_design *design, size_t bytes) {
    const sgmc_model *model = design->model;
    size_t doubles =
        design->row_size + model->schema->factor_count + 4 + 2 * model->regression->outputs;
    return SGMC_MAX(bytes / (doubles * sizeof(double) * SGMC_SLAB), 1);
}

void sgmc_slab_load(const sgmc_design *design, sgmc_slab *slab, size_t count, const size_t *rows) {
    const sgmc_regression *r = design->model->regression;
    const sgmc_schema *schema = design->model->schema;
    const sgmc_data *data = design->data;
    const double center = design->raw ? 0 : schema->targets[0].center;
    const double factor = design->raw ? 1 : 1 / schema->targets[0].scale;
    slab->count = count;
    for (size_t i = 0; i < count; i++) {
        slab->targets[i] = data->targets ? (data->targets[rows[i]] - center) * factor : 0;
        slab->offsets[i] = data->offset ? data->offset[rows[i]] * factor : 0;
        slab->weights[i] = data->weights ? data->weights[rows[i]] : 1;
        slab->dense[i * design->row_size] = 1;
    }
    design->model->kernels->batches->gather_doubles(&design->scaling, count, rows,
                                                    slab->dense + r->intercept, design->row_size);
    for (size_t i = 0; i < count && r->feature_count < schema->numeric_count; i++) {
        double *row = slab->dense + i * design->row_size + r->intercept;
        for (size_t j = 0; j < r->feature_count; j++)
            row[j] = row[r->features[j]];
    }
    for (size_t f = 0; f < schema->factor_count; f++) {
        const bool baseline = !(r->all_levels && f == 0);
        for (size_t i = 0; i < count; i++) {
            uint32_t code = data->codes[rows[i] * schema->factor_count + f];
            slab->columns[f * SGMC_SLAB + i] =
                baseline && !code ? -1 : (int32_t)(r->factor_columns[f] + code - 1);
        }
    }
}

void sgmc_slab_load_range(const sgmc_design *design, sgmc_slab *slab, size_t first, size_t end,
                          size_t step) {
    size_t rows[SGMC_SLAB], count = 0;
    for (size_t row = first; row < end && count < SGMC_SLAB; row += step)
        rows[count++] = row;
    sgmc_slab_load(design, slab, count, rows);
}

void sgmc_slab_multiply(const sgmc_design *design, const sgmc_slab *slab, const double *theta,
                        bool with_offsets, double *eta) {
    const sgmc_regression *r = design->model->regression;
    for (size_t k = 0; k < r->outputs; k++) {
        double *out = eta + k * SGMC_SLAB;
        const double *row = theta + k * r->width;
        if (with_offsets)
            memcpy(out, slab->offsets, slab->count * sizeof *out);
        else
            memset(out, 0, slab->count * sizeof *out);
        for (size_t f = 0; f < design->model->schema->factor_count; f++)
            for (size_t i = 0; i < slab->count; i++) {
                int32_t column = slab->columns[f * SGMC_SLAB + i];
                out[i] += column < 0 ? 0 : row[column];
            }
    }
    design->model->kernels->dots->add(&(sgmc_dots){.m = r->outputs,
                                                   .n = slab->count,
                                                   .k = r->dense,
                                                   .a = theta,
                                                   .b = slab->dense,
                                                   .c = eta,
                                                   .a_row = r->width,
                                                   .b_row = design->row_size,
                                                   .c_row = SGMC_SLAB});
}

static void add_to_indicators(const sgmc_design *design, const sgmc_slab *slab,
                              const double *values, double *sums) {
    for (size_t f = 0; f < design->model->schema->factor_count; f++)
        for (size_t i = 0; i < slab->count; i++) {
            int32_t column = slab->columns[f * SGMC_SLAB + i];
            if (column >= 0)
                sums[column] += values[i];
        }
}

/* Below this many outputs, a product for each is quicker than one that repacks the slab. */
enum { FEW_OUTPUTS = 4 };

void sgmc_slab_add_gradient(const sgmc_design *design, const sgmc_slab *slab, const double *slopes,
                            double *gradient) {
    const sgmc_regression *r = design->model->regression;
    const int count = (int)slab->count, row_size = (int)design->row_size;
    for (size_t k = 0; k < r->outputs; k++) {
        add_to_indicators(design, slab, slopes + k * SGMC_SLAB, gradient + k * r->width);
        if (r->dense && r->outputs < FEW_OUTPUTS)
            cblas_dgemv(CblasRowMajor, CblasTrans, count, (int)r->dense, 1, slab->dense, row_size,
                        slopes + k * SGMC_SLAB, 1, 1, gradient + k * r->width, 1);
    }
    if (r->dense && r->outputs >= FEW_OUTPUTS)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)r->outputs, (int)r->dense,
                    count, 1, slopes, SGMC_SLAB, slab->dense, row_size, 1, gradient, (int)r->width);
}

void sgmc_slab_add_gram(const sgmc_design *design, const sgmc_slab *slab, const double *weights,
                        double sign, double *gram, size_t stride) {
    const size_t dense = design->model->regression->dense, row_size = design->row_size;
    for (size_t i = 0; i < slab->count; i++) {
        const double *restrict row = slab->dense + i * row_size;
        double *restrict scaled = design->scratch + i * row_size;
        const double root = sqrt(weights[i]), weight = sign * weights[i];
        for (size_t j = 0; j < dense; j++)
            scaled[j] = root * row[j];
        for (size_t f = 0; f < design->model->schema->factor_count; f++) {
            int32_t column = slab->columns[f * SGMC_SLAB + i];
            if (column < 0)
                continue;
            double *line = gram + (size_t)column * stride;
            for (size_t j = 0; j < dense; j++)
                line[j] += weight * row[j];
            for (size_t g = 0; g <= f; g++)
                if (slab->columns[g * SGMC_SLAB + i] >= 0)
                    line[slab->columns[g * SGMC_SLAB + i]] += weight;
        }
    }
    if (dense)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)dense, (int)slab->count, sign,
                    design->scratch, (int)row_size, 1, gram, (int)stride);
}

void sgmc_slab_add_squares(const sgmc_design *design, const sgmc_slab *slab, const double *weights,
                           double *diagonal) {
    for (size_t i = 0; i < slab->count; i++) {
        const double *row = slab->dense + i * design->row_size;
        for (size_t j = 0; j < design->model->regression->dense; j++)
            diagonal[j] += weights[i] * row[j] * row[j];
    }
    add_to_indicators(design, slab, weights, diagonal);
}

void sgmc_slab_forms(const sgmc_design *design, const sgmc_slab *slab, const double *matrix,
                     size_t stride, double *forms) {
    const int dense = (int)design->model->regression->dense, row_size = (int)design->row_size;
    if (dense)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)slab->count, dense, dense, 1,
                    slab->dense, row_size, matrix, (int)stride, 0, design->scratch, row_size);
    for (size_t i = 0; i < slab->count; i++) {
        const double *row = slab->dense + i * design->row_size;
        forms[i] = cblas_ddot(dense, row, 1, design->scratch + i * design->row_size, 1);
        for (size_t f = 0; f < design->model->schema->factor_count; f++) {
            int32_t column = slab->columns[f * SGMC_SLAB + i];
            if (column < 0)
                continue;
            const double *line = matrix + (size_t)column * stride;
            forms[i] += line[column] + 2 * cblas_ddot(dense, row, 1, line, 1);
            for (size_t g = 0; g < f; g++)
                if (slab->columns[g * SGMC_SLAB + i] >= 0)
                    forms[i] += 2 * line[slab->columns[g * SGMC_SLAB + i]];
        }
    }
}

void sgmc_slab_cumulants(const sgmc_model *model, size_t count, const double *eta,
                         double *cumulants, double *means) {
    if (model->family == SGMC_POISSON)
        model->kernels->losses->poisson_cumulant(count, eta, cumulants, means);
    else
        model->kernels->losses->softmax_cumulant(model->regression->outputs, count, eta, SGMC_SLAB,
                                                 cumulants, means);
}
