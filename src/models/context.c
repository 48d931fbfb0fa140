/* The functions that a plug-in's context offers it. */
#include "core/options.h"
#include "kernels/kernels.h"
#include "models/instance.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require_memory(sgmc_instance *instance, bool had) {
    if (!had)
        sgmc_instance_fail(instance, SGMC_FAILED, "out of memory");
}

__attribute__((format(printf, 2, 3))) static void fail(sgmc_plugin_context *context,
                                                       const char *format, ...) {
    char text[sizeof(sgmc_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sgmc_instance_fail(sgmc_instance_of(context), SGMC_FAILED, "%s", text);
}

static const sgmc_plugin_column *find_column(sgmc_plugin_context *context, const char *name) {
    static const double zero = 0;
    static const char *const level = "";
    static const sgmc_plugin_column absent = {"", &zero, .level_count = 1, .levels = &level,
                                              .sd = 1};
    /* The targets follow the features. */
    const size_t count = context->feature_count + context->target_count;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(context->features[i].name, name))
            return &context->features[i];
    char list[256] = "";
    for (size_t i = 0, used = 0; i < count && used < sizeof list; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "",
                                 context->features[i].name);
    sgmc_instance_fail(sgmc_instance_of(context), SGMC_BAD_DATA,
                       "it needs a column named '%s', and was given: %s", name, list);
    return &absent;
}

static const sgmc_plugin_column *find_numbers(sgmc_plugin_context *context, const char *name) {
    const sgmc_plugin_column *column = find_column(context, name);
    if (column->level_count)
        sgmc_instance_fail(sgmc_instance_of(context), SGMC_BAD_DATA,
                           "it needs numbers in column '%s', which holds levels such as '%s'", name,
                           column->levels[column->level_count - 1]);
    return column;
}

static const sgmc_plugin_column *find_factor(sgmc_plugin_context *context, const char *name) {
    const sgmc_plugin_column *column = find_column(context, name);
    if (column->level_count)
        return column;
    sgmc_instance_fail(sgmc_instance_of(context), SGMC_BAD_DATA,
                       "it needs levels in column '%s', which holds numbers; add --categorical %s",
                       name, name);
    return find_column(context, "\n");
}

static const char *text_argument(sgmc_plugin_context *context, const char *key,
                                 const char *fallback) {
    sgmc_instance *instance = sgmc_instance_of(context);
    json_object_set_new(instance->asked, key, json_true());
    const char *text = json_string_value(
        json_object_get(json_object_get(instance->description, "arguments"), key));
    return text ? text : fallback;
}

static double argument(sgmc_plugin_context *context, const char *key, double fallback) {
    const char *text = text_argument(context, key, NULL);
    char *end = NULL;
    const double value = text ? strtod(text, &end) : fallback;
    if (!text || (end != text && !*end && !isnan(value)))
        return value;
    sgmc_instance_fail(sgmc_instance_of(context), SGMC_BAD_OPTIONS,
                       "--model-arg %s takes a number, not '%s'", key, text);
    return fallback;
}

static const char *fault_in_name(const sgmc_instance *instance, const char *name) {
    static const char allowed[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (!*name || name[strspn(name, allowed)] || strlen(name) > 100)
        return "a name has from 1 to 100 letters, digits and _";
    if (!strcmp(name, "chain") || !strcmp(name, "draw") || strstr(name, "_dim_"))
        return "the run file keeps 'chain', 'draw' and names with '_dim_' for its axes";
    return json_object_get(instance->blocks, name) ? "it is declared twice" : NULL;
}

static const char *fault_in_block(const sgmc_instance *instance, const sgmc_plugin_block *block) {
    const sgmc_constraint kind = block->constraint;
    const bool below = kind == SGMC_LOWER || kind == SGMC_BOUNDED || kind == SGMC_LOWER_ORDERED;
    const bool above = kind == SGMC_UPPER || kind == SGMC_BOUNDED;
    if ((unsigned)kind > SGMC_DERIVED)
        return "its constraint is not one of sgmc_constraint";
    if ((!below && block->lower != 0) || (!above && block->upper != 0))
        return "it has a bound that its constraint does not use; set .constraint to SGMC_LOWER, "
               "SGMC_UPPER or SGMC_BOUNDED";
    if (!isfinite(block->upper - block->lower) || (below && above && block->lower >= block->upper))
        return "bounds must be finite, and lower below upper";
    if (!block->length && (block->rows || (kind >= SGMC_ORDERED && kind <= SGMC_SIMPLEX)))
        return "a matrix, an ordered vector or a simplex needs a .length";
    if (kind == SGMC_DERIVED && !instance->plugin->derive)
        return "it is derived, but the descriptor has no function 'derive'";
    const double values = fmax((double)block->length, 1) * fmax((double)block->rows, 1);
    if (values + (double)(instance->context.parameter_count + instance->derived_count) >
        SGMC_MOST_PLUGIN_VALUES)
        return "a draw may hold at most 100,000,000 values";
    return fault_in_name(instance, block->name ? block->name : "");
}

/* An axis is stored as its labels, or as its length if it has none. */
static void add_axis(json_t *axes, size_t length, const char *const *labels) {
    if (!length)
        return;
    json_t *axis = labels ? json_array() : json_integer((json_int_t)length);
    for (size_t i = 0; labels && i < length; i++)
        json_array_append_new(axis, sgmc_json_text(labels[i] ? labels[i] : ""));
    json_array_append_new(axes, axis);
}

static void add_span(sgmc_instance *instance, const sgmc_plugin_block *block, size_t length) {
    sgmc_constraints *all = &instance->constraints;
    if ((all->span_count & (all->span_count - 1)) == 0) {
        sgmc_span *more = SGMC_TAKE(&instance->pool, sgmc_span, 2 * all->span_count + 1);
        if (!more)
            return;
        if (all->spans)
            memcpy(more, all->spans, all->span_count * sizeof *more);
        all->spans = more;
    }
    const sgmc_span span = {block->constraint, block->lower, block->upper, length,
                            all->count,        all->size};
    all->spans[all->span_count++] = span;
    all->count += length;
    all->size += sgmc_span_size(&span);
}

static size_t declare(sgmc_plugin_context *context, const sgmc_plugin_block *block) {
    sgmc_instance *instance = sgmc_instance_of(context);
    const char *fault = fault_in_block(instance, block);
    if (fault) {
        sgmc_instance_fail(instance, SGMC_FAILED, "block '%s': %s", block->name ? block->name : "",
                           fault);
        return 0;
    }
    const bool derived = block->constraint == SGMC_DERIVED;
    const size_t length = SGMC_MAX(block->length, 1), rows = SGMC_MAX(block->rows, 1);
    json_t *axes = json_array();
    add_axis(axes, block->rows, block->row_labels);
    add_axis(axes, block->length, block->labels);
    require_memory(instance,
                   !json_object_set_new(instance->blocks, block->name,
                                        json_pack("{sb so}", "derived", derived, "axes", axes)));
    const size_t spans = derived ? 0 : block->constraint >= SGMC_ORDERED ? rows : 1;
    for (size_t i = 0; i < spans; i++)
        add_span(instance, block, length * rows / spans);
    size_t *count = derived ? &instance->derived_count : &context->parameter_count;
    *count += length * rows;
    return *count - length * rows;
}

static void remember(sgmc_plugin_context *context, const char *key, double *values, size_t count) {
    sgmc_instance *instance = sgmc_instance_of(context);
    if (context->training) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, json_real(values[i]));
        const bool whole = json_array_size(list) == count;
        if (json_object_set_new(instance->remembered, key, list) || !whole)
            sgmc_instance_fail(instance, SGMC_FAILED, "cannot remember '%s', which is not finite",
                               key);
        return;
    }
    const json_t *list = json_object_get(json_object_get(instance->description, "remembered"), key);
    if (!list || json_array_size(list) != count)
        sgmc_instance_fail(instance, SGMC_FAILED,
                           "it asks for %zu remembered values of '%s', but training stored %zu",
                           count, key, json_array_size(list));
    for (size_t i = 0; i < SGMC_MIN(count, json_array_size(list)); i++)
        values[i] = json_number_value(json_array_get(list, i));
}

