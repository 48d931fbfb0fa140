#include "store/plan.h"

#include <string.h>

/* Above any real run, and low enough that sums and pairwise products of sizes do not overflow. */
#define LARGEST_LENGTH INT32_MAX
#define LARGEST_FILE 0x1p60

static const char *const claim_names[] = {
    [SGMC_CLAIM_POSTERIOR] = "posterior",
    [SGMC_CLAIM_PREDICTIONS] = "predictions",
    [SGMC_CLAIM_EXPLORATION] = "exploration",
    [SGMC_CLAIM_APPROXIMATION] = "approximation",
    [SGMC_CLAIM_POINT] = "point",
};

/* Takes both references, and gives null if either is null. */
static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *encode_axis(const sgmc_axis *axis) {
    json_t *labels = axis->labels ? json_array() : json_null();
    for (size_t i = 0; axis->labels && i < axis->length; i++)
        labels = append(labels, json_string(axis->labels[i]));
    return json_pack("{ss sI so}", "name", axis->name ? axis->name : "", "length",
                     (json_int_t)axis->length, "labels", labels);
}

static json_t *encode_block(const sgmc_block *block) {
    json_t *axes = json_array();
    for (int i = 0; i < block->rank; i++)
        axes = append(axes, encode_axis(&block->axes[i]));
    return json_pack("{ss so}", "name", block->name, "axes", axes);
}

json_t *sgmc_plan_encode(const sgmc_run_header *header) {
    json_t *blocks = json_array();
    for (size_t i = 0; i < header->layout.block_count; i++)
        blocks = append(blocks, encode_block(&header->layout.blocks[i]));
    return json_pack(
        "{ss sI sI sI sI sI sI sI sI si so so}", "claim", claim_names[header->claim], "chains",
        (json_int_t)header->chains, "draws", (json_int_t)header->draws, "probes",
        (json_int_t)header->probe_count, "directions", (json_int_t)header->direction_count,
        "deviations", (json_int_t)header->deviation_count, "state_words",
        (json_int_t)(header->state_bytes / sizeof(uint64_t)), "input_rows",
        (json_int_t)header->input_rows, "input_columns", (json_int_t)header->input_columns,
        "element_bytes", (int)header->layout.element, "parts", encode_axis(&header->parts),
        "blocks", blocks);
}

bool sgmc_plan_alike(const sgmc_run_header *a, const sgmc_run_header *b) {
    sgmc_run_header resized = *b;
    resized.chains = a->chains;
    resized.draws = a->draws;
    json_t *first = sgmc_plan_encode(a), *second = sgmc_plan_encode(&resized);
    const bool alike = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return alike;
}

static bool decode_size(json_t *object, const char *key, json_int_t least, size_t *size) {
    json_t *json = json_object_get(object, key);
    json_int_t value = json_integer_value(json);
    *size = (size_t)value;
    return json_is_integer(json) && value >= least && value <= LARGEST_LENGTH;
}

static const char *decode_text(const json_t *json, sgmc_pool *pool) {
    return json_is_string(json) ? sgmc_pool_format(pool, "%s", json_string_value(json)) : NULL;
}

static bool decode_axis(json_t *json, json_int_t least, sgmc_pool *pool, sgmc_axis *axis) {
    axis->name = decode_text(json_object_get(json, "name"), pool);
    if (!axis->name || !decode_size(json, "length", least, &axis->length))
        return false;
    json_t *labels = json_object_get(json, "labels");
    if (json_is_null(labels))
        return true;
    if (json_array_size(labels) != axis->length ||
        !(axis->labels = SGMC_TAKE(pool, const char *, axis->length)))
        return false;
    for (size_t i = 0; i < axis->length; i++)
        if (!(axis->labels[i] = decode_text(json_array_get(labels, i), pool)))
            return false;
    return true;
}

static bool decode_block(json_t *json, sgmc_pool *pool, sgmc_block *block) {
    json_t *axes = json_object_get(json, "axes");
    block->name = decode_text(json_object_get(json, "name"), pool);
    if (!block->name || !json_is_array(axes) || json_array_size(axes) > SGMC_COUNT(block->axes))
        return false;
    block->rank = (int)json_array_size(axes);
    block->count = 1;
    for (int i = 0; i < block->rank; i++) {
        if (!decode_axis(json_array_get(axes, (size_t)i), 1, pool, &block->axes[i]))
            return false;
        block->count *= block->axes[i].length;
    }
    return true;
}

static bool decode_layout(json_t *plan, sgmc_pool *pool, sgmc_layout *layout) {
    json_t *blocks = json_object_get(plan, "blocks");
    size_t width = 0;
    if (!decode_size(plan, "element_bytes", 1, &width) || !json_array_size(blocks) ||
        (width != SGMC_FLOAT && width != SGMC_DOUBLE))
        return false;
    *layout = (sgmc_layout){.element = (sgmc_element)width, .block_count = json_array_size(blocks)};
    if (!(layout->blocks = SGMC_TAKE(pool, sgmc_block, layout->block_count)))
        return false;
    for (size_t i = 0; i < layout->block_count; i++) {
        sgmc_block *block = &layout->blocks[i];
        block->offset = layout->size;
        if (!decode_block(json_array_get(blocks, i), pool, block) ||
            __builtin_add_overflow(layout->size, block->count, &layout->size))
            return false;
    }
    return true;
}

static bool decode_claim(json_t *plan, sgmc_claim *claim) {
    const char *name = json_string_value(json_object_get(plan, "claim"));
    for (size_t i = 0; name && i < SGMC_COUNT(claim_names); i++) {
        *claim = (sgmc_claim)i;
        if (strcmp(name, claim_names[i]) == 0)
            return true;
    }
    return false;
}

static bool decode_state(json_t *plan, sgmc_run_header *header) {
    const json_int_t words = json_integer_value(json_object_get(plan, "state_words"));
    header->state_bytes = (size_t)words * sizeof(uint64_t);
    return words >= 0 && (double)words < LARGEST_FILE &&
           decode_size(plan, "input_rows", 0, &header->input_rows) &&
           decode_size(plan, "input_columns", 0, &header->input_columns);
}

bool sgmc_plan_decode(json_t *plan, sgmc_pool *pool, sgmc_run_header *header) {
    return decode_claim(plan, &header->claim) && decode_size(plan, "chains", 1, &header->chains) &&
           decode_size(plan, "draws", 1, &header->draws) &&
           decode_size(plan, "probes", 0, &header->probe_count) &&
           decode_size(plan, "directions", 0, &header->direction_count) &&
           decode_size(plan, "deviations", 0, &header->deviation_count) &&
           decode_axis(json_object_get(plan, "parts"), 0, pool, &header->parts) &&
           decode_layout(plan, pool, &header->layout) && decode_state(plan, header) &&
           sgmc_plan_bytes(header) < LARGEST_FILE;
}

double sgmc_plan_bytes(const sgmc_run_header *header) {
    double size = (double)header->layout.size, vector = size * header->layout.element;
    double moments = 2 * size * sizeof(double);
    double draw = (double)sgmc_record_shape_of(header).draw + vector;
    double chain = (double)header->draws * draw + moments +
                   (double)header->deviation_count * vector + sizeof(sgmc_chain_report) +
                   (double)header->direction_count * SGMC_STEIN_COUNT * sizeof(double);
    double inputs = (double)header->input_rows * (double)header->input_columns * sizeof(double);
    return (double)header->chains * (chain + 2 * (double)header->state_bytes) + moments + inputs;
}
