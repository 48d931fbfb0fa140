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

/* Adds the sum of the lanes of x[j] to sums[j], for the first `count` of the four. */
INLINE void add_lane_sums(const doubles x[4], size_t count, double *sums) {
    typedef double pair __attribute__((vector_size(16)));
    pair folded[4];
    for (int j = 0; j < 4; j++) {
        pair parts[DOUBLE_LANES / 2];
        memcpy(parts, &x[j], sizeof parts);
        for (int i = 1; i < DOUBLE_LANES / 2; i++)
            parts[0] += parts[i];
        folded[j] = parts[0];
    }
    for (size_t j = 0; j < 4; j += 2) {
        const pair both =
            (pair){folded[j][0], folded[j + 1][0]} + (pair){folded[j][1], folded[j + 1][1]};
        if (j + 2 <= count) {
            pair old;
            memcpy(&old, sums + j, sizeof old);
            old += both;
            memcpy(sums + j, &old, sizeof old);
        } else if (j < count) {
            sums[j] += both[0];
        }
    }
}

enum { DOT_ROWS = 3 };

INLINE void add_dot_terms(const double *a, size_t a_row, int rows, const double *const b[4],
                          size_t p, size_t lanes, doubles sums[DOT_ROWS][4]) {
    doubles left[DOT_ROWS];
#pragma GCC unroll 3
    for (int r = 0; r < rows; r++)
        left[r] = (doubles)load_first((const float *)(a + r * a_row + p), 2 * lanes);
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++) {
        const doubles right = (doubles)load_first((const float *)(b[j] + p), 2 * lanes);
#pragma GCC unroll 3
        for (int r = 0; r < rows; r++)
            sums[r][j] += left[r] * right;
    }
}

/* `rows` rows of `a`, a constant after inlining, against four rows of `b` at a time. */
INLINE void add_dot_rows(const sgmc_dots *given, size_t first, int rows) {
    const sgmc_dots at = *given;
    const double *a = at.a + first * at.a_row;
    for (size_t j = 0; j < at.n; j += 4) {
        const double *b[4];
        for (size_t i = 0; i < 4; i++)
            b[i] = at.b + SGMC_MIN(j + i, at.n - 1) * at.b_row;
        doubles sums[DOT_ROWS][4] = {{{0}}};
        size_t p = 0;
        for (; p + DOUBLE_LANES <= at.k; p += DOUBLE_LANES)
            add_dot_terms(a, at.a_row, rows, b, p, DOUBLE_LANES, sums);
        if (p < at.k)
            add_dot_terms(a, at.a_row, rows, b, p, at.k - p, sums);
#pragma GCC unroll 3
        for (int r = 0; r < rows; r++)
            add_lane_sums(sums[r], at.n - j, at.c + (first + r) * at.c_row + j);
    }
}

static void add_dots(const sgmc_dots *dots) {
    size_t i = 0;
    for (; i + DOT_ROWS <= dots->m; i += DOT_ROWS)
        add_dot_rows(dots, i, DOT_ROWS);
    for (; i < dots->m; i++)
        add_dot_rows(dots, i, 1);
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

typedef double four_doubles __attribute__((vector_size(32)));

/* Centring is done in double, or a column of Unix times would lose its spread. */
INLINE void scale_four(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *scaling,
                       const char *from, char *to, size_t j) {
    four_doubles x, center, factor;
    memcpy(&center, scaling->center + j, sizeof center);
    memcpy(&factor, scaling->inverse_scale + j, sizeof factor);
    for (int i = 0; i < 4; i++)
        x[i] = sgmc_element_get(from_type, from, j + i);
    x = (x - center) * factor;
    const quad narrow = __builtin_convertvector(x, quad);
    memcpy(to + j * to_type, to_type == SGMC_DOUBLE ? (const void *)&x : &narrow,
           4 * (size_t)to_type);
}

/* The element types are constants after inlining. */
INLINE void scale_row(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *scaling,
                      const char *restrict from, char *restrict to) {
    const size_t width = scaling->width;
    if (width >= 4) {
        for (size_t j = 0; j + 4 < width; j += 4)
            scale_four(from_type, to_type, scaling, from, to, j);
        scale_four(from_type, to_type, scaling, from, to, width - 4);
    } else {
        for (size_t j = 0; j < width; j++) {
            double x = (sgmc_element_get(from_type, from, j) - scaling->center[j]) *
                       scaling->inverse_scale[j];
            if (to_type == SGMC_DOUBLE)
                ((double *)to)[j] = x;
            else
                ((float *)to)[j] = (float)x;
        }
    }
}

INLINE void prefetch(const char *start, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte += 64)
        __builtin_prefetch(start + byte);
    __builtin_prefetch(start + bytes - 1);
}

