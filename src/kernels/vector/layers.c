#include "kernels/layers.h"
#include "core/memory.h"
#include "kernels/vector/vector.h"

/* A tile of sums fills most of the registers: 24 of AVX-512's 32, or 12 of 16. */
enum { TILE_ROWS = 6, TILE_VECTORS = LANES == 16 ? 4 : 2, TILE_COLUMNS = TILE_VECTORS * LANES };
/* Rows of `a` that stay in the second-level cache while every column of `b` passes them. */
enum { BLOCK_ROWS = 8 * TILE_ROWS };

/* What happens to a tile between the registers and memory. */
typedef struct {
    const float *bias;
    sgmc_activation activation;
    float *slopes;
    const float *saved; /* not null for the backward pass */
} ending;

INLINE floats activate(sgmc_activation activation, floats x, float *slope) {
    if (activation == SGMC_TANH)
        return 1.0F - 2.0F / (exponential(x + x) + 1.0F);
    floats gate = 1.0F / (1.0F + exponential(-x));
    store(slope, gate + x * gate * (1.0F - gate));
    return x * gate;
}

INLINE floats times_slope(sgmc_activation activation, floats x, floats saved) {
    if (activation == SGMC_RELU)
        return choose(saved > 0, x, splat(0));
    return x * (activation == SGMC_TANH ? 1.0F - saved * saved : saved);
}

/* `rows` and `vectors` are constants after inlining, so the sums live in registers. */
INLINE void run_tile(const sgmc_product *product, const ending *end, size_t i, size_t j, int rows,
                     int vectors) {
    const size_t a_row = product->a_row, a_step = product->a_step, b_row = product->b_row;
    const float *a = product->a + i * a_row, *b = product->b + j;
    floats sums[TILE_ROWS][TILE_VECTORS];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++)
            sums[r][v] = splat(end->bias ? end->bias[i + r] : 0);
#pragma GCC unroll 2
    for (size_t p = product->k; p > 0; p--, a += a_step, b += b_row) {
        floats column[TILE_VECTORS];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++)
            column[v] = load(b + (size_t)v * LANES);
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
            for (int v = 0; v < vectors; v++)
                sums[r][v] += a[r * a_row] * column[v];
    }
    const ending how = *end;
    const size_t c_row = product->c_row;
    float *c = product->c;
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++) {
            size_t at = (i + r) * c_row + j + (size_t)v * LANES;
            floats x = sums[r][v];
            if (how.saved)
                x = times_slope(how.activation, x, load(how.saved + at));
            else if (how.activation == SGMC_RELU)
                x = at_least(splat(0), x);
            store(c + at, x);
        }
}

INLINE void run_rows(const sgmc_product *product, const ending *end, size_t i, size_t j,
                     size_t rows, int vectors) {
    if (rows == 6)
        run_tile(product, end, i, j, 6, vectors);
    else if (rows == 5)
        run_tile(product, end, i, j, 5, vectors);
    else if (rows == 4)
        run_tile(product, end, i, j, 4, vectors);
    else if (rows == 3)
        run_tile(product, end, i, j, 3, vectors);
    else if (rows == 2)
        run_tile(product, end, i, j, 2, vectors);
    else
        run_tile(product, end, i, j, 1, vectors);
}

static __attribute__((noinline)) void run_any_tile(const sgmc_product *product, const ending *end,
                                                   size_t i, size_t j, size_t rows,
                                                   size_t vectors) {
    if (vectors == TILE_VECTORS)
        run_rows(product, end, i, j, rows, TILE_VECTORS);
    else if (TILE_VECTORS > 3 && vectors == 3)
        run_rows(product, end, i, j, rows, SGMC_MIN(3, TILE_VECTORS));
    else if (TILE_VECTORS > 2 && vectors == 2)
        run_rows(product, end, i, j, rows, 2);
    else
        run_rows(product, end, i, j, rows, 1);
}

/* The smooth activations need the registers for themselves, so they follow while in cache. */
static void activate_block(const sgmc_product *product, const ending *end, size_t first,
                           size_t last) {
    const size_t n = product->n;
    for (size_t i = first; i < last; i++) {
        float *row = product->c + i * product->c_row;
        if (end->activation == SGMC_TANH) {
            for (size_t j = 0; j < n; j += LANES)
                store(row + j, activate(SGMC_TANH, load(row + j), NULL));
        } else {
            float *slopes = end->slopes + i * product->c_row;
            for (size_t j = 0; j < n; j += LANES)
                store(row + j, activate(SGMC_SILU, load(row + j), slopes + j));
        }
    }
}

