/* The table of `sgmc predict`. */
#include "posterior/columns.h"
#include "posterior/gp_run.h"
#include "posterior/output.h"

typedef struct {
    sgmc_predictive predictive;
    sgmc_columns columns;
    sgmc_output *output;
    size_t gaps; /* the dropped rows that have been written */
} table;

static sgmc_status end_row(const table *self, sgmc_error *error) {
    sgmc_output_end_row(self->output);
    return sgmc_output_check(self->output, error);
}

/* Rows that were dropped keep their places, so that the table lines up with the data. */
static sgmc_status write_gaps(table *self, size_t before, sgmc_error *error) {
    const sgmc_data *data = &self->predictive.data;
    for (; self->gaps < data->gap_count && data->gaps[self->gaps] == before; self->gaps++) {
        for (size_t i = 0; i < self->columns.sweep.figure_count; i++)
            sgmc_output_text(self->output, "NA");
        SGMC_TRY(end_row(self, error));
    }
    return SGMC_OK;
}

static sgmc_status write_row(void *context, const sgmc_row *row, sgmc_error *error) {
    table *self = context;
    SGMC_TRY(write_gaps(self, row->index, error));
    for (size_t i = 0; i < self->columns.sweep.figure_count; i++) {
        const double figure = row->figures[i];
        if (self->columns.kinds[i] == SGMC_FIGURE_CLASS)
            sgmc_output_text(self->output,
                             self->predictive.schema->targets->levels[(size_t)figure]);
        /* The shortest form of a round count has an exponent, which integer parsers refuse. */
        else if (self->columns.kinds[i] == SGMC_FIGURE_COUNT && figure < 0x1p53)
            sgmc_output_count(self->output, (size_t)figure);
        else
            sgmc_output_double(self->output, figure);
    }
    return end_row(self, error);
}

static sgmc_status write_table(table *self, const sgmc_predict_inputs *inputs,
                               const sgmc_predict_options *options, const sgmc_listener *listener,
                               sgmc_error *error) {
    sgmc_predictive *predictive = &self->predictive;
    sgmc_sweep *sweep = &self->columns.sweep;
    SGMC_TRY(sgmc_predictive_open(predictive, inputs, listener, error));
    SGMC_TRY(sgmc_columns_plan(&self->columns, predictive, options, error));
    const char *paths[] = {inputs->run, inputs->data, inputs->labels};
    SGMC_TRY(sgmc_output_create(options->output, paths, SGMC_COUNT(paths), &self->output, error));
    SGMC_TRY(sgmc_predictive_load(predictive, false, listener, error));
    SGMC_TRY(sgmc_output_expect(self->output,
                                (double)predictive->data.rows * (double)sweep->figure_count,
                                SGMC_LEAST_FIELD_BYTES, error));
    for (size_t i = 0; i < sweep->figure_count; i++)
        sgmc_output_text(self->output, self->columns.names[i]);
    SGMC_TRY(end_row(self, error));
    sweep->visit = write_row;
    sweep->context = self;
    const bool joint = options->functions && predictive->model->gp;
    SGMC_TRY((joint ? sgmc_gp_run_functions : sgmc_sweep_run)(sweep, predictive, error));
    SGMC_TRY(write_gaps(self, predictive->data.rows, error));
    return sgmc_output_commit(self->output, error);
}

sgmc_status sgmc_predict(const sgmc_predict_inputs *inputs, const sgmc_predict_options *options,
                         const sgmc_listener *listener, sgmc_error *error) {
    SGMC_TRY(sgmc_columns_check(options, error));
    table self = {0};
    sgmc_status status = write_table(&self, inputs, options, listener, error);
    sgmc_output_destroy(self.output);
    sgmc_predictive_close(&self.predictive);
    return status;
}
