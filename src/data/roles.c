#include "data/roles.h"

#include "data/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fields that options can refer to, by position and by name. */
typedef struct {
    sgmc_load *load;
    sgmc_field **fields;
    size_t count;
    sgmc_names names;
    const char **claims; /* [count] the option that gave each its role */
} directory;

char **sgmc_list_split(sgmc_pool *pool, const char *list, size_t *count) {
    *count = 0;
    char **items = SGMC_TAKE(pool, char *, strlen(list) / 2 + 1);
    for (const char *at = list; items && *at; at += *at == ',') {
        sgmc_cell item = {.text = at, .length = (uint32_t)strcspn(at, ",")};
        at += item.length;
        item = sgmc_cell_trim(item);
        if (item.length > 0)
            items[(*count)++] = sgmc_cell_copy(pool, item);
    }
    if (pool->failed)
        *count = 0;
    return items;
}

static bool is_target(const sgmc_schema *schema, const char *name) {
    for (size_t i = 0; i < schema->target_count; i++) {
        if (strcmp(schema->targets[i].name, name) == 0)
            return true;
    }
    return false;
}

sgmc_status sgmc_roles_number(sgmc_load *load, size_t count) {
    const sgmc_schema *like = load->like;
    size_t trained = count, targets = 0;
    bool trained_on_table = false;
    if (like) {
        trained = (size_t)json_integer_value(json_object_get(like->source, "numbered"));
        trained_on_table = json_is_true(json_object_get(like->source, "table"));
        targets = like->target_count;
    }
    /* A table's targets are among its numbered columns, and an array's are not. */
    bool lacks_targets = trained_on_table && count + targets == trained;
    bool adds_targets = !trained_on_table && load->table && count == trained + targets;
    if (like && trained == 0 && like->numeric_count + like->factor_count > 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "the columns of %s have no names, but the model finds its columns by "
                         "name; give a table with a header, as in training",
                         load->request->path);
    if (trained > 0 && count != trained && !lacks_targets && !adds_targets)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "%s has %zu columns, but the training data had %zu; columns without "
                         "names must be the same as in training",
                         load->request->path, count, trained);
    for (size_t i = 0, number = 1; i < count; number++) {
        const char *name = sgmc_pool_format(&load->pool, "%zu", number);
        if (!name)
            return SGMC_OUT_OF_MEMORY(load->error);
        if (like && adds_targets && i >= trained)
            name = like->targets[i - trained].name;
        if (!(like && lacks_targets && is_target(like, name)))
            load->fields[i++].name = name;
    }
    json_object_set_new(load->source, "numbered", json_integer((json_int_t)count));
    return SGMC_OK;
}

static sgmc_status open_directory(directory *columns, size_t count) {
    sgmc_load *load = columns->load;
    sgmc_pool *pool = &columns->names.pool;
    columns->fields = SGMC_TAKE(pool, sgmc_field *, count);
    columns->claims = SGMC_TAKE(pool, const char *, count);
    sgmc_names_reserve(&columns->names, count);
    for (size_t i = 0; i < count && !pool->failed; i++) {
        const char *name = load->fields[i].name;
        if (!name)
            continue;
        sgmc_names_add(&columns->names, name, sgmc_name_fold(pool, name), columns->count);
        columns->fields[columns->count++] = &load->fields[i];
    }
    return pool->failed ? SGMC_OUT_OF_MEMORY(load->error) : SGMC_OK;
}

static size_t find_name(directory *columns, const char *name) {
    return sgmc_names_find(&columns->names, name, sgmc_name_fold(&columns->names.pool, name));
}

static size_t find_reference(directory *columns, const char *reference) {
    size_t index = find_name(columns, reference);
    if (index != SGMC_NAME_ABSENT)
        return index;
    size_t position = strcmp(reference, "last") == 0 ? columns->count : 0;
    if (reference[strspn(reference, "0123456789")] == '\0')
        position = strtoull(reference, NULL, 10);
    return position >= 1 && position <= columns->count ? position - 1 : SGMC_NAME_ABSENT;
}

