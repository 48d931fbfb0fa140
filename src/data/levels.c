#include "data/levels.h"

#include "data/limits.h"
#include "data/names.h"
#include "data/shards.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_LEVELS = 10, FEW_DATES = 100, MANY_LEVELS = 2000, FEWEST_LETTERS = 3 };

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
    sgmc_names names;  /* its pool also holds the spellings */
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
    } else if (kind == SGMC_CELL_TRUTH || kind == SGMC_CELL_ANSWER) {
        result.meaning = ANSWER;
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

static uint32_t code_at(const sgmc_data *data, sgmc_role role, size_t index) {
    return role == SGMC_ROLE_TARGET ? (uint32_t)data->targets[index] : data->codes[index];
}

static size_t first_row(const census *c, const spelling *s) {
    const sgmc_data *data = c->load->data;
    const sgmc_role role = c->field->role;
    size_t place = 0;
    while (place < sgmc_data_held(data) &&
           code_at(data, role, place * c->load->widths[role] + c->field->slot) != s->code)
        place++;
    return sgmc_peers_least(data->peers, sgmc_data_row(data, place));
}

/* Lists the spellings that are in some row that was kept. */
static sgmc_status take_census(census *c, const double *rows) {
    const sgmc_dictionary *levels = &c->field->levels;
    c->spellings = SGMC_TAKE(&c->names.pool, spelling, levels->count);
    if (!c->spellings)
        return SGMC_OUT_OF_MEMORY(c->load->error);
    for (uint32_t code = 0; code < levels->count; code++) {
        if (rows[code] == 0)
            continue;
        spelling *s = &c->spellings[c->count++];
        *s = interpret(levels->entries[code].text, c->load->mark);
        s->code = code;
        s->rows = (size_t)rows[code];
    }
    return SGMC_OK;
}

static sgmc_excerpt show(const spelling *s) {
    return sgmc_cell_show(sgmc_cell_of(s->text));
}

/* The first rows may have been text in a column of numbers, or most may be, as with "<0.1". */
static sgmc_status refuse_stray_words(const census *c) {
    const spelling *word = NULL;
    size_t numbers = 0, number_rows = 0, fractions = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (c->spellings[i].meaning == NUMBER) {
            numbers++;
            fractions += c->spellings[i].value != floor(c->spellings[i].value);
            number_rows += c->spellings[i].rows;
        } else if (!word) {
            word = &c->spellings[i];
        }
    }
    bool mostly_numbers =
        2 * number_rows >= c->load->data->rows || (numbers > FEW_LEVELS && 2 * numbers > c->count);
    if (!word || !(mostly_numbers || fractions > 1))
        return SGMC_OK;
    return SGMC_BAD_CELL(c->load, c->field, first_row(c, word),
                         "'%s' is not a number, but others in the column are; correct it, "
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
    bool identifies = (c->count > FEW_LEVELS && 4 * c->count > 3 * rows) || c->count >= MANY_LEVELS;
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

/* "Male" beside "male" is a slip, but "AA" beside "Aa", or "mM" beside "MM", may well not be. */
static bool is_surely_a_word(const spelling *s) {
    bool seen[UINT8_MAX + 1] = {false};
    size_t letters = 0;
    for (const unsigned char *c = (const unsigned char *)s->text; *c; c++) {
        if (*c >= 'a' && *c <= 'z' && c[1] >= 'A' && c[1] <= 'Z')
            return false;
        letters += *c >= 'A' && !seen[*c | ' '];
        seen[*c | ' '] |= *c >= 'A';
    }
    return letters >= FEWEST_LETTERS || s->meaning == ANSWER;
}

static sgmc_status refuse_twins(const census *c, const spelling *rare, const spelling *common) {
    return SGMC_BAD_CELL(c->load, c->field, first_row(c, rare),
                         "'%s' and '%s' could be one level or two; spell them alike, or name the "
                         "column in --categorical to keep them apart",
                         show(rare).text, show(common).text);
}

static int by_rows(const void *a, const void *b) {
    const spelling *x = a, *y = b;
    return x->rows != y->rows ? (x->rows < y->rows) - (x->rows > y->rows)
                              : (x->code > y->code) - (x->code < y->code);
}

/* Gives the ways of typing one word the text of the commonest. */
static sgmc_status merge_twins(census *c) {
    sgmc_names *names = &c->names;
    qsort(c->spellings, c->count, sizeof(spelling), by_rows);
    sgmc_names_reserve(names, c->count);
    bool noted = false;
    for (size_t i = 0; i < c->count && !names->pool.failed; i++) {
        spelling *s = &c->spellings[i];
        const size_t length = strlen(s->text), dot = s->text[length - 1] == '.';
        const char *stem = sgmc_pool_format(&names->pool, "%.*s", (int)(length - dot), s->text);
        const char *folded = sgmc_name_fold(&names->pool, stem ? stem : "");
        const size_t twin = sgmc_names_find(names, folded, NULL);
        if (twin == SGMC_NAME_ABSENT) {
            sgmc_names_add(names, folded, folded, i);
            continue;
        }
        const spelling *common = &c->spellings[twin];
        if (strcmp(common->text, s->text) == 0)
            continue;
        if (!is_surely_a_word(s) || !is_surely_a_word(common) ||
            dot != (common->text[strlen(common->text) - 1] == '.'))
            return refuse_twins(c, s, common);
        if (!noted)
            sgmc_note(c->load->listener, "%s, column %zu: took '%s' and the like for '%s'",
                      c->field->path, c->field->position, show(s).text, show(common).text);
        noted = true;
        s->text = common->text;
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
            SGMC_TRY(merge_twins(c));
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

/* The codes of a role's columns, numbered on from one column to the next. A pass over the rows
 * serves all columns, since one for each would fetch the whole array from memory each time. */
typedef struct {
    size_t *starts;    /* [columns + 1] */
    double *rows;      /* [codes] */
    uint32_t *indices; /* [codes] */
} ledger;

static sgmc_status count_rows(sgmc_load *load, sgmc_role role, ledger *book) {
    const sgmc_data *data = load->data;
    const size_t width = load->widths[role];
    size_t *starts = book->starts = SGMC_TAKE(&load->pool, size_t, width + 1);
    if (!starts)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t j = 0; j < width; j++)
        starts[j + 1] = starts[j] + load->by_role[role][j]->levels.count;
    book->rows = SGMC_TAKE(&load->pool, double, starts[width]);
    book->indices = SGMC_TAKE(&load->pool, uint32_t, starts[width]);
    if (load->pool.failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    for (size_t i = 0, end = sgmc_data_held(data) * width; i < end; i += width)
        for (size_t j = 0; j < width; j++)
            book->rows[starts[j] + code_at(data, role, i + j)]++;
    sgmc_peers_sum(data->peers, SGMC_DOUBLE, book->rows, starts[width]);
    return SGMC_OK;
}

static void recode(sgmc_data *data, sgmc_role role, size_t width, const ledger *book) {
    for (size_t i = 0, end = sgmc_data_held(data) * width; i < end; i += width) {
        for (size_t j = 0; j < width; j++) {
            const uint32_t index = book->indices[book->starts[j] + code_at(data, role, i + j)];
            if (role == SGMC_ROLE_TARGET)
                data->targets[i + j] = index;
            else
                data->codes[i + j] = index;
        }
    }
}

/* Fills `learnt`, in `pool`, or else matches `known`. */
static sgmc_status settle(sgmc_load *load, sgmc_role role, sgmc_pool *pool, sgmc_column *learnt,
                          const sgmc_column *known) {
    ledger book;
    if (load->widths[role] == 0)
        return SGMC_OK;
    SGMC_TRY(count_rows(load, role, &book));
    for (size_t j = 0; j < load->widths[role]; j++) {
        census c = {load, load->by_role[role][j], .indices = book.indices + book.starts[j]};
        sgmc_status status = take_census(&c, book.rows + book.starts[j]);
        if (status == SGMC_OK)
            status = learnt ? learn(&c, pool, &learnt[j]) : match(&c, &known[j]);
        sgmc_names_release(&c.names);
        SGMC_TRY(status);
    }
    recode(load->data, role, load->widths[role], &book);
    return SGMC_OK;
}

sgmc_status sgmc_levels_learn(sgmc_load *load, sgmc_role role, sgmc_pool *pool,
                              sgmc_column *columns) {
    return settle(load, role, pool, columns, NULL);
}

sgmc_status sgmc_levels_apply(sgmc_load *load, sgmc_role role, const sgmc_column *columns) {
    return settle(load, role, NULL, NULL, columns);
}
