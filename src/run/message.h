/* What a chain tells the coordinator: a heading, and a body that the heading describes. */
#ifndef SGMC_RUN_MESSAGE_H
#define SGMC_RUN_MESSAGE_H

#include "store/contents.h"

/* A checkpoint is the chain's state, then its arrays, then its report. */
typedef enum {
    SGMC_MESSAGE_DRAWS,  /* `number` records; with none, it only reports progress */
    SGMC_MESSAGE_STATE,  /* the next piece of it */
    SGMC_MESSAGE_ARRAY,  /* the array `which`, of index `number` */
    SGMC_MESSAGE_REPORT, /* an sgmc_chain_report; `number` is 1 if the chain has finished */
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

/* A heading, then its body in pieces that fit MPI's int; the coordinator's word to stop; and a
 * piece of a checkpoint on its way back to a chain. */
enum { SGMC_TAG_HEADING, SGMC_TAG_BODY, SGMC_TAG_STOP, SGMC_TAG_STATE };
enum { SGMC_PIECE_BYTES = 1 << 30 };

/* Small draws travel together, in a box of up to this size. */
enum { SGMC_MESSAGE_BYTES = 1 << 17 };

static inline size_t sgmc_records_per_message(const sgmc_record_shape *record) {
    return SGMC_MAX(SGMC_MESSAGE_BYTES / record->size, 1);
}

static inline size_t sgmc_box_bytes(const sgmc_record_shape *record) {
    return sgmc_records_per_message(record) * record->size;
}

/* The largest body: two boxes, which hold any array of a draw's length, or Stein's identities. */
static inline size_t sgmc_message_room(const sgmc_run_header *header) {
    const sgmc_record_shape record = sgmc_record_shape_of(header);
    return SGMC_MAX(2 * sgmc_box_bytes(&record),
                    SGMC_STEIN_COUNT * header->direction_count * sizeof(double));
}

#endif
