#include "gradients/frame.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

sgmc_frame sgmc_frame_create(sgmc_frame_kind kind, const sgmc_model *model,
                             const sgmc_priors *priors, const sgmc_fit *fit, sgmc_pool *pool) {
    const size_t size = model->regression->size;
    return (sgmc_frame){kind,
                        model,
                        priors,
                        fit,
                        .y = SGMC_TAKE(pool, double, size),
                        .slopes = SGMC_TAKE(pool, double, size),
                        .bends = SGMC_TAKE(pool, double, size),
                        .drifts = SGMC_TAKE(pool, double, size)};
}

static double apply_warp(sgmc_frame *frame, size_t warp, size_t i, double u) {
    const sgmc_warped warped = sgmc_warp_apply(&frame->fit->warps[warp], u);
    frame->y[i] = warped.x;
    frame->slopes[i] = warped.slope;
    frame->bends[i] = warped.bend;
    return log(warped.slope);
}

/* Under --prior-only each prior's argument is warped alone, by its standard form. */
static double apply_priors(sgmc_frame *frame, const float *u, double *theta) {
    const sgmc_regression *r = frame->model->regression;
    double log_jacobian = 0;
    for (size_t i = 0; i < r->coefficients; i++) {
        const sgmc_prior *prior = &frame->priors->columns[i % r->width];
        log_jacobian += apply_warp(frame, i % r->width == r->anchor, i, u[i]);
        theta[i] = prior->location + prior->scale * frame->y[i];
        frame->slopes[i] *= prior->scale;
    }
    for (size_t i = r->anchor; i < r->coefficients && r->anchor < r->width; i += r->width)
        theta[i] = 2 * theta[i] - sgmc_priors_argument(frame->model, frame->priors, theta, i);
    if (r->size > r->coefficients) {
        log_jacobian += apply_warp(frame, 2, r->coefficients, u[r->coefficients]);
        theta[r->coefficients] = frame->y[r->coefficients];
    }
    return log_jacobian;
}

/* Log sigma comes from its marginal, and y from its conditional: there is no funnel. */
static double apply_linear(sgmc_frame *frame, const float *u, double *theta) {
    const sgmc_fit *fit = frame->fit;
    const size_t n = frame->model->regression->coefficients;
    double log_jacobian = apply_warp(frame, 0, n, u[n]);
    const double ratio = exp(2 * (fit->center[n] - frame->y[n]));
    theta[n] = frame->y[n];
    frame->sigma_bend = 0;
    for (size_t j = 0; j < n; j++) {
        const double from_data = (1 - fit->prior_share[j]) * ratio;
        const double variance = 1 / (from_data + fit->prior_share[j]), share = from_data * variance;
        const double mean = (fit->data_pull[j] * ratio + fit->prior_pull[j]) * variance;
        const double sd = frame->slopes[j] = sqrt(variance);
        frame->y[j] = mean + sd * u[j];
        frame->drifts[j] =
            share * (2 * mean + sd * u[j]) - 2 * fit->data_pull[j] * ratio * variance;
        frame->sigma_bend += share;
        log_jacobian += log(sd);
    }
    return log_jacobian;
}

double sgmc_frame_apply(sgmc_frame *frame, const float *u, double *theta) {
    const sgmc_regression *r = frame->model->regression;
    const sgmc_fit *fit = frame->fit;
    if (frame->kind != SGMC_FRAME_WHITE) {
        for (size_t i = 0; i < r->size; i++) {
            frame->slopes[i] = frame->kind == SGMC_FRAME_DIAGONAL ? fit->unit[i] : 1;
            theta[i] =
                (frame->kind == SGMC_FRAME_ORIGIN ? 0 : fit->center[i]) + frame->slopes[i] * u[i];
        }
        return 0;
    }
    if (!sgmc_fit_has_basis(fit))
        return apply_priors(frame, u, theta);
    double log_jacobian = 0;
    if (fit->prior_share) {
        log_jacobian = apply_linear(frame, u, theta);
    } else {
        for (size_t i = 0; i < r->size; i++) {
            frame->y[i] = u[i];
            frame->slopes[i] = 1;
        }
        for (size_t k = 0; k < fit->warp_count; k++)
            log_jacobian +=
                apply_warp(frame, k, sgmc_fit_warped(fit, k), u[sgmc_fit_warped(fit, k)]);
        for (size_t i = r->coefficients; i < r->size; i++) { /* log sigma, beside an arrow */
            frame->slopes[i] = fit->unit[i];
            theta[i] = frame->y[i] = fit->center[i] + fit->unit[i] * u[i];
        }
    }
    memcpy(theta, fit->center, r->coefficients * sizeof(double));
    if (fit->arrow.levels)
        sgmc_arrow_add_product(&fit->arrow, fit->unit, frame->y, theta);
    else
        sgmc_outline_add_product(&fit->basis_outline, fit->basis, frame->y, theta);
    return log_jacobian;
}

void sgmc_frame_pull_back(sgmc_frame *frame, double *gradient, double temperature, float *pulled) {
    const sgmc_regression *r = frame->model->regression;
    const int n = (int)r->coefficients;
    if (frame->kind == SGMC_FRAME_WHITE && frame->fit->arrow.levels) {
        sgmc_arrow_transpose(&frame->fit->arrow, frame->fit->unit, gradient);
    } else if (frame->kind == SGMC_FRAME_WHITE && frame->fit->basis) {
        sgmc_outline_transposed_product(&frame->fit->basis_outline, frame->fit->basis, gradient,
                                        frame->y);
        memcpy(gradient, frame->y, r->coefficients * sizeof(double));
        if (frame->fit->prior_share)
            gradient[n] +=
                cblas_ddot(n, gradient, 1, frame->drifts, 1) - temperature * frame->sigma_bend;
    } else if (frame->kind == SGMC_FRAME_WHITE) {
        for (size_t i = r->anchor; i < r->coefficients && r->anchor < r->width; i += r->width) {
            const double slope = gradient[i];
            sgmc_priors_push(frame->model, frame->priors, i, -slope, gradient);
            gradient[i] = slope;
        }
    }
    for (size_t i = 0; i < r->size; i++)
        pulled[i] = (float)(gradient[i] * frame->slopes[i] - temperature * frame->bends[i]);
}
