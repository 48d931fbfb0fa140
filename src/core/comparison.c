#include "core/comparison.h"

#include <stdio.h>
#include <string.h>

enum { NUMBER_BYTES = 24 };

bool sgmc_option_matters(const char *name) {
    static const char *const incidental[] = {"data",  "labels", "init-from",  "output",
                                             "force", "resume", "time-limit", "checkpoint-every",
                                             NULL};
    return !sgmc_choice_find(incidental, name);
}

/* Null for a switch. */
static const char *text_of(const json_t *value, char number[NUMBER_BYTES]) {
    if (!json_is_integer(value))
        return json_string_value(value);
    snprintf(number, NUMBER_BYTES, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return number;
}

sgmc_status sgmc_options_set_json(sgmc_options *options, const char *name, const json_t *value,
                                  sgmc_error *error) {
    char number[NUMBER_BYTES];
    return sgmc_options_set(options, name, text_of(value, number), error);
}

static void describe(const char *name, const json_t *value, char *phrase, size_t size) {
    char number[NUMBER_BYTES];
    const char *text = text_of(value, number);
    snprintf(phrase, size, "%s --%s%s%s", value ? "with" : "without", name, text ? " " : "",
             text ? text : "");
}

bool sgmc_options_differ(json_t *ours, json_t *theirs, sgmc_difference *difference) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(ours, name, value) {
        const json_t *other = json_object_get(theirs, name);
        char numbers[2][NUMBER_BYTES];
        /* A starting point may move, but not appear. */
        const bool counts = sgmc_option_matters(name) || (!other && strcmp(name, "init-from") == 0);
        if (!counts || (other && sgmc_option_same(name, text_of(value, numbers[0]),
                                                  text_of(other, numbers[1]))))
            continue;
        difference->name = name;
        describe(name, value, difference->ours, sizeof difference->ours);
        describe(name, other, difference->theirs, sizeof difference->theirs);
        return true;
    }
    return false;
}
