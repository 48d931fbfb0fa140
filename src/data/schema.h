/* What the columns of a training set are, and how they are scaled. A run file stores this. */
#ifndef SGMC_DATA_SCHEMA_H
#define SGMC_DATA_SCHEMA_H

#include "core/error.h"
#include "core/memory.h"

#include <jansson.h>

typedef struct {
    const char *name; /* valid UTF-8, as are the levels */
    /* A numeric column. `sd` divides by rows - 1, and is exactly 0 for a constant. */
    double mean, sd;
    /* Models compute on (value - center) / scale. Loading sets 0 and 1; the model chooses. */
    double center, scale;
    /* A categorical column has levels, sorted: by value if all are numbers, else by bytes. */
    size_t level_count;
    const char **levels;
    size_t *level_rows; /* [level_count] training rows at each level */
} sgmc_column;

typedef struct {
    size_t rows; /* in training */
    size_t numeric_count, factor_count, target_count;
    sgmc_column *numeric, *factors; /* the features, each kind in the file's order */
    sgmc_column *targets;           /* all numeric, or a single column of classes */
    const char *offset, *weights;   /* the names of those columns, or null */
    bool counts;                    /* the targets are whole numbers from 0 */
    bool pixels;                    /* the features are an IDX image, or an HDF5 array of bytes */
    json_t *source; /* what the readers must remember to read new data in the same way */
    sgmc_pool pool;
} sgmc_schema;

/* The numeric features, and then the factors. */
static inline const sgmc_column *sgmc_schema_feature(const sgmc_schema *schema, size_t index) {
    return index < schema->numeric_count ? &schema->numeric[index]
                                         : &schema->factors[index - schema->numeric_count];
}

/* An empty schema that lies in its own pool, or null. */
sgmc_schema *sgmc_schema_create(void);
/* A new reference, or null when out of memory. Decoding it gives every double back exactly. */
json_t *sgmc_schema_encode(const sgmc_schema *schema);
/* Checks every field, since the JSON comes from a file. */
sgmc_status sgmc_schema_decode(const json_t *json, sgmc_schema **schema, sgmc_error *error);
/* Refuses a target that has one value only. `path` is for the message. */
sgmc_status sgmc_schema_check_targets_vary(const sgmc_schema *schema, const char *path,
                                           sgmc_error *error);
void sgmc_schema_destroy(sgmc_schema *schema);

#endif
