#include "run/plan.h"

#include "core/path.h"
#include "core/room.h"
#include "data/shards.h"
#include "run/sharing.h"
#include "run/start.h"

#include <cblas.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { CHAINS = 4 };

int sgmc_plan_owner(const sgmc_team *team, size_t chain, size_t chains) {
    const size_t all = (size_t)team->seat.crews, others = all - 1;
    if (team->seat.spares)
        return team->seat.spares + (int)(chain % all);
    if (others && (chains + others - 1) / others == (chains + all - 1) / all)
        return (int)(1 + chain % others);
    return (int)((1 + chain) % all);
}

bool sgmc_plan_runs(const sgmc_team *team, size_t chain, size_t chains, int rank) {
    const int owner = sgmc_plan_owner(team, chain, chains);
    return rank >= owner && (rank - owner) % team->seat.crews == 0;
}

/* Whatever can be refused without reading the data. */
static sgmc_status check_options(const sgmc_team *team, const sgmc_options *options, bool resumed,
                                 const sgmc_model_kind **kind, sgmc_error *error) {
    const sgmc_sampler_kind *sampler = NULL;
    SGMC_TRY(sgmc_options_check(options, error));
    SGMC_TRY(sgmc_model_kind_find(options->model, kind, error));
    SGMC_TRY(sgmc_sampler_choose(options, *kind, &sampler, error));
    if (SGMC_OR(options->ranks_per_chain, 1) > (uint64_t)team->size)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "--ranks-per-chain %" PRIu64
            " needs that many ranks, and this run has %d; start it with mpirun -np %" PRIu64
            ", or a multiple",
            options->ranks_per_chain.value, team->size, options->ranks_per_chain.value);
    SGMC_TRY(sgmc_room_for_blas(error));
    if (!sgmc_team_leads(team))
        return SGMC_OK;
    if (sgmc_path_same(options->output, options->data) ||
        sgmc_path_same(options->output, options->labels) ||
        sgmc_path_same(options->output, options->init_from))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s is an input of this run; write to another file", options->output);
    if (!options->force && !resumed && access(options->output, F_OK) == 0)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s exists; write to another file, or add --resume to continue it or "
                         "--force to replace it",
                         options->output);
    return sgmc_path_check_folder(options->output, error);
}

/* Gives the other ranks the schema of those that read the data. */
static sgmc_status share_schema(sgmc_team *team, sgmc_plan *plan, sgmc_error *error) {
    json_t *json = team->loads ? sgmc_schema_encode(plan->schema) : NULL;
    char *text = json ? json_dumps(json, JSON_COMPACT) : NULL;
    json_decref(json);
    size_t size = text ? strlen(text) + 1 : 1;
    sgmc_sharing_tell(team, &size, sizeof size);
    text = team->loads ? text : malloc(size);
    sgmc_status status = sgmc_team_agree(team, text ? SGMC_OK : SGMC_OUT_OF_MEMORY(error), error);
    if (status == SGMC_OK)
        sgmc_sharing_tell(team, text, size);
    if (status == SGMC_OK && !team->loads) {
        json = json_loads(text, JSON_ALLOW_NUL, NULL);
        status = json ? sgmc_schema_decode(json, &plan->schema, error) : SGMC_OUT_OF_MEMORY(error);
        json_decref(json);
    }
    free(text);
    return sgmc_team_agree(team, status, error);
}

/* Copies a structure from the shard's reader, but for its pool. Its arrays are then to be spread.
 */
static void copy_from_reader(sgmc_team *team, void *structure, size_t size, sgmc_pool *pool) {
    const sgmc_pool own = *pool;
    sgmc_sharing_tell(team, structure, size);
    *pool = own;
}

static sgmc_status read_shard(sgmc_team *team, const sgmc_model_kind *kind,
                              const sgmc_options *options, const sgmc_listener *listener,
                              sgmc_plan *plan, sgmc_error *error) {
    const char *const paths[] = {options->data, options->labels};
    sgmc_peers *peers = sgmc_crew_peers(team->crew);
    struct stat file;
    for (size_t i = 0; i < SGMC_COUNT(paths) && peers; i++)
        if (paths[i] &&
            (strcmp(paths[i], "-") == 0 ||
             (stat(paths[i], &file) == 0 &&
              (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode) || S_ISSOCK(file.st_mode)))))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "each rank of a chain reads the data, so it cannot come from a pipe "
                             "(%s); save it to a file",
                             paths[i]);
    SGMC_TRY(sgmc_model_load(kind, options, peers, listener, &plan->data, &plan->schema, error));
    if (peers && plan->data.rows < peers->count)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s has only %zu rows to deal; lower --ranks-per-chain", options->data,
                         plan->data.rows);
    return SGMC_OK;
}

