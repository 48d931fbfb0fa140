/* Pools of allocations that are freed together. */
#ifndef SGMC_CORE_MEMORY_H
#define SGMC_CORE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Zero-initialise to start. `failed` stays set after any refusal, so a run of allocations needs
 * one check, before any of them is used. */
typedef struct {
    struct sgmc_allocation *newest;
    struct sgmc_kept *kept; /* see sgmc_pool_keep; the newest first */
    bool failed;
} sgmc_pool;

/* Zeroed memory for `count` items (which may be 0), aligned to 64 bytes, or null. Large requests
 * are mapped on huge pages where the system has them, and cost nothing until touched. */
void *sgmc_pool_take(sgmc_pool *pool, size_t count, size_t size);
#define SGMC_TAKE(pool, type, count) ((type *)sgmc_pool_take(pool, count, sizeof(type)))

/* Memory that a checkpoint saves and restores. It holds no pointers. */
typedef struct sgmc_kept {
    void *start;
    size_t bytes;
    struct sgmc_kept *older;
} sgmc_kept;

/* Marks memory as kept, and returns `start`, which may be null if the pool has failed. Between
 * steps, a chain's future must depend on nothing that changes but what its pool keeps. */
void *sgmc_pool_keep(sgmc_pool *pool, void *start, size_t bytes);
void *sgmc_pool_take_kept(sgmc_pool *pool, size_t count, size_t size);
#define SGMC_KEEP(pool, variable) sgmc_pool_keep(pool, &(variable), sizeof(variable))
#define SGMC_TAKE_KEPT(pool, type, count) ((type *)sgmc_pool_take_kept(pool, count, sizeof(type)))

/* All that the pool keeps, as one run of bytes, padded to a multiple of 8; and copies of part of it
 * out and back in. */
size_t sgmc_pool_kept_bytes(const sgmc_pool *pool);
void sgmc_pool_save(const sgmc_pool *pool, size_t offset, size_t bytes, void *to);
void sgmc_pool_restore(sgmc_pool *pool, size_t offset, size_t bytes, const void *from);

/* A formatted string that the pool owns, or null. */
char *sgmc_pool_format(sgmc_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Frees everything. The pool may lie in memory that it owns. */
void sgmc_pool_release(sgmc_pool *pool);

/* Hands the pages back to the system. The memory stays allocated, with undefined contents. */
void sgmc_memory_discard(void *start, size_t bytes);

/* Copies `bytes` and hands the source's pages back to the system on the way, so that moving a
 * large array never needs room for two. The source stays allocated, with undefined contents. */
void sgmc_memory_move(void *to, void *from, size_t bytes);

/* Where an array's address is kept, and its size: enough to move it. `slot` points to a pointer. */
typedef struct {
    void *slot;
    size_t bytes;
} sgmc_movable;

#define SGMC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SGMC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SGMC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t sgmc_round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

#endif
