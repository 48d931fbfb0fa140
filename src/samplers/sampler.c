/* The list of samplers, and the choices that they share. */
#include "samplers/sampler.h"

#include <math.h>
#include <string.h>

extern const sgmc_sampler_kind sgmc_auto, sgmc_sgld, sgmc_hmc, sgmc_swag, sgmc_sghmc;

static const sgmc_sampler_kind *const kinds[] = {&sgmc_auto, &sgmc_sgld, &sgmc_hmc, &sgmc_swag};

enum { BATCH = 128, DRAWS = 1000, NETWORK_DRAWS = 100, IMAGE_DRAWS = 30, PROBES = 200 };
enum {
    EPOCHS = 30,
    LEAST_IMAGE_STEPS = 2000,
    LEAST_STEPS = 8000,
    USUAL_STEPS = 140000,
    MOST_STEPS = 1000000
};
static const double most_file_bytes = 3.5e9;
/* A chain's default work, in multiply-adds: about two seconds on one core. */
static const double usual_work = 8e10;

const char *sgmc_sampler_at(size_t index, const char **summary) {
    if (index >= SGMC_COUNT(kinds))
        return NULL;
    *summary = kinds[index]->summary;
    return kinds[index]->name;
}

sgmc_status sgmc_sampler_choose(const sgmc_options *options, const sgmc_model_kind *model,
                                const sgmc_sampler_kind **kind, sgmc_error *error) {
    const char *name = options->sampler ? options->sampler : sgmc_auto.name;
    const bool network = model->traits & SGMC_HAS_LAYERS;
    *kind = NULL;
    for (size_t i = 0; i < SGMC_COUNT(kinds); i++)
        if (!strcasecmp(name, kinds[i]->name))
            *kind = kinds[i];
    if (!*kind)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "there is no sampler '%s'; 'sgmc sample --help' lists them", name);
    if (*kind == &sgmc_hmc && network)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--sampler hmc is for regressions; use auto for a network");
    /* A step size, raw coordinates or raw batches are asking for the textbook algorithm. */
    if (*kind == &sgmc_auto &&
        (options->step_size.given || options->precondition == SGMC_PRECONDITION_NONE ||
         (!network && options->gradient == SGMC_GRADIENT_PLAIN)))
        *kind = &sgmc_sgld;
    if (*kind == &sgmc_auto && network)
        *kind = &sgmc_sghmc;
    return sgmc_options_check_traits(options, model->traits | (*kind)->traits, name, error);
}

sgmc_status sgmc_recipe_plan(sgmc_problem *problem, size_t chains, sgmc_recipe *recipe,
                             sgmc_error *error) {
    const sgmc_model *model = problem->model;
    const sgmc_network *net = model->network;
    const double bytes = (double)(chains * model->layout.size * model->layout.element);
    /* The moments take as much room as a few draws, and SWAG's deviations as twenty. */
    const double draws = fmin(!net          ? DRAWS
                              : net->images ? IMAGE_DRAWS
                                            : NETWORK_DRAWS,
                              fmax(most_file_bytes / bytes - 28, 4));
    *recipe = (sgmc_recipe){.schedule = {.kind = SGMC_SCHEDULE_CONSTANT, .draws = (uint64_t)draws},
                            .claim = net ? SGMC_CLAIM_PREDICTIONS : SGMC_CLAIM_POSTERIOR};
    SGMC_TRY(sgmc_sampler_choose(problem->options, model->kind, &recipe->kind, error));
    if (recipe->kind == &sgmc_auto && !problem->fit.basis && !problem->fit.warps)
        recipe->kind = &sgmc_sghmc;
    SGMC_TRY(recipe->kind->plan(problem, recipe, error));
    if (net) { /* fewer probes where draws are many, or they would outweigh a small network */
        size_t affordable = SGMC_MAX((size_t)PROBES * DRAWS / recipe->schedule.draws, 4);
        problem->probe_count = SGMC_MIN(SGMC_MIN(PROBES, affordable), problem->data->rows);
    }
    return SGMC_OK;
}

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
