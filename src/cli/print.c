#include "cli/print.h"

#include <ctype.h>
#include <math.h>

void cli_print_plain(const char *text, FILE *stream) {
    for (; *text; text++)
        putc(iscntrl((unsigned char)*text) ? '?' : *text, stream);
}

json_t *cli_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

sgmc_status cli_print_json(json_t *root, int failed, sgmc_error *error) {
    const sgmc_status status = root && !failed ? SGMC_OK : SGMC_FAILED;
    if (status == SGMC_OK) {
        json_dumpf(root, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        snprintf(error->message, sizeof error->message, "out of memory");
    }
    json_decref(root);
    return status;
}
