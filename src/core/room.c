#include "core/room.h"

#include "core/memory.h"

#include <cblas.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* HDF5 does not survive every failed allocation, so it is never left with less than the margin. */
enum { MARGIN = 16 << 20, BLAS_WORK_SPACE = 129 << 20 };
static const double most_results = 1e11;

/* The number after `key` on a line of a file, or infinity if there is none. */
static double read_figure(const char *path, const char *key) {
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    double figure = INFINITY;
    for (char line[256]; isinf(figure) && fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *start = line + strlen(key), *end = NULL;
        const double value = strtod(start, &end);
        figure = end > start ? value : figure;
    }
    fclose(file);
    return figure;
}

/* The tightest limit on a control group and on those that contain it. */
static double limit_along(const char *root, char *group, const char *name) {
    double limit = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX + 64];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        limit = fmin(limit, read_figure(path, ""));
    }
    return limit;
}

/* Slurm and containers limit memory through control groups, of version 1 or 2. */
static double group_limit(void) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return INFINITY;
    double limit = INFINITY;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *older = strstr(line, ":memory:");
        if (older)
            limit = fmin(limit, limit_along("/sys/fs/cgroup/memory", older + strlen(":memory:"),
                                            "memory.limit_in_bytes"));
        else if (strncmp(line, "0::", 3) == 0)
            limit = fmin(limit, limit_along("/sys/fs/cgroup", line + 3, "memory.max"));
    }
    fclose(file);
    return limit;
}

static double own_bytes(const char *key) {
    const double kibibytes = read_figure("/proc/self/status", key);
    return isinf(kibibytes) ? 0 : 1024 * kibibytes;
}

static double address_space_left(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - own_bytes("VmSize:");
}

double sgmc_room_to_move(double held) {
    const double machine = 1024 * read_figure("/proc/meminfo", "MemAvailable:");
    const double job = group_limit() - own_bytes("RssAnon:");
    return fmax(fmin(fmin(machine, job) + held, address_space_left()) - MARGIN, 0);
}

double sgmc_room_left(void) {
    return sgmc_room_to_move(0);
}

sgmc_size_text sgmc_size_show(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < SGMC_COUNT(units); unit++)
        bytes /= 1000;
    sgmc_size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", bytes, units[unit]);
    return size;
}

static sgmc_status require(double bytes, double left, const char *what, const char *advice,
                           sgmc_error *error) {
    if (bytes <= left)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_FAILED, "%s needs %s of memory, and %s is available; %s", what,
                     sgmc_size_show(bytes).text, sgmc_size_show(left).text, advice);
}

sgmc_status sgmc_room_require(double bytes, const char *what, const char *advice,
                              sgmc_error *error) {
    return require(bytes, sgmc_room_left(), what, advice, error);
}

void sgmc_error_out_of_memory(sgmc_error *error) {
    sgmc_error_format(error,
                      "out of memory, with %s in use and %s more available; allow more memory, or "
                      "use less data or a smaller model",
                      sgmc_size_show(own_bytes("VmRSS:")).text,
                      sgmc_size_show(sgmc_room_left()).text);
}

sgmc_status sgmc_room_for_blas(sgmc_error *error) {
    static atomic_bool mapped;
    if (mapped)
        return SGMC_OK;
    /* Little of the work space is ever touched, so only the limit on addresses matters. */
    SGMC_TRY(require(BLAS_WORK_SPACE, fmax(address_space_left() - MARGIN, 0),
                     "OpenBLAS's work space", "raise ulimit -v", error));
    /* A triangular solve of any size maps it, and OpenBLAS then keeps it. */
    double triangle = 1, side = 1;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 1, 1, 1,
                &triangle, 1, &side, 1);
    mapped = true;
    return SGMC_OK;
}

sgmc_status sgmc_room_for_results(const char *path, double numbers, size_t bytes,
                                  sgmc_error *error) {
    if (numbers > most_results)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "the results would be %.3g numbers, and the limit is %g; ask for fewer, "
                         "or split the data",
                         numbers, most_results);
    struct stat file;
    struct statvfs disk;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || statvfs(path, &disk) != 0 ||
        disk.f_blocks == 0)
        return SGMC_OK;
    const double need = numbers * (double)bytes,
                 room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (need <= room)
        return SGMC_OK;
    return SGMC_FAIL(error, SGMC_BAD_FILE,
                     "the results need at least %s, and their disk has %s free; write them "
                     "elsewhere, or ask for fewer",
                     sgmc_size_show(need).text, sgmc_size_show(room).text);
}
