/* A load in progress: what the reader of a format fills in, and the later checks work from. */
#ifndef SGMC_DATA_LOAD_H
#define SGMC_DATA_LOAD_H

#include "data/cell.h"
#include "data/data.h"
#include "data/dictionary.h"

typedef enum {
    SGMC_ROLE_NONE,
    SGMC_ROLE_NUMERIC,
    SGMC_ROLE_FACTOR,
    SGMC_ROLE_TARGET,
    SGMC_ROLE_OFFSET,
    SGMC_ROLE_WEIGHTS,
    SGMC_ROLES,
} sgmc_role;

/* A column of the input. */
typedef struct {
    const char *name;    /* null if options cannot refer to it, as with row names */
    const char *path;    /* of its file */
    const char *dataset; /* in HDF5; else null */
    size_t position;     /* from 1, in its table or array */
    sgmc_role role;
    size_t slot;   /* its column in the array for that role */
    bool declared; /* categorical by request, or in training */
    bool coded;    /* its values are stored as codes of `levels` */
    bool truth;    /* TRUE and FALSE stand for 1 and 0 */
    sgmc_dictionary levels;
} sgmc_field;

/* From `row` on, rows follow one another from `line` of the table, or that row of the array. */
typedef struct {
    size_t row, line;
} sgmc_landmark;

typedef struct {
    const sgmc_data_request *request;
    sgmc_data_request renamed; /* the same, once its path is only for messages */
    const sgmc_schema *like;   /* null in training */
    bool with_targets;
    const sgmc_listener *listener;
    sgmc_error *error;

    sgmc_field *fields;
    size_t field_count;
    size_t widths[SGMC_ROLES];        /* the number of fields in each role */
    sgmc_field **by_role[SGMC_ROLES]; /* [role][slot] */

    sgmc_data *data;
    size_t capacity; /* rows that the arrays have room for */
    size_t dropped;
    size_t *gaps, gap_capacity; /* becomes the data's, for new data */
    sgmc_landmark *landmarks;
    size_t landmark_count, landmark_capacity;

    bool table, pixels;
    size_t header_line; /* 0 if there is no header */
    char mark;          /* the decimal mark */
    json_t *source;     /* becomes the schema's */
    sgmc_pool pool;
} sgmc_load;

/* Makes `count` fields of the request's file, with positions but no names or roles. */
sgmc_status sgmc_load_create_fields(sgmc_load *load, size_t count);
/* Fills `widths` and `by_role` from the fields' roles. In training, first gives the features their
 * slots, and refuses two fields of one name. */
sgmc_status sgmc_load_index_fields(sgmc_load *load);

/* Makes room for `rows` rows in all, and for as many of `spare` more as memory allows. Moves those
 * already read. */
sgmc_status sgmc_load_reserve(sgmc_load *load, size_t rows, size_t spare);
/* The array for a role whose values are always doubles: targets, offset or weights. */
double *sgmc_load_doubles(const sgmc_load *load, sgmc_role role);

/* Counts a row that is left out, after `kept` that were not. */
sgmc_status sgmc_load_drop_row(sgmc_load *load, size_t kept);
/* Records where a row comes from. Rows that are not recorded follow the one before. */
sgmc_status sgmc_load_place_row(sgmc_load *load, size_t row, size_t line);
size_t sgmc_load_line(const sgmc_load *load, size_t row);

/* Writes a message that starts with the file, the line of `row`, and the column. */
void sgmc_load_describe(const sgmc_load *load, const sgmc_field *field, size_t row,
                        const char *format, ...) __attribute__((format(printf, 4, 5)));
#define SGMC_BAD_CELL(load, field, row, ...)                                                       \
    (sgmc_load_describe(load, field, row, __VA_ARGS__), SGMC_BAD_DATA)
/* The error for a missing or infinite value, spelled `text`. */
sgmc_status sgmc_load_missing(const sgmc_load *load, const sgmc_field *field, size_t row,
                              const char *text);

/* The error for a field that has the name of an earlier one. */
sgmc_status sgmc_load_duplicate(const sgmc_load *load, const sgmc_field *field);

/* Refuses an option that was `given`, but that the file's `format` would ignore. */
sgmc_status sgmc_load_refuse(const sgmc_load *load, bool given, const char *option,
                             const char *format);

/* Frees all but the data. */
void sgmc_load_release(sgmc_load *load);

#endif
