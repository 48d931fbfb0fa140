/* Hands a file to the reader of its format, then checks and describes what was read. */
#include "data/data.h"

#include "data/formats.h"
#include "data/levels.h"
#include "data/shards.h"
#include "data/survey.h"
#include "data/targets.h"

#include <math.h>
#include <string.h>

static sgmc_status read_input(sgmc_load *load, sgmc_input *input) {
    if (input->format == SGMC_FORMAT_TABLE)
        return sgmc_table_read(load, input);
    sgmc_header header = load->request->header;
    SGMC_TRY(sgmc_load_refuse(load, header != SGMC_HEADER_GUESS,
                              header == SGMC_HEADER_PRESENT ? "--header" : "--no-header",
                              "not a table"));
    return input->format == SGMC_FORMAT_IDX ? sgmc_idx_read(load, input) : sgmc_datasets_read(load);
}

static sgmc_status read_file(sgmc_load *load) {
    const char *path = load->request->path;
    load->renamed = *load->request;
    load->renamed.path = sgmc_input_name(path);
    load->request = &load->renamed;
    sgmc_input input;
    sgmc_status status = sgmc_input_open(&input, path, load->error);
    if (status == SGMC_OK)
        status = read_input(load, &input);
    sgmc_input_close(&input);
    return status;
}

static sgmc_status read_rows(sgmc_load *load) {
    *load->data = (sgmc_data){.peers = load->request->peers};
    load->mark = '.';
    load->source = json_object();
    if (!load->source)
        return SGMC_OUT_OF_MEMORY(load->error);
    SGMC_TRY(load->request->given ? sgmc_given_read(load) : read_file(load));
    const char *path = load->request->path;
    size_t rows = load->data->rows;
    if (sgmc_peers_least(load->data->peers, rows) != rows)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s differs from node to node; copy it again",
                         path);
    if (rows == 0 && load->dropped > 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA,
                         "every row of %s has a missing value; leave out the column at fault with "
                         "--drop",
                         path);
    if (rows == 0)
        return SGMC_FAIL(load->error, SGMC_BAD_DATA, "%s has no rows of data", path);
    if (load->dropped > 0)
        sgmc_note(load->listener, "%s: dropped %zu of %zu rows for missing values", path,
                  load->dropped, rows + load->dropped);
    return SGMC_OK;
}

/* The error for an array in which some column has no finite sd. */
static sgmc_status blame(const sgmc_load *load, sgmc_role role, const sgmc_matrix *matrix) {
    size_t worst = 0;
    double value = 0;
    for (size_t i = 0; i < matrix->rows * matrix->columns && isfinite(value); i++) {
        double next = sgmc_element_get(matrix->element, matrix->values, i);
        if (isnan(next) || fabs(next) > fabs(value)) {
            worst = i;
            value = next;
        }
    }
    /* The bits of magnitudes are in their order, with NaN last. The peer that has the worst tells.
     */
    size_t magnitude = 0;
    memcpy(&magnitude, &(double){fabs(value)}, sizeof magnitude);
    if (sgmc_peers_least(matrix->peers, ~magnitude) != ~magnitude && isfinite(value))
        return SGMC_OK;
    const sgmc_field *field = load->by_role[role][worst % matrix->columns];
    size_t row = sgmc_data_row(load->data, worst / matrix->columns);
    if (!isfinite(value))
        return sgmc_load_missing(load, field, row, sgmc_number_show(value).text);
    return SGMC_BAD_CELL(load, field, row,
                         "%g is too large to compute with; correct it, or rescale the column",
                         value);
}

/* Checks that the values in a role are finite and, in training, adds them to the fingerprint. Fills
 * in the statistics of `columns` unless it is null. */
