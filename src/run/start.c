#include "run/start.h"

#include "models/network_weights.h"
#include "store/reader.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path;
    const sgmc_model *model; /* that is to be started */
    void *draw;              /* the result, in its layout */
    /* What the file holds. */
    sgmc_reader *reader;
    sgmc_schema *schema;
    sgmc_model *stored;
    sgmc_weights weights;
    sgmc_pool pool;
} start;

static bool is_hdf5(const char *path) {
    char head[4] = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    const bool read = fread(head, sizeof head, 1, file) == 1;
    fclose(file);
    return read && memcmp(head, "\211HDF", sizeof head) == 0;
}

static sgmc_status read_last_draw(start *s, size_t chain, void **draw, sgmc_error *error) {
    SGMC_TRY(sgmc_reader_create(s->path, &s->reader, error));
    const sgmc_run_header *header = sgmc_reader_header(s->reader);
    const size_t draws = sgmc_reader_draw_count(s->reader);
    if (!json_equal(json_object_get(header->model, "kind"),
                    json_object_get(s->model->description, "kind")))
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s is not a run of --model %s; start from one that is", s->path,
                         s->model->kind->name);
    if (!draws)
        return SGMC_FAIL(error, SGMC_BAD_DATA, "%s has no draws yet; let it run on first", s->path);
    SGMC_TRY(sgmc_schema_decode(header->schema, &s->schema, error));
    SGMC_TRY(sgmc_model_restore(header->model, s->schema, &s->stored, error));
    const sgmc_layout *layout = &s->stored->layout;
    if (layout->size != header->layout.size || layout->element != header->layout.element)
        return SGMC_BAD_DESCRIPTION(error);
    if (!(*draw = sgmc_pool_take(&s->pool, layout->size, layout->element)))
        return SGMC_OUT_OF_MEMORY(error);
    return sgmc_reader_get_draws(s->reader, chain % header->chains, draws - 1, 1, *draw, error);
}

static bool same_names(const char *const *a, const char *const *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(a[i], b[i]) != 0)
            return false;
    return true;
}

/* A regression's draws are in the data's own units, so they need only be of the same columns. */
static sgmc_status check_columns(const start *s, sgmc_error *error) {
    const sgmc_regression *own = s->model->regression, *stored = s->stored->regression;
    if (own->outputs == stored->outputs && own->width == stored->width &&
        same_names(own->names, stored->names, own->width) &&
        same_names(s->model->schema->targets[0].levels, s->schema->targets[0].levels,
                   own->outputs > 1 ? own->outputs + 1 : 0))
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s has other coefficients than this run; start from a run of the same "
                     "features, in the same order, and the same levels",
                     s->path);
}

static sgmc_status read_start(start *s, size_t chain, sgmc_error *error) {
    const sgmc_model *model = s->model;
    if (model->regression) {
        SGMC_TRY(read_last_draw(s, chain, &s->draw, error));
        return check_columns(s, error);
    }
    if (is_hdf5(s->path)) {
        void *draw = NULL;
        SGMC_TRY(read_last_draw(s, chain, &draw, error));
        SGMC_TRY(sgmc_weights_from_draw(s->stored, draw, &s->weights, error));
    } else {
        SGMC_TRY(sgmc_weights_from_torch(s->path, &s->weights, error));
    }
    if (!(s->draw = SGMC_TAKE(&s->pool, float, model->layout.size)))
        return SGMC_OUT_OF_MEMORY(error);
    return sgmc_weights_to_draw(&s->weights, s->path, model, s->draw, error);
}

static void release(start *s) {
    sgmc_pool_release(&s->weights.pool);
    sgmc_model_destroy(s->stored);
    sgmc_schema_destroy(s->schema);
    sgmc_reader_destroy(s->reader);
    sgmc_pool_release(&s->pool);
}

sgmc_status sgmc_start_check(const sgmc_problem *problem, const sgmc_listener *listener,
                             sgmc_error *error) {
    const sgmc_options *options = problem->options;
    const sgmc_network *net = problem->model->network;
    if (!options->init_from)
        return SGMC_OK;
    if (!net && (!problem->model->regression || options->prior_only))
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "--init-from is for networks, and for the posteriors of regressions; drop it");
    start s = {options->init_from, .model = problem->model};
    const sgmc_status status = read_start(&s, 0, error);
    if (status == SGMC_OK && net && !s.weights.activation && !options->activation)
        sgmc_note(listener,
                  "%s does not name its activation; taking %s, unless --activation says otherwise",
                  s.path, sgmc_activation_names[net->activation - 1]);
    release(&s);
    return status;
}

sgmc_status sgmc_start_walker(sgmc_walker *walker, size_t chain, sgmc_error *error) {
    sgmc_target *target = walker->target;
    start s = {target->problem->options->init_from, .model = target->problem->model};
    if (!s.path)
        return SGMC_OK;
    sgmc_status status = read_start(&s, chain, error);
    if (status == SGMC_OK && !target->methods->import(target, s.draw, walker->position))
        status = SGMC_OUT_OF_MEMORY(error);
    release(&s);
    return status;
}
