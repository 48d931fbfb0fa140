#include "kernels/dots.h"
#include "core/memory.h"
#include "kernels/vector/vector.h"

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

const sgmc_dot_kernels SGMC_FOR_SET(sgmc_dots) = {.add = add_dots};
