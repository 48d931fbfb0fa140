#include "data/targets.h"

#include "data/levels.h"
#include "data/shards.h"

#include <math.h>
#include <string.h>

/* Up to this many different whole numbers could be either classes or amounts. */
enum { FEW_VALUES = 20 };

static bool is_whole(double value) {
    return fabs(value) >= 0x1p53 || value == (double)(int64_t)value;
}

static sgmc_status require_counts(const sgmc_load *load) {
    size_t width = load->widths[SGMC_ROLE_TARGET];
    for (size_t i = 0, end = sgmc_data_held(load->data) * width; i < end; i++) {
        double value = load->data->targets[i];
        if (value < 0 || !is_whole(value))
            return SGMC_BAD_CELL(load, load->by_role[SGMC_ROLE_TARGET][i % width],
                                 sgmc_data_row(load->data, i / width),
                                 "%s is not a count, which is a whole number from 0; correct it, "
                                 "or use a model for real targets",
                                 sgmc_number_show(value).text);
    }
    return SGMC_OK;
}

/* Whether every target is 0 or 1, and if so how many are 1. */
static bool count_ones(const sgmc_data *data, size_t *ones) {
    size_t zeros = 0;
    *ones = 0;
    for (size_t i = 0, held = sgmc_data_held(data); i < held && zeros + *ones == i; i++) {
        zeros += data->targets[i] == 0;
        *ones += data->targets[i] == 1;
    }
    *ones = (size_t)sgmc_peers_total(data->peers, (double)*ones);
    return (size_t)sgmc_peers_total(data->peers, (double)zeros) + *ones == data->rows;
}

static sgmc_status use_zero_and_one(const sgmc_load *load, sgmc_schema *schema, size_t ones) {
    sgmc_column *column = &schema->targets[0];
    column->levels = SGMC_TAKE(&schema->pool, const char *, 2);
    column->level_rows = SGMC_TAKE(&schema->pool, size_t, 2);
    if (schema->pool.failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    column->level_count = 2;
    column->levels[0] = "0";
    column->levels[1] = "1";
    column->level_rows[0] = load->data->rows - ones;
    column->level_rows[1] = ones;
    return SGMC_OK;
}

/* Lists the different values in seen[FEW_VALUES + 1], up to one too many or one not whole. */
static size_t list_whole_numbers(const double *values, size_t length, double *seen) {
    size_t count = 0;
    for (size_t at = 0; at < length && count <= FEW_VALUES; at++) {
        size_t i = 0;
        while (i < count && seen[i] != values[at])
            i++;
        seen[i] = values[at];
        count += i == count;
        if (!is_whole(values[at]))
            break;
    }
    return count;
}

static sgmc_status refuse_few_whole_numbers(sgmc_load *load, const sgmc_field *field) {
    double seen[FEW_VALUES + 1];
    size_t count = list_whole_numbers(load->data->targets, sgmc_data_held(load->data), seen);
    const double *all = sgmc_peers_join(load->data->peers, seen, &count, sizeof *seen, &load->pool);
    if (!all)
        return SGMC_OUT_OF_MEMORY(load->error);
    count = list_whole_numbers(all, count, seen);
    if (count > FEW_VALUES || (count > 0 && !is_whole(seen[count - 1])))
        return SGMC_OK;
    if (count < 2 || 2 * count > load->data->rows)
        return SGMC_OK;
    return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                     "the target '%s' in %s has only %zu different whole numbers, which could be "
                     "classes or amounts; say which with --likelihood categorical, gaussian or "
                     "heteroscedastic",
                     field->name, field->path, count);
}

/* Each peer has coded the numbers in its own rows. Gives them the same codes for all numbers. */
static sgmc_status unite_codes(sgmc_load *load, sgmc_field *field) {
    size_t count = field->levels.count;
    double *own = SGMC_TAKE(&load->pool, double, count), *targets = load->data->targets;
    if (!own)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t i = 0; i < count; i++)
        memcpy(&own[i], field->levels.entries[i].key, sizeof *own);
    const double *all = sgmc_peers_join(load->data->peers, own, &count, sizeof *own, &load->pool);
    if (!all)
        return SGMC_OUT_OF_MEMORY(load->error);
    sgmc_dictionary_release(&field->levels);
    uint32_t code = 0;
    for (size_t i = 0; i < count; i++)
        SGMC_TRY(sgmc_levels_code_number(load, field, 0, all[i], &code));
    for (size_t i = 0, held = sgmc_data_held(load->data); i < held; i++)
        targets[i] = sgmc_dictionary_find(&field->levels, &own[(size_t)targets[i]], sizeof *own);
    return SGMC_OK;
}

