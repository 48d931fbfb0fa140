#include "data/cell.h"

#include "data/number.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define MINUS_SIGN "\xE2\x88\x92"

sgmc_cell sgmc_cell_of(const char *text) {
    return (sgmc_cell){.text = text, .length = (uint32_t)strlen(text)};
}

static bool take_prefix(sgmc_cell *cell, const char *prefix) {
    size_t length = strlen(prefix);
    if (cell->length < length || memcmp(cell->text, prefix, length) != 0)
        return false;
    cell->text += length;
    cell->length -= (uint32_t)length;
    return true;
}

static bool is_space(char c) {
    return c != '\0' && (unsigned char)c <= ' ';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

sgmc_cell sgmc_cell_trim(sgmc_cell cell) {
    while (cell.length > 0) {
        const char *end = cell.text + cell.length;
        if (is_space(end[-1])) {
            cell.length--;
        } else if (cell.length >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0) {
            cell.length -= 2;
        } else if (is_space(cell.text[0])) {
            cell.text++;
            cell.length--;
        } else if (!take_prefix(&cell, NO_BREAK_SPACE)) {
            break;
        }
    }
    return cell;
}

bool sgmc_cell_is(sgmc_cell cell, const char *word) {
    return cell.length == strlen(word) && strncasecmp(cell.text, word, cell.length) == 0;
}

bool sgmc_cell_read_answer(sgmc_cell cell, double *value) {
    const bool yes = sgmc_cell_is(cell, "true") || sgmc_cell_is(cell, "yes");
    if (!yes && !sgmc_cell_is(cell, "false") && !sgmc_cell_is(cell, "no"))
        return false;
    *value = yes;
    return true;
}

bool sgmc_cell_is_missing(sgmc_cell cell) {
    /* Case matters here: "Na" is sodium, and "Nan" a name. */
    static const char *const words[] = {"",     "NA",   "N/A",  "n/a",  "NaN", "nan",
                                        "NULL", "null", "#N/A", "<NA>", "\\N", "?"};
    for (size_t i = 0; i < SGMC_COUNT(words); i++) {
        if (cell.length == strlen(words[i]) && memcmp(cell.text, words[i], cell.length) == 0)
            return true;
    }
    return false;
}

static bool stands_for_no_number(sgmc_cell cell) {
    static const char *const words[] = {"na", "n/a", "n.a.", "null", "none", "missing",
                                        "-",  "--",  ".",    "–",    "—"};
    for (size_t i = 0; i < SGMC_COUNT(words); i++) {
        if (sgmc_cell_is(cell, words[i]))
            return true;
    }
    return sgmc_cell_is_missing(cell);
}

/* Numbers with a plus sign, a typeset minus sign, or Fortran's D for the exponent. */
static bool parse_respelled(sgmc_cell cell, char mark, double *value) {
    char text[64];
    bool negative = take_prefix(&cell, MINUS_SIGN);
    bool has_sign = negative || take_prefix(&cell, "+");
    if (cell.length == 0 || cell.length > sizeof text || (has_sign && cell.text[0] == '-'))
        return false;
    memcpy(text, cell.text, cell.length);
    /* Asking for a decimal mark or a signed exponent keeps a code such as 3D2 out. */
    for (size_t i = 0; i + 1 < cell.length; i++) {
        if ((text[i] == 'D' || text[i] == 'd') &&
            (text[i + 1] == '+' || text[i + 1] == '-' || memchr(text, mark, i)))
            text[i] = 'e';
    }
    if (!sgmc_number_parse(text, cell.length, mark, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

static bool take_ornament(sgmc_cell *cell) {
    static const char *const ornaments[] = {
        ",", ".", "'", " ", "%", "$", "(", ")", "€", "£", "¥", "’", NO_BREAK_SPACE, "\xE2\x80\xAF"};
    for (size_t i = 0; i < SGMC_COUNT(ornaments); i++) {
        if (take_prefix(cell, ornaments[i]))
            return true;
    }
    return false;
}

static bool is_formatted_number(sgmc_cell cell) {
    bool digits = false;
    const bool fraction = memchr(cell.text, '.', cell.length);
    while (cell.length > 0) {
        if (is_digit(cell.text[0])) {
            digits = true;
            cell.text++;
            cell.length--;
            continue;
        }
        /* A sign between digits makes a range or a date, such as 30-44. */
        bool sign = (!digits || (cell.length == 1 && fraction)) &&
                    (take_prefix(&cell, "-") || take_prefix(&cell, MINUS_SIGN));
        if (!sign && !take_ornament(&cell))
            return false;
    }
    return digits;
}

sgmc_cell_kind sgmc_cell_read(sgmc_cell cell, char mark, double *value) {
    if (sgmc_number_parse(cell.text, cell.length, mark, value) ||
        parse_respelled(cell, mark, value))
        return isfinite(*value) ? SGMC_CELL_NUMBER : SGMC_CELL_MISSING;
    if (sgmc_cell_read_answer(cell, value))
        return cell.length > strlen("yes") ? SGMC_CELL_TRUTH : SGMC_CELL_ANSWER;
    if (stands_for_no_number(cell))
        return SGMC_CELL_MISSING;
    return is_formatted_number(cell) ? SGMC_CELL_FORMATTED : SGMC_CELL_TEXT;
}

bool sgmc_cell_is_grouped(sgmc_cell cell, char separator) {
    if (!take_prefix(&cell, "-"))
        take_prefix(&cell, "+");
    if (cell.length < 5 || cell.length > 7 || cell.text[0] == '0')
        return false;
    for (size_t i = 0; i < cell.length; i++) {
        if (i + 4 == cell.length ? cell.text[i] != separator : !is_digit(cell.text[i]))
            return false;
    }
    return true;
}

bool sgmc_cell_is_utf8(sgmc_cell cell) {
    json_t *string = json_stringn(cell.text, cell.length);
    bool valid = string && !memchr(cell.text, '\0', cell.length);
    json_decref(string);
    return valid;
}

char *sgmc_cell_copy(sgmc_pool *pool, sgmc_cell cell) {
    char *copy = SGMC_TAKE(pool, char, (size_t)cell.length + 1);
    if (!copy)
        return NULL;
    char *to = copy;
    for (size_t i = 0; i < cell.length; i++) {
        char c = cell.text[i];
        *to++ = (char)(c == '\r' ? '\n' : c);
        if (cell.quoted && c == '"')
            i++;
        else if (c == '\r' && i + 1 < cell.length)
            i += cell.text[i + 1] == '\n';
    }
    return copy;
}

sgmc_excerpt sgmc_cell_show(sgmc_cell cell) {
    sgmc_excerpt excerpt = {{0}};
    size_t length = SGMC_MIN(cell.length, sizeof excerpt.text - sizeof "...");
    while (length > 0 && length < cell.length && (cell.text[length] & 0xC0) == 0x80)
        length--;
    bool valid = sgmc_cell_is_utf8((sgmc_cell){.text = cell.text, .length = (uint32_t)length});
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)cell.text[i];
        excerpt.text[i] = (char)(byte < ' ' || (byte > '~' && !valid) ? '?' : byte);
    }
    if (length < cell.length)
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}

sgmc_excerpt sgmc_number_show(double value) {
    sgmc_excerpt excerpt;
    for (int digits = 15; digits <= 17; digits++) {
        /* Adding zero turns -0 into 0. */
        int length = snprintf(excerpt.text, sizeof excerpt.text, "%.*g", digits, value + 0.0);
        double back = 0;
        if (sgmc_number_parse(excerpt.text, (size_t)length, '.', &back) && back == value)
            break;
    }
    return excerpt;
}
