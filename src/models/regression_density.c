#include "models/regression_density.h"

#include "data/shards.h"

#include <cblas.h>
#include <math.h>

/* Default priors are this many times the size of effect that would explain all of the target. */
static const double default_width = 2.5;

/* The mean and sd that scale the default priors: those of a Gaussian target less its offset. False
 * when out of memory. */
static bool find_spread(const sgmc_model *model, const sgmc_data *data, sgmc_prior *spread) {
    const sgmc_column *target = &model->schema->targets[0];
    const bool gaussian = model->family == SGMC_GAUSSIAN;
    *spread = gaussian ? sgmc_prior_normal(target->mean, target->sd) : sgmc_prior_normal(0, 1);
    if (!gaussian || !data->offset)
        return true;
    const size_t held = sgmc_data_held(data);
    double mean = 0, squares = 0;
    for (size_t i = 0; i < held; i++) {
        double gap = data->targets[i] - data->offset[i] - mean;
        mean += gap / (double)(i + 1);
        squares += gap * gap * (double)i / (double)(i + 1);
    }
    const bool pooled = sgmc_peers_pool_moments(data->peers, 1, held, &mean, &squares);
    *spread = sgmc_prior_normal(mean, squares > 0 ? sqrt(squares / (double)(data->rows - 1)) : 1);
    return pooled;
}

sgmc_status sgmc_priors_create(const sgmc_model *model, const sgmc_data *data,
                               const sgmc_options *options, sgmc_pool *pool, sgmc_priors *priors,
                               sgmc_error *error) {
    const sgmc_regression *r = model->regression;
    const sgmc_column *target = &model->schema->targets[0];
    sgmc_prior spread, given = {0};
    if (!find_spread(model, data, &spread))
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_prior intercept = sgmc_prior_normal(spread.location, default_width * spread.scale);
    sgmc_prior sigma = {.kind = SGMC_LAPLACE, .scale = spread.scale};
    SGMC_TRY(sgmc_prior_parse("prior", options->prior, false, &given, error));
    SGMC_TRY(
        sgmc_prior_parse("prior-intercept", options->prior_intercept, false, &intercept, error));
    SGMC_TRY(sgmc_prior_parse("prior-sigma", options->prior_sigma, true, &sigma, error));
    *priors = (sgmc_priors){.columns = SGMC_TAKE(pool, sgmc_prior, r->width),
                            .anchor_row = SGMC_TAKE(pool, double, r->width),
                            .sigma = sgmc_prior_rescale(sigma, 0, 1 / target->scale),
                            .normal = true};
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(error);
    /* A constant feature in the intercept's place is, to --prior, a coefficient like any other. */
    const bool at_zero = !r->intercept && options->prior && r->anchor < r->width;
    if (at_zero)
        intercept = sgmc_prior_rescale(given, 0, r->scale[r->anchor]);
    for (size_t j = 0; j < r->width; j++) {
        sgmc_prior prior = given;
        if (!options->prior)
            prior =
                sgmc_prior_normal(0, default_width * spread.scale / (r->sd[j] > 0 ? r->sd[j] : 1));
        priors->columns[j] = j == r->anchor
                                 ? sgmc_prior_rescale(intercept, target->center, 1 / target->scale)
                                 : sgmc_prior_rescale(prior, 0, r->scale[j] / target->scale);
        priors->anchor_row[j] =
            j == r->anchor ? 1 : ((at_zero ? 0 : r->mean[j]) - r->center[j]) / r->scale[j];
        priors->flat |= priors->columns[j].kind == SGMC_FLAT;
        priors->normal &= priors->columns[j].kind <= SGMC_NORMAL;
    }
    return SGMC_OK;
}

double sgmc_priors_argument(const sgmc_model *model, const sgmc_priors *priors, const double *theta,
                            size_t index) {
    const sgmc_regression *r = model->regression;
    if (index % r->width != r->anchor)
        return theta[index];
    return cblas_ddot((int)r->width, priors->anchor_row, 1, theta + index - r->anchor, 1);
}

