/* Divides the table of rows by draws into pieces that fit a memory budget. */
#ifndef SGMC_POSTERIOR_TILING_H
#define SGMC_POSTERIOR_TILING_H

#include <stdbool.h>
#include <stddef.h>

/* Neighbouring draws of a row are stored together, a cache line at a time. */
enum { SGMC_DRAW_GROUP = 8 };

typedef struct {
    size_t rows, row_bytes; /* what a row holds until it has met every draw */
    size_t draws, draw_bytes;
    size_t threads; /* that take a strip each */
    bool resident;  /* every draw stays in memory, whatever the budget */
    bool dear; /* a draw costs much in each call, whatever the rows: strips are as long as fit */
} sgmc_workload;

/* Every size is at least 1. */
typedef struct {
    size_t strip; /* rows that the model predicts in one call */
    size_t tile;  /* rows in progress at once: a multiple of `strip` */
    size_t block; /* draws in memory at once; if not all, each tile reads the draws again */
} sgmc_tiling;

/* Exceeds `budget` bytes only where one row and one draw do. */
sgmc_tiling sgmc_tiling_choose(sgmc_workload work, size_t budget);

#endif
