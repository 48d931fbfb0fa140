#include "kernels/layers.h"
#include "core/memory.h"
#include "kernels/vector/activation.h"
#include "kernels/vector/sparse.h"

/* A tile of sums fills most of the registers: 24 of AVX-512's 32, or 12 of 16. */
enum { TILE_ROWS = 6, TILE_VECTORS = LANES == 16 ? 4 : 2 };
/* Rows of `a` that stay in the second-level cache while every column of `b` passes them. */
enum { BLOCK_ROWS = SGMC_PACKED_ROWS - TILE_ROWS, LEAST_PACKED = 1 << 15 };
/* A product of so few rows takes four vectors at a time on any set, to have enough sums in flight.
 */
enum { THIN_ROWS = 2, MOST_VECTORS = 4 };

/* What happens to a tile between the registers and memory. */
typedef struct {
    const float *bias;
    sgmc_activation activation;
    float *slopes;      /* not null for SiLU's forward pass */
    const float *saved; /* not null for the backward pass */
} ending;

INLINE floats times_slope(sgmc_activation activation, floats x, floats saved) {
    if (activation == SGMC_RELU)
        return choose(saved > 0, x, splat(0));
    return x * (activation == SGMC_TANH ? 1.0F - saved * saved : saved);
}

/* Rows of one panel of columns, with each pointer at the first of them. */
typedef struct {
    const float *a, *b, *bias, *saved;
    float *c;
    size_t rows, k, a_row, a_step, b_row, c_row;
    size_t a_tile; /* from one tile of `a` to the next if they were packed, and otherwise 0 */
    float floor;   /* 0 for ReLU, else minus infinity */
} panel;

/* `slope_of`, `rows` and `vectors` are constants after inlining, so the sums live in registers.
 * The first is the activation of a backward pass, and otherwise the identity. */
INLINE void run_tile(const panel *at, sgmc_activation slope_of, int rows, int vectors) {
    const size_t a_row = at->a_row, a_step = at->a_step, b_row = at->b_row;
    const float *a = at->a, *b = at->b;
    floats sums[TILE_ROWS][MOST_VECTORS];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++)
            sums[r][v] = splat(slope_of ? 0 : at->bias[r]);
#pragma GCC unroll 2
    for (size_t p = at->k; p > 0; p--, a += a_step, b += b_row) {
        floats column[MOST_VECTORS];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++)
            column[v] = load(b + (size_t)v * LANES);
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
            for (int v = 0; v < vectors; v++)
                sums[r][v] += a[r * a_row] * column[v];
    }
    const floats floor = splat(at->floor);
    const size_t c_row = at->c_row;
    const float *saved = at->saved;
    float *c = at->c;
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++) {
            const size_t i = r * c_row + (size_t)v * LANES;
            store(c + i, slope_of ? times_slope(slope_of, sums[r][v], load(saved + i))
                                  : at_least(floor, sums[r][v]));
        }
}

INLINE void run_rows(panel *at, sgmc_activation slope_of, int rows, int vectors) {
    run_tile(at, slope_of, rows, vectors);
    at->rows -= rows;
    if (!at->rows)
        return;
    at->a += at->a_tile ? at->a_tile : rows * at->a_row;
    at->c += rows * at->c_row;
    if (slope_of)
        at->saved += rows * at->c_row;
    else
        at->bias += rows;
}

INLINE void run_panel(panel *at, sgmc_activation slope_of, int vectors) {
    while (at->rows) {
        /* Two middling tiles keep the multipliers busier than a full and a thin one. */
        size_t rows = at->rows;
        if (rows > TILE_ROWS)
            rows = rows < TILE_ROWS + 4 && !at->a_tile ? (rows + 1) / 2 : TILE_ROWS;
        if (rows == 1)
            run_rows(at, slope_of, 1, vectors);
        else if (rows == THIN_ROWS || vectors > TILE_VECTORS)
            run_rows(at, slope_of, THIN_ROWS, vectors);
        else if (rows == 6)
            run_rows(at, slope_of, 6, vectors);
        else if (rows == 5)
            run_rows(at, slope_of, 5, vectors);
        else if (rows == 4)
            run_rows(at, slope_of, 4, vectors);
        else
            run_rows(at, slope_of, 3, vectors);
    }
}

INLINE void run_width(panel *at, sgmc_activation slope_of, size_t vectors) {
    if (vectors == 4)
        run_panel(at, slope_of, 4);
    else if (vectors == 3)
        run_panel(at, slope_of, 3);
    else if (vectors == 2)
        run_panel(at, slope_of, 2);
    else
        run_panel(at, slope_of, 1);
}

static __attribute__((noinline)) void run_any_panel(panel *at, sgmc_activation slope_of,
                                                    size_t vectors) {
    if (slope_of == SGMC_IDENTITY)
        run_width(at, SGMC_IDENTITY, vectors);
    else if (slope_of == SGMC_RELU)
        run_width(at, SGMC_RELU, vectors);
    else if (slope_of == SGMC_TANH)
        run_width(at, SGMC_TANH, vectors);
    else
        run_width(at, SGMC_SILU, vectors);
}

