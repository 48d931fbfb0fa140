#include "data/levels.h"

#include "data/limits.h"
#include "data/names.h"
#include "data/shards.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_LEVELS = 10, FEW_DATES = 100, MANY_LEVELS = 2000 };

typedef enum { WORD, NUMBER, ANSWER } meaning;

/* One spelling that the data holds. */
typedef struct {
    const char *text;
    meaning meaning; /* an answer is yes, no, true or false */
    double value;
    uint32_t code;
    size_t rows;
} spelling;

typedef struct {
    sgmc_load *load;
    const sgmc_field *field;
    spelling *spellings; /* in the order of their codes, until sorted */
    size_t count;
    uint32_t *indices; /* by code */
    sgmc_names names;  /* its pool also holds the arrays */
} census;

static sgmc_status add_level(sgmc_load *load, sgmc_field *field, size_t row, sgmc_cell key,
                             sgmc_cell text, uint32_t *code) {
    if (field->levels.count == SGMC_MAX_LEVELS)
        return SGMC_BAD_CELL(load, field, row,
                             "the column has more than %d levels, which is the limit; if it is an "
                             "ID or a date, leave it out with --drop",
                             SGMC_MAX_LEVELS);
    const char *copy = sgmc_cell_copy(&field->levels.pool, text);
    *code = sgmc_dictionary_add(&field->levels, key.text, key.length);
    if (!copy || *code == SGMC_NO_CODE)
        return SGMC_OUT_OF_MEMORY(load->error);
    field->levels.entries[*code].text = copy;
    return SGMC_OK;
}

sgmc_status sgmc_levels_code_text(sgmc_load *load, sgmc_field *field, size_t row, sgmc_cell cell,
                                  uint32_t *code) {
    *code = sgmc_dictionary_find(&field->levels, cell.text, cell.length);
    if (*code != SGMC_NO_CODE || sgmc_cell_is_missing(cell))
        return SGMC_OK;
    if (!sgmc_cell_is_utf8(cell))
        return SGMC_BAD_CELL(load, field, row, "'%s' is not UTF-8 text; save the file as UTF-8",
                             sgmc_cell_show(cell).text);
    return add_level(load, field, row, cell, cell, code);
}

sgmc_status sgmc_levels_code_number(sgmc_load *load, sgmc_field *field, size_t row, double value,
                                    uint32_t *code) {
    sgmc_cell key = {.text = (const char *)&value, .length = sizeof value};
    *code = sgmc_dictionary_find(&field->levels, key.text, key.length);
    if (*code != SGMC_NO_CODE || !isfinite(value))
        return SGMC_OK;
    sgmc_excerpt text = sgmc_number_show(value);
    return add_level(load, field, row, key, sgmc_cell_of(text.text), code);
}

static spelling interpret(const char *text, char mark) {
    spelling result = {.text = text};
    sgmc_cell cell = sgmc_cell_of(text);
    sgmc_cell_kind kind = sgmc_cell_read(cell, mark, &result.value);
    /* Longer runs of digits are IDs, which a double would not tell apart. */
    if (kind == SGMC_CELL_NUMBER && fabs(result.value) < 0x1p53) {
        result.meaning = NUMBER;
    } else if (kind == SGMC_CELL_TRUTH) {
        result.meaning = ANSWER;
    } else if (sgmc_cell_is(cell, "yes") || sgmc_cell_is(cell, "no")) {
        result.meaning = ANSWER;
        result.value = sgmc_cell_is(cell, "yes");
    }
    return result;
}

/* What other spellings of the same level have in common with this one. */
static const char *fold(sgmc_pool *pool, const spelling *s) {
    if (s->meaning == WORD)
        return sgmc_name_fold(pool, s->text);
    const char *number = sgmc_pool_format(pool, "%s", sgmc_number_show(s->value).text);
    return number ? number : s->text;
}

static uint32_t code_at(const census *c, size_t place) {
    const sgmc_data *data = c->load->data;
    if (c->field->role == SGMC_ROLE_TARGET)
        return (uint32_t)data->targets[place];
    return data->codes[place * c->load->widths[SGMC_ROLE_FACTOR] + c->field->slot];
}

static size_t first_row(const census *c, const spelling *s) {
    const sgmc_data *data = c->load->data;
    size_t place = 0;
    while (place < sgmc_data_held(data) && code_at(c, place) != s->code)
        place++;
    return sgmc_peers_least(data->peers, sgmc_data_row(data, place));
}

