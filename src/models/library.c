#include "models/library.h"

#include "core/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

static sgmc_status unreadable(const char *path, const char *why, sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_FILE, "cannot read the plug-in %s: %s", path, why);
}

static sgmc_status require_file(const char *path, sgmc_error *error) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return unreadable(path, strerror(errno), error);
    return S_ISREG(facts.st_mode) ? SGMC_OK : unreadable(path, "it is not a file", error);
}

sgmc_status sgmc_library_find_hash(const char *path, sgmc_library_hash *hash, sgmc_error *error) {
    SGMC_TRY(require_file(path, error));
    FILE *file = fopen(path, "rb");
    if (!file)
        return unreadable(path, strerror(errno), error);
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    char bytes[1 << 14];
    while (state && !feof(file) && !ferror(file))
        XXH3_128bits_update(state, bytes, fread(bytes, 1, sizeof bytes, file));
    const sgmc_status status =
        state && !ferror(file) ? SGMC_OK : unreadable(path, strerror(errno), error);
    const XXH128_hash_t sum = state ? XXH3_128bits_digest(state) : (XXH128_hash_t){0};
    snprintf(hash->text, sizeof hash->text, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
    XXH3_freeState(state);
    fclose(file);
    return status;
}

sgmc_status sgmc_library_open(const char *path, sgmc_plugin *plugin, sgmc_error *error) {
    SGMC_TRY(require_file(path, error));
    /* Without a slash, dlopen would search the system's folders. */
    char here[PATH_MAX + 2];
    snprintf(here, sizeof here, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(here, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "cannot load the plug-in: %s; build it with cc -shared -fPIC, and link "
                         "the libraries that it uses",
                         dlerror());
    const sgmc_plugin *descriptor = dlsym(library, "sgmc_plugin_descriptor");
    if (!descriptor)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "%s lacks the symbol sgmc_plugin_descriptor; define it as "
                         "<sgmc/plugin.h> shows, and not static",
                         path);
    return sgmc_plugin_adopt(descriptor, path, plugin, error);
}

static const char *fault_in(const sgmc_plugin *plugin) {
    if (!plugin->create)
        return "it lacks the function 'create'";
    if (!plugin->log_prior && !plugin->log_likelihood && !plugin->row_log_likelihoods &&
        !plugin->total_log_likelihood)
        return "it lacks both 'log_prior' and 'log_likelihood'";
    if ((unsigned)plugin->predicts > SGMC_PREDICTS_SIMULATION)
        return "'predicts' is not one of sgmc_prediction";
    if (plugin->predict && !plugin->predicts)
        return "it has the function 'predict', but 'predicts' does not say what that writes";
    return NULL;
}

sgmc_status sgmc_plugin_adopt(const sgmc_plugin *descriptor, const char *origin,
                              sgmc_plugin *plugin, sgmc_error *error) {
    if (descriptor->abi != SGMC_PLUGIN_ABI)
        return SGMC_FAIL(error, SGMC_FAILED,
                         "%s has plug-in ABI version %" PRIu32 ", and this sgmc needs version %d; "
                         "start the descriptor with SGMC_PLUGIN_HEADER, and build it again",
                         origin, descriptor->abi, SGMC_PLUGIN_ABI);
    for (size_t i = sizeof *plugin; i < descriptor->size; i++)
        if (((const char *)descriptor)[i])
            return SGMC_FAIL(error, SGMC_FAILED,
                             "%s has a descriptor of size %" PRIu32 ", and uses more of it than "
                             "the %zu bytes that this sgmc knows; run it with a newer sgmc",
                             origin, descriptor->size, sizeof *plugin);
    *plugin = (sgmc_plugin){0};
    memcpy(plugin, descriptor,
           SGMC_MIN(descriptor->size, sizeof *plugin) / sizeof(void *) * sizeof(void *));
    plugin->name = plugin->name ? plugin->name : "plug-in";
    const char *fault = fault_in(plugin);
    if (fault)
        return SGMC_FAIL(error, SGMC_FAILED, "%s has a faulty descriptor, of size %" PRIu32 ": %s",
                         origin, descriptor->size, fault);
    return SGMC_OK;
}
