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

static sgmc_status check_findings(const sgmc_problem *problem, const sgmc_findings *found,
                                  sgmc_error *error) {
    const sgmc_options *options = problem->options;
    if (found->indivisible &&
        (options->batch.given || (options->gradient && options->gradient != SGMC_GRADIENT_FULL)))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "this model has no likelihood that is a sum over rows, so it takes no "
                         "batches; drop --batch and --gradient");
    if ((!found->control_variates && options->gradient == SGMC_GRADIENT_CONTROL_VARIATE) ||
        (!found->whitened && options->precondition == SGMC_PRECONDITION_DENSE))
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "control variates and a dense preconditioner need at most %d coefficients, "
            "and this model has %zu; drop those options",
            SGMC_MOST_DENSE, problem->size);
    return SGMC_OK;
}

static sgmc_status plan_scaled(sgmc_problem *problem, const sgmc_findings *found, bool textbook,
                               sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const bool fitted = found->whitened;
    SGMC_TRY(check_findings(problem, found, error));
    problem->gradient = options->gradient                          ? options->gradient
                        : found->indivisible                       ? SGMC_GRADIENT_FULL
                        : textbook || !found->control_variates     ? SGMC_GRADIENT_PLAIN
                        : found->few_rows && !options->batch.given ? SGMC_GRADIENT_FULL
                                                                   : SGMC_GRADIENT_CONTROL_VARIATE;
    if (problem->gradient == SGMC_GRADIENT_CONTROL_VARIATE && !options->batch.given && found->batch)
        problem->batch = found->batch;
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
    const sgmc_findings found = sgmc_problem_findings(problem);
    if (found.scaled)
        SGMC_TRY(plan_scaled(problem, &found, textbook, error));
    else if (options->gradient == SGMC_GRADIENT_CONTROL_VARIATE ||
             options->precondition == SGMC_PRECONDITION_DENSE)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "a network has no control variates and no dense preconditioner; use "
                         "--gradient svrg, or --precondition diagonal");
    else
        problem->gradient = options->gradient;
    if (problem->gradient == SGMC_GRADIENT_FULL)
        problem->batch = problem->data->rows;
    return SGMC_OK;
}

void sgmc_plan_all_rows(sgmc_problem *problem) {
    problem->gradient = SGMC_GRADIENT_FULL;
    problem->batch = problem->data->rows;
    problem->checked = sgmc_problem_findings(problem).scaled;
}

double sgmc_steps_per_epoch(const sgmc_problem *problem) {
    return (double)problem->data->rows / (double)problem->batch;
}

uint64_t sgmc_plan_budget(const sgmc_problem *problem) {
    const sgmc_network *net = problem->model->network;
    const double size = (double)problem->model->layout.size;
    const double passes = fmin(EPOCHS * sgmc_steps_per_epoch(problem), MOST_STEPS);
    if (net && net->images)
        return (uint64_t)fmax(passes, LEAST_IMAGE_STEPS);
    const double row = sgmc_problem_findings(problem).row_work;
    const double affordable = usual_work / ((double)problem->batch * row + 50 * size);
    return (uint64_t)fmax(fmax(fmin(affordable, USUAL_STEPS), LEAST_STEPS), passes);
}
