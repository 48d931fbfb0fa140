#include "posterior/predictive.h"

#include "core/threads.h"
#include "posterior/gp_run.h"

#include <sgmc/check.h>
#include <string.h>

static sgmc_status check_inputs(const sgmc_predict_inputs *inputs, sgmc_error *error) {
    if (!inputs->run || !inputs->data)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "name a run file and a data file");
    if (inputs->header && inputs->no_header)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "give --header or --no-header, not both");
    if (inputs->draws && inputs->mean_weights)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "give --draws or --mean-weights, not both");
    return SGMC_OK;
}

static sgmc_status restore_model(sgmc_predictive *predictive, sgmc_error *error) {
    const sgmc_run_header *header = sgmc_reader_header(predictive->reader);
    SGMC_TRY(sgmc_schema_decode(header->schema, &predictive->schema, error));
    SGMC_TRY(sgmc_model_restore(header->model, predictive->schema, &predictive->model, error));
    const sgmc_layout *layout = sgmc_model_layout(predictive->model);
    if (layout->size != header->layout.size || layout->element != header->layout.element)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s is damaged: its draws do not fit its model; sample it again",
                         predictive->inputs->run);
    predictive->family = sgmc_model_family(predictive->model);
    predictive->outputs = sgmc_model_output_count(predictive->model);
    predictive->draw_bytes = layout->size * layout->element;
    return SGMC_OK;
}

sgmc_status sgmc_predictive_check_draws(const sgmc_reader *reader, const char *path,
                                        const sgmc_listener *listener, sgmc_error *error) {
    const size_t stored = sgmc_reader_draw_count(reader);
    if (stored == 0)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s holds no draws yet; try again once every chain is past its warm-up",
                         path);
    if (!sgmc_reader_finished(reader))
        sgmc_note(listener, "%s is unfinished: each chain has %zu of its %zu draws", path, stored,
                  sgmc_reader_header(reader)->draws);
    return SGMC_OK;
}

static sgmc_status choose_draws(sgmc_predictive *predictive, const sgmc_listener *listener,
                                sgmc_error *error) {
    const sgmc_predict_inputs *inputs = predictive->inputs;
    const sgmc_run_header *header = sgmc_reader_header(predictive->reader);
    size_t stored = sgmc_reader_draw_count(predictive->reader);
    SGMC_TRY(sgmc_predictive_check_draws(predictive->reader, inputs->run, listener, error));
    if (inputs->draws > stored)
        sgmc_note(listener, "--draws %zu is more than a chain has; using all %zu", inputs->draws,
                  stored);
    size_t wanted = inputs->mean_weights ? 1 : inputs->draws ? inputs->draws : stored;
    predictive->chains = header->chains;
    predictive->draws_per_chain = SGMC_MIN(wanted, stored);
    predictive->draws = predictive->chains * predictive->draws_per_chain;
    return SGMC_OK;
}

sgmc_status sgmc_predictive_open(sgmc_predictive *predictive, const sgmc_predict_inputs *inputs,
                                 const sgmc_listener *listener, sgmc_error *error) {
    *predictive =
        (sgmc_predictive){.inputs = inputs,
                          .kernels = sgmc_kernels_best(),
                          .threads = inputs->threads ? SGMC_MIN(inputs->threads, SGMC_MOST_THREADS)
                                                     : sgmc_threads_available()};
    SGMC_TRY(check_inputs(inputs, error));
    SGMC_TRY(sgmc_reader_create(inputs->run, &predictive->reader, error));
    SGMC_TRY(restore_model(predictive, error));
    SGMC_TRY(choose_draws(predictive, listener, error));
    return predictive->model->gp ? sgmc_gp_run_open(predictive, listener, error) : SGMC_OK;
}

sgmc_status sgmc_predictive_attach(sgmc_predictive *predictive, bool scores, sgmc_error *error) {
    const sgmc_predict_inputs *inputs = predictive->inputs;
    SGMC_TRY(sgmc_model_attach(predictive->model, inputs->model, inputs->plugin, error));
    return sgmc_model_check_use(predictive->model, scores, error);
}

sgmc_status sgmc_check_library(const char *run, const char *library, sgmc_error *error) {
    sgmc_reader *reader = NULL;
    if (!library)
        return SGMC_OK;
    SGMC_TRY(sgmc_reader_create(run, &reader, error));
    const sgmc_status status =
        sgmc_model_check_library(sgmc_reader_header(reader)->model, library, error);
    sgmc_reader_destroy(reader);
    return status;
}

