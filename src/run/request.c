#include "run/request.h"

#include "core/comparison.h"
#include "models/model.h"
#include "store/description.h"
#include "store/lock.h"
#include "store/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The options that name a file to read. */
static const char *const inputs[] = {"data", "labels", "init-from"};

json_t *sgmc_request_encode(const sgmc_options *options, size_t rows) {
    char folder[PATH_MAX] = "";
    (void)!getcwd(folder, sizeof folder);
    json_t *given = json_copy(options->given);
    if (sgmc_model_is_path(options->model) || options->plugin)
        json_object_set_new(given, "model", json_string("plugin"));
    return json_pack("{so so sI}", "options", given, "folder", sgmc_json_text(folder), "rows",
                     (json_int_t)rows);
}

/* Rank 0's work. */
typedef struct {
    const sgmc_options *asked;
    bool resuming;
    const sgmc_run_header *header;
    json_t *options; /* of the run to plan */
    sgmc_earlier earlier;
} recollection;

static sgmc_status choose_draws(recollection *r, bool finished, sgmc_error *error) {
    const sgmc_options *asked = r->asked;
    const size_t planned = r->header->draws;
    const size_t draws = r->resuming ? SGMC_OR(asked->draws, planned) : planned;
    r->earlier.draws = draws;
    r->earlier.finished = finished && draws == planned;
    if (draws < planned)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "%s is planned for %zu draws a chain, and cannot shrink; --draws is the new total",
            asked->output, planned);
    if (draws > planned && r->header->claim == SGMC_CLAIM_APPROXIMATION)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s was made by %s, an optimising method, whose steps depend on the "
                         "length of the run; sample again with --draws %zu",
                         asked->output, r->header->sampler, draws);
    return SGMC_OK;
}

static bool is_plugin(const recollection *r) {
    const char *model = json_string_value(json_object_get(r->options, "model"));
    return !model || sgmc_model_is_path(model) || strcmp(model, "plugin") == 0;
}

/* An option may repeat what the run was given, or what it chose. */
static sgmc_status check_unchanged(const recollection *r, sgmc_error *error) {
    json_t *asked = json_copy(r->asked->given), *chosen = json_copy(r->header->options);
    if (r->resuming || SGMC_OR(r->asked->draws, 0) == r->header->draws)
        json_object_del(asked, "draws");
    if (is_plugin(r) && r->asked->model &&
        (sgmc_model_is_path(r->asked->model) || r->asked->plugin))
        json_object_del(asked, "model"); /* its hash is compared once it is loaded */
    if (SGMC_OR(r->asked->ranks_per_chain, 0) == 1 &&
        !json_object_get(r->options, "ranks-per-chain"))
        json_object_del(asked, "ranks-per-chain");
    json_object_update(chosen, r->options);
    sgmc_difference difference;
    sgmc_status status = asked && chosen ? SGMC_OK : SGMC_OUT_OF_MEMORY(error);
    if (status == SGMC_OK && sgmc_options_differ(asked, chosen, &difference))
        status = SGMC_FAIL(error, SGMC_BAD_OPTIONS, "%s was sampled %s, and cannot continue %s; %s",
                           r->asked->output, difference.theirs, difference.ours,
                           strcmp(difference.name, "draws")
                               ? "leave that option out, or write to another file"
                               : "'sgmc resume --draws' lengthens a run");
    json_decref(asked);
    json_decref(chosen);
    return status;
}

/* A file never chooses the library that is loaded. */
static sgmc_status name_plugin(recollection *r, sgmc_error *error) {
    if (!is_plugin(r))
        return SGMC_OK;
    if (!r->asked->model)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "%s is a plug-in's run; name the same library again, with --model PLUGIN.so",
            r->asked->output);
    json_object_set_new(r->options, "model", sgmc_json_text(r->asked->model));
    return SGMC_OK;
}

static bool is_stream(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

/* An input is sought where it was, then from this folder, to which all may have moved together. */
static sgmc_status find_input(recollection *r, const char *name, sgmc_error *error) {
    const char *path = json_string_value(json_object_get(r->options, name));
    const char *folder = json_string_value(json_object_get(r->header->request, "folder"));
    if (!path || json_object_get(r->asked->given, name))
        return SGMC_OK;
    if (is_stream(path))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "%s read its %s from a pipe; give it again, with --%s", r->asked->output,
                         name, name);
    json_t *whole = json_sprintf("%s/%s", folder ? folder : ".", path);
    const bool there = whole && path[0] != '/' && access(json_string_value(whole), F_OK) == 0;
    if (there)
        json_object_set(r->options, name, whole);
    json_decref(whole);
    if (there || access(path, F_OK) == 0 || strcmp(name, "init-from") == 0)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_FILE,
                     "cannot find %s, the %s of %s; say where it is with --%s", path, name,
                     r->asked->output, name);
}

