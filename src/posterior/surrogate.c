/* The caller's rows pass through a buffer that stands in for a data file. */
#include <sgmc/surrogate.h>

#include "posterior/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_ROWS = 2048 };

typedef struct {
    sgmc_surrogate shape; /* first, so that a pointer to it is a pointer to this */
    sgmc_predict_inputs inputs;
    sgmc_predictive predictive;
    sgmc_columns columns;
    sgmc_sweeper *sweeper;
    double *outputs; /* of the buffer's first row */
} owned_surrogate;

static sgmc_status copy_figures(void *context, const sgmc_row *row, sgmc_error *error) {
    const owned_surrogate *self = context;
    const size_t count = self->shape.output_count;
    (void)error;
    memcpy(self->outputs + row->index * count, row->figures, count * sizeof(double));
    return SGMC_OK;
}

/* The analyzer takes a whole struct as unchanged by a call that gets one member as const.
 * NOLINTBEGIN(clang-analyzer-core.NullDereference) */
static void make_buffer(owned_surrogate *self) {
    const sgmc_schema *schema = self->predictive.schema;
    sgmc_pool *pool = &self->predictive.pool;
    const size_t features = schema->numeric_count + schema->factor_count;
    sgmc_surrogate_input *inputs = SGMC_TAKE(pool, sgmc_surrogate_input, features + 1);
    self->predictive.data =
        (sgmc_data){.rows = BUFFER_ROWS,
                    .element = SGMC_DOUBLE,
                    .numeric = SGMC_TAKE(pool, double, BUFFER_ROWS * schema->numeric_count),
                    .codes = SGMC_TAKE(pool, uint32_t, BUFFER_ROWS * schema->factor_count),
                    .offset = schema->offset ? SGMC_TAKE(pool, double, BUFFER_ROWS) : NULL};
    if (pool->failed)
        return;
    for (size_t j = 0; j < features; j++) {
        const sgmc_column *column = j < schema->numeric_count
                                        ? &schema->numeric[j]
                                        : &schema->factors[j - schema->numeric_count];
        inputs[j] = (sgmc_surrogate_input){column->name, column->level_count, column->levels};
    }
    inputs[features].name = schema->offset;
    self->shape.inputs = inputs;
    self->shape.input_count = features + (schema->offset != NULL);
}

static sgmc_status prepare(owned_surrogate *self, sgmc_predict_options options, sgmc_error *error) {
    sgmc_predictive *predictive = &self->predictive;
    sgmc_sweep *sweep = &self->columns.sweep;
    SGMC_TRY(sgmc_columns_check(&options, error));
    SGMC_TRY(sgmc_predictive_open(predictive, &self->inputs, NULL, error));
    if (options.functions && predictive->model->gp)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "a Gaussian process draws a function over all its rows at once; use sgmc_predict");
    make_buffer(self);
    double *levels = SGMC_TAKE(&predictive->pool, double, options.level_count);
    if (predictive->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    if (options.level_count)
        options.levels = memcpy(levels, options.levels, options.level_count * sizeof *levels);
    SGMC_TRY(sgmc_columns_plan(&self->columns, predictive, &options, error));
    sweep->visit = copy_figures;
    sweep->context = self;
    self->shape.output_count = sweep->figure_count;
    self->shape.outputs = self->columns.names;
    return sgmc_sweeper_create(sweep, predictive, true, &self->sweeper, error);
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

sgmc_status sgmc_surrogate_create(const sgmc_predict_inputs *inputs,
                                  const sgmc_predict_options *options, sgmc_surrogate **surrogate,
                                  sgmc_error *error) {
    owned_surrogate *self = calloc(1, sizeof *self);
    *surrogate = NULL;
    if (!self)
        return SGMC_OUT_OF_MEMORY(error);
    self->inputs = *inputs;
    self->inputs.data = "the rows in memory";
    const sgmc_status status = prepare(self, options ? *options : (sgmc_predict_options){0}, error);
    if (status == SGMC_OK)
        *surrogate = &self->shape;
    else
        sgmc_surrogate_destroy(&self->shape);
    return status;
}

void sgmc_surrogate_destroy(sgmc_surrogate *surrogate) {
    if (surrogate)
        sgmc_predictive_close(&((owned_surrogate *)surrogate)->predictive);
    free(surrogate);
}

static sgmc_status load_row(owned_surrogate *self, size_t row, const double *values,
                            sgmc_error *error) {
    const sgmc_schema *schema = self->predictive.schema;
    sgmc_data *data = &self->predictive.data;
    const size_t place = row % BUFFER_ROWS, numeric = schema->numeric_count;
    for (size_t j = 0; j < self->shape.input_count; j++) {
        const sgmc_surrogate_input *input = &self->shape.inputs[j];
        const double value = values[j];
        if (input->level_count &&
            !(value >= 0 && value < (double)input->level_count && value == floor(value)))
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "row %zu: '%s' takes the index of a level, from 0 to %zu, not %g",
                             row + 1, input->name, input->level_count - 1, value);
        if (!isfinite(value))
            return SGMC_FAIL(error, SGMC_BAD_DATA, "row %zu: '%s' is %g; give a finite number",
                             row + 1, input->name, value);
        if (j < numeric)
            ((double *)data->numeric)[place * numeric + j] = value;
        else if (input->level_count)
            data->codes[place * schema->factor_count + j - numeric] = (uint32_t)value;
        else
            data->offset[place] = value;
    }
    return SGMC_OK;
}

sgmc_status sgmc_surrogate_predict(sgmc_surrogate *surrogate, size_t rows, const double *inputs,
                                   double *outputs, sgmc_error *error) {
    owned_surrogate *self = (owned_surrogate *)surrogate;
    for (size_t first = 0; first < rows; first += BUFFER_ROWS) {
        const size_t count = SGMC_MIN(rows - first, BUFFER_ROWS);
        for (size_t row = first; row < first + count; row++)
            SGMC_TRY(load_row(self, row, inputs + row * surrogate->input_count, error));
        self->predictive.data.fingerprint++;
        self->predictive.earlier_rows = first;
        self->outputs = outputs + first * surrogate->output_count;
        SGMC_TRY(sgmc_sweeper_run(self->sweeper, count, error));
    }
    return SGMC_OK;
}
