/* Compares the options of two runs, each a JSON object from names to values. */
#ifndef SGMC_CORE_COMPARISON_H
#define SGMC_CORE_COMPARISON_H

#include "core/options.h"

/* Whether the draws can depend on the option's text. They do not on where a file lies, or on when
 * a run stops. */
bool sgmc_option_matters(const char *name);

/* sgmc_options_set, from text, true or an integer. */
sgmc_status sgmc_options_set_json(sgmc_options *options, const char *name, const json_t *value,
                                  sgmc_error *error);

typedef struct {
    const char *name;
    char ours[256], theirs[256]; /* such as "with --batch 64" and "without --batch" */
} sgmc_difference;

/* Finds an option of `ours` that matters, and that `theirs` lacks or gives another value. */
bool sgmc_options_differ(json_t *ours, json_t *theirs, sgmc_difference *difference);

#endif
