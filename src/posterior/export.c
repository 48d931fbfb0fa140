#include <sgmc/export.h>

#include "posterior/names.h"
#include "posterior/output.h"
#include "store/reader.h"

#include <stdlib.h>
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

static json_t *describe_tensor(const exporter *work, const sgmc_block *block) {
    size_t chains = work->header->chains, element = work->header->layout.element;
    size_t scale = chains * work->draws * element;
    size_t start = block->offset * scale, end = start + block->count * scale;
    const char *const shapes[] = {"[II]", "[III]", "[IIII]"};
    json_t *shape = json_pack(shapes[block->rank], (json_int_t)chains, (json_int_t)work->draws,
                              (json_int_t)block->axes[0].length, (json_int_t)block->axes[1].length);
    return json_pack("{ss so s[II]}", "dtype", element == SGMC_FLOAT ? "F32" : "F64", "shape",
                     shape, "data_offsets", (json_int_t)start, (json_int_t)end);
}

/* The JSON that opens the file, to be freed; null when out of memory. Its metadata are strings. */
static char *describe_tensors(const exporter *work) {
    const sgmc_run_header *header = work->header;
    char *model = json_dumps(header->model, JSON_COMPACT | JSON_ENCODE_ANY);
    char *schema = json_dumps(header->schema, JSON_COMPACT | JSON_ENCODE_ANY);
    json_t *root = json_pack("{s{ssss}}", "__metadata__", "model", model, "schema", schema);
    free(model);
    free(schema);
    int failed = 0;
    for (size_t i = 0; i < header->layout.block_count; i++) {
        const sgmc_block *block = &header->layout.blocks[i];
        failed |= json_object_set_new(root, block->name, describe_tensor(work, block));
    }
    char *text = failed ? NULL : json_dumps(root, JSON_COMPACT);
    json_decref(root);
    return text;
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
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors is little-endian");
    char *text = describe_tensors(work);
    if (!text)
        return SGMC_OUT_OF_MEMORY(error);
    /* Blanks align the numbers, so that a reader can map them. */
    uint64_t length = strlen(text), padded = sgmc_round_up(length, sizeof(double));
    sgmc_output_bytes(work->output, &padded, sizeof padded);
    sgmc_output_bytes(work->output, text, length);
    sgmc_output_bytes(work->output, "        ", padded - length);
    free(text);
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

static sgmc_status export_run(exporter *work, const char *path, const char *output, sgmc_pool *pool,
                              sgmc_error *error) {
    SGMC_TRY(sgmc_reader_create(path, &work->reader, error));
    work->header = sgmc_reader_header(work->reader);
    work->draws = sgmc_reader_draw_count(work->reader);
    if (!work->draws)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has no draws yet; wait for warm-up to end, or repeat a killed run",
                         path);
    size_t bytes = work->header->layout.size * work->header->layout.element;
    work->capacity = SGMC_MIN(WINDOW_BYTES / bytes + 1, work->draws);
    if (!(work->window = sgmc_pool_take(pool, work->capacity, bytes)))
        return SGMC_OUT_OF_MEMORY(error);
    SGMC_TRY(sgmc_output_create(output, &path, 1, &work->output, error));
    const bool binary = has_extension(output, ".safetensors");
    const sgmc_layout *layout = &work->header->layout;
    SGMC_TRY(sgmc_output_expect(work->output,
                                (double)(work->header->chains * work->draws) * (double)layout->size,
                                binary ? layout->element : SGMC_LEAST_FIELD_BYTES, error));
    SGMC_TRY(binary ? write_safetensors(work, error) : write_csv(work, error));
    return sgmc_output_commit(work->output, error);
}

sgmc_status sgmc_export_draws(const char *path, const char *output, sgmc_error *error) {
    SGMC_TRY(check_extension(output, error));
    exporter work = {0};
    sgmc_pool pool = {0};
    sgmc_status status = export_run(&work, path, output, &pool, error);
    sgmc_output_destroy(work.output);
    sgmc_reader_destroy(work.reader);
    sgmc_pool_release(&pool);
    return status;
}