static const sgmc_field *last_namesake(directory *columns, const char *name) {
    sgmc_pool *pool = &columns->names.pool;
    const char *folded = sgmc_name_fold(pool, name);
    size_t i = columns->count - 1;
    while (i > 0 && strcmp(sgmc_name_fold(pool, columns->fields[i]->name), folded) != 0)
        i--;
    return columns->fields[i];
}

/* Fails unless `index`, the result of looking for `name` on behalf of `seeker`, is a column. */
static sgmc_status require(directory *columns, size_t index, const char *name, const char *seeker) {
    const sgmc_load *load = columns->load;
    if (index == SGMC_NAME_AMBIGUOUS)
        return sgmc_load_duplicate(load, last_namesake(columns, name));
    if (index != SGMC_NAME_ABSENT)
        return SGMC_OK;
    char list[512] = "";
    size_t used = 0, shown = 0;
    for (; shown < SGMC_MIN(columns->count, 20) && used < sizeof list / 2; shown++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", shown ? ", " : "",
                                 sgmc_cell_show(sgmc_cell_of(columns->fields[shown]->name)).text);
    return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                     "%s has no column '%s', which %s needs; it has %zu: %s%s", load->request->path,
                     name, seeker, columns->count, list, shown < columns->count ? ", ..." : "");
}

/* The indices of the columns that an option lists. */
static sgmc_status resolve(directory *columns, const char *option, const char *list,
                           size_t **indices, size_t *count) {
    sgmc_pool *pool = &columns->names.pool;
    char **items = sgmc_list_split(pool, list, count);
    *indices = SGMC_TAKE(pool, size_t, *count + 1);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(columns->load->error);
    /* A name may itself hold commas. */
    (*indices)[0] = find_name(columns, list);
    if ((*indices)[0] < columns->count) {
        *count = 1;
        return SGMC_OK;
    }
    for (size_t i = 0; i < *count; i++) {
        (*indices)[i] = find_reference(columns, items[i]);
        SGMC_TRY(require(columns, (*indices)[i], items[i], option));
    }
    return SGMC_OK;
}

/* Gives `role` to the columns that an option lists, if it was given, and counts them. */
static sgmc_status claim(directory *columns, const char *option, const char *list, sgmc_role role,
                         size_t *count) {
    *count = 0;
    size_t *indices = NULL;
    if (list)
        SGMC_TRY(resolve(columns, option, list, &indices, count));
    for (size_t i = 0; i < *count; i++) {
        sgmc_field *field = columns->fields[indices[i]];
        const char **claimant = &columns->claims[indices[i]];
        if (*claimant)
            return SGMC_FAIL(columns->load->error, SGMC_BAD_OPTIONS,
                             "column '%s' is named by %s and again by %s; name it once",
                             field->name, *claimant, option);
        *claimant = option;
        field->role = role;
        field->slot = i;
    }
    return SGMC_OK;
}

static sgmc_status claim_one(directory *columns, const char *option, const char *name,
                             sgmc_role role) {
    size_t count = 0;
    SGMC_TRY(claim(columns, option, name, role, &count));
    if (name && count != 1)
        return SGMC_FAIL(columns->load->error, SGMC_BAD_OPTIONS, "%s takes one column", option);
    return SGMC_OK;
}

static sgmc_status declare_categorical(directory *columns) {
    const sgmc_data_request *request = columns->load->request;
    size_t *indices = NULL, count = 0;
    if (request->categorical)
        SGMC_TRY(resolve(columns, "--categorical", request->categorical, &indices, &count));
    for (size_t i = 0; i < count; i++) {
        sgmc_field *field = columns->fields[indices[i]];
        if (field->role == SGMC_ROLE_NUMERIC)
            field->role = SGMC_ROLE_FACTOR;
        bool classes = field->role == SGMC_ROLE_TARGET &&
                       request->target_rule != SGMC_TARGET_REAL &&
                       request->target_rule != SGMC_TARGET_COUNT;
        if (field->role != SGMC_ROLE_FACTOR && !classes)
            return SGMC_FAIL(columns->load->error, SGMC_BAD_OPTIONS,
                             "--categorical names column '%s', which is neither a feature nor a "
                             "target of classes; leave it out",
                             field->name);
        field->declared = field->coded = true;
    }
    return SGMC_OK;
}

