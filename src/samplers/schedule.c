#include "samplers/schedule.h"

#include <inttypes.h>
#include <math.h>

static const double most_steps = 1e15;

static uint64_t draws_per_cycle(const sgmc_schedule *s) {
    return (s->draws + s->cycles - 1) / s->cycles;
}

void sgmc_schedule_set_thin(sgmc_schedule *s, uint64_t thin) {
    s->thin = thin;
    s->length = (uint64_t)ceil((double)(draws_per_cycle(s) * thin) / s->share);
}

/* Spreads the draws over a budget. Only --epochs is a limit; a default budget stretches. */
static sgmc_status divide(sgmc_schedule *s, const sgmc_options *options, uint64_t budget,
                          sgmc_error *error) {
    uint64_t planned = budget / (s->warm_cycles + s->cycles) * s->cycles;
    s->cycles = SGMC_MIN(s->cycles, s->draws);
    uint64_t length = planned / s->cycles, room = (uint64_t)((double)length * s->share);
    if (options->epochs.given && room < draws_per_cycle(s)) {
        /* Default draws give way first, then the cycles, then the warm-up. */
        if (!options->draws.given)
            s->draws = room ? room * s->cycles : SGMC_MIN(s->draws, (budget + 1) / 2);
        if (s->draws > budget)
            return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                             "--epochs %g is %" PRIu64 " steps, too few for %" PRIu64
                             " draws; raise it, or lower --draws or --batch",
                             options->epochs.value, budget, s->draws);
        if (options->draws.given || !room) {
            s->warm_cycles = s->cycles = 1;
            s->share = 1;
            planned = length = room = SGMC_MAX(budget / 2, s->draws);
        }
    }
    sgmc_schedule_set_thin(s, SGMC_OR(options->thin, SGMC_MAX(room / draws_per_cycle(s), 1)));
    if (!options->thin.given && room >= draws_per_cycle(s) && s->kind == SGMC_SCHEDULE_CYCLICAL)
        s->length = length;
    s->warmup = budget - SGMC_MIN(planned, s->cycles * s->length);
    if (options->thin.given)
        s->warmup = budget - planned;
    s->thin_open = false;
    return SGMC_OK;
}

sgmc_status sgmc_schedule_plan(sgmc_schedule *s, const sgmc_options *options,
                               double steps_per_epoch, uint64_t budget, sgmc_error *error) {
    s->kind = options->schedule ? options->schedule : s->kind;
    if (s->kind != SGMC_SCHEDULE_CYCLICAL) {
        s->warm_cycles = s->cycles = 1;
        s->share = 1;
    }
    s->draws = SGMC_OR(options->draws, s->draws);
    s->first_temperature = SGMC_OR(options->temperature, 1);
    s->last_temperature = options->temperature.given ? options->temperature.last : 1;
    if (options->epochs.given)
        budget = (uint64_t)fmin(ceil(options->epochs.value * steps_per_epoch), 2 * most_steps);
    if (budget) {
        SGMC_TRY(divide(s, options, budget, error));
    } else {
        s->cycles = SGMC_MIN(s->cycles, s->draws);
        s->thin_open = s->thin_open && !options->thin.given;
        sgmc_schedule_set_thin(s, SGMC_OR(options->thin, s->thin));
    }
    s->warmup = SGMC_OR(options->warmup, s->warmup);
    if ((double)sgmc_schedule_total(s) > most_steps)
        return SGMC_FAIL(error, SGMC_BAD_OPTIONS,
                         "the run would take more than %g steps; lower --draws, --thin or --epochs",
                         most_steps);
    return SGMC_OK;
}

uint64_t sgmc_schedule_keep_step(const sgmc_schedule *s, uint64_t draw) {
    const uint64_t cycle = draw * s->cycles / s->draws;
    const uint64_t next_cycles_first = ((cycle + 1) * s->draws + s->cycles - 1) / s->cycles;
    return s->warmup + (cycle + 1) * s->length - (next_cycles_first - 1 - draw) * s->thin;
}

sgmc_moment sgmc_schedule_at(const sgmc_schedule *s, uint64_t step) {
    sgmc_moment at = {.factor = 1, .temperature = s->first_temperature};
    const bool warm = step < s->warmup;
    /* Warm-up's cycles are as even as whole steps allow. */
    const uint64_t ticks = warm ? step * s->warm_cycles : step - s->warmup;
    const uint64_t period = warm ? s->warmup : s->length;
    at.cycle = (warm ? 0 : s->warm_cycles) + ticks / period;
    at.phase = (double)(ticks % period) / (double)period;
    at.ends = ticks % period + (warm ? s->warm_cycles : 1) >= period;
    /* A lengthened run stays where the planned one ended. */
    const double progress = fmin((double)(step + 1) / (double)sgmc_schedule_total(s), 1);
    if (s->kind == SGMC_SCHEDULE_CYCLICAL)
        at.factor = s->floor + (1 - s->floor) * cos(M_PI_2 * at.phase);
    else if (s->kind == SGMC_SCHEDULE_POLYNOMIAL) /* Welling and Teh's, falling tenfold in all */
        at.factor = pow(1 + 64 * progress, -0.55);
    if (s->last_temperature != s->first_temperature)
        at.temperature *= pow(s->last_temperature / s->first_temperature, progress);
    return at;
}