static sgmc_status survey(sgmc_load *load, sgmc_role role, sgmc_column *columns) {
    sgmc_data *data = load->data;
    sgmc_matrix matrix = {data->numeric, data->element, sgmc_data_held(data), load->widths[role],
                          data->peers};
    if (role != SGMC_ROLE_NUMERIC) {
        matrix.values = sgmc_load_doubles(load, role);
        matrix.element = SGMC_DOUBLE;
    }
    if (load->like && matrix.element == SGMC_BYTE)
        return SGMC_OK;
    double *means = SGMC_TAKE(&load->pool, double, matrix.columns);
    double *sds = SGMC_TAKE(&load->pool, double, matrix.columns);
    if (load->pool.failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    SGMC_TRY(sgmc_survey(&matrix, means, sds, load->like ? NULL : &data->fingerprint, load->error));
    for (size_t j = 0; j < matrix.columns; j++) {
        if (!isfinite(sds[j]))
            return blame(load, role, &matrix);
        if (columns) {
            columns[j].mean = means[j];
            columns[j].sd = sds[j];
        }
    }
    return SGMC_OK;
}

static sgmc_status check_weights(const sgmc_load *load) {
    const double *weights = load->data->weights;
    if (!weights)
        return SGMC_OK;
    const sgmc_field *field = load->by_role[SGMC_ROLE_WEIGHTS][0];
    bool positive = false;
    for (size_t i = 0; i < sgmc_data_held(load->data); i++) {
        if (weights[i] < 0)
            return SGMC_BAD_CELL(load, field, sgmc_data_row(load->data, i),
                                 "the weight %s is negative; weights start at 0",
                                 sgmc_number_show(weights[i]).text);
        positive |= weights[i] > 0;
    }
    if (sgmc_peers_total(load->data->peers, positive) == 0)
        return SGMC_BAD_CELL(load, field, 0, "every weight is 0; at least one must be positive");
    return SGMC_OK;
}

static sgmc_status check_numbers(sgmc_load *load, sgmc_column *numeric, sgmc_column *targets) {
    SGMC_TRY(survey(load, SGMC_ROLE_NUMERIC, numeric));
    SGMC_TRY(survey(load, SGMC_ROLE_TARGET, targets));
    SGMC_TRY(survey(load, SGMC_ROLE_OFFSET, NULL));
    SGMC_TRY(survey(load, SGMC_ROLE_WEIGHTS, NULL));
    return check_weights(load);
}

static const char *copy_name(const sgmc_load *load, sgmc_role role, size_t slot, sgmc_pool *pool) {
    if (slot >= load->widths[role])
        return NULL;
    return sgmc_pool_format(pool, "%s", load->by_role[role][slot]->name);
}

static sgmc_column *create_columns(const sgmc_load *load, sgmc_role role, sgmc_pool *pool,
                                   size_t *count) {
    *count = load->widths[role];
    sgmc_column *columns = SGMC_TAKE(pool, sgmc_column, *count);
    for (size_t slot = 0; slot < *count && columns; slot++)
        columns[slot] = (sgmc_column){.name = copy_name(load, role, slot, pool), .scale = 1};
    return columns;
}

static void add_to_fingerprint(sgmc_data *data, const void *array, size_t row_bytes) {
    data->fingerprint = sgmc_survey_hash(
        &(sgmc_matrix){array, SGMC_BYTE, sgmc_data_held(data), row_bytes, data->peers},
        data->fingerprint);
}

static sgmc_status describe(sgmc_load *load, sgmc_schema *schema) {
    sgmc_pool *pool = &schema->pool;
    sgmc_data *data = load->data;
    schema->rows = data->rows;
    schema->numeric = create_columns(load, SGMC_ROLE_NUMERIC, pool, &schema->numeric_count);
    schema->factors = create_columns(load, SGMC_ROLE_FACTOR, pool, &schema->factor_count);
    schema->targets = create_columns(load, SGMC_ROLE_TARGET, pool, &schema->target_count);
    schema->offset = copy_name(load, SGMC_ROLE_OFFSET, 0, pool);
    schema->weights = copy_name(load, SGMC_ROLE_WEIGHTS, 0, pool);
    schema->pixels = load->pixels;
    schema->source = json_incref(load->source);
    if (pool->failed)
        return SGMC_OUT_OF_MEMORY(load->error);
    SGMC_TRY(check_numbers(load, schema->numeric, schema->targets));
    SGMC_TRY(sgmc_levels_learn(load, SGMC_ROLE_FACTOR, pool, schema->factors));
    SGMC_TRY(sgmc_targets_learn(load, schema));
    add_to_fingerprint(data, data->codes, schema->factor_count * sizeof *data->codes);
    if (schema->target_count && schema->targets[0].level_count > 0) {
        /* The survey saw classes before they were sorted. */
        schema->targets[0].mean = schema->targets[0].sd = 0;
        add_to_fingerprint(data, data->targets, sizeof *data->targets);
    }
    return SGMC_OK;
}

static sgmc_status conform(sgmc_load *load) {
    sgmc_data *data = load->data;
    if (load->gaps) {
        data->gaps = SGMC_TAKE(&data->pool, size_t, load->dropped);
        if (!data->gaps)
            return SGMC_OUT_OF_MEMORY(load->error);
        memcpy(data->gaps, load->gaps, load->dropped * sizeof *data->gaps);
        data->gap_count = load->dropped;
    }
    SGMC_TRY(check_numbers(load, NULL, NULL));
    SGMC_TRY(sgmc_levels_apply(load, SGMC_ROLE_FACTOR, load->like->factors));
    return sgmc_targets_apply(load);
}

static sgmc_status conclude(sgmc_load *load, sgmc_status status) {
    if (status != SGMC_OK)
        sgmc_data_release(load->data);
    sgmc_load_release(load);
    return status;
}

sgmc_status sgmc_data_load(const sgmc_data_request *request, const sgmc_listener *listener,
                           sgmc_data *data, sgmc_schema **schema, sgmc_error *error) {
    sgmc_load load = {.request = request,
                      .with_targets = true,
                      .listener = listener,
                      .error = error,
                      .data = data};
    sgmc_status status = read_rows(&load);
    *schema = status == SGMC_OK ? sgmc_schema_create() : NULL;
    if (status == SGMC_OK)
        status = *schema ? describe(&load, *schema) : SGMC_OUT_OF_MEMORY(error);
    if (status != SGMC_OK) {
        sgmc_schema_destroy(*schema);
        *schema = NULL;
    }
    return conclude(&load, status);
}

sgmc_status sgmc_data_load_like(const sgmc_data_request *request, const sgmc_schema *schema,
                                bool with_targets, const sgmc_listener *listener, sgmc_data *data,
                                sgmc_error *error) {
    sgmc_load load = {.request = request,
                      .like = schema,
                      .with_targets = with_targets,
                      .listener = listener,
                      .error = error,
                      .data = data};
    sgmc_status status = read_rows(&load);
    return conclude(&load, status == SGMC_OK ? conform(&load) : status);
}

void sgmc_data_release(sgmc_data *data) {
    sgmc_pool_release(&data->pool);
    *data = (sgmc_data){0};
}