void sgmc_priors_push(const sgmc_model *model, const sgmc_priors *priors, size_t index,
                      double slope, double *gradient) {
    const sgmc_regression *r = model->regression;
    if (index % r->width != r->anchor)
        gradient[index] += slope;
    else
        cblas_daxpy((int)r->width, slope, priors->anchor_row, 1, gradient + index - r->anchor, 1);
}

double sgmc_priors_sigma_energy(const sgmc_priors *priors, double log_sigma, double *slope) {
    const double sigma = exp(log_sigma), energy = sgmc_prior_energy(&priors->sigma, sigma, slope);
    *slope = *slope * sigma - 1;
    return energy - log_sigma;
}

double sgmc_priors_energy(const sgmc_model *model, const sgmc_priors *priors, const double *theta,
                          double *gradient) {
    const sgmc_regression *r = model->regression;
    double energy = 0, slope = 0;
    for (size_t first = 0; first < r->coefficients; first += r->width)
        for (size_t j = 0, i = first; j < r->width; j++, i++) {
            const bool anchor = j == r->anchor;
            energy += sgmc_prior_energy(
                &priors->columns[j],
                anchor ? sgmc_priors_argument(model, priors, theta, i) : theta[i], &slope);
            if (anchor)
                sgmc_priors_push(model, priors, i, slope, gradient);
            else
                gradient[i] += slope;
        }
    if (model->family == SGMC_GAUSSIAN) {
        energy += sgmc_priors_sigma_energy(priors, theta[r->coefficients], &slope);
        gradient[r->coefficients] += slope;
    }
    return energy;
}

sgmc_slab_values sgmc_slab_values_create(const sgmc_model *model, sgmc_pool *pool) {
    const size_t size = model->regression->outputs * SGMC_SLAB;
    return (sgmc_slab_values){SGMC_TAKE(pool, double, size), SGMC_TAKE(pool, double, size),
                              SGMC_TAKE(pool, double, size), SGMC_TAKE(pool, double, SGMC_SLAB)};
}

/* Weights are precisions, and a row of weight 0 is absent. */
static double gaussian_loss(const sgmc_slab *slab, double log_sigma, const sgmc_slab_values *values,
                            double *sigma_slope) {
    const double precision = exp(-2 * log_sigma);
    double squares = 0, rows = 0;
    for (size_t i = 0; i < slab->count; i++) {
        double residual = values->eta[i] - slab->targets[i];
        values->slopes[i] = slab->weights[i] * precision * residual;
        squares += values->slopes[i] * residual;
        rows += slab->weights[i] > 0;
    }
    *sigma_slope += rows - squares;
    return rows * log_sigma + 0.5 * squares;
}

static double canonical_loss(const sgmc_model *model, const sgmc_slab *slab,
                             const sgmc_slab_values *values) {
    const bool counts = model->family == SGMC_POISSON;
    double loss = 0;
    sgmc_slab_cumulants(model, slab->count, values->eta, values->cumulants, values->means);
    for (size_t k = 0; k < model->regression->outputs; k++)
        loss += model->kernels->losses->canonical(
            &(sgmc_canonical){.count = slab->count,
                              .label = counts ? 0 : (double)(k + 1),
                              .targets = slab->targets,
                              .weights = slab->weights,
                              .eta = values->eta + k * SGMC_SLAB,
                              .mean = values->means + k * SGMC_SLAB,
                              .cumulant = k ? NULL : values->cumulants,
                              .slopes = values->slopes + k * SGMC_SLAB});
    return loss;
}

double sgmc_slab_loss(const sgmc_design *design, const sgmc_slab *slab, const double *theta,
                      const sgmc_slab_values *values, double *gradient) {
    const size_t sigma = design->model->regression->coefficients;
    sgmc_slab_multiply(design, slab, theta, true, values->eta);
    double loss = design->model->family == SGMC_GAUSSIAN
                      ? gaussian_loss(slab, theta[sigma], values, &gradient[sigma])
                      : canonical_loss(design->model, slab, values);
    sgmc_slab_add_gradient(design, slab, values->slopes, gradient);
    return loss;
}