sgmc_status sgmc_roles_check_targets(const sgmc_load *load, size_t count) {
    const sgmc_data_request *request = load->request;
    if (count == 0 && !request->target_optional)
        return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                         "say what to predict in %s with --target: a column's name, its position "
                         "from 1, or last",
                         request->path);
    bool classes =
        request->target_rule == SGMC_TARGET_BINARY || request->target_rule == SGMC_TARGET_CLASSES;
    if (count > 1 && (classes || !request->several_targets))
        return SGMC_FAIL(
            load->error, SGMC_BAD_OPTIONS,
            "%zu targets were given, but this model takes one; choose it with --target", count);
    return SGMC_OK;
}

static sgmc_status assign_from_options(directory *columns) {
    const sgmc_load *load = columns->load;
    const sgmc_data_request *request = load->request;
    size_t count = 0;
    if (load->table) {
        SGMC_TRY(claim(columns, "--target", request->target, SGMC_ROLE_TARGET, &count));
        SGMC_TRY(sgmc_roles_check_targets(load, count));
        SGMC_TRY(claim_one(columns, "--offset", request->offset, SGMC_ROLE_OFFSET));
        SGMC_TRY(claim_one(columns, "--weights", request->weights, SGMC_ROLE_WEIGHTS));
        SGMC_TRY(claim(columns, "--features", request->features, SGMC_ROLE_NUMERIC, &count));
    }
    SGMC_TRY(claim(columns, "--drop", request->drop, SGMC_ROLE_NONE, &count));
    for (size_t i = 0; i < columns->count; i++) {
        if (!columns->claims[i] && !(load->table && request->features))
            columns->fields[i]->role = SGMC_ROLE_NUMERIC;
    }
    return declare_categorical(columns);
}

static sgmc_status adopt(directory *columns, const sgmc_column *wanted, size_t count,
                         sgmc_role role) {
    for (size_t slot = 0; slot < count; slot++) {
        size_t index = find_name(columns, wanted[slot].name);
        /* Two names that differ only in case must not settle on one column. */
        if (index < columns->count && columns->fields[index]->role != SGMC_ROLE_NONE)
            index = SGMC_NAME_ABSENT;
        SGMC_TRY(require(columns, index, wanted[slot].name, "the model"));
        sgmc_field *field = columns->fields[index];
        field->role = role;
        field->slot = slot;
        field->declared = field->coded = wanted[slot].level_count > 0;
    }
    return SGMC_OK;
}

static sgmc_status assign_from_schema(directory *columns) {
    const sgmc_load *load = columns->load;
    const sgmc_schema *like = load->like;
    SGMC_TRY(adopt(columns, like->numeric, like->numeric_count, SGMC_ROLE_NUMERIC));
    SGMC_TRY(adopt(columns, like->factors, like->factor_count, SGMC_ROLE_FACTOR));
    if (!load->table)
        return SGMC_OK;
    if (load->with_targets)
        SGMC_TRY(adopt(columns, like->targets, like->target_count, SGMC_ROLE_TARGET));
    if (like->offset)
        SGMC_TRY(adopt(columns, &(sgmc_column){.name = like->offset}, 1, SGMC_ROLE_OFFSET));
    if (like->weights && find_name(columns, like->weights) != SGMC_NAME_ABSENT)
        SGMC_TRY(adopt(columns, &(sgmc_column){.name = like->weights}, 1, SGMC_ROLE_WEIGHTS));
    return SGMC_OK;
}

sgmc_status sgmc_roles_assign(sgmc_load *load, size_t count) {
    directory columns = {.load = load};
    sgmc_status status = open_directory(&columns, count);
    if (status == SGMC_OK)
        status = load->like ? assign_from_schema(&columns) : assign_from_options(&columns);
    sgmc_names_release(&columns.names);
    return status;
}
