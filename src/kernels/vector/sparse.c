/* A line of the sparse factor meets a panel of the dense one, which stays in the first-level cache.
 * Each nonzero adds a row of the panel to one long row of sums. That is a load for every
 * multiply-add, which current processors sustain. */
#include "kernels/vector/sparse.h"

#include "core/memory.h"

/* A panel is DEPTH rows of up to MOST_VECTORS, 24 KB at most. A line's nonzeros fit one mask. */
enum { MOST_VECTORS = LANES == 16 ? 8 : 12, LEAST_VECTORS = MOST_VECTORS / 2 };
enum { DEPTH = LANES == 16 ? 48 : 64, WIDTH = MOST_VECTORS * LANES };
enum {
    LINES = 256,
    LEAST_DEPTH = 32,
    LEAST_LINES = 16,
    LEAST_PACKED_LINES = 48,
    LEAST_PACKED_DEPTH = 96
};
static const float densest = 0.7F, densest_packed = 0.62F;

typedef struct {
    size_t lines;
    const uint64_t *masks; /* [lines] */
    const float *values;   /* of the sparse factor: values[line * line_step + p * value_step] */
    const float *panel;
    const float *from; /* what the sums start from */
    float *to;
    size_t line_step, value_step, panel_row, from_row, to_row;
    /* The next panel's source, which is fetched a row for each line. */
    const float *next;
    size_t next_rows, next_row, next_width;
} block;

/* `vectors` is a constant after inlining, so the sums live in registers. */
INLINE void run_lines(const block *given, int vectors) {
    const block at = *given;
    for (size_t line = 0; line < at.lines; line++) {
        const float *values = at.values + line * at.line_step;
        floats sums[MOST_VECTORS];
        for (size_t i = 0; i < at.next_width && line < at.next_rows; i += 16)
            __builtin_prefetch(at.next + line * at.next_row + i, 0, 2);
#pragma GCC unroll 12
        for (int v = 0; v < vectors; v++)
            sums[v] = load(at.from + line * at.from_row + (size_t)v * LANES);
        for (uint64_t mask = at.masks[line]; mask; mask &= mask - 1) {
            const size_t p = (unsigned)__builtin_ctzll(mask);
            const float value = values[p * at.value_step], *row = at.panel + p * at.panel_row;
#pragma GCC unroll 12
            for (int v = 0; v < vectors; v++)
                sums[v] += value * load(row + (size_t)v * LANES);
        }
#pragma GCC unroll 12
        for (int v = 0; v < vectors; v++)
            store(at.to + line * at.to_row + (size_t)v * LANES, sums[v]);
    }
}

static __attribute__((noinline)) void run_block(const block *at, size_t vectors) {
    const size_t missing = MOST_VECTORS - vectors;
    if (missing == 0)
        run_lines(at, MOST_VECTORS);
    else if (missing == 1)
        run_lines(at, MOST_VECTORS - 1);
    else if (missing == 2)
        run_lines(at, MOST_VECTORS - 2);
    else if (missing == 3)
        run_lines(at, MOST_VECTORS - 3);
    else if (missing == 4)
        run_lines(at, MOST_VECTORS - 4);
    else if (missing == 5)
        run_lines(at, MOST_VECTORS - 5);
    else
        run_lines(at, MOST_VECTORS - 6);
}

/* Panels are as even as can be. This is the first vector of one, or the end of the last. */
static size_t panel_start(size_t panel, size_t vectors) {
    return panel * vectors / ((vectors + MOST_VECTORS - 1) / MOST_VECTORS);
}

static void mask_rows(const float *from, size_t row, size_t lines, size_t depth, uint64_t *masks) {
    for (size_t line = 0; line < lines; line++, from += row) {
        uint64_t mask = 0;
        size_t p = 0;
        for (; p + LANES <= depth; p += LANES)
            mask |= (uint64_t)nonzero_lanes(load(from + p)) << p;
        if (p < depth)
            mask |= (uint64_t)nonzero_lanes(load_first(from + p, depth - p)) << p;
        masks[line] = mask;
    }
}

