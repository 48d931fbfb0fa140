/* Plug-ins as files: the only code that loads a library. */
#ifndef SGMC_MODELS_LIBRARY_H
#define SGMC_MODELS_LIBRARY_H

#include "core/error.h"

#include <sgmc/plugin.h>

typedef struct {
    char text[33];
} sgmc_library_hash;

/* Reads the file without running any of it. */
sgmc_status sgmc_library_find_hash(const char *path, sgmc_library_hash *hash, sgmc_error *error);

/* `path` must come from the user, never from a file. The library stays loaded. */
sgmc_status sgmc_library_open(const char *path, sgmc_plugin *plugin, sgmc_error *error);

/* Checks a descriptor, and copies it with zeros for what an older one lacks. `origin` is for
 * messages. */
sgmc_status sgmc_plugin_adopt(const sgmc_plugin *descriptor, const char *origin,
                              sgmc_plugin *plugin, sgmc_error *error);

#endif
