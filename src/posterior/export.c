#include <sgmc/export.h>

#include "models/layout.h"
#include "posterior/export_torch.h"
#include "posterior/tensors.h"
#include "store/reader.h"

#include <string.h>
#include <strings.h>

enum { WINDOW_BYTES = 4 << 20 };

typedef struct {
    sgmc_reader *reader;
    const sgmc_run_header *header;
    size_t draws;
    size_t capacity; /* of the window, in whole draws */
    void *window;
    sgmc_output *output;
} exporter;

static sgmc_status write_names(exporter *work, sgmc_error *error) {
    const sgmc_layout *layout = &work->header->layout;
    sgmc_output_text(work->output, ".chain");
    sgmc_output_text(work->output, ".draw");
    for (size_t block = 0; block < layout->block_count; block++) {
        for (size_t i = 0; i < layout->blocks[block].count; i++) {
            sgmc_pool pool = {0};
            const char *name = sgmc_element_name(&layout->blocks[block], i, &pool);
            bool named = name != NULL;
            if (named)
                sgmc_output_text(work->output, name);
            sgmc_pool_release(&pool);
            if (!named)
                return SGMC_OUT_OF_MEMORY(error);
        }
    }
    sgmc_output_end_row(work->output);
    return SGMC_OK;
}

static void write_row(exporter *work, size_t chain, size_t draw, size_t row) {
    const sgmc_layout *layout = &work->header->layout;
    sgmc_output_count(work->output, chain + 1);
    sgmc_output_count(work->output, draw + 1);
    for (size_t i = row * layout->size; i < (row + 1) * layout->size; i++) {
        if (layout->element == SGMC_FLOAT)
            sgmc_output_float(work->output, ((const float *)work->window)[i]);
        else
            sgmc_output_double(work->output, ((const double *)work->window)[i]);
    }
    sgmc_output_end_row(work->output);
}

static sgmc_status write_csv(exporter *work, sgmc_error *error) {
    SGMC_TRY(write_names(work, error));
    for (size_t chain = 0; chain < work->header->chains; chain++) {
        for (size_t first = 0; first < work->draws; first += work->capacity) {
            size_t count = SGMC_MIN(work->capacity, work->draws - first);
            SGMC_TRY(sgmc_reader_get_draws(work->reader, chain, first, count, work->window, error));
            for (size_t row = 0; row < count; row++)
                write_row(work, chain, first + row, row);
            SGMC_TRY(sgmc_output_check(work->output, error));
        }
    }
    return SGMC_OK;
}

static sgmc_status write_tensor(exporter *work, size_t block, sgmc_error *error) {
    const sgmc_layout *layout = &work->header->layout;
    size_t elements = layout->blocks[block].count, most = work->capacity * layout->size / elements;
    for (size_t chain = 0; chain < work->header->chains; chain++) {
        for (size_t first = 0; first < work->draws; first += most) {
            size_t count = SGMC_MIN(most, work->draws - first);
            SGMC_TRY(sgmc_reader_get_block(work->reader, block, chain, first, count, work->window,
                                           error));
            sgmc_output_bytes(work->output, work->window, count * elements * layout->element);
            SGMC_TRY(sgmc_output_check(work->output, error));
        }
    }
    return SGMC_OK;
}

static sgmc_status write_safetensors(exporter *work, sgmc_error *error) {
    const sgmc_run_header *header = work->header;
    sgmc_tensor_list list = sgmc_tensor_list_create(header->layout.element);
    sgmc_tensor_list_note(&list, "model", json_incref(header->model));
    sgmc_tensor_list_note(&list, "schema", json_incref(header->schema));
    for (size_t i = 0; i < header->layout.block_count; i++) {
        const sgmc_block *block = &header->layout.blocks[i];
        const size_t shape[] = {header->chains, work->draws, block->axes[0].length,
                                block->axes[1].length};
        sgmc_tensor_list_add(&list, block->name, 2 + (size_t)block->rank, shape);
    }
    SGMC_TRY(sgmc_tensor_list_write(&list, work->output, error));
    for (size_t block = 0; block < work->header->layout.block_count; block++)
        SGMC_TRY(write_tensor(work, block, error));
    return SGMC_OK;
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}

/* CSV under one of these names would mislead, and might replace another run. */
static sgmc_status check_extension(const char *output, sgmc_error *error) {
    static const char *const foreign[] = {".h5",   ".hdf5",    ".nc",  ".gz",  ".zip",
                                          ".npy",  ".npz",     ".pt",  ".pth", ".rds",
                                          ".json", ".parquet", ".xlsx"};
    for (size_t i = 0; i < SGMC_COUNT(foreign); i++)
        if (has_extension(output, foreign[i]))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "export cannot write %s files; give the output a name that ends in "
                             ".csv or .safetensors",
                             foreign[i]);
    return SGMC_OK;
}

static sgmc_status check_choice(const sgmc_export_request *request, bool one_draw,
                                sgmc_error *error) {
    if (!one_draw && (request->chain || request->draw || request->mean_weights))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--chain, --draw and --mean-weights choose the weights of a network for a "
                         ".safetensors file; this export has every draw, so drop them");
    if (request->draw && request->mean_weights)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "give --draw or --mean-weights, not both");
    return SGMC_OK;
}

static sgmc_status export_run(exporter *work, const sgmc_export_request *request,
                              const sgmc_listener *listener, sgmc_pool *pool, sgmc_error *error) {
    const char *path = request->run;
    SGMC_TRY(sgmc_reader_create(path, &work->reader, error));
    work->header = sgmc_reader_header(work->reader);
    work->draws = sgmc_reader_draw_count(work->reader);
    if (!work->draws)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has no draws yet; wait for warm-up to end, or repeat a killed run",
                         path);
    const bool tensors = has_extension(request->output, ".safetensors");
    const bool one_draw =
        tensors && !request->all_draws && work->header->layout.element == SGMC_FLOAT;
    SGMC_TRY(check_choice(request, one_draw, error));
    size_t bytes = work->header->layout.size * work->header->layout.element;
    work->capacity = SGMC_MIN(WINDOW_BYTES / bytes + 1, work->draws);
    if (!(work->window = sgmc_pool_take(pool, work->capacity, bytes)))
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(sgmc_output_create(request->output, &path, 1, &work->output, error));
    if (one_draw) {
        SGMC_TRY(sgmc_export_torch(request, listener, work->output, error));
        return sgmc_output_commit(work->output, error);
    }
    const sgmc_layout *layout = &work->header->layout;
    SGMC_TRY(sgmc_output_expect(work->output,
                                (double)(work->header->chains * work->draws) * (double)layout->size,
                                tensors ? layout->element : SGMC_LEAST_FIELD_BYTES, error));
    SGMC_TRY(tensors ? write_safetensors(work, error) : write_csv(work, error));
    return sgmc_output_commit(work->output, error);
}

sgmc_status sgmc_export_draws(const sgmc_export_request *request, const sgmc_listener *listener,
                              sgmc_error *error) {
    SGMC_TRY(check_extension(request->output, error));
    exporter work = {0};
    sgmc_pool pool = {0};
    sgmc_status status = export_run(&work, request, listener, &pool, error);
    sgmc_output_destroy(work.output);
    sgmc_reader_destroy(work.reader);
    sgmc_pool_release(&pool);
    return status;
}
