#include "posterior/culprits.h"

#include "core/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 100, DETAIL_ROOM = 48 };

/* The bytes of the name to show, ending between UTF-8 characters. */
static int shown_length(const char *name) {
    size_t length = strnlen(name, LONGEST_NAME);
    while (length && ((unsigned char)name[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

void sgmc_culprits_add(sgmc_culprits *culprits, double badness, const char *name,
                       const char *detail, ...) {
    size_t place = SGMC_MIN(culprits->count, SGMC_NAMED_CULPRITS);
    culprits->count++;
    for (; place > 0 && culprits->worst[place - 1].badness < badness; place--)
        if (place < SGMC_NAMED_CULPRITS)
            culprits->worst[place] = culprits->worst[place - 1];
    if (place == SGMC_NAMED_CULPRITS)
        return;
    char formatted[DETAIL_ROOM];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(formatted, sizeof formatted, detail, arguments);
    va_end(arguments);
    int length = shown_length(name);
    culprits->worst[place].badness = badness;
    snprintf(culprits->worst[place].text, SGMC_CULPRIT_ROOM, "%.*s%s (%s)", length, name,
             name[length] ? "..." : "", formatted);
}

const char *sgmc_culprits_phrase(sgmc_culprits *culprits) {
    size_t named = SGMC_MIN(culprits->count, SGMC_NAMED_CULPRITS);
    char *end = culprits->phrase;
    for (size_t i = 0; i < named; i++) {
        const char *joint = i + 1 == culprits->count ? " and " : ", ";
        end = stpcpy(stpcpy(end, i ? joint : ""), culprits->worst[i].text);
    }
    *end = '\0';
    if (culprits->count > named)
        snprintf(end, DETAIL_ROOM, " and %zu more", culprits->count - named);
    return culprits->phrase;
}
