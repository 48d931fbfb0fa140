#include "run/plan.h"

#include "core/path.h"

#include <cblas.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { CHAINS = 4 };

int sgmc_plan_owner(size_t chain, size_t chains, int ranks) {
    const size_t all = (size_t)ranks, workers = all - 1;
    if (workers && (chains + workers - 1) / workers == (chains + all - 1) / all)
        return (int)(1 + chain % workers);
    return (int)((1 + chain) % all);
}

/* Whatever can be refused without reading the data. */
static sgmc_status check_options(const sgmc_team *team, const sgmc_options *options,
                                 const sgmc_model_kind **kind, sgmc_error *error) {
    const sgmc_sampler_kind *sampler = NULL;
    SGMC_TRY(sgmc_options_check(options, error));
    SGMC_TRY(sgmc_model_kind_find(options->model, kind, error));
    SGMC_TRY(sgmc_sampler_choose(options, *kind, &sampler, error));
    if (!sgmc_team_leads(team))
        return SGMC_OK;
    if (sgmc_path_same(options->output, options->data) ||
        (options->labels && sgmc_path_same(options->output, options->labels)))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s is an input of this run; write to another file", options->output);
    if (!options->force && access(options->output, F_OK) == 0)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s exists; write to another file, or add --force to replace it",
                         options->output);
    return SGMC_OK;
}

/* Gives the node's other processes the schema of the one that read the data. */
static sgmc_status share_schema(sgmc_team *team, sgmc_plan *plan, sgmc_error *error) {
    json_t *json = team->loads ? sgmc_schema_encode(plan->schema) : NULL;
    char *own = json ? json_dumps(json, JSON_COMPACT) : NULL, *text = own;
    json_decref(json);
    sgmc_movable array = {&text, own ? strlen(own) + 1 : 0};
    sgmc_team_tell_node(team, &array.bytes, sizeof array.bytes);
    sgmc_team_tell_node(team, &text, sizeof text);
    sgmc_status status = sgmc_team_share(team, &array, 1, error);
    free(own);
    if (status != SGMC_OK || team->loads)
        return status;
    json = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    status = json ? sgmc_schema_decode(json, &plan->schema, error) : SGMC_OUT_OF_MEMORY(error);
    json_decref(json);
    return status;
}

/* Copies a structure from the node's loader, but for its pool. Its arrays are then to be shared. */
static void copy_from_loader(sgmc_team *team, void *structure, size_t size, sgmc_pool *pool) {
    sgmc_team_tell_node(team, structure, size);
    if (!team->loads)
        *pool = (sgmc_pool){0};
}

static sgmc_status load_data(sgmc_team *team, const sgmc_model_kind *kind,
                             const sgmc_options *options, const sgmc_listener *listener,
                             sgmc_plan *plan, sgmc_error *error) {
    sgmc_data *data = &plan->data;
    sgmc_status status = team->loads
                             ? sgmc_model_load(kind, options, listener, data, &plan->schema, error)
                             : SGMC_OK;
    SGMC_TRY(sgmc_team_agree(team, status, error));
    if (team->size == 1)
        return SGMC_OK;
    SGMC_TRY(sgmc_team_agree(team, share_schema(team, plan, error), error));
    copy_from_loader(team, data, sizeof *data, &data->pool);
    const sgmc_schema *schema = plan->schema;
    const sgmc_movable arrays[] = {
        {&data->numeric, data->rows * schema->numeric_count * data->element},
        {&data->codes, data->rows * schema->factor_count * sizeof(uint32_t)},
        {&data->targets, data->rows * schema->target_count * sizeof(double)},
        {&data->offset, data->rows * sizeof(double)},
        {&data->weights, data->rows * sizeof(double)}};
    status = sgmc_team_share(team, arrays, SGMC_COUNT(arrays), error);
    uint64_t leaders = data->fingerprint;
    sgmc_team_tell_all(team, &leaders, sizeof leaders);
    if (status == SGMC_OK && leaders != data->fingerprint)
        status = SGMC_FAIL(error, SGMC_BAD_DATA, "%s differs from node to node; copy it again",
                           options->data);
    return sgmc_team_agree(team, status, error);
}

static sgmc_status fit_regression(sgmc_team *team, sgmc_plan *plan, sgmc_error *error) {
    sgmc_problem *problem = &plan->problem;
    sgmc_status status = SGMC_OK;
    if (team->loads)
        status = sgmc_fit_create(plan->model, &plan->data, &problem->priors,
                                 problem->options->prior_only, &problem->fit, error);
    SGMC_TRY(sgmc_team_agree(team, status, error));
    copy_from_loader(team, &problem->fit, sizeof problem->fit, &problem->fit.pool);
    sgmc_movable arrays[SGMC_FIT_ARRAYS];
    const size_t count = sgmc_fit_arrays(&problem->fit, plan->model, &plan->data, arrays);
    return sgmc_team_agree(team, sgmc_team_share(team, arrays, count, error), error);
}

