/* The choices that samplers share: gradient, batch, coordinates and budget. */
#include "samplers/sampler.h"

#include <math.h>

enum {
    BATCH = 128,
    EPOCHS = 30,
    LEAST_IMAGE_STEPS = 2000,
    LEAST_STEPS = 8000,
    USUAL_STEPS = 140000,
    MOST_STEPS = 1000000
};
/* A chain's default work, in multiply-adds: about two seconds on one core. */
static const double usual_work = 8e10;

static sgmc_status plan_regression(sgmc_problem *problem, bool textbook, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const sgmc_fit *fit = &problem->fit;
    const bool fitted = fit->basis || options->prior_only;
    if (!fitted && (options->gradient == SGMC_GRADIENT_CONTROL_VARIATE ||
                    options->precondition == SGMC_PRECONDITION_DENSE))
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "control variates and a dense preconditioner need at most %d coefficients, "
            "and this model has %zu; drop those options",
            SGMC_MOST_DENSE, problem->model->regression->coefficients);
    problem->gradient = options->gradient                        ? options->gradient
                        : textbook || !fitted                    ? SGMC_GRADIENT_PLAIN
                        : fit->few_rows && !options->batch.given ? SGMC_GRADIENT_FULL
                                                                 : SGMC_GRADIENT_CONTROL_VARIATE;
    if (problem->gradient == SGMC_GRADIENT_CONTROL_VARIATE && !options->batch.given && fit->batch)
        problem->batch = fit->batch;
    const int precondition = options->precondition ? options->precondition
                             : textbook            ? SGMC_PRECONDITION_NONE
                             : fitted              ? SGMC_PRECONDITION_DENSE
                                                   : SGMC_PRECONDITION_DIAGONAL;
    problem->frame = precondition == SGMC_PRECONDITION_NONE       ? SGMC_FRAME_CENTER
                     : precondition == SGMC_PRECONDITION_DIAGONAL ? SGMC_FRAME_DIAGONAL
                                                                  : SGMC_FRAME_WHITE;
    problem->checked = fitted || problem->gradient == SGMC_GRADIENT_FULL;
    return SGMC_OK;
}

sgmc_status sgmc_plan_gradient(sgmc_problem *problem, bool textbook, sgmc_error *error) {
    const sgmc_options *options = problem->options;
    problem->batch = SGMC_MIN(SGMC_OR(options->batch, BATCH), problem->data->rows);
    if (problem->model->regression)
        SGMC_TRY(plan_regression(problem, textbook, error));
    else if (options->gradient == SGMC_GRADIENT_CONTROL_VARIATE ||
             options->precondition >
                 (textbook ? SGMC_PRECONDITION_NONE : SGMC_PRECONDITION_DIAGONAL))
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "a network has no control variates, and no preconditioner but the diagonal "
            "one of --sampler auto; drop --gradient or --precondition");
    if (options->gradient == SGMC_GRADIENT_FULL || problem->gradient == SGMC_GRADIENT_FULL)
        problem->batch = problem->data->rows;
    return SGMC_OK;
}

double sgmc_steps_per_epoch(const sgmc_problem *problem) {
    return (double)problem->data->rows / (double)problem->batch;
}

uint64_t sgmc_plan_budget(const sgmc_problem *problem) {
    const sgmc_network *net = problem->model->network;
    const sgmc_regression *r = problem->model->regression;
    const double size = (double)problem->model->layout.size;
    const double passes = fmin(EPOCHS * sgmc_steps_per_epoch(problem), MOST_STEPS);
    if (net && net->images)
        return (uint64_t)fmax(passes, LEAST_IMAGE_STEPS);
    /* Three products for each weight and row; an activation costs about thirty multiply-adds. */
    double row = net ? 3 * size : 4 * (double)(r->outputs * (r->dense + 25));
    for (size_t l = 0; net && l < net->depth; l++)
        row += 30 * (double)net->layers[l].out;
    const double affordable = usual_work / ((double)problem->batch * row + 50 * size);
    return (uint64_t)fmax(fmax(fmin(affordable, USUAL_STEPS), LEAST_STEPS), passes);
}
