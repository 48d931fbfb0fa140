#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

const char *sgmc_version(void) {
    return SGMC_VERSION;
}

void sgmc_error_format(sgmc_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void sgmc_note(const sgmc_listener *listener, const char *format, ...) {
    if (!listener || !listener->note)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    listener->note(listener->context, text);
}
