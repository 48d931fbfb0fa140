#include "core/watch.h"

#include <sgmc/status.h>

static _Thread_local const char *volatile watched;
static _Thread_local volatile unsigned long stretches;

void sgmc_watch(const char *path) {
    stretches++;
    watched = path;
}

void sgmc_watch_renew(void) {
    stretches++;
}

const char *sgmc_parsing(unsigned long *stretch) {
    *stretch = stretches;
    return watched;
}