static void mask_columns(const float *from, size_t row, size_t lines, size_t depth,
                         uint64_t *masks) {
    for (size_t line = 0; line < lines; line += LANES) {
        words halves[2] = {{0}};
        for (size_t half = 0; half < 2; half++) {
            words bits = {0};
            for (size_t p = SGMC_MIN(depth, 32 * half + 32); p-- > 32 * half;)
                bits += bits - (words)(load(from + p * row + line) != 0);
            halves[half] = bits;
        }
        for (size_t i = 0; i < LANES; i++)
            masks[line + i] = halves[0][i] | (uint64_t)halves[1][i] << 32;
    }
}

static bool is_sparse(const uint64_t *masks, size_t depth, float most) {
    int count = 0;
    for (size_t line = 0; line < LEAST_LINES; line++)
        count += __builtin_popcountll(masks[line]);
    return (float)count < most * (float)(LEAST_LINES * depth);
}

bool multiply_sparse_a(const sgmc_product *product) {
    static const float zeros[WIDTH];
    const size_t vectors = (product->n + LANES - 1) / LANES, k = product->k;
    if (product->a_step != 1 || vectors < LEAST_VECTORS || k < LEAST_DEPTH ||
        product->m < LEAST_LINES)
        return false;
    uint64_t masks[LINES];
    _Alignas(64) float sums[LINES * WIDTH];
    mask_rows(product->a, product->m / LEAST_LINES * product->a_row, LEAST_LINES,
              SGMC_MIN(k, DEPTH), masks);
    if (!is_sparse(masks, SGMC_MIN(k, DEPTH), densest))
        return false;
    for (size_t first = 0; first < product->m; first += LINES)
        /* The last panel goes first: what it spills into the next row is then overwritten. */
        for (size_t panel = (vectors + MOST_VECTORS - 1) / MOST_VECTORS; panel-- > 0;)
            for (size_t p = 0; p < k; p += DEPTH) {
                const size_t start = panel_start(panel, vectors), j = start * LANES;
                const bool last = p + DEPTH >= k;
                const block at = {.lines = SGMC_MIN(product->m - first, LINES),
                                  .masks = masks,
                                  .values = product->a + first * product->a_row + p,
                                  .panel = product->b + p * product->b_row + j,
                                  .from = p ? sums : zeros,
                                  .to = last ? product->c + first * product->c_row + j : sums,
                                  .line_step = product->a_row,
                                  .value_step = 1,
                                  .panel_row = product->b_row,
                                  .from_row = p ? WIDTH : 0,
                                  .to_row = last ? product->c_row : WIDTH};
                mask_rows(at.values, at.line_step, at.lines, SGMC_MIN(k - p, DEPTH), masks);
                run_block(&at, panel_start(panel + 1, vectors) - start);
            }
    return true;
}

/* panel[p][i] = a[i][p], for a[i a_row + p a_step], one of whose strides is 1. */
static void pack(const sgmc_product *product, const float *a, size_t count, size_t depth,
                 float *panel) {
    if (product->a_row == 1) {
        for (size_t p = 0; p < depth; p++)
            for (size_t i = 0; i < count; i += LANES)
                store(panel + p * WIDTH + i,
                      load_first(a + p * product->a_step + i, SGMC_MIN(count - i, LANES)));
        return;
    }
    const size_t row = product->a_row, whole_count = count / 8 * 8, whole_depth = depth / 4 * 4;
    for (size_t i = 0; i < whole_count; i += 8)
        for (size_t p = 0; p < whole_depth; p += 4)
            transpose_tile(a + i * row + p, row, panel + p * WIDTH + i, WIDTH);
    for (size_t i = 0; i < sgmc_round_up(count, LANES); i++)
        for (size_t p = i < whole_count ? whole_depth : 0; p < depth; p++)
            panel[p * WIDTH + i] = i < count ? a[i * row + p] : 0;
}