static sgmc_status code_numbers(sgmc_load *load, sgmc_field *field) {
    double *targets = load->data->targets;
    for (size_t i = 0, held = sgmc_data_held(load->data); i < held; i++) {
        const size_t row = sgmc_data_row(load->data, i);
        if (!field->declared && !is_whole(targets[i]))
            return SGMC_BAD_CELL(load, field, row,
                                 "%s is not a class, which is a whole number or text; correct it, "
                                 "or use a model for real targets",
                                 sgmc_number_show(targets[i]).text);
        uint32_t code = 0;
        SGMC_TRY(sgmc_levels_code_number(load, field, row, targets[i], &code));
        targets[i] = code;
    }
    return load->data->peers ? unite_codes(load, field) : SGMC_OK;
}

static sgmc_status check_class_count(const sgmc_load *load, const sgmc_field *field,
                                     const sgmc_column *column) {
    if (column->level_count < 2)
        return SGMC_BAD_CELL(load, field, 0,
                             "the target is constant: every row has the class '%s', and the model "
                             "needs at least two",
                             column->levels[0]);
    if (column->level_count == 2 || load->request->target_rule != SGMC_TARGET_BINARY)
        return SGMC_OK;
    size_t rarest = 0, place = 0;
    for (size_t i = 1; i < column->level_count; i++) {
        if (column->level_rows[i] <= column->level_rows[rarest])
            rarest = i;
    }
    while (place < sgmc_data_held(load->data) && load->data->targets[place] != (double)rarest)
        place++;
    const size_t row = sgmc_peers_least(load->data->peers, sgmc_data_row(load->data, place));
    return SGMC_BAD_CELL(load, field, row,
                         "'%s' is one of %zu classes, but the model takes two; correct it, or use "
                         "--model softmax",
                         column->levels[rarest], column->level_count);
}

static sgmc_status learn_classes(sgmc_load *load, sgmc_field *field, sgmc_schema *schema) {
    sgmc_target_rule rule = load->request->target_rule;
    if (!field->coded) {
        size_t ones = 0;
        bool binary = count_ones(load->data, &ones);
        if (binary && (rule == SGMC_TARGET_BINARY || (ones > 0 && ones < load->data->rows)))
            return use_zero_and_one(load, schema, ones);
        if (!binary && rule == SGMC_TARGET_GUESS && !field->declared)
            return refuse_few_whole_numbers(load, field);
        SGMC_TRY(code_numbers(load, field));
    }
    SGMC_TRY(sgmc_levels_learn(load, SGMC_ROLE_TARGET, &schema->pool, schema->targets));
    return check_class_count(load, field, &schema->targets[0]);
}

sgmc_status sgmc_targets_learn(sgmc_load *load, sgmc_schema *schema) {
    sgmc_target_rule rule = load->request->target_rule;
    sgmc_field **fields = load->by_role[SGMC_ROLE_TARGET];
    schema->counts = rule == SGMC_TARGET_COUNT;
    if (schema->target_count == 1 && rule != SGMC_TARGET_REAL && !schema->counts)
        return learn_classes(load, fields[0], schema);
    for (size_t i = 0; i < schema->target_count; i++) {
        if (fields[i]->coded)
            return SGMC_BAD_CELL(load, fields[i], 0,
                                 "the target holds classes, so it must be the only target, of a "
                                 "model for classes");
    }
    return schema->counts ? require_counts(load) : SGMC_OK;
}

sgmc_status sgmc_targets_apply(sgmc_load *load) {
    const sgmc_schema *like = load->like;
    for (size_t i = 0; i < load->widths[SGMC_ROLE_TARGET]; i++) {
        sgmc_field *field = load->by_role[SGMC_ROLE_TARGET][i];
        if (like->targets[i].level_count > 0) {
            if (!field->coded)
                SGMC_TRY(code_numbers(load, field));
            return sgmc_levels_apply(load, SGMC_ROLE_TARGET, like->targets);
        }
        if (field->coded)
            return SGMC_BAD_CELL(load, field, 0,
                                 "the target is text, but it was a number in training");
    }
    return like->counts ? require_counts(load) : SGMC_OK;
}