/* Bytes lose nothing in float, which is several times quicker. */
static void gather_pixels(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row) {
    enum { COLUMNS = 1024, AHEAD = 8 };
    float center[COLUMNS], factor[COLUMNS];
    for (size_t first = 0; first < scaling->width; first += COLUMNS) {
        const size_t width = SGMC_MIN(scaling->width - first, COLUMNS);
        const char *base = (const char *)scaling->from + first;
        for (size_t j = 0; j < width; j++) {
            center[j] = (float)scaling->center[first + j];
            factor[j] = (float)scaling->inverse_scale[first + j];
        }
        for (size_t i = 0; i < count; i++) {
            const uint8_t *restrict from = (const uint8_t *)base + rows[i] * scaling->width;
            float *restrict row = to + i * to_row + first;
            if (i + AHEAD < count)
                prefetch(base + rows[i + AHEAD] * scaling->width, width);
            for (size_t j = 0; j < width; j++)
                row[j] = ((float)from[j] - center[j]) * factor[j];
        }
    }
}

INLINE void gather_as(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *given,
                      size_t count, const size_t *rows, char *to, size_t to_row) {
    const sgmc_scaling scaling = *given;
    const size_t bytes = scaling.width * from_type, ahead = bytes > 512 ? 2 : 16;
    const char *base = scaling.from;
    for (size_t i = 0; i < count + ahead; i++) {
        if (i < count && (i == 0 || rows[i] != rows[i - 1] + 1))
            prefetch(base + rows[i] * bytes, bytes);
        if (i >= ahead)
            scale_row(from_type, to_type, &scaling, base + rows[i - ahead] * bytes,
                      to + (i - ahead) * to_row * to_type);
    }
}

INLINE void gather(sgmc_element to_type, const sgmc_scaling *scaling, size_t count,
                   const size_t *rows, void *to, size_t to_row) {
    if (scaling->width == 0)
        return;
    if (scaling->element == SGMC_BYTE && to_type == SGMC_FLOAT)
        gather_pixels(scaling, count, rows, to, to_row);
    else if (scaling->element == SGMC_BYTE)
        gather_as(SGMC_BYTE, to_type, scaling, count, rows, to, to_row);
    else if (scaling->element == SGMC_FLOAT)
        gather_as(SGMC_FLOAT, to_type, scaling, count, rows, to, to_row);
    else
        gather_as(SGMC_DOUBLE, to_type, scaling, count, rows, to, to_row);
}

static void gather_floats(const sgmc_scaling *scaling, size_t count, const size_t *rows, float *to,
                          size_t to_row) {
    gather(SGMC_FLOAT, scaling, count, rows, to, to_row);
}

static void gather_doubles(const sgmc_scaling *scaling, size_t count, const size_t *rows,
                           double *to, size_t to_row) {
    gather(SGMC_DOUBLE, scaling, count, rows, to, to_row);
}

/* x plus a hash of (other, key), modulo size. The hash has 23 bits, so its product stays below. */
INLINE ints turn(ints x, ints other, uint32_t key, int32_t size) {
    words hash = ((words)other ^ key) * 0x9e3779b1U;
    hash = (hash ^ (hash >> 15)) * 0x85ebca6bU;
    const floats share = __builtin_convertvector((ints)(hash >> 9), floats) * 0x1p-23F;
    x += __builtin_convertvector(share * (float)size, ints) - size;
    return x + ((x < 0) & size);
}

static void permute(const sgmc_grid *grid, int32_t line, int32_t column, int32_t *lines,
                    int32_t *columns) {
    enum { VECTORS = SGMC_PERMUTED / LANES };
    ints y[VECTORS], x[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        y[v] = line + (ints){0};
        x[v] = column + v * LANES + lane_numbers();
    }
    for (int i = 0; i < SGMC_GRID_KEYS; i += 2) {
        for (int v = 0; v < VECTORS; v++)
            y[v] = turn(y[v], x[v], grid->keys[i], grid->height);
        for (int v = 0; v < VECTORS; v++)
            x[v] = turn(x[v], y[v], grid->keys[i + 1], grid->width);
    }
    memcpy(lines, y, sizeof y);
    memcpy(columns, x, sizeof x);
}

const sgmc_layer_kernels SGMC_FOR_SET(sgmc_layers) = {
    .add_dots = add_dots,
    .multiply = multiply,
    .forward = forward,
    .backward = backward,
    .transpose = transpose,
    .sum_rows = sum_rows,
    .permute = permute,
    .gather_floats = gather_floats,
    .gather_doubles = gather_doubles,
};
