#include "data/fold.h"

#include <string.h>

enum { NO_BREAK_SPACE = 0xA0, FULL_WIDTH_SHIFT = 0xFEE0 };

/* Each combining accent, with pairs of a plain letter and that letter under it. */
static const struct {
    const char *accent, *letters;
} accents[] = {
    {"\u0300", "aàeèiìoòuù"},
    {"\u0301", "aáeéiíoóuúyýcćlĺnńrŕsśzź"},
    {"\u0302", "aâeêiîoôuûcĉgĝhĥjĵsŝwŵyŷ"},
    {"\u0303", "aãnñoõiĩuũ"},
    {"\u0304", "aāeēiīoōuū"},
    {"\u0306", "aăeĕgğiĭoŏuŭ"},
    {"\u0307", "cċeėgġzż"},
    {"\u0308", "aäeëiïoöuüyÿ"},
    {"\u030A", "aåuů"},
    {"\u030B", "oőuű"},
    {"\u030C", "cčdďeělľnňrřsštťzž"},
    {"\u0326", "sștț"},
    {"\u0327", "cçgģkķlļnņrŗsştţ"},
    {"\u0328", "aąeęiįuų"},
};

static bool within(unsigned code, unsigned first, unsigned last) {
    return code >= first && code <= last;
}

static unsigned lower_case(unsigned code) {
    if (within(code, 'A', 'Z') || (within(code, 0xC0, 0xDE) && code != 0xD7) ||
        within(code, 0x391, 0x3AB) || within(code, 0x410, 0x42F))
        return code + 0x20;
    if (within(code, 0x400, 0x40F))
        return code + 0x50;
    if (within(code, 0x100, 0x12F) || within(code, 0x14A, 0x177) || within(code, 0x218, 0x21B))
        return code | 1;
    return within(code, 0x139, 0x148) || within(code, 0x179, 0x17E) ? code + code % 2 : code;
}

/* Writes a character that takes two bytes in UTF-8, in at most three. */
static char *put_wide(char *to, unsigned code) {
    const char bytes[] = {(char)(0xC0 | code >> 6), (char)(0x80 | (code & 0x3F)), '\0'};
    for (size_t i = 0; i < SGMC_COUNT(accents); i++) {
        const char *found = strstr(accents[i].letters, bytes);
        if (found) {
            *to = found[-1];
            return stpcpy(to + 1, accents[i].accent);
        }
    }
    return stpcpy(to, bytes);
}

/* The length of the character at `at`, if it is one that folding may change; else 0. */
static size_t decode(const unsigned char *at, unsigned *code) {
    *code = at[0];
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xC2 || (at[1] & 0xC0) != 0x80)
        return 0;
    *code = (at[0] & 0x1FU) << 6 | (at[1] & 0x3FU);
    if (at[0] < 0xE0)
        return 2;
    if (at[0] != 0xEF || (at[2] & 0xC0) != 0x80)
        return 0;
    *code = (*code << 6 | (at[2] & 0x3FU)) - FULL_WIDTH_SHIFT;
    return within(*code, '!', '~') ? 3 : 0;
}

const char *sgmc_name_fold(sgmc_pool *pool, const char *name) {
    char *folded = SGMC_TAKE(pool, char, 3 * strlen(name) / 2 + 1), *to = folded;
    if (!folded)
        return name;
    while (*name) {
        unsigned code = 0;
        const size_t length = decode((const unsigned char *)name, &code);
        name += length;
        if (length == 0)
            *to++ = *name++;
        else if (code <= ' ' || code == NO_BREAK_SPACE)
            to = to > folded && to[-1] == ' ' ? to : stpcpy(to, " ");
        else if (code < 0x80)
            *to++ = (char)lower_case(code);
        else
            to = put_wide(to, lower_case(code));
    }
    return folded;
}
