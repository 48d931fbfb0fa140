/* Tables, HDF5 and IDX files, read into arrays of unscaled values. */
#ifndef SGMC_DATA_DATA_H
#define SGMC_DATA_DATA_H

#include "core/given_column.h"
#include "core/peers.h"
#include "data/schema.h"

/* What the model takes as a target. Any other value is an error that says where it stands. */
typedef enum {
    SGMC_TARGET_REAL,
    SGMC_TARGET_COUNT,   /* whole numbers from 0 */
    SGMC_TARGET_BINARY,  /* two classes; values within {0, 1} always give the levels 0 and 1 */
    SGMC_TARGET_CLASSES, /* two or more */
    /* Classes for text, 0/1 and --labels; an error that asks for --likelihood where a few whole
     * numbers could be either; real otherwise. */
    SGMC_TARGET_GUESS,
} sgmc_target_rule;

typedef enum { SGMC_HEADER_GUESS, SGMC_HEADER_PRESENT, SGMC_HEADER_ABSENT } sgmc_header;

/* Strings are the options of the same names, as typed, or null. */
typedef struct {
    const char *path, *labels;
    sgmc_header header;
    bool drop_missing;
    /* The rest is for training data only. */
    const char *target, *features, *drop, *categorical, *offset, *weights;
    const sgmc_given_column *given; /* if not null, the data, of which `path` is only a name */
    sgmc_target_rule target_rule;
    bool several_targets; /* the model accepts more than one */
    bool target_optional; /* or none */
    sgmc_peers *peers;    /* that load together: each reads the whole file, and keeps its shard */
} sgmc_data_request;

/* Every value is finite. Arrays are row-major, and null where there are no such columns. With
 * peers they hold this process's rows alone, as shards.h describes. */
typedef struct {
    size_t rows; /* of all peers */
    sgmc_peers *peers;
    sgmc_element element; /* the narrowest type that holds the file's own type exactly */
    void *numeric;        /* [rows][numeric_count] */
    uint32_t *codes;      /* [rows][factor_count] indices into the levels */
    double *targets;      /* [rows][target_count]; a class is its level's index */
    double *offset;       /* [rows] */
    double *weights;      /* [rows], from 0; not all 0 */
    /* New data: for each row that was dropped, in order, the number of kept rows before it. */
    size_t *gaps, gap_count;
    uint64_t fingerprint; /* training data: a hash of all rows, however they are dealt */
    sgmc_pool pool;       /* owns the arrays */
} sgmc_data;

/* Reads training data and describes it. On failure nothing is left to release. */
sgmc_status sgmc_data_load(const sgmc_data_request *request, const sgmc_listener *listener,
                           sgmc_data *data, sgmc_schema **schema, sgmc_error *error);

/* Reads new data into the columns and levels of `schema`, finding columns by name. The offset
 * column is required, and the weights column is read if it is there. Targets are required and read
 * only if `with_targets`. A level or class that training did not have is an error. */
sgmc_status sgmc_data_load_like(const sgmc_data_request *request, const sgmc_schema *schema,
                                bool with_targets, const sgmc_listener *listener, sgmc_data *data,
                                sgmc_error *error);

void sgmc_data_release(sgmc_data *data);

#endif
