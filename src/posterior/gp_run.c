#include "posterior/gp_run.h"

#include "core/room.h"
#include "models/gp.h"
#include "store/description.h"

#include <math.h>
#include <sgmc/summary.h>

enum { FEWEST_DRAWS = 200 };
/* The multiply-adds that predicting a row may take by default: training rows squared, each draw. */
static const double usual_work = 1e7;

sgmc_status sgmc_gp_run_open(sgmc_predictive *predictive, const sgmc_listener *listener,
                             sgmc_error *error) {
    const sgmc_run_header *header = sgmc_reader_header(predictive->reader);
    const sgmc_inputs *inputs = &predictive->model->inputs;
    const double squared = (double)inputs->rows * (double)inputs->rows;
    if (header->input_rows != inputs->rows || header->input_columns != inputs->columns)
        return sgmc_description_fail(predictive->inputs->run, "training rows", error);
    SGMC_TRY(sgmc_room_require(squared * sizeof(double), "the Gaussian process's covariance",
                               "use a larger machine, or --model mlp", error));
    SGMC_TRY(sgmc_room_for_blas(error));
    const double worth =
        ceil(fmax(usual_work / squared, FEWEST_DRAWS) / (double)predictive->chains);
    if (header->claim == SGMC_CLAIM_POINT) {
        predictive->chains = predictive->draws_per_chain = 1;
    } else if (!predictive->inputs->draws && worth < (double)predictive->draws_per_chain) {
        predictive->draws_per_chain = (size_t)worth;
        sgmc_note(listener, "using %zu evenly spaced kernels of each chain; --draws chooses more",
                  predictive->draws_per_chain);
    }
    predictive->draws = predictive->chains * predictive->draws_per_chain;
    predictive->threads = 1; /* BLAS does the work, and may have no locks */
    return inputs->rows ? sgmc_reader_get_inputs(predictive->reader, inputs->values, error)
                        : SGMC_OK;
}

static sgmc_status check_size(const sgmc_predictive *predictive, size_t count, sgmc_error *error) {
    const double rows = (double)predictive->data.rows,
                 known = (double)predictive->model->inputs.rows;

    if (rows > SGMC_GP_MOST_ROWS)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has %.0f rows, and a Gaussian process draws a function over at most "
                         "%d; give a coarser grid",
                         predictive->inputs->data, rows, SGMC_GP_MOST_ROWS);
    return sgmc_room_require(sizeof(double) *
                                 (rows * (rows + known + (double)count) + known * known),
                             "drawing these functions", "give fewer rows or --functions", error);
}

sgmc_status sgmc_gp_run_functions(const sgmc_sweep *sweep, sgmc_predictive *predictive,
                                  sgmc_error *error) {
    const size_t rows = predictive->data.rows, count = sweep->figure_count;
    SGMC_TRY(check_size(predictive, count, error));

    double *draws = sgmc_pool_take(&predictive->pool, predictive->draws, predictive->draw_bytes);
    double *functions = SGMC_TAKE(&predictive->pool, double, count *rows);
    sgmc_row row = {.figures = SGMC_TAKE(&predictive->pool, double, count)};
    if (predictive->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(sgmc_predictive_get_draws(predictive, 0, predictive->draws, draws, error));
    if (!sgmc_gp_draw_functions(predictive->model->gp, &predictive->data, predictive->draws, draws,
                                sgmc_reader_header(predictive->reader)->seed, count, functions))
        return SGMC_OUT_OF_MEMORY(error);
    for (; row.index < rows; row.index++) {
        for (size_t k = 0; k < count; k++) {
            row.figures[k] = functions[k * rows + row.index];
            if (!isfinite(row.figures[k]))
                return sgmc_predictive_fail_row(predictive, row.index, error);
        }
        SGMC_TRY(sweep->visit(sweep->context, &row, error));
    }
    return SGMC_OK;
}

/* At the geometric mean of the kernels, which is the middle of their posterior in the logs. */
static sgmc_status find_evidence(sgmc_predictive *run, sgmc_marginal_likelihood *found,
                                 sgmc_error *error) {
    const sgmc_gp *gp = run->model->gp;
    const size_t size = gp->rows.features + 2;
    double *draws = SGMC_TAKE(&run->pool, double, run->draws *size);
    double *kernel = SGMC_TAKE(&run->pool, double, size);
    sgmc_process process = sgmc_process_create(&gp->rows, false, &run->pool);
    if (run->pool.failed)
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(sgmc_predictive_get_draws(run, 0, run->draws, draws, error));
    for (size_t i = 0; i < size; i++) {
        double sum = 0;
        for (size_t draw = 1; draw < run->draws; draw++)
            sum += log(draws[draw * size + i] / draws[i]);
        draws[i] *= exp(sum / (double)run->draws);
    }
    sgmc_gp_get_kernel(gp, draws, kernel);
    const double total = sgmc_process_log_likelihood(&process, kernel, NULL);
    const sgmc_process_evidence *terms = &process.evidence;
    if (isfinite(total))
        *found = (sgmc_marginal_likelihood){gp->rows.count, total, terms->data_fit,
                                            terms->complexity, terms->constant};
    return SGMC_OK;
}

sgmc_status sgmc_marginal_likelihood_find(const char *path, sgmc_marginal_likelihood *found,
                                          sgmc_error *error) {
    *found = (sgmc_marginal_likelihood){0, NAN, NAN, NAN, NAN};
    sgmc_reader *reader = NULL;
    SGMC_TRY(sgmc_reader_create(path, &reader, error));
    const size_t draws = sgmc_reader_draw_count(reader);
    const bool applies = draws && sgmc_reader_header(reader)->input_rows;
    sgmc_reader_destroy(reader);
    if (!applies)
        return SGMC_OK;
    const sgmc_predict_inputs inputs = {.run = path, .data = path, .draws = draws};
    sgmc_predictive run;
    sgmc_status status = sgmc_predictive_open(&run, &inputs, NULL, error);
    if (status == SGMC_OK && run.model->gp)
        status = find_evidence(&run, found, error);
    sgmc_predictive_close(&run);
    return status;
}
