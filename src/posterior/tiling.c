#include "posterior/tiling.h"

#include "core/memory.h"

enum {
    SHORT_STRIP = 64,
    LONG_STRIP = 256,
    CACHE_BYTES = 4 << 20,   /* a strip of this size is still in the cache when it is summarised */
    LARGE_DRAW = 64 << 10,   /* fetching a draw costs enough to call for long strips */
    READING_BYTES = 4 << 20, /* reads of this size run at the file's full speed */
};

static size_t clamp(size_t value, size_t low, size_t high) {
    return SGMC_MAX(SGMC_MIN(value, high), low);
}

sgmc_tiling sgmc_tiling_choose(sgmc_workload work, size_t budget) {
    size_t strip = CACHE_BYTES / work.row_bytes / SHORT_STRIP * SHORT_STRIP;
    strip = work.draw_bytes >= LARGE_DRAW ? LONG_STRIP : clamp(strip, SHORT_STRIP, LONG_STRIP);
    strip = clamp(SGMC_MIN(strip, budget / 4 / work.row_bytes), 1, work.rows);
    size_t strip_bytes = strip * work.row_bytes;

    /* Either all the draws or all the rows in memory means one reading; take the smaller. */
    size_t all_draws = work.draws * work.draw_bytes;
    if (all_draws + strip_bytes <= budget && all_draws <= work.rows * work.row_bytes)
        return (sgmc_tiling){strip, strip, work.draws};

    size_t block = sgmc_round_up(READING_BYTES / work.draw_bytes + 1, SGMC_DRAW_GROUP);
    block = clamp(SGMC_MIN(block, budget / 8 / work.draw_bytes), 1, work.draws);
    size_t left = budget - SGMC_MIN(budget, block * work.draw_bytes);
    size_t tile = clamp(left / strip_bytes * strip, strip, sgmc_round_up(work.rows, strip));
    return (sgmc_tiling){strip, tile, block};
}