/* The options as given, with what the run chose for the main ones. */
static json_t *resolved_options(const sgmc_plan *plan) {
    static const char *const frames[] = {"none", "none", "diagonal", "dense"};
    const sgmc_problem *problem = &plan->problem;
    const sgmc_schedule *schedule = &plan->recipe.schedule;
    json_t *json =
        json_pack("{ss sI sI sI sI ss ss ss}", "sampler", plan->recipe.kind->name, "chains",
                  (json_int_t)plan->header.chains, "draws", (json_int_t)schedule->draws, "warmup",
                  (json_int_t)schedule->warmup, "batch", (json_int_t)problem->batch, "schedule",
                  sgmc_schedule_names[schedule->kind - 1], "gradient",
                  sgmc_gradient_names[SGMC_MAX(problem->gradient, SGMC_GRADIENT_PLAIN) - 1],
                  "precondition", plan->recipe.rescaled ? "diagonal" : frames[problem->frame]);
    json_object_update_missing(json, problem->options->given);
    return json;
}

static sgmc_status fill_header(sgmc_plan *plan, sgmc_error *error) {
    const sgmc_problem *problem = &plan->problem;
    sgmc_run_header *header = &plan->header;
    SGMC_TRY(sgmc_recipe_plan(&plan->problem, header->chains, &plan->recipe, error));
    *header = (sgmc_run_header){
        .command_line = problem->options->command_line,
        .sampler = plan->recipe.kind->name,
        .blas_core = openblas_get_corename(),
        .instruction_set = plan->model->kernels->name,
        .options = resolved_options(plan),
        .model = plan->model->description,
        .schema = sgmc_schema_encode(plan->schema),
        .seed = header->seed,
        .fingerprint = plan->data.fingerprint,
        .claim = plan->recipe.claim,
        .chains = header->chains,
        .draws = plan->recipe.schedule.draws,
        .layout = plan->model->layout,
        .parts = problem->parts,
        .probe_count = problem->probe_count,
        .direction_count = problem->checked && !plan->recipe.kind->draw ? problem->size : 0,
        .deviation_count = plan->recipe.deviation_count};
    plan->record = sgmc_record_shape_of(header);
    return header->options && header->schema ? SGMC_OK : SGMC_OUT_OF_MEMORY(error);
}

static uint64_t choose_seed(sgmc_team *team, const sgmc_options *options) {
    uint32_t fresh = (uint32_t)getpid(); /* short enough to type again */
    if (!options->seed.given)
        (void)!getrandom(&fresh, sizeof fresh, 0);
    uint64_t seed = SGMC_OR(options->seed, fresh);
    sgmc_team_tell_all(team, &seed, sizeof seed);
    return seed;
}

sgmc_status sgmc_plan_create(sgmc_team *team, const sgmc_options *options,
                             const sgmc_listener *listener, sgmc_plan *plan, sgmc_error *error) {
    const sgmc_model_kind *kind = NULL;
    const sgmc_listener *voice = team->speaks ? listener : NULL;
    *plan = (sgmc_plan){0};
    SGMC_TRY(sgmc_team_agree(team, check_options(team, options, &kind, error), error));
    plan->header.seed = choose_seed(team, options);
    plan->header.chains = SGMC_OR(options->chains, (size_t)SGMC_MAX(CHAINS, team->size - 1));
    SGMC_TRY(load_data(team, kind, options, voice, plan, error));
    sgmc_status status =
        sgmc_model_create(options, &plan->data, plan->schema, voice, &plan->model, error);
    if (status == SGMC_OK)
        status = sgmc_problem_create(options, plan->model, &plan->data, &plan->problem, error);
    SGMC_TRY(sgmc_team_agree(team, status, error));
    if (plan->model->regression)
        SGMC_TRY(fit_regression(team, plan, error));
    SGMC_TRY(sgmc_team_agree(team, fill_header(plan, error), error));
    sgmc_note(voice, "%zu rows, %zu parameters; %s, %zu chain%s of %zu draws, seed %" PRIu64,
              plan->data.rows, plan->model->layout.size, plan->recipe.kind->name,
              plan->header.chains, plan->header.chains == 1 ? "" : "s", plan->header.draws,
              plan->header.seed);
    return SGMC_OK;
}

void sgmc_plan_release(sgmc_plan *plan) {
    json_decref(plan->header.options);
    json_decref(plan->header.schema);
    sgmc_problem_release(&plan->problem);
    sgmc_model_destroy(plan->model);
    sgmc_schema_destroy(plan->schema);
    sgmc_data_release(&plan->data);
}
