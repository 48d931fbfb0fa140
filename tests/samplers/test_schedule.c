/* Schedules under random options: draws in order, within the budget, and the step's shape. */
#include "samplers/schedule.h"
#include "support/posed.h"

static sgmc_schedule defaults(void) {
    const bool brief = random_size(0, 1);
    return (sgmc_schedule){SGMC_SCHEDULE_CYCLICAL,
                           brief ? 1 : 2,
                           brief ? 3 : 6,
                           .floor = 0.1,
                           .share = brief ? 0.1 : 0.5,
                           .draws = random_size(1, 100),
                           .warmup = 400,
                           .thin = 3};
}

static sgmc_whole perhaps(size_t low, size_t high) {
    return (sgmc_whole){random_size(0, 1), random_size(low, high)};
}

static void check_draws(const sgmc_schedule *s, const sgmc_options *options) {
    assert_that(s->draws > 0 && s->draws == SGMC_OR(options->draws, s->draws));
    assert_that(s->thin > 0 && s->thin == SGMC_OR(options->thin, s->thin));
    assert_that(s->warmup == SGMC_OR(options->warmup, s->warmup));
    uint64_t last = s->warmup;
    for (uint64_t draw = 0; draw < s->draws; draw++) {
        const uint64_t step = sgmc_schedule_keep_step(s, draw);
        assert_that(step >= last + s->thin);
        assert_that(s->kind == SGMC_SCHEDULE_CYCLICAL || step == last + s->thin);
        assert_that(sgmc_schedule_at(s, step - 1).phase >= 1 - s->share - 1e-9);
        last = step;
    }
    assert_that(last == sgmc_schedule_total(s) && sgmc_schedule_at(s, last - 1).ends);
}

START_TEST(draws_are_in_order_and_within_the_budget) {
    size_t planned = 0;
    for (int trial = 0; trial < 5000; trial++) {
        sgmc_options options = {.schedule = (int)random_size(0, 3), .draws = perhaps(1, 200)};
        if (trial % 2) {
            options.epochs = (sgmc_real){true, exp(random_between(-2, 8)), 0};
        } else {
            options.warmup = perhaps(0, 20);
            options.thin = perhaps(1, 20);
        }
        sgmc_schedule s = defaults();
        sgmc_error error;
        if (sgmc_schedule_plan(&s, &options, 7.5, random_size(0, 1) ? random_size(1, 9000) : 0,
                               &error) != SGMC_OK) {
            assert_that(options.epochs.given && (options.draws.given || options.epochs.value < 6));
            continue;
        }
        planned += options.epochs.given;
        check_draws(&s, &options);
        if (options.epochs.given)
            assert_that(sgmc_schedule_total(&s) == (uint64_t)ceil(7.5 * options.epochs.value));
    }
    ck_assert_uint_gt(planned, 1000);
}

START_TEST(steps_fall_within_a_cycle_and_temperatures_over_the_run) {
    sgmc_schedule s = defaults();
    sgmc_error error;
    const sgmc_options *options =
        read_options("schedule=%s temperature=8:0.5", sgmc_schedule_names[_i - 1]);
    assert_ok(sgmc_schedule_plan(&s, options, 1, 8000, &error));
    sgmc_moment last = sgmc_schedule_at(&s, 0);
    assert_near(last.factor, 1, 0.01);
    assert_near(last.temperature, 8, 0.01);
    for (uint64_t step = 1; step < sgmc_schedule_total(&s); step++) {
        const sgmc_moment now = sgmc_schedule_at(&s, step);
        assert_that(now.cycle == last.cycle + last.ends && now.temperature < last.temperature);
        if (_i == SGMC_SCHEDULE_CYCLICAL && last.ends)
            assert_that(now.factor > 0.999 && last.factor < 0.11);
        else
            assert_that(_i == SGMC_SCHEDULE_CONSTANT ? now.factor == 1 : now.factor < last.factor);
        last = now;
    }
    assert_near(last.factor, _i == SGMC_SCHEDULE_CONSTANT ? 1 : 0.1, 0.01);
    assert_near(last.temperature, 0.5, 1e-12);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, draws_are_in_order_and_within_the_budget);
    tcase_add_loop_test(tests, steps_fall_within_a_cycle_and_temperatures_over_the_run,
                        SGMC_SCHEDULE_CONSTANT, SGMC_SCHEDULE_CYCLICAL + 1);
}
