/* Runs the stages of a fit that suit the model. */
#include "gradients/fitter.h"

#include <math.h>

static double standard_energy(void *context, double x) {
    double slope = 0;
    return sgmc_prior_energy(context, x, &slope);
}

static double sigma_energy(void *context, double log_sigma) {
    double slope = 0;
    return sgmc_priors_sigma_energy(context, log_sigma, &slope);
}

/* Warps to the standard forms of the coefficients' prior and of the anchor's, then to sigma's. */
static sgmc_status fit_prior(sgmc_fitter *f, sgmc_error *error) {
    const sgmc_regression *r = f->model->regression;
    sgmc_fit *fit = f->fit;
    sgmc_priors priors = *f->priors;
    fit->warp_count = 2 + (r->size > f->n);
    fit->warps = SGMC_TAKE(&fit->pool, sgmc_warp, fit->warp_count);
    if (!fit->warps)
        return SGMC_OUT_OF_MEMORY(error);
    const size_t examples[] = {r->anchor ? 0 : r->width - 1, r->anchor % r->width};
    bool proper = true;
    for (size_t i = 0; i < 2; i++) {
        sgmc_prior standard = {priors.columns[examples[i]].kind, priors.columns[examples[i]].df, 0,
                               1};
        proper &= sgmc_warp_fit(&fit->warps[i], standard_energy, &standard, 0, 1);
    }
    for (size_t i = 0; i < f->n; i++)
        fit->unit[i] = priors.columns[i % r->width].scale;
    if (r->size > f->n) {
        const double typical = fmax(priors.sigma.location, priors.sigma.scale);
        fit->center[f->n] = log(typical);
        fit->unit[f->n] = priors.sigma.scale / typical;
        proper &=
            sgmc_warp_fit(&fit->warps[2], sigma_energy, &priors, log(typical), fit->unit[f->n]);
    }
    return proper ? SGMC_OK
                  : SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                              "--prior-only cannot sample a prior that is flat, or nearly so; "
                              "give each parameter a proper one");
}

/* Starts the intercept of a Poisson regression where the mean rate is right. */
static void start_rate(sgmc_fitter *f) {
    const sgmc_data *data = f->design.data;
    double counts = 0, exposure = 0;
    for (size_t i = 0; i < f->rows; i++) {
        const double weight = data->weights ? data->weights[i] : 1;
        counts += weight * data->targets[i];
        exposure += weight * (data->offset ? exp(data->offset[i]) : 1);
    }
    counts = 0.5 + sgmc_peers_total(f->peers, counts);
    exposure = sgmc_peers_total(f->peers, exposure);
    if (isfinite(log(counts / exposure)))
        f->fit->center[f->model->regression->anchor] = log(counts / exposure);
}

/* For a model too large for a Hessian: the diagonal of one, at the start. */
static void fit_diagonal(sgmc_fitter *f) {
    const sgmc_regression *r = f->model->regression;
    const sgmc_column *target = &f->model->schema->targets[0];
    double *unit = f->fit->unit, variance = (double)r->outputs / pow((double)r->outputs + 1, 2);
    if (f->model->family != SGMC_CATEGORICAL)
        variance = f->model->family == SGMC_POISSON ? target->mean : exp(-2 * f->fit->center[f->n]);
    for (size_t first = 0; first < f->rows; first += SGMC_SLAB) {
        sgmc_slab_load_range(&f->design, &f->slab, first, f->rows, 1);
        sgmc_slab_add_squares(&f->design, &f->slab, f->slab.weights, unit);
    }
    sgmc_peers_sum(f->peers, SGMC_DOUBLE, unit, r->width);
    sgmc_fitter_match_priors(f, false);
    for (size_t i = f->n; i-- > 0;)
        unit[i] = 1 / sqrt(variance * unit[i % r->width] + f->precisions[i] + 1e-12);
}

