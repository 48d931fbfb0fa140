/* What a chain tells the coordinator: a heading, and a body that the heading describes. */
#ifndef SGMC_RUN_MESSAGE_H
#define SGMC_RUN_MESSAGE_H

#include "store/contents.h"

typedef enum {
    SGMC_MESSAGE_DRAWS,  /* `number` records; with none, it only reports progress */
    SGMC_MESSAGE_ARRAY,  /* the array `which`, of index `number` */
    SGMC_MESSAGE_REPORT, /* an sgmc_chain_report: the chain's last message */
    SGMC_MESSAGE_QUIT,   /* no body: the sender has nothing more to send, finished or not */
} sgmc_message_kind;

typedef struct {
    sgmc_message_kind kind;
    sgmc_chain_array which;
    size_t chain, number, bytes;
    double fraction; /* of the chain's steps */
} sgmc_heading;

typedef struct {
    sgmc_heading heading;
    const void *body;
} sgmc_message;

/* Small draws travel together, in messages of up to this size. */
enum { SGMC_MESSAGE_BYTES = 1 << 17 };

static inline size_t sgmc_records_per_message(const sgmc_record_shape *record) {
    return SGMC_MAX(SGMC_MESSAGE_BYTES / record->size, 1);
}

#endif
