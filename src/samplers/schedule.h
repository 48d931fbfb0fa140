/* When a chain keeps its draws, and how its step size and temperature change on the way. */
#ifndef SGMC_SAMPLERS_SCHEDULE_H
#define SGMC_SAMPLERS_SCHEDULE_H

#include "core/options.h"

/* Warm-up is `warm_cycles` cycles. Then come `cycles` more, of `length` steps, each ending in its
 * part of the draws, `thin` apart. A schedule that is not cyclical has one of each. */
typedef struct {
    int kind; /* an SGMC_SCHEDULE_ value */
    uint64_t warm_cycles, cycles;
    double floor; /* the step at the end of a cycle, relative to its start */
    double share; /* of a cycle, in which draws are kept */
    uint64_t draws, warmup, thin, length;
    bool thin_open; /* the sampler is to call sgmc_schedule_set_thin when warm-up ends */
    double first_temperature, last_temperature;
} sgmc_schedule;

/* Completes a schedule that holds a sampler's defaults, as far as `draws`, from the options.
 * `budget` is the default number of steps; if 0, the schedule holds a default warm-up and thin. */
sgmc_status sgmc_schedule_plan(sgmc_schedule *schedule, const sgmc_options *options,
                               double steps_per_epoch, uint64_t budget, sgmc_error *error);

void sgmc_schedule_set_thin(sgmc_schedule *schedule, uint64_t thin);

static inline uint64_t sgmc_schedule_total(const sgmc_schedule *schedule) {
    return schedule->warmup + schedule->cycles * schedule->length;
}

/* The number of steps after which a draw is kept. */
uint64_t sgmc_schedule_keep_step(const sgmc_schedule *schedule, uint64_t draw);

typedef struct {
    uint64_t cycle; /* from 0, warm-up included */
    double phase;   /* from 0 to 1 through the cycle */
    bool ends;      /* this is the cycle's last step */
    double factor;  /* on the step size */
    double temperature;
} sgmc_moment;

sgmc_moment sgmc_schedule_at(const sgmc_schedule *schedule, uint64_t step);

#endif