/* Lists the spellings that are in some row that was kept. */
static sgmc_status take_census(census *c) {
    const sgmc_dictionary *levels = &c->field->levels;
    c->spellings = SGMC_TAKE(&c->names.pool, spelling, levels->count);
    c->indices = SGMC_TAKE(&c->names.pool, uint32_t, levels->count);
    double *rows = SGMC_TAKE(&c->names.pool, double, levels->count);
    if (c->names.pool.failed)
        return SGMC_OUT_OF_MEMORY(c->load->error);
    for (uint32_t code = 0; code < levels->count; code++) {
        c->spellings[code] = interpret(levels->entries[code].text, c->load->mark);
        c->spellings[code].code = code;
    }
    for (size_t place = 0, held = sgmc_data_held(c->load->data); place < held; place++)
        rows[code_at(c, place)]++;
    sgmc_peers_sum(c->load->data->peers, SGMC_DOUBLE, rows, levels->count);
    for (uint32_t code = 0; code < levels->count; code++) {
        c->spellings[code].rows = (size_t)rows[code];
        if (rows[code] > 0)
            c->spellings[c->count++] = c->spellings[code];
    }
    return SGMC_OK;
}

static void recode(const census *c) {
    sgmc_data *data = c->load->data;
    size_t width = c->load->widths[c->field->role];
    for (size_t place = 0, held = sgmc_data_held(data); place < held; place++) {
        uint32_t index = c->indices[code_at(c, place)];
        if (c->field->role == SGMC_ROLE_TARGET)
            data->targets[place] = index;
        else
            data->codes[place * width + c->field->slot] = index;
    }
}

static sgmc_excerpt show(const spelling *s) {
    return sgmc_cell_show(sgmc_cell_of(s->text));
}

/* The first rows may have been text in a column that is mostly numbers. */
static sgmc_status refuse_stray_words(const census *c) {
    const spelling *word = NULL;
    size_t numbers = 0, number_rows = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (c->spellings[i].meaning == NUMBER) {
            numbers++;
            number_rows += c->spellings[i].rows;
        } else if (!word) {
            word = &c->spellings[i];
        }
    }
    bool mostly_numbers =
        2 * number_rows >= c->load->data->rows || (numbers > FEW_LEVELS && 2 * numbers > c->count);
    if (!word || !mostly_numbers)
        return SGMC_OK;
    return SGMC_BAD_CELL(c->load, c->field, first_row(c, word),
                         "'%s' is not a number, but most of the column's values are; correct it, "
                         "or name the column in --drop or --categorical",
                         show(word).text);
}

static bool is_date(const char *text) {
    int end = 0;
    sscanf(text, "%*4[0-9]%*1[-/.:]%*2[0-9]%*1[-/.:]%*2[0-9]%n", &end);
    return end > 0;
}

static sgmc_status refuse_identifiers(const census *c) {
    size_t rows = c->load->data->rows;
    const spelling *first = &c->spellings[0];
    bool identifies = (c->count > FEW_LEVELS && 4 * c->count > 3 * rows) ||
                      (c->count > MANY_LEVELS && 3 * c->count > rows);
    bool dates =
        c->count > FEW_DATES && is_date(first->text) && is_date(c->spellings[c->count - 1].text);
    if (!identifies && !dates)
        return SGMC_OK;
    return SGMC_BAD_CELL(c->load, c->field, first_row(c, first),
                         "the column has %zu different values such as '%s' in %zu rows, as an ID "
                         "or a date would; %s, or name it in --categorical if each is a level",
                         c->count, show(first).text, rows,
                         c->field->role == SGMC_ROLE_TARGET ? "choose another --target"
                                                            : "leave it out with --drop");
}

/* "Male" beside "male" is a slip, but "AA" beside "Aa" is not, so the user must say. */
static sgmc_status refuse_case_twins(census *c) {
    sgmc_names *names = &c->names;
    sgmc_names_reserve(names, c->count);
    for (size_t i = 0; i < c->count && !names->pool.failed; i++) {
        const spelling *s = &c->spellings[i];
        const char *folded = sgmc_name_fold(&names->pool, s->text);
        size_t twin = sgmc_names_find(names, folded, NULL);
        if (twin == SGMC_NAME_ABSENT) {
            sgmc_names_add(names, folded, folded, i);
            continue;
        }
        const spelling *other = &c->spellings[twin];
        if (strcmp(other->text, s->text) == 0)
            continue;
        const spelling *rare = s->rows <= other->rows ? s : other;
        return SGMC_BAD_CELL(c->load, c->field, first_row(c, rare),
                             "'%s' and '%s' differ only in letter case; spell them alike, or name "
                             "the column in --categorical to keep them apart",
                             show(rare).text, show(rare == s ? other : s).text);
    }
    return names->pool.failed ? SGMC_OUT_OF_MEMORY(c->load->error) : SGMC_OK;
}