static sgmc_status gather(recollection *r, sgmc_reader *reader, sgmc_error *error) {
    const sgmc_run_header *header = r->header = sgmc_reader_header(reader);
    json_t *given = json_object_get(header->request, "options");
    if (!json_is_object(given))
        return sgmc_description_fail(r->asked->output, "options", error);
    r->earlier.fingerprint = header->fingerprint;
    r->earlier.rows = (size_t)json_integer_value(json_object_get(header->request, "rows"));
    r->options = json_copy(given);
    json_object_set_new(r->options, "seed", json_sprintf("%" PRIu64, header->seed));
    json_object_set_new(r->options, "chains", json_integer((json_int_t)header->chains));
    json_object_del(r->options, "force");
    json_object_del(r->options, "time-limit"); /* which was one job's */
    if (r->asked->columns)
        json_object_del(r->options, "data");
    SGMC_TRY(choose_draws(r, sgmc_reader_finished(reader), error));
    SGMC_TRY(check_unchanged(r, error));
    if (r->earlier.finished && !r->asked->data)
        return SGMC_OK;
    for (size_t i = 0; i < SGMC_COUNT(inputs); i++)
        SGMC_TRY(find_input(r, inputs[i], error));
    return name_plugin(r, error);
}

/* Refuses a second writer now, not after it has read the data. */
static sgmc_status check_idle(const char *path, sgmc_error *error) {
    sgmc_lock lock = {0};
    const sgmc_status status = sgmc_lock_take(&lock, path, true, error);
    sgmc_lock_release(&lock);
    return status;
}

/* Leaves `text` null if there is no run to continue. */
static sgmc_status recall(recollection *r, char **text, sgmc_error *error) {
    const sgmc_options *asked = r->asked;
    if (asked->force)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--force replaces a run, and --resume continues it; choose one");
    if (r->resuming && !asked->output)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name the run file to resume");
    if (!r->resuming && (!asked->output || access(asked->output, F_OK) != 0))
        return SGMC_OK;
    SGMC_TRY(sgmc_path_check_output(asked->output, (const char *[]){asked->data, asked->labels}, 2,
                                    error));
    sgmc_reader *reader = NULL;
    SGMC_TRY(sgmc_reader_create(asked->output, &reader, error));
    sgmc_status status = gather(r, reader, error);
    sgmc_reader_destroy(reader);
    SGMC_TRY(status);
    if (!r->earlier.finished)
        SGMC_TRY(check_idle(asked->output, error));
    *text = json_dumps(r->options, JSON_COMPACT);
    return *text ? SGMC_OK : SGMC_OUT_OF_MEMORY(error);
}

static sgmc_status fill_options(sgmc_options *options, json_t *recalled, const sgmc_options *asked,
                                sgmc_error *error) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(recalled, name, value) {
        if (sgmc_options_set_json(options, name, value, error) != SGMC_OK)
            return sgmc_description_fail(asked->output, "options", error);
    }
    json_object_foreach(asked->given, name, value) {
        if (!sgmc_option_matters(name))
            SGMC_TRY(sgmc_options_set_json(options, name, value, error));
    }
    /* JSON holds only UTF-8, and a path may be any bytes. */
    options->output = asked->output;
    options->data = asked->data ? asked->data : options->data;
    options->labels = asked->labels ? asked->labels : options->labels;
    options->columns = asked->columns;
    options->plugin = asked->plugin;
    return SGMC_OK;
}

static sgmc_status decode(const char *text, const sgmc_options *asked, sgmc_options **options,
                          sgmc_error *error) {
    json_t *recalled = json_loads(text, 0, NULL);
    *options = sgmc_options_create(asked->command_line);
    const sgmc_status status = recalled && *options ? fill_options(*options, recalled, asked, error)
                                                    : SGMC_OUT_OF_MEMORY(error);
    json_decref(recalled);
    return status;
}

sgmc_status sgmc_request_recall(sgmc_team *team, const sgmc_options *asked, bool resuming,
                                sgmc_earlier *earlier, sgmc_options **options, sgmc_error *error) {
    if (!resuming && !asked->resume)
        return SGMC_OK;
    recollection r = {asked, resuming, .options = NULL};
    char *text = NULL;
    sgmc_status status = sgmc_team_leads(team) ? recall(&r, &text, error) : SGMC_OK;
    json_decref(r.options);
    SGMC_TRY(sgmc_team_agree(team, status, error));
    size_t size = text ? strlen(text) + 1 : 0;
    sgmc_team_tell_all(team, &size, sizeof size);
    if (!size)
        return SGMC_OK;
    *earlier = r.earlier;
    sgmc_team_tell_all(team, earlier, sizeof *earlier);
    text = text ? text : malloc(size);
    status = sgmc_team_agree(team, text ? SGMC_OK : SGMC_OUT_OF_MEMORY(error), error);
    if (status == SGMC_OK) {
        sgmc_team_tell_all(team, text, size);
        status = sgmc_team_agree(team, decode(text, asked, options, error), error);
    }
    free(text);
    return status;
}
