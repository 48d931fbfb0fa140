/* Keeps the ranks of a chain in step. The first of a crew alone reads the clock, talks to the
 * coordinator and decides when to stop; the others make the moves that it orders, and no more. */
#ifndef SGMC_RUN_ORDERS_H
#define SGMC_RUN_ORDERS_H

#include "core/error.h"
#include "core/peers.h"

typedef struct {
    size_t chain;  /* its index in the run */
    size_t moves;  /* the most steps and draws to make; 0 dismisses the crew */
    size_t filled; /* the draws in the first rank's box, where there is room for only so many */
} sgmc_order;

/* A rank's end of the line to its crew. */
typedef struct {
    sgmc_peers *peers; /* null without a crew, and then orders cost nothing */
    double outcome;    /* of the last order: a number that must be the same on every rank */
    bool stop;         /* some rank has been asked to; passing an order tells the others */
} sgmc_orders;

/* The first rank gives `order`, and the others get it. Fails on all of them, and for good, if their
 * outcomes differ. */
sgmc_status sgmc_orders_pass(sgmc_orders *orders, sgmc_order *order, sgmc_error *error);

#endif