static sgmc_status run_stages(sgmc_fitter *f, bool prior_only, sgmc_error *error) {
    const sgmc_regression *r = f->model->regression;
    const sgmc_column *target = &f->model->schema->targets[0];
    const double *weights = f->design.data->weights;
    sgmc_fit *fit = f->fit;
    if (prior_only)
        return fit_prior(f, error);
    for (size_t i = 0; i < f->rows; i++)
        fit->rows += !weights || weights[i] > 0;
    fit->rows = sgmc_peers_total(f->peers, fit->rows);
    if (f->model->family == SGMC_POISSON && r->anchor < r->width)
        start_rate(f);
    if (f->model->family == SGMC_GAUSSIAN) {
        fit->center[f->n] = log(target->sd / target->scale);
        fit->unit[f->n] = 1 / sqrt(2 * fit->rows);
    }
    if (f->n > SGMC_MOST_DENSE) {
        if (sgmc_fit_suits_arrow(f))
            return sgmc_fit_arrow(f, error);
        fit_diagonal(f);
        return SGMC_OK;
    }
    fit->gradient = SGMC_TAKE(&fit->pool, double, r->size);
    fit->hessian = SGMC_TAKE(&fit->pool, double, f->n * f->n);
    fit->basis = SGMC_TAKE(&fit->pool, double, f->n * f->n);
    if (fit->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    if (f->model->family == SGMC_GAUSSIAN) {
        SGMC_TRY(sgmc_fit_linear(f, error));
    } else {
        SGMC_TRY(sgmc_fit_mode(f, error));
        SGMC_TRY(sgmc_fit_levels(f) ? sgmc_fit_rows(f, error) : SGMC_OUT_OF_MEMORY(error));
    }
    sgmc_outline_trace(&fit->hessian_outline, fit->hessian, f->n);
    sgmc_outline_trace(&fit->basis_outline, fit->basis, f->n);
    return SGMC_OK;
}

sgmc_status sgmc_fit_create(const sgmc_model *model, const sgmc_data *data,
                            const sgmc_priors *priors, bool prior_only, sgmc_fit *fit,
                            sgmc_error *error) {
    const sgmc_regression *r = model->regression;
    *fit = (sgmc_fit){0};
    fit->center = SGMC_TAKE(&fit->pool, double, r->size);
    fit->unit = SGMC_TAKE(&fit->pool, double, r->size);
    sgmc_fitter f = {model,
                     priors,
                     fit,
                     .n = r->coefficients,
                     .rows = sgmc_data_held(data),
                     .peers = data->peers};
    f.design = sgmc_design_create(model, data, false, &f.pool);
    f.slab = sgmc_slab_create(&f.design, SGMC_SLAB, &f.pool);
    f.values = sgmc_slab_values_create(model, &f.pool);
    f.precisions = SGMC_TAKE(&f.pool, double, f.n);
    sgmc_status status = f.pool.failed || fit->pool.failed ? SGMC_OUT_OF_MEMORY(error)
                                                           : run_stages(&f, prior_only, error);
    sgmc_pool_release(&f.pool);
    return status;
}

size_t sgmc_fit_arrays(sgmc_fit *fit, const sgmc_model *model, const sgmc_data *data,
                       sgmc_movable arrays[SGMC_FIT_ARRAYS]) {
    const size_t n = model->regression->coefficients, column = n * sizeof(double);
    const size_t whole = model->regression->size * sizeof(double);
    const sgmc_movable all[SGMC_FIT_ARRAYS] = {
        {&fit->center, whole},
        {&fit->unit, whole},
        {&fit->gradient, whole},
        {&fit->hessian, n * column},
        {&fit->basis, n * column},
        {&fit->warps, fit->warp_count * sizeof(sgmc_warp)},
        {&fit->warped, fit->warp_count * sizeof(size_t)},
        {&fit->arrow.ties, fit->arrow.levels * fit->arrow.border * sizeof(double)},
        {&fit->arrow.corner, fit->arrow.border * fit->arrow.border * sizeof(double)},
        {&fit->prior_share, column},
        {&fit->data_pull, column},
        {&fit->prior_pull, column},
        {&fit->heavy, fit->heavy_count * sizeof(size_t)},
        {&fit->cumulative, sgmc_data_held(data) * sizeof(double)}};
    for (size_t i = 0; i < SGMC_FIT_ARRAYS; i++)
        arrays[i] = all[i];
    return SGMC_FIT_ARRAYS;
}
