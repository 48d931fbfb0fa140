/* Telling files apart, and replacing one only when its successor is complete. */
#ifndef SGMC_CORE_PATH_H
#define SGMC_CORE_PATH_H

#include "core/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether both name one existing file, through whatever links. Either may be null. */
bool sgmc_path_same(const char *a, const char *b);

/* Fails with SGMC_BAD_OPTIONS if `output` is one of the inputs. Any of the names may be null. */
sgmc_status sgmc_path_check_output(const char *output, const char *const *inputs,
                                   size_t input_count, sgmc_error *error);

/* Fails with SGMC_BAD_FILE if `path` is new and its folder takes no file: a check for before long
 * work. */
sgmc_status sgmc_path_check_folder(const char *path, sgmc_error *error);

/* A file that is written under another name. A zeroed one may be abandoned. */
typedef struct {
    char target[PATH_MAX];
    char draft[PATH_MAX]; /* the name to open and write */
    bool temporary;       /* false for a device or a pipe, which is written in place */
} sgmc_replacement;

/* Creates an empty draft beside the file that `path` leads to, with that file's permissions. */
sgmc_status sgmc_replacement_begin(sgmc_replacement *replacement, const char *path,
                                   sgmc_error *error);
/* Puts the draft, which the caller has closed, in the target's place. */
sgmc_status sgmc_replacement_commit(sgmc_replacement *replacement, sgmc_error *error);
/* Removes the draft, unless it was committed. */
void sgmc_replacement_abandon(sgmc_replacement *replacement);

/* Reports, as SGMC_BAD_FILE, that writing `path` failed with the errno value `cause`. */
sgmc_status sgmc_path_fail_write(const char *path, int cause, sgmc_error *error);

#endif
