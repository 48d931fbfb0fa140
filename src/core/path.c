#include "core/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAFT_ATTEMPTS = 100 };

bool sgmc_path_same(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

sgmc_status sgmc_path_check_output(const char *output, const char *const *inputs,
                                   size_t input_count, sgmc_error *error) {
    for (size_t i = 0; i < input_count; i++)
        if (sgmc_path_same(output, inputs[i]))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "the output %s is also the input %s; choose another name for it",
                             output, inputs[i]);
    return SGMC_OK;
}

sgmc_status sgmc_path_fail_write(const char *path, int cause, sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_FILE, "cannot write %s: %s", path, strerror(cause));
}

sgmc_status sgmc_path_check_folder(const char *path, sgmc_error *error) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (access(path, F_OK) == 0 || access(folder, W_OK | X_OK) == 0)
        return SGMC_OK;
    return sgmc_path_fail_write(path, errno, error);
}

/* Returns a descriptor, or -1 with errno set. Unlike mkstemp, this honours the umask. */
static int create_draft(sgmc_replacement *replacement) {
    const char *slash = strrchr(replacement->target, '/');
    int folder_length = slash ? (int)(slash + 1 - replacement->target) : 0;
    for (int attempt = 0; attempt < DRAFT_ATTEMPTS; attempt++) {
        if (snprintf(replacement->draft, PATH_MAX, "%.*ssgmc-%ld-%d.partial", folder_length,
                     replacement->target, (long)getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            break;
        }
        int descriptor = open(replacement->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

sgmc_status sgmc_replacement_begin(sgmc_replacement *replacement, const char *path,
                                   sgmc_error *error) {
    replacement->temporary = false;
    if (!path[0] || snprintf(replacement->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return sgmc_path_fail_write(path, path[0] ? ENAMETOOLONG : ENOENT, error);
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (exists && S_ISDIR(existing.st_mode))
        return sgmc_path_fail_write(path, EISDIR, error);
    if (exists && !S_ISREG(existing.st_mode)) {
        memcpy(replacement->draft, replacement->target, PATH_MAX);
        return SGMC_OK;
    }
    if (exists && (access(path, W_OK) != 0 || !realpath(path, replacement->target)))
        return sgmc_path_fail_write(path, errno, error);
    int descriptor = create_draft(replacement);
    if (descriptor < 0)
        return sgmc_path_fail_write(path, errno, error);
    if (exists)
        fchmod(descriptor, existing.st_mode & ACCESSPERMS);
    close(descriptor);
    replacement->temporary = true;
    return SGMC_OK;
}

sgmc_status sgmc_replacement_commit(sgmc_replacement *replacement, sgmc_error *error) {
    if (replacement->temporary && rename(replacement->draft, replacement->target) != 0)
        return sgmc_path_fail_write(replacement->target, errno, error);
    replacement->temporary = false;
    return SGMC_OK;
}

void sgmc_replacement_abandon(sgmc_replacement *replacement) {
    if (replacement->temporary)
        unlink(replacement->draft);
    replacement->temporary = false;
}