/* Transposes sums[lines][WIDTH] into `count` rows of c, from its element `corner` on. */
static void finish(const sgmc_product *product, const float *sums, size_t lines, size_t count,
                   size_t corner, float floor, const float *gates) {
    _Alignas(64) float four[4][LINES];
    for (size_t i = 0; i < count; i++) {
        for (size_t line = 0; line < lines && i % 4 == 0; line += 8)
            transpose_tile(sums + line * WIDTH + i, WIDTH, four[0] + line, LINES);
        const size_t at = corner + i * product->c_row;
        for (size_t line = 0; line < lines; line += LANES) {
            const floats x = load(four[i % 4] + line);
            store(product->c + at + line, gates ? choose(load(gates + at + line) > 0, x, splat(0))
                                                : at_least(splat(floor), x));
        }
    }
}

/* Aims the block's prefetches at the part of `a` that follows rows `i` on at depth `p`. */
static void look_ahead(const sgmc_product *product, size_t i, size_t count, size_t p, block *at) {
    if ((p += DEPTH) >= product->k) {
        p = 0;
        i += count;
    }
    if (i >= product->m)
        return;
    const size_t depth = SGMC_MIN(product->k - p, DEPTH), across = SGMC_MIN(product->m - i, count);
    at->next = product->a + i * product->a_row + p * product->a_step;
    at->next_row = product->a_row * product->a_step;
    at->next_rows = product->a_row == 1 ? depth : across;
    at->next_width = product->a_row == 1 ? across : depth;
}

bool multiply_sparse_b(const sgmc_product *product, const float *bias, float floor,
                       const float *gates) {
    const size_t vectors = (product->m + LANES - 1) / LANES, k = product->k;
    const size_t n = sgmc_round_up(product->n, LANES);
    if ((product->a_row != 1 && product->a_step != 1) || vectors < LEAST_VECTORS ||
        k < LEAST_PACKED_DEPTH || n < LEAST_PACKED_LINES || product->c_row < n)
        return false;
    uint64_t masks[LINES];
    _Alignas(64) float sums[LINES * WIDTH], panel[DEPTH * WIDTH];
    mask_columns(product->b, k / DEPTH * product->b_row, LEAST_LINES, DEPTH, masks);
    if (!is_sparse(masks, DEPTH, densest_packed))
        return false;
    const size_t turns = (n + LINES - 1) / LINES,
                 most = sgmc_round_up((n + turns - 1) / turns, LANES);
    for (size_t first = 0; first < n; first += most)
        for (size_t number = 0, i = 0; i < product->m; number++) {
            const size_t end = panel_start(number + 1, vectors) * LANES;
            const size_t count = SGMC_MIN(end, product->m) - i, lines = SGMC_MIN(n - first, most);
            float start[WIDTH] = {0};
            if (bias)
                memcpy(start, bias + i, count * sizeof(float));
            for (size_t p = 0; p < k; p += DEPTH) {
                const size_t depth = SGMC_MIN(k - p, DEPTH);
                block at = {.lines = lines,
                            .masks = masks,
                            .values = product->b + p * product->b_row + first,
                            .panel = panel,
                            .from = p ? sums : start,
                            .to = sums,
                            .line_step = 1,
                            .value_step = product->b_row,
                            .panel_row = WIDTH,
                            .from_row = p ? WIDTH : 0,
                            .to_row = WIDTH};
                look_ahead(product, i, count, p, &at);
                mask_columns(at.values, at.value_step, lines, depth, masks);
                pack(product, product->a + i * product->a_row + p * product->a_step, count, depth,
                     panel);
                run_block(&at, (end - i) / LANES);
            }
            finish(product, sums, lines, count, i * product->c_row + first, floor, gates);
            i = end;
        }
    return true;
}