static sgmc_status load_data(sgmc_team *team, const sgmc_model_kind *kind,
                             const sgmc_options *options, const sgmc_listener *listener,
                             sgmc_plan *plan, sgmc_error *error) {
    sgmc_data *data = &plan->data;
    SGMC_TRY(sgmc_team_agree(
        team, team->loads ? read_shard(team, kind, options, listener, plan, error) : SGMC_OK,
        error));
    if (team->size == 1)
        return SGMC_OK;
    SGMC_TRY(share_schema(team, plan, error));
    copy_from_reader(team, data, sizeof *data, &data->pool);
    data->peers = sgmc_crew_peers(team->crew);
    sgmc_movable arrays[SGMC_DATA_ARRAYS];
    sgmc_data_arrays(data, sgmc_row_shape_in(data, plan->schema), arrays);
    return sgmc_sharing_spread(team, arrays, SGMC_DATA_ARRAYS, error);
}

static sgmc_status check_same_data(const sgmc_plan *plan, const sgmc_options *options,
                                   sgmc_error *error) {
    const sgmc_earlier *earlier = plan->earlier;
    if (!earlier || earlier->fingerprint == plan->data.fingerprint)
        return SGMC_OK;
    char how[64] = "other values";
    if (earlier->rows != plan->data.rows)
        snprintf(how, sizeof how, "%zu rows, not %zu", plan->data.rows, earlier->rows);
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s is not the data that %s was sampled from: it has %s; resume with the "
                     "original, or write to another file",
                     options->data, options->output, how);
}

/* The ranks of a chain each take every step, so they must round alike. */
static sgmc_status check_processors(const sgmc_plan *plan, sgmc_error *error) {
    const char *kernels = plan->model->kernels->name, *core = openblas_get_corename();
    const size_t own =
        XXH3_64bits_withSeed(core, strlen(core), XXH3_64bits(kernels, strlen(kernels)));
    if (sgmc_peers_least(plan->data.peers, own) == own)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                     "the ranks of a chain run on different types of processor, of which one is "
                     "%s with %s; ask for nodes of one type, or drop --ranks-per-chain",
                     core, kernels);
}

static sgmc_status pose_problem(const sgmc_options *options, const sgmc_listener *listener,
                                sgmc_plan *plan, sgmc_error *error) {
    SGMC_TRY(sgmc_model_create(options, &plan->data, plan->schema, listener, &plan->model, error));
    SGMC_TRY(check_processors(plan, error));
    SGMC_TRY(sgmc_problem_create(options, plan->model, &plan->data, &plan->problem, error));
    return plan->earlier ? SGMC_OK : sgmc_start_check(&plan->problem, listener, error);
}

static sgmc_status fit_problem(sgmc_team *team, sgmc_problem *problem,
                               const sgmc_listener *listener, sgmc_error *error) {
    const sgmc_problem_methods *methods = problem->methods;
    if (!methods->fit)
        return SGMC_OK;
    SGMC_TRY(sgmc_team_agree(team, team->loads ? methods->fit(problem, listener, error) : SGMC_OK,
                             error));
    sgmc_fitted fitted = methods->fitted(problem);
    copy_from_reader(team, fitted.structure, fitted.size, fitted.pool);
    fitted = methods->fitted(problem); /* the arrays' sizes came with the copy */
    return sgmc_sharing_spread(team, fitted.arrays, fitted.array_count, error);
}

