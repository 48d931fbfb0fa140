#include "core/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

struct sgmc_allocation {
    struct sgmc_allocation *older;
};

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

/* Applies `advice` to the whole pages inside the range. */
static void advise(char *start, size_t bytes, int advice) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *first = align_up(start, page);
    if (first + page <= start + bytes)
        madvise(first, (size_t)(start + bytes - first) / page * page, advice);
}

void *sgmc_pool_take(sgmc_pool *pool, size_t count, size_t size) {
    size_t bytes = 0;
    struct sgmc_allocation *allocation = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 4)
        allocation = calloc(1, sizeof *allocation + ALIGNMENT + bytes);
    if (!allocation) {
        pool->failed = true;
        return NULL;
    }
    allocation->older = pool->newest;
    pool->newest = allocation;
    char *start = align_up((char *)(allocation + 1), ALIGNMENT);
    if (bytes >= HUGE_PAGE)
        advise(start, bytes, MADV_HUGEPAGE);
    return start;
}

void *sgmc_pool_keep(sgmc_pool *pool, void *start, size_t bytes) {
    sgmc_kept *kept = SGMC_TAKE(pool, sgmc_kept, 1);
    if (kept) {
        *kept = (sgmc_kept){start, bytes, pool->kept};
        pool->kept = kept;
    }
    return start;
}

void *sgmc_pool_take_kept(sgmc_pool *pool, size_t count, size_t size) {
    return sgmc_pool_keep(pool, sgmc_pool_take(pool, count, size), count * size);
}

size_t sgmc_pool_kept_bytes(const sgmc_pool *pool) {
    size_t bytes = 0;
    for (const sgmc_kept *kept = pool->kept; kept; kept = kept->older)
        bytes += kept->bytes;
    return sgmc_round_up(bytes, sizeof(uint64_t));
}

/* Copies to `to` or, if that is null, from `from`. Returns the bytes that were not padding. */
static size_t copy_kept(const sgmc_kept *kept, size_t offset, size_t bytes, char *to,
                        const char *from) {
    size_t done = 0;
    for (; kept && done < bytes; kept = kept->older) {
        const size_t skipped = SGMC_MIN(offset, kept->bytes);
        const size_t count = SGMC_MIN(kept->bytes - skipped, bytes - done);
        if (to)
            memcpy(to + done, (char *)kept->start + skipped, count);
        else
            memcpy((char *)kept->start + skipped, from + done, count);
        offset -= skipped;
        done += count;
    }
    return done;
}

void sgmc_pool_save(const sgmc_pool *pool, size_t offset, size_t bytes, void *to) {
    const size_t done = copy_kept(pool->kept, offset, bytes, to, NULL);
    memset((char *)to + done, 0, bytes - done);
}

void sgmc_pool_restore(sgmc_pool *pool, size_t offset, size_t bytes, const void *from) {
    copy_kept(pool->kept, offset, bytes, NULL, from);
}

char *sgmc_pool_format(sgmc_pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sgmc_pool_take(pool, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void sgmc_pool_release(sgmc_pool *pool) {
    struct sgmc_allocation *allocation = pool->newest;
    *pool = (sgmc_pool){0};
    while (allocation) {
        struct sgmc_allocation *older = allocation->older;
        free(allocation);
        allocation = older;
    }
}

void sgmc_memory_discard(void *start, size_t bytes) {
    advise(start, bytes, MADV_DONTNEED);
}

void sgmc_memory_move(void *to, void *from, size_t bytes) {
    char *source = from;
    for (size_t done = 0; done < bytes;) {
        size_t piece = (size_t)(align_up(source + done + 1, HUGE_PAGE) - (source + done));
        piece = SGMC_MIN(piece, bytes - done);
        memcpy((char *)to + done, source + done, piece);
        sgmc_memory_discard(source + done, piece);
        done += piece;
    }
}