static void *allocate(sgmc_plugin_context *context, size_t count, size_t size) {
    void *memory = sgmc_pool_take(&sgmc_instance_of(context)->pool, count, size);
    require_memory(sgmc_instance_of(context), memory);
    return memory;
}

static double uniform(sgmc_plugin_context *context) {
    return sgmc_random_uniform(&sgmc_instance_of(context)->random);
}

static double normal(sgmc_plugin_context *context) {
    return sgmc_random_normal(&sgmc_instance_of(context)->random);
}

/* The kernels work on whole vectors, so the last few values go through padded copies. */
enum { WHOLE = 8 };

static void find_softplus(size_t count, const double *x, double *result, double *slope) {
    const sgmc_loss_kernels *losses = sgmc_kernels_best()->losses;
    const size_t most = count / WHOLE * WHOLE, bytes = (count - most) * sizeof(double);
    double last[3][WHOLE] = {{0}};
    losses->softmax_cumulant(1, most, x, 0, result, slope);
    if (!bytes)
        return;
    memcpy(last[0], x + most, bytes);
    losses->softmax_cumulant(1, WHOLE, last[0], 0, last[1], last[2]);
    memcpy(result + most, last[1], bytes);
    memcpy(slope + most, last[2], bytes);
}

static void find_exp(size_t count, const double *x, double *result) {
    const sgmc_loss_kernels *losses = sgmc_kernels_best()->losses;
    const size_t most = count / WHOLE * WHOLE, bytes = (count - most) * sizeof(double);
    double last[WHOLE] = {0};
    losses->poisson_cumulant(most, x, result, result);
    if (!bytes)
        return;
    memcpy(last, x + most, bytes);
    losses->poisson_cumulant(WHOLE, last, last, last);
    memcpy(result + most, last, bytes);
}

void sgmc_context_serve(sgmc_plugin_context *context) {
    context->size = sizeof *context;
    context->fail = fail;
    context->column = find_column;
    context->numbers = find_numbers;
    context->factor = find_factor;
    context->text_argument = text_argument;
    context->argument = argument;
    context->declare = declare;
    context->remember = remember;
    context->allocate = allocate;
    context->uniform = uniform;
    context->normal = normal;
    context->exp = find_exp;
    context->softplus = find_softplus;
}

void sgmc_context_conclude(sgmc_instance *instance) {
    json_t *arguments = json_object_get(instance->description, "arguments");
    char known[256] = "";
    size_t used = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(instance->asked, key, value) {
        if (used < sizeof known)
            used +=
                (size_t)snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", key);
    }
    json_object_foreach(arguments, key, value) {
        if (instance->context.training && !json_object_get(instance->asked, key))
            sgmc_instance_fail(instance, SGMC_BAD_OPTIONS,
                               "it has no --model-arg '%s'; it takes %s", key,
                               used ? known : "none");
    }
    require_memory(instance, !instance->pool.failed);
    if (!instance->constraints.size)
        sgmc_instance_fail(instance, SGMC_FAILED, "'create' declared no free parameter");
}