/* The options as given, with what the run chose for the main ones. */
static json_t *resolved_options(const sgmc_plan *plan) {
    static const char *const frames[] = {"none", "none", "diagonal",
                                         "dense", [SGMC_FRAME_EXPANDED] = "none"};
    const sgmc_problem *problem = &plan->problem;
    const sgmc_schedule *schedule = &plan->recipe.schedule;
    json_t *json = json_pack(
        "{ss sI sI sI sI ss ss ss}", "sampler", plan->recipe.kind->name, "chains",
        (json_int_t)plan->header.chains, "draws", (json_int_t)schedule->draws, "warmup",
        (json_int_t)schedule->warmup, "batch", (json_int_t)problem->batch, "schedule",
        sgmc_schedule_names[schedule->kind - 1], "gradient",
        sgmc_gradient_names[SGMC_MAX(problem->gradient, SGMC_GRADIENT_PLAIN) - 1], "precondition",
        plan->recipe.rescaled && problem->frame != SGMC_FRAME_WHITE ? "diagonal"
                                                                    : frames[problem->frame]);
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
        .request = sgmc_request_encode(problem->options, plan->data.rows),
        .seed = header->seed,
        .fingerprint = plan->data.fingerprint,
        .claim = plan->recipe.claim,
        .chains = header->chains,
        .draws = plan->earlier ? plan->earlier->draws : plan->recipe.schedule.draws,
        .layout = plan->model->layout,
        .input_rows = plan->model->inputs.rows,
        .input_columns = plan->model->inputs.columns,
        .inputs = plan->model->inputs.values,
        .parts = problem->parts,
        .probe_count = problem->probe_count,
        .direction_count = problem->checked && !plan->recipe.kind->draw ? problem->size : 0,
        .deviation_count = plan->recipe.deviation_count};
    plan->record = sgmc_record_shape_of(header);
    return header->options && header->schema && header->request ? SGMC_OK
                                                                : SGMC_OUT_OF_MEMORY(error);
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
                             const sgmc_earlier *earlier, const sgmc_listener *listener,
                             sgmc_plan *plan, sgmc_error *error) {
    const sgmc_model_kind *kind = NULL;

    *plan = (sgmc_plan){.earlier = earlier};
    SGMC_TRY(sgmc_team_agree(team, check_options(team, options, earlier, &kind, error), error));
    SGMC_TRY(sgmc_sharing_begin(team, (int)SGMC_OR(options->ranks_per_chain, 1), error));
    const sgmc_listener *voice = team->loads && team->seat.shard == 0 ? listener : NULL;
    const int workers = team->crew ? team->seat.crews : team->size - 1;
    plan->header.seed = choose_seed(team, options);
    plan->header.chains = SGMC_OR(options->chains, (size_t)SGMC_MAX(CHAINS, workers));
    if (team->seat.spares > 1)
        sgmc_note(voice,
                  "%d of the %d ranks have no work; a multiple of --ranks-per-chain, or one more, "
                  "uses all",
                  team->seat.spares - 1, team->size);
    SGMC_TRY(load_data(team, kind, options, voice, plan, error));
    SGMC_TRY(sgmc_team_agree(team, check_same_data(plan, options, error), error));
    if (earlier && earlier->finished)
        return SGMC_OK;
    sgmc_crew_set_mode(team->crew, SGMC_CREW_OPEN);
    SGMC_TRY(sgmc_team_agree(team, pose_problem(options, voice, plan, error), error));
    sgmc_crew_set_mode(team->crew, SGMC_CREW_APART);
    SGMC_TRY(fit_problem(team, &plan->problem, voice, error));
    sgmc_crew_set_mode(team->crew, SGMC_CREW_OPEN);
    SGMC_TRY(sgmc_team_agree(team, fill_header(plan, error), error));
    sgmc_crew_set_mode(team->crew, SGMC_CREW_APART);
    sgmc_note(voice, "%zu rows, %zu parameter%s; %s, %zu chain%s of %zu draw%s, seed %" PRIu64,
              plan->data.rows, plan->model->layout.size, plan->model->layout.size == 1 ? "" : "s",
              plan->recipe.kind->name, plan->header.chains, plan->header.chains == 1 ? "" : "s",
              plan->header.draws, plan->header.draws == 1 ? "" : "s", plan->header.seed);
    return SGMC_OK;
}

void sgmc_plan_release(sgmc_plan *plan) {
    json_decref(plan->header.options);
    json_decref(plan->header.schema);
    json_decref(plan->header.request);
    sgmc_problem_release(&plan->problem);
    sgmc_model_destroy(plan->model);
    sgmc_schema_destroy(plan->schema);
    sgmc_data_release(&plan->data);
}