static void run_product(const sgmc_product *product, const ending *end) {
    const size_t panels = (product->n + TILE_COLUMNS - 1) / TILE_COLUMNS;
    for (size_t first = 0; first < product->m;) {
        size_t last = product->m - first < BLOCK_ROWS + TILE_ROWS ? product->m : first + BLOCK_ROWS;
        /* The last panel goes first: what it spills into the next row is then overwritten. */
        for (size_t turn = 0; turn < panels; turn++) {
            size_t j = (turn ? turn - 1 : panels - 1) * TILE_COLUMNS;
            size_t vectors = SGMC_MIN((product->n - j + LANES - 1) / LANES, TILE_VECTORS);
            for (size_t i = first, rows = 0; i < last; i += rows) {
                /* Two middling tiles keep the multipliers busier than a full and a thin one. */
                rows = last - i;
                if (rows > TILE_ROWS)
                    rows = rows < TILE_ROWS + 4 ? (rows + 1) / 2 : TILE_ROWS;
                run_any_tile(product, end, i, j, rows, vectors);
            }
        }
        if (!end->saved && (end->activation == SGMC_TANH || end->activation == SGMC_SILU))
            activate_block(product, end, first, last);
        first = last;
    }
}

static void multiply(const sgmc_product *product) {
    run_product(product, &(ending){.activation = SGMC_IDENTITY});
}

static void forward(const sgmc_product *product, const float *bias, sgmc_activation activation,
                    float *slopes) {
    run_product(product, &(ending){.bias = bias, .activation = activation, .slopes = slopes});
}

static void backward(const sgmc_product *product, sgmc_activation activation, const float *saved) {
    run_product(product, &(ending){.activation = activation, .saved = saved});
}

/* 8 rows by 4 columns. */
INLINE void transpose_tile(const float *from, size_t from_row, float *to, size_t to_row) {
#if defined(__AVX2__)
    __m256 x[4];
    for (size_t i = 0; i < 4; i++)
        x[i] = _mm256_loadu2_m128(from + (i + 4) * from_row, from + i * from_row);
    __m256 low01 = _mm256_unpacklo_ps(x[0], x[1]), high01 = _mm256_unpackhi_ps(x[0], x[1]);
    __m256 low23 = _mm256_unpacklo_ps(x[2], x[3]), high23 = _mm256_unpackhi_ps(x[2], x[3]);
    _mm256_storeu_ps(to, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(to + to_row, _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps(to + 2 * to_row, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(to + 3 * to_row, _mm256_shuffle_ps(high01, high23, 0xee));
#else
    float tile[8][4];
    for (size_t i = 0; i < 8; i++)
        memcpy(tile[i], from + i * from_row, sizeof tile[i]);
    for (size_t j = 0; j < 4; j++)
        for (size_t i = 0; i < 8; i++)
            to[j * to_row + i] = tile[i][j];
#endif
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
    for (size_t i = 0; i < rows; i++) {
        floats sum = load(from + i * from_row);
        for (size_t j = LANES; j < columns; j += LANES)
            sum += load(from + i * from_row + j);
        sums[i] = sum_lanes(sum);
    }
}

/* Centring is done in double, or a column of Unix times would lose its spread. The element types
 * are constants after inlining, and the compiler vectorises the inner loops. */
INLINE void gather_as(sgmc_element from_type, sgmc_element to_type, const sgmc_scaling *scaling,
                      size_t count, const size_t *rows, void *restrict to, size_t to_row) {
    const size_t width = scaling->width, bytes = width * from_type;
    const double *restrict center = scaling->center, *restrict factor = scaling->inverse_scale;
    const char *base = scaling->from;
    const size_t ahead = bytes > 512 ? 2 : 8;
    for (size_t i = 0; i < count; i++) {
        if (i + ahead < count && rows[i + ahead] != rows[i] + ahead)
            for (size_t byte = 0; byte < bytes + 63; byte += 64)
                __builtin_prefetch(base + rows[i + ahead] * bytes + SGMC_MIN(byte, bytes - 1));
        const void *restrict from = base + rows[i] * bytes;
        if (to_type == SGMC_DOUBLE) {
            for (size_t j = 0; j < width; j++)
                ((double *)to)[i * to_row + j] =
                    (sgmc_element_get(from_type, from, j) - center[j]) * factor[j];
        } else if (from_type == SGMC_BYTE && scaling->uniform) {
            const float slope = (float)factor[0], shift = (float)(center[0] * factor[0]);
            for (size_t j = 0; j < width; j++)
                ((float *)to)[i * to_row + j] = (float)((const uint8_t *)from)[j] * slope - shift;
        } else {
            for (size_t j = 0; j < width; j++)
                ((float *)to)[i * to_row + j] =
                    (float)((sgmc_element_get(from_type, from, j) - center[j]) * factor[j]);
        }
    }
}

INLINE void gather(sgmc_element to_type, const sgmc_scaling *scaling, size_t count,
                   const size_t *rows, void *to, size_t to_row) {
    if (scaling->width == 0)
        return;
    if (scaling->element == SGMC_BYTE)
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

const sgmc_layer_kernels SGMC_FOR_SET(sgmc_layers) = {
    .multiply = multiply,
    .forward = forward,
    .backward = backward,
    .transpose = transpose,
    .sum_rows = sum_rows,
    .gather_floats = gather_floats,
    .gather_doubles = gather_doubles,
};
