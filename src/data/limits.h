/* The sizes past which data is refused. docs/data.md lists them. */
#ifndef SGMC_DATA_LIMITS_H
#define SGMC_DATA_LIMITS_H

enum {
    SGMC_MAX_COLUMNS = 1 << 20,
    SGMC_MAX_LEVELS = 1000000, /* in one column */
    SGMC_MAX_LINE_BYTES = 64 << 20,
};

#endif