sgmc_status sgmc_predictive_load(sgmc_predictive *predictive, bool with_targets,
                                 const sgmc_listener *listener, sgmc_error *error) {
    const sgmc_predict_inputs *inputs = predictive->inputs;
    sgmc_data_request request = {
        .path = inputs->data,
        .labels = inputs->labels,
        .header = inputs->header      ? SGMC_HEADER_PRESENT
                  : inputs->no_header ? SGMC_HEADER_ABSENT
                                      : SGMC_HEADER_GUESS,
        .drop_missing = inputs->drop_missing,
    };
    return sgmc_data_load_like(&request, predictive->schema, with_targets, listener,
                               &predictive->data, error);
}

void sgmc_predictive_close(sgmc_predictive *predictive) {
    sgmc_pool_release(&predictive->pool);
    sgmc_data_release(&predictive->data);
    if (predictive->model)
        sgmc_model_destroy(predictive->model);
    if (predictive->schema)
        sgmc_schema_destroy(predictive->schema);
    if (predictive->reader)
        sgmc_reader_destroy(predictive->reader);
}

/* `mean` starts at zero; `draw` is scratch. */
static sgmc_status find_mean(sgmc_predictive *predictive, size_t chain, double *mean, void *draw,
                             sgmc_error *error) {
    sgmc_chain_report report;
    SGMC_TRY(sgmc_reader_get_report(predictive->reader, chain, &report, error));
    if (report.moment_count)
        return sgmc_reader_get_array(predictive->reader, chain, SGMC_CHAIN_MEAN, 0, mean, error);
    const sgmc_layout *layout = sgmc_model_layout(predictive->model);
    for (size_t index = 0; index < sgmc_reader_draw_count(predictive->reader); index++) {
        SGMC_TRY(sgmc_reader_get_draws(predictive->reader, chain, index, 1, draw, error));
        for (size_t i = 0; i < layout->size; i++)
            mean[i] += (sgmc_element_get(layout->element, draw, i) - mean[i]) / (double)(index + 1);
    }
    return SGMC_OK;
}

static sgmc_status get_mean(sgmc_predictive *predictive, size_t chain, void *draw,
                            sgmc_error *error) {
    const sgmc_layout *layout = sgmc_model_layout(predictive->model);
    sgmc_pool pool = {0};
    double *mean = SGMC_TAKE(&pool, double, layout->size);
    if (!mean)
        return SGMC_OUT_OF_MEMORY(error);
    sgmc_status status = find_mean(predictive, chain, mean, draw, error);
    if (layout->element == SGMC_DOUBLE)
        memcpy(draw, mean, predictive->draw_bytes);
    else
        for (size_t i = 0; i < layout->size; i++)
            ((float *)draw)[i] = (float)mean[i];
    sgmc_pool_release(&pool);
    return status;
}

/* The position of one of `chosen` evenly spaced items among `all`, the last being the last. */
static size_t spaced(size_t index, size_t chosen, size_t all) {
    return (index + 1) * all / chosen - 1;
}

sgmc_status sgmc_predictive_get_draws(sgmc_predictive *predictive, size_t first, size_t count,
                                      void *draws, sgmc_error *error) {
    size_t stored = sgmc_reader_draw_count(predictive->reader);
    size_t per_chain = predictive->draws_per_chain, pooled = predictive->chains * per_chain;
    bool consecutive =
        !predictive->inputs->mean_weights && predictive->draws == predictive->chains * stored;
    for (size_t done = 0; done < count;) {
        size_t position = spaced(first + done, predictive->draws, pooled);
        size_t chain = position / per_chain;
        size_t index = spaced(position % per_chain, per_chain, stored);
        size_t piece = consecutive ? SGMC_MIN(count - done, stored - index) : 1;
        char *to = (char *)draws + done * predictive->draw_bytes;
        SGMC_TRY(predictive->inputs->mean_weights
                     ? get_mean(predictive, chain, to, error)
                     : sgmc_reader_get_draws(predictive->reader, chain, index, piece, to, error));
        done += piece;
    }
    return SGMC_OK;
}

sgmc_status sgmc_predictive_fail_row(const sgmc_predictive *predictive, size_t row,
                                     sgmc_error *error) {
    SGMC_TRY(sgmc_model_check(predictive->model, error));
    const sgmc_data *data = &predictive->data;
    size_t dropped = 0;
    while (dropped < data->gap_count && data->gaps[dropped] <= row)
        dropped++;
    return SGMC_FAIL(error, SGMC_BAD_DATA,
                     "%s: the prediction for data row %zu overflows; look in that row for a value "
                     "far outside the training data, and check the run with 'sgmc summary'",
                     predictive->inputs->data, predictive->earlier_rows + dropped + row + 1);
}
