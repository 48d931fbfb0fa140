/* Finds a sampler by its name, and what `auto` stands for. */
#include "samplers/sampler.h"

#include <math.h>
#include <string.h>

#define SGMC_SAMPLER(kind) extern const sgmc_sampler_kind kind;
#include "samplers/list.h"
#undef SGMC_SAMPLER
extern const sgmc_sampler_kind sgmc_point, sgmc_cyclical;

static const sgmc_sampler_kind *const kinds[] = {
#define SGMC_SAMPLER(kind) &(kind),
#include "samplers/list.h"
#undef SGMC_SAMPLER
};

enum { DRAWS = 1000, NETWORK_DRAWS = 100, IMAGE_DRAWS = 30, PROBES = 200 };
static const double most_file_bytes = 3.5e9;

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

    /* A step size, raw coordinates or raw batches are asking for the textbook algorithm. */
    if (*kind == &sgmc_auto &&
        (options->step_size.given || options->precondition == SGMC_PRECONDITION_NONE ||
         (!network &&
          (options->gradient == SGMC_GRADIENT_PLAIN || options->gradient == SGMC_GRADIENT_SVRG))))
        *kind = &sgmc_sgld;
    if (*kind == &sgmc_auto && network)
        *kind = &sgmc_cyclical;
    return sgmc_options_check_traits(options, model->traits | (*kind)->traits, name, error);
}

sgmc_status sgmc_recipe_plan(sgmc_problem *problem, size_t chains, sgmc_recipe *recipe,
                             sgmc_error *error) {
    const sgmc_model *model = problem->model;
    const sgmc_network *net = model->network;
    const double bytes = (double)(chains * model->layout.size * model->layout.element);
    const sgmc_sampler_kind *kind = NULL;
    SGMC_TRY(sgmc_sampler_choose(problem->options, model->kind, &kind, error));
    /* In draws: the moments and two checkpoints; and twenty deviations, which each of those holds.
     */
    const double overhead = kind->deviation ? 88 : 28;
    const double draws = fmin(!net          ? DRAWS
                              : net->images ? IMAGE_DRAWS
                                            : NETWORK_DRAWS,
                              fmax(most_file_bytes / bytes - overhead, 4));
    *recipe = (sgmc_recipe){.kind = kind,
                            .schedule = {.kind = SGMC_SCHEDULE_CONSTANT, .draws = (uint64_t)draws},
                            .claim = net ? SGMC_CLAIM_PREDICTIONS : SGMC_CLAIM_POSTERIOR};
    if (recipe->kind == &sgmc_auto && !sgmc_problem_findings(problem).whitened)
        recipe->kind = &sgmc_cyclical;
    if (model->settled)
        recipe->kind = &sgmc_point;
    SGMC_TRY(recipe->kind->plan(problem, recipe, error));
    if (net) { /* fewer probes where draws are many, or they would outweigh a small network */
        size_t affordable = SGMC_MAX((size_t)PROBES * DRAWS / recipe->schedule.draws, 4);
        problem->probe_count = SGMC_MIN(SGMC_MIN(PROBES, affordable), problem->data->rows);
    }
    return SGMC_OK;
}
