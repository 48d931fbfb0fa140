/* From --kernel and the training data to the description of a Gaussian process. */
#include "models/gp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLED_BY_DEFAULT = 500 };

const char *const sgmc_gp_method_names[] = {"fixed", "optimize", "sample", NULL};
const char *const sgmc_gp_part_names[] = {"lengthscale", "signal_sd", "noise_sd"};

/* What --kernel says. */
typedef struct {
    int method;                   /* or 0 */
    double values[SGMC_GP_PARTS]; /* NaN where not given */
    json_t *by_feature;           /* name to lengthscale */
} wishes;

static sgmc_status fail_item(const char *item, const char *complaint, sgmc_error *error) {
    return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                     "--kernel: '%.*s' %s; write any of lengthscale=L, lengthscale[FEATURE]=L, "
                     "signal_sd=S and noise_sd=N, and optimize or sample for the rest, with commas "
                     "between",
                     (int)strcspn(item, ","), item, complaint);
}

/* Moves `*text` past the word, and any blanks after it, if it starts so. */
static bool skip(const char **text, const char *word) {
    if (strncasecmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    *text += strspn(*text, " ");
    return true;
}

static sgmc_status parse_value(const char **text, wishes *wished, sgmc_error *error) {
    const char *item = *text, *name = NULL, *name_end = NULL;
    int part = 0;
    while (part < SGMC_GP_PARTS && !skip(text, sgmc_gp_part_names[part]))
        part++;
    if (part == 0 && **text == '[' && (name_end = strstr(*text, "]="))) {
        name = *text + 1;
        *text = name_end + 1;
    }
    if (part == SGMC_GP_PARTS || !skip(text, "="))
        return fail_item(item, "is not understood", error);
    char *end = NULL;
    const double value = strtod(*text, &end);
    const bool noiseless = value == 0 && part == 1 + SGMC_NOISE;
    if (end == *text || !(noiseless || (value >= 1e-100 && value <= 1e100)))
        return fail_item(item, "needs a positive number", error);
    *text = end;
    const size_t length = (size_t)(name_end - name);
    if (name ? json_object_getn(wished->by_feature, name, length) != NULL
             : !isnan(wished->values[part]))
        return fail_item(item, "comes twice", error);
    if (!name)
        wished->values[part] = value;
    else if (json_object_setn_new(wished->by_feature, name, length, json_real(value)))
        return fail_item(item, "is not UTF-8", error);
    return SGMC_OK;
}

/* Release `by_feature` even on failure. */
static sgmc_status parse_kernel(const char *text, wishes *wished, sgmc_error *error) {
    *wished = (wishes){0, {NAN, NAN, NAN}, json_object()};
    for (bool more = text; more; more = skip(&text, ",")) {
        const char *item = text += strspn(text, " ");
        const int method = skip(&text, "optimize") || skip(&text, "optimise") ? SGMC_GP_OPTIMIZED
                           : skip(&text, "sample")                            ? SGMC_GP_SAMPLED
                                                                              : 0;
        if (method && wished->method)
            return fail_item(item, "is a second method", error);
        if (method)
            wished->method = method;
        else
            SGMC_TRY(parse_value(&text, wished, error));
        text += strspn(text, " ");
        if (*text && *text != ',')
            return fail_item(item, "is not understood", error);
    }
    return SGMC_OK;
}

sgmc_status sgmc_gp_check_kernel(const sgmc_options *options, sgmc_error *error) {
    wishes wished;
    const sgmc_status status = parse_kernel(options->kernel, &wished, error);
    json_decref(wished.by_feature);
    return status;
}

bool sgmc_gp_fits_noise(const sgmc_options *options) {
    wishes wished;
    sgmc_error ignored;
    parse_kernel(options->kernel, &wished, &ignored);
    json_decref(wished.by_feature);
    return isnan(wished.values[1 + SGMC_NOISE]);
}

static bool fixes_lengthscales(const wishes *wished) {
    return !isnan(wished->values[0]) || json_object_size(wished->by_feature);
}

/* An option that was given and means something only to a sampler, or null. */
static const char *find_sampler_option(const sgmc_options *options) {
    static const char *const names[] = {"warmup",   "thin",        "epochs",       "step-size",
                                        "schedule", "temperature", "precondition", "gradient",
                                        "batch",    "init-from"};
    if (options->sampler && strcasecmp(options->sampler, "auto") != 0)
        return "sampler";
    for (size_t i = 0; i < SGMC_COUNT(names); i++)
        if (json_object_get(options->given, names[i]))
            return names[i];
    return NULL;
}

static sgmc_status choose_method(const sgmc_options *options, size_t rows, wishes *wished,
                                 sgmc_error *error) {
    const char *option = find_sampler_option(options);
    const bool fixed = fixes_lengthscales(wished) && !isnan(wished->values[1] + wished->values[2]);
    if (fixed && wished->method)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--kernel fixes every value, which leaves nothing to %s; drop one",
                         sgmc_gp_method_names[wished->method - 1]);
    if (!wished->method)
        wished->method = fixed ? SGMC_GP_FIXED
                         : rows <= (option ? SGMC_GP_MOST_FITTED_ROWS : MOST_SAMPLED_BY_DEFAULT)
                             ? SGMC_GP_SAMPLED
                             : SGMC_GP_OPTIMIZED;
    if (option && wished->method != SGMC_GP_SAMPLED)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--%s has no effect, since this kernel is %s and not sampled; drop it",
                         option, fixed ? "fixed" : "optimised");
    if (options->prior_only && wished->method == SGMC_GP_OPTIMIZED)
        return SGMC_FAIL(
            error, SGMC_BAD_OPTIONS,
            "--kernel optimize needs the targets, which --prior-only ignores; drop one");
    if (wished->method == SGMC_GP_SAMPLED && rows > SGMC_GP_MOST_FITTED_ROWS)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "--kernel sample takes at most %d rows, and %s has %zu; use optimize",
                         SGMC_GP_MOST_FITTED_ROWS, options->data, rows);
    return SGMC_OK;
}

