/* What chain.c, which moves a chain, shares with chain_mail.c, which sends what it has made. */
#ifndef SGMC_RUN_CHAIN_STATE_H
#define SGMC_RUN_CHAIN_STATE_H

#include "gradients/noise.h"
#include "run/chain.h"
#include "run/stein.h"

struct sgmc_chain {
    const sgmc_plan *plan;
    size_t index;
    sgmc_walker walker;
    sgmc_chain_report report;
    sgmc_stein stein;
    sgmc_noise *noise;
    uint64_t kept, keep_step;
    size_t pace; /* the moves after the first, from one look at the clock to the next */
    /* One box of records fills while the other is on its way. A checkpoint passes through both. */
    char *boxes[2];
    size_t filling, filled;
    bool sending;
    double last_message;
    /* The chain stands still from the call for a checkpoint until its report has been sent. */
    bool checkpointing, halted;
    size_t state_sent, results_sent; /* bytes, and messages */
};

static inline bool sgmc_chain_finished(const sgmc_chain *chain) {
    return chain->kept == chain->plan->header.draws;
}

static inline bool sgmc_chain_is_full(const sgmc_chain *chain) {
    return chain->filled == sgmc_records_per_message(&chain->plan->record);
}

#endif
