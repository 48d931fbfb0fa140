/* What the text of one cell means. */
#ifndef SGMC_DATA_CELL_H
#define SGMC_DATA_CELL_H

#include "core/memory.h"

#include <stdint.h>

/* A view of bytes, without the quotes or the spaces around them. */
typedef struct {
    const char *text;
    uint32_t length;
    bool quoted; /* quotes inside are still doubled */
} sgmc_cell;

typedef enum {
    SGMC_CELL_NUMBER,    /* finite */
    SGMC_CELL_MISSING,   /* empty, infinite, or a word that stands for no number */
    SGMC_CELL_TRUTH,     /* TRUE or FALSE, in any case */
    SGMC_CELL_ANSWER,    /* yes or no, likewise */
    SGMC_CELL_FORMATTED, /* digits with thousands separators, a currency or percent sign, ... */
    SGMC_CELL_TEXT,
    SGMC_CELL_KINDS,
} sgmc_cell_kind;

sgmc_cell sgmc_cell_of(const char *text);
sgmc_cell sgmc_cell_trim(sgmc_cell cell);

/* Sets `value` for a number, a truth value or an answer. `mark` is the decimal mark. */
sgmc_cell_kind sgmc_cell_read(sgmc_cell cell, char mark, double *value);

/* Whether the cell is yes, no, true or false, in any case; if so, sets `value` to 1 or 0. */
bool sgmc_cell_read_answer(sgmc_cell cell, double *value);

/* Missing even in a column of text, where "None" and "-" are levels. */
bool sgmc_cell_is_missing(sgmc_cell cell);
/* Whether `separator` could be grouping thousands, as in 1,234. */
bool sgmc_cell_is_grouped(sgmc_cell cell, char separator);
/* Whether the cell is `word`, ignoring the case of ASCII letters. */
bool sgmc_cell_is(sgmc_cell cell, const char *word);
bool sgmc_cell_is_utf8(sgmc_cell cell);

/* The text with quotes undoubled and line breaks as LF, or null. */
char *sgmc_cell_copy(sgmc_pool *pool, sgmc_cell cell);

/* The start of a cell, fit for a one-line message. */
typedef struct {
    char text[68];
} sgmc_excerpt;
sgmc_excerpt sgmc_cell_show(sgmc_cell cell);
/* A number in few digits that read back exactly. */
sgmc_excerpt sgmc_number_show(double value);

#endif