/* Lists the features in use. One that is constant in training gives no clue to its lengthscale. */
static sgmc_status list_features(const sgmc_schema *schema, const wishes *wished,
                                 const sgmc_listener *listener, json_t *features,
                                 json_t *lengthscales, sgmc_error *error) {
    const bool fixed = fixes_lengthscales(wished);
    const char *dropped = NULL;
    for (size_t j = 0; j < schema->numeric_count + schema->factor_count; j++) {
        const sgmc_column *column = sgmc_schema_feature(schema, j);
        const json_t *own = json_object_get(wished->by_feature, column->name);
        const double lengthscale = own ? json_real_value(own) : wished->values[0];
        json_object_del(wished->by_feature, column->name);
        if (column->level_count < 2 && column->sd == 0 && isnan(lengthscale)) {
            dropped = dropped ? dropped : column->name;
            continue;
        }
        if (fixed && isnan(lengthscale))
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "--kernel has no lengthscale for '%s'; add lengthscale[%s]=L, or "
                             "lengthscale=L for all that are not named",
                             column->name, column->name);
        if (json_array_append_new(features, json_integer((json_int_t)j)) ||
            (fixed && json_array_append_new(lengthscales, json_real(lengthscale))))
            return SGMC_OUT_OF_MEMORY(error);
    }
    if (json_object_size(wished->by_feature))
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS, "--kernel names '%s', which is not a feature",
                         json_object_iter_key(json_object_iter(wished->by_feature)));
    if (!json_array_size(features) || json_array_size(features) > SGMC_GP_MOST_FEATURES)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "--model gp takes 1 to %d features that vary, not %zu; change --features, "
                         "or use --model mlp",
                         SGMC_GP_MOST_FEATURES, json_array_size(features));
    if (dropped)
        sgmc_note(listener, "dropped the features that are constant, the first being '%s'",
                  dropped);
    return SGMC_OK;
}

static void standardize(sgmc_column *column) {
    column->center = column->mean;
    column->scale = column->sd > 0 ? column->sd : 1;
}

static json_t *number_or_null(double value) {
    return isnan(value) ? json_null() : json_real(value);
}

static sgmc_status describe(const sgmc_options *options, const sgmc_data *data, sgmc_schema *schema,
                            const sgmc_listener *listener, wishes *wished, json_t *description,
                            sgmc_error *error) {
    size_t rows = 0;
    double mean = 0, mean_weight = 0;
    for (size_t row = 0; row < data->rows; row++) {
        const double weight = data->weights ? data->weights[row] : 1;
        if (weight > 0) {
            mean += (data->targets[row] - mean) / (double)++rows;
            mean_weight += (weight - mean_weight) / (double)rows;
        }
    }
    rows = options->prior_only ? 0 : rows;
    if (rows > SGMC_GP_MOST_ROWS)
        return SGMC_FAIL(error, SGMC_BAD_DATA,
                         "%s has %zu rows, and --model gp takes at most %d, since its time grows "
                         "with their cube; use --model mlp:50",
                         options->data, rows, SGMC_GP_MOST_ROWS);
    SGMC_TRY(choose_method(options, rows, wished, error));
    if (rows > 0 && (isnan(wished->values[1]) || isnan(wished->values[2])))
        SGMC_TRY(sgmc_schema_check_targets_vary(schema, options->data, error));
    for (size_t j = 0; j <= schema->numeric_count && !options->no_standardize; j++)
        standardize(j < schema->numeric_count ? &schema->numeric[j] : schema->targets);
    if (json_object_update_new(description,
                               json_pack("{ss sI sf sf s[] s[] so so}", "method",
                                         sgmc_gp_method_names[wished->method - 1], "rows",
                                         (json_int_t)rows, "mean", mean, "mean_weight", mean_weight,
                                         "features", "lengthscale", "signal_sd",
                                         number_or_null(wished->values[1]), "noise_sd",
                                         number_or_null(wished->values[2]))))
        return SGMC_OUT_OF_MEMORY(error);
    return list_features(schema, wished, listener, json_object_get(description, "features"),
                         json_object_get(description, "lengthscale"), error);
}

sgmc_status sgmc_gp_describe(const sgmc_options *options, const sgmc_data *data,
                             sgmc_schema *schema, const sgmc_listener *listener,
                             json_t *description, sgmc_error *error) {
    wishes wished;
    sgmc_status status = parse_kernel(options->kernel, &wished, error);
    if (status == SGMC_OK)
        status = describe(options, data, schema, listener, &wished, description, error);
    json_decref(wished.by_feature);
    return status;
}
