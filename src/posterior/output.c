#include "posterior/output.h"

#include "core/memory.h"
#include "core/path.h"
#include "core/room.h"
#include "posterior/shortest.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_SIZE = 1 << 16 };

struct sgmc_output {
    FILE *stream;
    sgmc_replacement file;
    int failure; /* the errno of the first failed write */
    bool in_row;
    size_t used;
    char buffer[BUFFER_SIZE];
};

static sgmc_status open_file(sgmc_output *output, const char *path, sgmc_error *error) {
    SGMC_TRY(sgmc_replacement_begin(&output->file, path, error));
    output->stream = fopen(output->file.draft, "wb");
    return output->stream ? SGMC_OK : sgmc_path_fail_write(path, errno, error);
}

sgmc_status sgmc_output_create(const char *path, const char *const *inputs, size_t input_count,
                               sgmc_output **output, sgmc_error *error) {
    *output = NULL;
    bool to_file = path && strcmp(path, "-") != 0;
    if (to_file)
        SGMC_TRY(sgmc_path_check_output(path, inputs, input_count, error));
    sgmc_output *created = calloc(1, sizeof *created);
    if (!created)
        return SGMC_OUT_OF_MEMORY(error);
    created->stream = stdout;
    sgmc_status status = to_file ? open_file(created, path, error) : SGMC_OK;
    if (status == SGMC_OK)
        *output = created;
    else
        sgmc_output_destroy(created);
    return status;
}

sgmc_status sgmc_output_expect(const sgmc_output *output, double numbers, size_t bytes,
                               sgmc_error *error) {
    return sgmc_room_for_results(output->stream == stdout ? "/dev/stdout" : output->file.draft,
                                 numbers, bytes, error);
}

static void drain(sgmc_output *output) {
    if (!output->failure && fwrite(output->buffer, 1, output->used, output->stream) != output->used)
        output->failure = errno;
    output->used = 0;
}

sgmc_status sgmc_output_check(const sgmc_output *output, sgmc_error *error) {
    if (!output->failure)
        return SGMC_OK;
    const char *name = output->stream == stdout ? "the results" : output->file.target;
    return sgmc_path_fail_write(name, output->failure, error);
}

sgmc_status sgmc_output_commit(sgmc_output *output, sgmc_error *error) {
    drain(output);
    bool standard = output->stream == stdout;
    if ((standard ? fflush(stdout) : fclose(output->stream)) != 0 && !output->failure)
        output->failure = errno;
    if (!standard)
        output->stream = NULL;
    SGMC_TRY(sgmc_output_check(output, error));
    return sgmc_replacement_commit(&output->file, error);
}

void sgmc_output_destroy(sgmc_output *output) {
    if (!output)
        return;
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    sgmc_replacement_abandon(&output->file);
    free(output);
}

void sgmc_output_bytes(sgmc_output *output, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        if (output->used == BUFFER_SIZE)
            drain(output);
        size_t piece = SGMC_MIN(count - done, BUFFER_SIZE - output->used);
        memcpy(output->buffer + output->used, (const char *)bytes + done, piece);
        output->used += piece;
        done += piece;
    }
}

/* Returns where the field starts, with room for a number. */
static char *begin_field(sgmc_output *output) {
    if (BUFFER_SIZE - output->used <= SGMC_SHORTEST_ROOM)
        drain(output);
    if (output->in_row)
        output->buffer[output->used++] = ',';
    output->in_row = true;
    return output->buffer + output->used;
}

void sgmc_output_double(sgmc_output *output, double value) {
    char *end = sgmc_shortest_double(begin_field(output), isnan(value) ? NAN : value);
    output->used = (size_t)(end - output->buffer);
}

void sgmc_output_float(sgmc_output *output, float value) {
    char *end = sgmc_shortest_float(begin_field(output), isnan(value) ? NAN : value);
    output->used = (size_t)(end - output->buffer);
}

void sgmc_output_count(sgmc_output *output, size_t value) {
    int length = snprintf(begin_field(output), SGMC_SHORTEST_ROOM, "%zu", value);
    output->used += (size_t)length;
}

static bool looks_like_formula(const char *text) {
    if (text[0] != '+' && text[0] != '-')
        return text[0] && strchr("=@\t\r", text[0]);
    char *end = NULL;
    const double value = strtod(text, &end);
    return text[1] && (*end || !isfinite(value) || strpbrk(text, "xX"));
}

void sgmc_output_text(sgmc_output *output, const char *text) {
    begin_field(output);
    size_t length = strlen(text);
    bool quoted = !length || strpbrk(text, ",;\"\t\r\n") || text[0] == ' ' || text[0] == '#' ||
                  text[length - 1] == ' ';
    if (quoted)
        sgmc_output_bytes(output, "\"", 1);
    if (looks_like_formula(text))
        sgmc_output_bytes(output, "'", 1);
    for (const char *quote = strchr(text, '"'); quote; quote = strchr(text, '"')) {
        sgmc_output_bytes(output, text, (size_t)(quote - text));
        sgmc_output_bytes(output, "\"\"", 2);
        text = quote + 1;
    }
    sgmc_output_bytes(output, text, strlen(text));
    if (quoted)
        sgmc_output_bytes(output, "\"", 1);
}

void sgmc_output_end_row(sgmc_output *output) {
    sgmc_output_bytes(output, "\n", 1);
    output->in_row = false;
}