static int by_text(const void *a, const void *b) {
    return strcmp(((const spelling *)a)->text, ((const spelling *)b)->text);
}

static int by_value(const void *a, const void *b) {
    double x = ((const spelling *)a)->value, y = ((const spelling *)b)->value;
    return (x > y) - (x < y);
}

/* Of the spellings of one value, the commonest comes first and names the level. */
static int by_value_then_rows(const void *a, const void *b) {
    size_t x = ((const spelling *)a)->rows, y = ((const spelling *)b)->rows;
    int order = by_value(a, b);
    if (order == 0)
        order = (x < y) - (x > y);
    return order != 0 ? order : by_text(a, b);
}

static meaning shared_meaning(const census *c) {
    for (size_t i = 1; i < c->count; i++) {
        if (c->spellings[i].meaning != c->spellings[0].meaning)
            return WORD;
    }
    return c->spellings[0].meaning;
}

static sgmc_status learn(census *c, sgmc_pool *pool, sgmc_column *column) {
    meaning shared = shared_meaning(c);
    if (!c->field->declared) {
        SGMC_TRY(refuse_stray_words(c));
        SGMC_TRY(refuse_identifiers(c));
        if (shared == WORD)
            SGMC_TRY(refuse_case_twins(c));
    }
    qsort(c->spellings, c->count, sizeof(spelling), shared == WORD ? by_text : by_value_then_rows);
    column->levels = SGMC_TAKE(pool, const char *, c->count);
    column->level_rows = SGMC_TAKE(pool, size_t, c->count);
    for (size_t i = 0; i < c->count && !pool->failed; i++) {
        const spelling *s = &c->spellings[i];
        if (i == 0 || (shared == WORD ? by_text(s - 1, s) : by_value(s - 1, s)) != 0) {
            /* 2.0 is named 2, but a postcode keeps its leading zeros. */
            bool respell = shared == NUMBER && s->text[strspn(s->text, "0123456789")] != '\0';
            column->levels[column->level_count++] =
                respell ? fold(pool, s) : sgmc_pool_format(pool, "%s", s->text);
        }
        c->indices[s->code] = (uint32_t)column->level_count - 1;
        column->level_rows[column->level_count - 1] += s->rows;
    }
    return pool->failed ? SGMC_OUT_OF_MEMORY(c->load->error) : SGMC_OK;
}

static sgmc_status match(census *c, const sgmc_column *column) {
    sgmc_pool *pool = &c->names.pool;
    sgmc_names_reserve(&c->names, column->level_count);
    for (size_t i = 0; i < column->level_count; i++) {
        spelling known = interpret(column->levels[i], '.');
        sgmc_names_add(&c->names, known.text, fold(pool, &known), i);
    }
    for (size_t i = 0; i < c->count && !pool->failed; i++) {
        const spelling *s = &c->spellings[i];
        size_t index = sgmc_names_find(&c->names, s->text, fold(pool, s));
        if (index >= column->level_count)
            return SGMC_BAD_CELL(c->load, c->field, first_row(c, s),
                                 "'%s' is not a %s that training had, such as '%s'; correct it or "
                                 "remove the row",
                                 show(s).text,
                                 c->field->role == SGMC_ROLE_TARGET ? "class" : "level",
                                 sgmc_cell_show(sgmc_cell_of(column->levels[0])).text);
        c->indices[s->code] = (uint32_t)index;
    }
    return pool->failed ? SGMC_OUT_OF_MEMORY(c->load->error) : SGMC_OK;
}

static sgmc_status conclude(census *c, sgmc_status status) {
    if (status == SGMC_OK)
        recode(c);
    sgmc_names_release(&c->names);
    return status;
}

sgmc_status sgmc_levels_learn(sgmc_load *load, const sgmc_field *field, sgmc_pool *pool,
                              sgmc_column *column) {
    census c = {.load = load, .field = field};
    sgmc_status status = take_census(&c);
    if (status == SGMC_OK && c.count == 0) /* a peer that held the only rows has given up */
        status = SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s has no rows of data", field->path);
    return conclude(&c, status == SGMC_OK ? learn(&c, pool, column) : status);
}

sgmc_status sgmc_levels_apply(sgmc_load *load, const sgmc_field *field, const sgmc_column *column) {
    census c = {.load = load, .field = field};
    sgmc_status status = take_census(&c);
    return conclude(&c, status == SGMC_OK ? match(&c, column) : status);
}
