#include "posterior/tiling.h"

#include "core/memory.h"

enum {
    SHORT_STRIP = 64,
    STRIPS_PER_THREAD = 4,
    TILE_CELLS = 1 << 20, /* rows times draws that repay starting a thread */
    LONG_STRIP = 256,
    NETWORK_STRIP = 128,     /* the rows that a network keeps loaded from one draw to the next */
    CACHE_BYTES = 4 << 20,   /* a strip of this size is still in the cache when it is summarised */
    LARGE_DRAW = 64 << 10,   /* fetching a draw costs enough to call for long strips */
    READING_BYTES = 4 << 20, /* reads of this size run at the file's full speed */
};

static size_t clamp(size_t value, size_t low, size_t high) {
    return SGMC_MAX(SGMC_MIN(value, high), low);
}

sgmc_tiling sgmc_tiling_choose(sgmc_workload work, size_t budget) {
    if (work.dear) { /* half is for the outputs of a group of draws */
        const size_t rows = clamp(budget / 2 / work.row_bytes, 1, work.rows);
        return (sgmc_tiling){rows, rows, work.draws};
    }
    size_t strip = CACHE_BYTES / work.row_bytes / SHORT_STRIP * SHORT_STRIP;
    strip = work.draw_bytes >= LARGE_DRAW ? NETWORK_STRIP : clamp(strip, SHORT_STRIP, LONG_STRIP);
    strip = SGMC_MIN(strip, sgmc_round_up(work.rows / work.threads + 1, SHORT_STRIP));
    strip = clamp(SGMC_MIN(strip, budget / 4 / work.row_bytes), 1, work.rows);
    size_t strip_bytes = strip * work.row_bytes;

    /* Either all the draws or all the rows in memory means one reading; take the smaller. */
    size_t all_draws = work.draws * work.draw_bytes;
    if (work.resident ||
        (all_draws + strip_bytes <= budget && all_draws <= work.rows * work.row_bytes)) {
        size_t each = SGMC_MAX(STRIPS_PER_THREAD, TILE_CELLS / strip / work.draws);
        size_t room = (budget - (work.resident ? 0 : all_draws)) / strip_bytes;
        size_t strips = work.threads == 1 ? 1 : SGMC_MIN(each * work.threads, room);
        return (sgmc_tiling){strip, clamp(strips * strip, strip, sgmc_round_up(work.rows, strip)),
                             work.draws};
    }

    size_t block = sgmc_round_up(READING_BYTES / work.draw_bytes + 1, SGMC_DRAW_GROUP);
    block = clamp(SGMC_MIN(block, budget / 8 / work.draw_bytes), 1, work.draws);
    size_t left = budget - SGMC_MIN(budget, block * work.draw_bytes);
    size_t tile = clamp(left / strip_bytes * strip, strip, sgmc_round_up(work.rows, strip));
    return (sgmc_tiling){strip, tile, block};
}
