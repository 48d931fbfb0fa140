#include "data/input.h"

#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ZLIB_BUFFER = 64 << 10, LARGEST_READ = 1 << 30, BEST_DEFLATE_RATIO = 1032 };

static size_t read_stream(sgmc_input *input, char *buffer, size_t bytes) {
    size_t done = 0;
    while (done < bytes) {
        int got = gzread(input->file, buffer + done, SGMC_MIN(bytes - done, LARGEST_READ));
        if (got < 0 && !input->system_error)
            input->system_error = errno;
        /* zlib 1.3.2 forgets at the next read that the stream was cut off. */
        if (input->zlib_error == Z_OK)
            gzerror(input->file, &input->zlib_error);
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

static bool has_magic(const sgmc_input *input, size_t offset, const char *magic) {
    size_t length = strlen(magic);
    return offset + length <= input->head_size && memcmp(input->head + offset, magic, length) == 0;
}

static bool is_hdf5(const sgmc_input *input) {
    /* The signature may follow a user block, as in MATLAB's files. */
    for (size_t offset = 0; offset < input->head_size; offset = SGMC_MAX(2 * offset, 512)) {
        if (has_magic(input, offset, "\x89HDF\r\n\x1A\n"))
            return true;
    }
    return false;
}

static bool is_idx(const sgmc_input *input) {
    const char *head = input->head;
    return input->head_size >= 4 && head[0] == 0 && head[1] == 0 && head[2] >= 0x08 &&
           head[2] <= 0x0E && head[3] != 0;
}

/* What a file is, if it is known not to be a table of UTF-8 text. */
static const char *foreign_format(const sgmc_input *input) {
    static const struct {
        const char *magic, *name;
    } formats[] = {
        {"\xFF\xFE", "UTF-16 text"},
        {"\xFE\xFF", "UTF-16 text"},
        {"PK\x03\x04", "a spreadsheet (.xlsx, .ods) or a zip archive"},
        {"\xD0\xCF\x11\xE0", "a spreadsheet (.xls)"},
    };
    for (size_t i = 0; i < SGMC_COUNT(formats); i++) {
        if (has_magic(input, 0, formats[i].magic))
            return formats[i].name;
    }
    return memchr(input->head, '\0', input->head_size) ? "binary data, an archive or UTF-16 text"
                                                       : NULL;
}

static sgmc_status tell_format(sgmc_input *input, sgmc_error *error) {
    if (is_hdf5(input)) {
        input->format = SGMC_FORMAT_HDF5;
        if (!gzdirect(input->file) || input->file_size == 0 || input->standard)
            return SGMC_FAIL(error, SGMC_BAD_DATA,
                             "%s is HDF5, which cannot be read through gzip or a pipe; give the "
                             "name of the plain file",
                             input->path);
        return SGMC_OK;
    }
    input->format = is_idx(input) ? SGMC_FORMAT_IDX : SGMC_FORMAT_TABLE;
    const char *foreign = input->format == SGMC_FORMAT_TABLE ? foreign_format(input) : NULL;
    if (foreign)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s is %s, which sgmc does not read; save it as CSV in UTF-8 (plain or "
                         "gzip), or as HDF5",
                         input->path, foreign);
    return SGMC_OK;
}

static sgmc_status unreadable(const char *path, int code, sgmc_error *error) {
    const bool lost = code == ENOENT && strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
    return SGMC_FAIL(error, SGMC_BAD_FILE, "cannot read %s: %s%s", path, strerror(code),
                     lost ? "; mpirun does not pass <(...) on, so pipe the data in and name it -"
                          : "");
}

const char *sgmc_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

sgmc_status sgmc_input_open(sgmc_input *input, const char *path, sgmc_error *error) {
    *input = (sgmc_input){.path = sgmc_input_name(path), .standard = strcmp(path, "-") == 0};
    int descriptor = input->standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return unreadable(path, errno, error);
    struct stat info;
    if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode))
        input->file_size = (size_t)info.st_size;
    input->file = gzdopen(descriptor, "rb");
    if (!input->file) {
        close(descriptor);
        return SGMC_OUT_OF_MEMORY(error);
    }
    gzbuffer(input->file, ZLIB_BUFFER);
    input->head_size = read_stream(input, input->head, sizeof input->head);
    if (input->head_size == 0)
        SGMC_TRY(sgmc_input_check(input, "line", 1, error));
    return tell_format(input, error);
}

void sgmc_input_close(sgmc_input *input) {
    if (input->file)
        gzclose(input->file);
    input->file = NULL;
}

size_t sgmc_input_read(sgmc_input *input, void *buffer, size_t bytes) {
    size_t kept = SGMC_MIN(bytes, input->head_size - input->head_used);
    memcpy(buffer, input->head + input->head_used, kept);
    input->head_used += kept;
    return kept + read_stream(input, (char *)buffer + kept, bytes - kept);
}

sgmc_status sgmc_input_check(const sgmc_input *input, const char *unit, size_t position,
                             sgmc_error *error) {
    const int code = input->zlib_error;
    if (code == Z_OK)
        return SGMC_OK;
    if (code == Z_ERRNO)
        return unreadable(input->path, input->system_error, error);
    if (code == Z_MEM_ERROR)
        return SGMC_OUT_OF_MEMORY(error);
    return SGMC_FAIL(error, SGMC_BAD_DATA, "%s, %s %zu: the gzip data is %s; copy the file again",
                     input->path, unit, position, code == Z_BUF_ERROR ? "cut off" : "damaged");
}

double sgmc_input_progress(const sgmc_input *input, size_t unused) {
    double stored = (double)gzoffset(input->file);
    double given = (double)gztell(input->file);
    if (input->file_size == 0 || stored <= 0 || given <= (double)unused)
        return 0;
    return stored / (double)input->file_size * (1 - (double)unused / given);
}

size_t sgmc_input_bound(const sgmc_input *input) {
    if (input->file_size == 0)
        return SIZE_MAX;
    return input->file_size * (gzdirect(input->file) ? 1 : BEST_DEFLATE_RATIO);
}