/* Copies rows `first` to `last` of a transposed `a` into tiles of [k][TILE_ROWS]. */
static void pack(const sgmc_product *product, size_t first, size_t last) {
    enum { AHEAD = 12 };
    const size_t k = product->k, step = product->a_step, count = last - first;
    for (size_t p = 0; p < k; p++) {
        const float *from = product->a + p * step + first;
        float *to = product->packed + p * TILE_ROWS;
        for (size_t i = 0; i < count + 15 && p + AHEAD < k; i += 16)
            __builtin_prefetch(from + AHEAD * step + SGMC_MIN(i, count - 1));
        size_t i = 0;
        for (; i + TILE_ROWS <= count; i += TILE_ROWS)
            memcpy(to + i * k, from + i, TILE_ROWS * sizeof(float));
        for (size_t r = 0; i + r < count; r++)
            to[i * k + r] = from[i + r];
    }
}

/* The smooth activations need the registers for themselves, so they follow while in cache. */
static void activate_block(const sgmc_product *product, const ending *end, size_t first,
                           size_t last) {
    const size_t n = product->n;
    floats slope;
    for (size_t i = first; i < last; i++) {
        float *row = product->c + i * product->c_row;
        if (!end->slopes) {
            for (size_t j = 0; j < n; j += LANES)
                store(row + j, activation_of(SGMC_TANH, load(row + j), &slope));
        } else {
            float *slopes = end->slopes + i * product->c_row;
            for (size_t j = 0; j < n; j += LANES) {
                store(row + j, activation_of(SGMC_SILU, load(row + j), &slope));
                store(slopes + j, slope);
            }
        }
    }
}

static void run_product(const sgmc_product *product, const ending *end) {
    static const float no_bias[SGMC_PACKED_ROWS];
    const size_t vectors = (product->n + LANES - 1) / LANES;
    const bool packing = product->packed && product->m * product->k >= LEAST_PACKED;
    for (size_t first = 0; first < product->m;) {
        size_t last = product->m - first <= SGMC_PACKED_ROWS ? product->m : first + BLOCK_ROWS;
        const size_t width = last - first <= THIN_ROWS ? MOST_VECTORS : TILE_VECTORS;
        const size_t edge = (vectors - 1) & ~(width - 1);
        if (packing)
            pack(product, first, last);
        /* The last panel goes first: what it spills into the next row is then overwritten. */
        for (size_t turn = 0; turn <= edge; turn += width) {
            const size_t j = (turn ? turn - width : edge) * LANES,
                         corner = first * product->c_row + j;
            panel at = {.a = packing ? product->packed : product->a + first * product->a_row,
                        .b = product->b + j,
                        .bias = end->bias ? end->bias + first : no_bias,
                        .saved = (end->saved ? end->saved : product->c) + corner,
                        .c = product->c + corner,
                        .rows = last - first,
                        .k = product->k,
                        .a_row = product->a_row,
                        .a_step = packing ? TILE_ROWS : product->a_step,
                        .b_row = product->b_row,
                        .c_row = product->c_row,
                        .a_tile = packing ? TILE_ROWS * product->k : 0,
                        .floor = end->activation == SGMC_RELU ? 0 : -INFINITY};
            run_any_panel(&at, end->saved ? end->activation : SGMC_IDENTITY,
                          turn ? width : vectors - edge);
        }
        if (!end->saved && (end->activation == SGMC_TANH || end->slopes))
            activate_block(product, end, first, last);
        first = last;
    }
}

static void multiply(const sgmc_product *product) {
    if (!multiply_sparse_a(product))
        run_product(product, &(ending){.activation = SGMC_IDENTITY});
}

static void forward(const sgmc_product *product, const float *bias, sgmc_activation activation,
                    float *slopes) {
    const ending end = {
        .bias = bias, .activation = activation, .slopes = activation == SGMC_SILU ? slopes : NULL};
    if (!multiply_sparse_b(product, bias, activation == SGMC_RELU ? 0 : -INFINITY, NULL))
        run_product(product, &end);
    else if (activation == SGMC_TANH || end.slopes)
        activate_block(product, &end, 0, product->m);
}

static void backward(const sgmc_product *product, sgmc_activation activation, const float *saved) {
    if (activation != SGMC_RELU || !multiply_sparse_b(product, NULL, 0, saved))
        run_product(product, &(ending){.activation = activation, .saved = saved});
}

static void transpose(size_t rows, size_t columns, const float *from, size_t from_row, float *to,
                      size_t to_row) {
    for (size_t i = 0; i < rows; i += 16)
        for (size_t j = 0; j < columns; j += 4) {
            transpose_tile(from + i * from_row + j, from_row, to + j * to_row + i, to_row);
            if (i + 8 < rows)
                transpose_tile(from + (i + 8) * from_row + j, from_row, to + j * to_row + i + 8,
                               to_row);
        }
}

static void sum_rows(size_t rows, size_t columns, const float *from, size_t from_row, float *sums) {
    size_t i = 0;
    for (; i + 4 <= rows; i += 4) {
        floats four[4] = {{0}};
        for (size_t j = 0; j < columns; j += LANES)
            for (size_t r = 0; r < 4; r++)
                four[r] += load(from + (i + r) * from_row + j);
        const quad totals = sum_lanes_of_four(four);
        memcpy(sums + i, &totals, sizeof totals);
    }
    for (; i < rows; i++) {
        floats sum = {0};
        for (size_t j = 0; j < columns; j += LANES)
            sum += load(from + i * from_row + j);
        sums[i] = sum_lanes(sum);
    }
}

const sgmc_layer_kernels SGMC_FOR_SET(sgmc_layers) = {
    .multiply = multiply,
    .forward = forward,
    .backward = backward,
    .transpose = transpose,
    .sum_rows = sum_rows,
};
