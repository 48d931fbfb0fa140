#include "data/targets.h"

#include "data/levels.h"

#include <math.h>

/* Up to this many different whole numbers could be either classes or amounts. */
enum { FEW_VALUES = 20 };

static bool is_whole(double value) {
    return fabs(value) >= 0x1p53 || value == (double)(int64_t)value;
}

static sgmc_status require_counts(const sgmc_load *load) {
    size_t width = load->widths[SGMC_ROLE_TARGET];
    for (size_t i = 0; i < load->data->rows * width; i++) {
        double value = load->data->targets[i];
        if (value < 0 || !is_whole(value))
            return SGMC_BAD_CELL(load, load->by_role[SGMC_ROLE_TARGET][i % width], i / width,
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
    for (size_t row = 0; row < data->rows && zeros + *ones == row; row++) {
        zeros += data->targets[row] == 0;
        *ones += data->targets[row] == 1;
    }
    return zeros + *ones == data->rows;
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

static sgmc_status refuse_few_whole_numbers(const sgmc_load *load, const sgmc_field *field) {
    double seen[FEW_VALUES];
    size_t count = 0;
    for (size_t row = 0; row < load->data->rows; row++) {
        double value = load->data->targets[row];
        size_t i = 0;
        while (i < count && seen[i] != value)
            i++;
        if (i == FEW_VALUES || !is_whole(value))
            return SGMC_OK;
        seen[i] = value;
        count += i == count;
    }
    if (count < 2 || 2 * count > load->data->rows)
        return SGMC_OK;
    return SGMC_FAIL(load->error, SGMC_BAD_OPTIONS,
                     "the target '%s' in %s has only %zu different whole numbers, which could be "
                     "classes or amounts; say which with --likelihood categorical, gaussian or "
                     "heteroscedastic",
                     field->name, field->path, count);
}

static sgmc_status code_numbers(sgmc_load *load, sgmc_field *field) {
    double *targets = load->data->targets;
    for (size_t row = 0; row < load->data->rows; row++) {
        if (!field->declared && !is_whole(targets[row]))
            return SGMC_BAD_CELL(load, field, row,
                                 "%s is not a class, which is a whole number or text; correct it, "
                                 "or use a model for real targets",
                                 sgmc_number_show(targets[row]).text);
        uint32_t code = 0;
        SGMC_TRY(sgmc_levels_code_number(load, field, row, targets[row], &code));
        targets[row] = code;
    }
    return SGMC_OK;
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
    size_t rarest = 0, row = 0;
    for (size_t i = 1; i < column->level_count; i++) {
        if (column->level_rows[i] <= column->level_rows[rarest])
            rarest = i;
    }
    while (load->data->targets[row] != (double)rarest)
        row++;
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
    SGMC_TRY(sgmc_levels_learn(load, field, &schema->pool, &schema->targets[0]));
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
            return sgmc_levels_apply(load, field, &like->targets[i]);
        }
        if (field->coded)
            return SGMC_BAD_CELL(load, field, 0,
                                 "the target is text, but it was a number in training");
    }
    return like->counts ? require_counts(load) : SGMC_OK;
}
