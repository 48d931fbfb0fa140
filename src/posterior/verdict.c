#include "posterior/verdict.h"

#include "core/normal.h"
#include "models/predictor.h"
#include "posterior/culprits.h"
#include "posterior/ordering.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Every claim. */
#define FEWEST_DRAWS 10 /* in a chain, to say anything of mixing */
#define MOST_DIVERGENT 0.01
#define FALSE_ALARM 0.001 /* the chance that one check of a good run passes its standard errors */
#define BATCH_FREEDOM 15  /* degrees of freedom granted to one chain's standard error */

/* Parameters that should mix. */
#define MOST_R_HAT 1.01
#define LEAST_CHAIN_ESS 100.0
#define LEAST_TOTAL_ESS 400.0 /* enough, however many chains share it */

/* A network's probe predictions, which PROBE_SHARE of the rows must meet. */
#define PROBE_SHARE 0.9
#define PROBE_MOST_R_HAT 1.5
#define PROBE_LEAST_CHAIN_ESS 2.0
/* With many rows, chains settle in modes whose predictions differ by more than each wavers. That is
 * harmless while their spread is below this share of the noise: it adds 5% to the sd. */
#define PROBE_SLIGHT (1.0 / 3)

/* A measurement should be `target`. It is a problem when it lies outside `low` to `high`, and is
 * also too many standard errors from the target. */
typedef struct {
    double target, low, high;
} band;

static const band STEIN_GRADIENT = {0, -0.15, 0.15}, STEIN_SPREAD = {1, 0.88, 1.12};
static const band POSTERIOR_TEMPERATURE = {1, 0.88, 1.12};
static const band NETWORK_KINETIC = {1, 0.7, 1.3}, NETWORK_CONFIGURATIONAL = {1, -INFINITY, 1.5};
static const band EXPLORATION_KINETIC = {1, -INFINITY, 5};

#define TRY_SMALLER_STEP "try a smaller --step-size or a larger --batch, or let the run choose them"
#define TRY_LONGER "try a longer run (--warmup, --thin or --epochs)"

enum { MOST_REMARKS = 16 };

typedef struct {
    const sgmc_evidence *evidence;
    sgmc_pool *pool;
    sgmc_summary *summary;
    double probe_sd; /* that PROBE_SHARE of the rows stay below */
} court;

static void add_line(sgmc_remarks *remarks, const char *line) {
    if (remarks->count < MOST_REMARKS)
        remarks->lines[remarks->count++] = line;
}

#define PROBLEM(judge, ...)                                                                        \
    add_line(&(judge)->summary->problems, sgmc_pool_format((judge)->pool, __VA_ARGS__))
#define NOTE(judge, ...)                                                                           \
    add_line(&(judge)->summary->notes, sgmc_pool_format((judge)->pool, __VA_ARGS__))

static void accuse(court *judge, sgmc_culprits *culprits, const char *charge, const char *advice) {
    if (culprits->count)
        PROBLEM(judge, "%s %s; %s", charge, sgmc_culprits_phrase(culprits), advice);
}

static void check_finite(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    sgmc_culprits culprits = {0};
    for (size_t i = 0; i < evidence->parameter_count; i++) {
        const sgmc_diagnosis *found = &evidence->parameters[i];
        if (found->non_finite)
            sgmc_culprits_add(&culprits, 0, found->estimate.name, "chain %zu", found->non_finite);
    }
    for (size_t i = 0; i < evidence->header->probe_count; i++) {
        if (evidence->probes[i].non_finite) {
            sgmc_culprits_add(&culprits, 1, "the predictions", "chain %zu",
                              evidence->probes[i].non_finite);
            break;
        }
    }
    accuse(judge, &culprits, "some draws are not finite in",
           "try a smaller --step-size or --learning-rate");
}

static void check_movement(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    sgmc_culprits culprits = {0};
    /* A derived quantity may well be constant. */
    const size_t sampled =
        sgmc_model_count_sampled(evidence->header->model, &evidence->header->layout);
    for (size_t i = 0; !evidence->network && i < SGMC_MIN(sampled, evidence->parameter_count);
         i++) {
        const sgmc_diagnosis *found = &evidence->parameters[i];
        if (found->constant)
            sgmc_culprits_add(&culprits, 0, found->estimate.name, "chain %zu", found->constant);
    }
    if (evidence->still_chain)
        sgmc_culprits_add(&culprits, 0, "the network", "chain %zu", evidence->still_chain);
    accuse(judge, &culprits, "a chain is constant in",
           "its steps are too small or all rejected: try another --step-size, or leave it out");
}

static void check_parameter_mixing(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    double least_ess = fmin(LEAST_CHAIN_ESS * (double)evidence->header->chains, LEAST_TOTAL_ESS);
    sgmc_culprits apart = {0}, slow = {0};
    for (size_t i = 0; i < evidence->parameter_count; i++) {
        const sgmc_diagnosis *found = &evidence->parameters[i];
        const sgmc_estimate *estimate = &found->estimate;
        double ess = fmin(estimate->ess_bulk, estimate->ess_tail);
        if (found->constant)
            continue;
        if (found->split_r_hat > MOST_R_HAT)
            sgmc_culprits_add(&apart, found->split_r_hat, estimate->name, "%.3f",
                              found->split_r_hat);
        if (ess < least_ess)
            sgmc_culprits_add(&slow, -ess, estimate->name, "%s %.0f",
                              ess == estimate->ess_bulk ? "bulk" : "tail", floor(ess));
    }
    if (apart.count)
        PROBLEM(judge, "the chains have not mixed: R-hat is above %g for %s; " TRY_LONGER,
                MOST_R_HAT, sgmc_culprits_phrase(&apart));
    if (slow.count)
        PROBLEM(judge,
                "the effective sample size is below %g for %s; try more --draws or a larger "
                "--thin",
                least_ess, sgmc_culprits_phrase(&slow));
}

/* A quantile of the finite values, which it moves to the front. */
static double quantile_of(double *values, size_t count, double probability, sgmc_pool *pool) {
    size_t finite = 0;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            continue;
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
        values[finite++] = values[i];
    }
    sgmc_ranked *sorted = SGMC_TAKE(pool, sgmc_ranked, 2 * finite);
    if (!finite || !sorted)
        return NAN;
    sgmc_ordering_sort(values, finite, low, high, sorted, sorted + finite);
    return sgmc_ordering_quantile(sorted, finite, probability);
}

static void measure_probes(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    size_t count = evidence->header->probe_count;
    double *values = SGMC_TAKE(judge->pool, double, 3 * count);
    if (!values)
        return;
    for (size_t i = 0; i < count; i++) {
        values[i] = evidence->probes[i].split_r_hat;
        values[count + i] = evidence->probes[i].estimate.ess_bulk;
        values[2 * count + i] = evidence->probes[i].estimate.sd;
    }
    judge->probe_sd = quantile_of(values + 2 * count, count, PROBE_SHARE, judge->pool);
    judge->summary->probe_r_hat = quantile_of(values, count, PROBE_SHARE, judge->pool);
    judge->summary->probe_ess = quantile_of(values + count, count, 1 - PROBE_SHARE, judge->pool);
}

/* The default recipe's steps adapt, so it cannot merely be too slow to spread,
 * and they bias position times gradient, so its kinetic temperature is the one to go by. */
static bool is_default_recipe(const court *judge) {
    return !strcmp(judge->evidence->header->sampler, "auto") &&
           !isnan(judge->evidence->kinetic[0].value);
}

static void check_probe_mixing(court *judge) {
    const sgmc_summary *summary = judge->summary;
    double least_ess = PROBE_LEAST_CHAIN_ESS * (double)judge->evidence->header->chains;
    double percent = 100 * (1 - PROBE_SHARE);
    double share = judge->probe_sd / judge->evidence->probe_noise;
    if (is_default_recipe(judge) && share < PROBE_SLIGHT) {
        if (summary->probe_r_hat > PROBE_MOST_R_HAT)
            NOTE(judge,
                 "the chains sit in different modes, but their predictions differ little: by %.2f "
                 "of the noise's sd, or less, on %.0f%% of the probe rows",
                 share, 100 - percent);
        return;
    }
    if (summary->probe_r_hat > PROBE_MOST_R_HAT)
        PROBLEM(judge,
                "the chains' predictions disagree: R-hat is %.2f or more on %.0f%% of the probe "
                "rows (the limit is %g); " TRY_LONGER,
                summary->probe_r_hat, percent, PROBE_MOST_R_HAT);
    if (summary->probe_ess < least_ess)
        PROBLEM(judge,
                "the predictions change slowly: the effective sample size is %.1f or less on "
                "%.0f%% of the probe rows (the limit is %g); " TRY_LONGER,
                summary->probe_ess, percent, least_ess);
}

/* The standard errors that the worst of `count` sound measurements stays within: a Bonferroni
 * bound, widened towards Student's t because the errors are estimates too. */
static double allowed_errors(size_t count, size_t chains) {
    double z = -sgmc_normal_quantile(FALSE_ALARM / 2 / (double)count);
    return z * (1 + (z * z + 1) / (4 * BATCH_FREEDOM * (double)chains));
}

static void test_measurement(sgmc_culprits *culprits, const char *name, sgmc_measurement found,
                             band limits, double errors) {
    double gap = fabs(found.value - limits.target);
    if ((found.value < limits.low || found.value > limits.high) && gap > errors * found.error)
        sgmc_culprits_add(culprits, gap, name, "%.3g", found.value);
}

static void check_temperature(court *judge, const char *kind, const sgmc_measurement *ratios,
                              band limits) {
    const sgmc_run_header *header = judge->evidence->header;
    double errors = allowed_errors(header->parts.length + 1, header->chains);
    sgmc_culprits hot = {0}, cold = {0};
    for (size_t i = 0; i < header->parts.length; i++)
        test_measurement(ratios[i].value > 1 ? &hot : &cold, judge->evidence->parts[i], ratios[i],
                         limits, errors);
    if (hot.count)
        PROBLEM(judge,
                "the chains are too hot: the %s temperature, which should be 1 relative to the one "
                "asked for, is high in %s; " TRY_SMALLER_STEP,
                kind, sgmc_culprits_phrase(&hot));
    if (cold.count)
        PROBLEM(judge,
                "the chains are too cold: the %s temperature, which should be 1 relative to the "
                "one asked for, is low in %s; they may not have spread out yet: " TRY_LONGER,
                kind, sgmc_culprits_phrase(&cold));
}

static sgmc_measurement average(const sgmc_measurement *directions, size_t count) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += directions[i].value;
        squares += directions[i].error * directions[i].error;
    }
    return (sgmc_measurement){sum / (double)count, sqrt(squares) / (double)count};
}

static void check_identity(court *judge, const sgmc_measurement *directions, band limits,
                           const char *charge, const char *advice) {
    size_t count = judge->evidence->header->direction_count;
    double errors = allowed_errors(count + 1, judge->evidence->stein_chains);
    sgmc_culprits culprits = {0};
    /* A bias that all directions share says more than a list of them. */
    if (count > 1)
        test_measurement(&culprits, "the mean over directions", average(directions, count), limits,
                         errors);
    bool shared = culprits.count > 0;
    for (size_t i = 0; !shared && i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "direction %zu", i + 1);
        test_measurement(&culprits, name, directions[i], limits, errors);
    }
    accuse(judge, &culprits, charge, advice);
}

static void measure_stein(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    sgmc_summary *summary = judge->summary;
    summary->stein_spread = average(evidence->spread, evidence->header->direction_count).value;
    for (size_t i = 0; i < evidence->header->direction_count; i++)
        summary->stein_gradient = fmax(summary->stein_gradient, fabs(evidence->gradient[i].value));
}

static void check_stein(court *judge) {
    check_identity(judge, judge->evidence->gradient, STEIN_GRADIENT,
                   "the draws are off centre: by Stein's identity the error of their mean, in "
                   "posterior sds, is large in",
                   "try a longer --warmup or a smaller --step-size");
    check_identity(judge, judge->evidence->spread, STEIN_SPREAD,
                   "the draws have the wrong spread: by Stein's identity their variance over the "
                   "posterior's is not 1 in",
                   "above 1, " TRY_SMALLER_STEP "; below 1, " TRY_LONGER);
}

static void check_equilibrium(court *judge) {
    const sgmc_evidence *evidence = judge->evidence;
    if (evidence->divergent > MOST_DIVERGENT)
        PROBLEM(judge,
                "%.1f%% of the trajectories diverged, so part of the posterior may be missed; try "
                "a smaller --step-size, a longer --warmup or a tighter --prior",
                100 * evidence->divergent);
    if (evidence->draws < FEWEST_DRAWS) {
        PROBLEM(judge, "too few draws to judge: each chain has %zu, and %d are needed; %s",
                evidence->draws, FEWEST_DRAWS,
                evidence->header->draws < FEWEST_DRAWS ? "try more --draws" : "let the run go on");
        return;
    }
    check_movement(judge);
    if (evidence->network)
        check_probe_mixing(judge);
    else
        check_parameter_mixing(judge);
    check_temperature(judge, "kinetic", evidence->kinetic,
                      evidence->network ? NETWORK_KINETIC : POSTERIOR_TEMPERATURE);
    if (!evidence->network || !is_default_recipe(judge))
        check_temperature(judge, "configurational", evidence->configurational,
                          evidence->network ? NETWORK_CONFIGURATIONAL : POSTERIOR_TEMPERATURE);
    if (evidence->header->claim == SGMC_CLAIM_POSTERIOR && evidence->stein_chains)
        check_stein(judge);
}

static void check_claim(court *judge) {
    sgmc_claim claim = judge->evidence->header->claim;
    if (!judge->evidence->draws) {
        PROBLEM(judge, "there are no draws yet; wait for warm-up to end, or repeat a killed run");
        return;
    }
    check_finite(judge);
    if (claim == SGMC_CLAIM_APPROXIMATION || claim == SGMC_CLAIM_POINT)
        return;
    measure_stein(judge);
    if (judge->evidence->network)
        measure_probes(judge);
    if (claim == SGMC_CLAIM_EXPLORATION) {
        check_movement(judge);
        check_temperature(judge, "kinetic", judge->evidence->kinetic, EXPLORATION_KINETIC);
    } else {
        check_equilibrium(judge);
    }
}

static void write_notes(court *judge) {
    static const char *const caveats[] = {
        [SGMC_CLAIM_POSTERIOR] = NULL,
        [SGMC_CLAIM_PREDICTIONS] = "the sampler is approximate, and a network's weights never mix: "
                                   "the verdict rests on its predictions and temperatures",
        [SGMC_CLAIM_EXPLORATION] = "the chains explore modes and do not reach equilibrium: judge "
                                   "their predictions on held-out data with 'sgmc evaluate'",
        [SGMC_CLAIM_POINT] = "the kernel is fixed or optimised, so every draw is the same; the "
                             "predictions are exact for that kernel",
        [SGMC_CLAIM_APPROXIMATION] = "the draws come from an approximation of the posterior, and "
                                     "have no R-hat: judge them with 'sgmc evaluate'",
    };
    const sgmc_evidence *evidence = judge->evidence;
    const sgmc_run_header *header = evidence->header;
    if (!evidence->finished)
        NOTE(judge, "the run has not finished: each chain has %zu of its %zu draws",
             evidence->draws, header->draws);
    if (caveats[header->claim])
        NOTE(judge, "%s", caveats[header->claim]);
    if (header->claim == SGMC_CLAIM_APPROXIMATION || header->claim == SGMC_CLAIM_POINT)
        return;
    if (evidence->coldest < evidence->hottest)
        NOTE(judge,
             "the run is annealed: its draws have temperatures from %g to %g, and each is judged "
             "against its own; R-hat and ESS compare the chains draw by draw",
             evidence->coldest, evidence->hottest);
    else if (evidence->hottest != 1 && !isnan(evidence->hottest))
        NOTE(judge, "the run is tempered: it samples, and is judged, at temperature %g and not 1",
             evidence->hottest);
    if (header->chains == 1 && header->claim != SGMC_CLAIM_EXPLORATION)
        NOTE(judge,
             "one chain can be compared only with itself; more --chains give a better check");
}

bool sgmc_verdict_reach(const sgmc_evidence *evidence, sgmc_pool *pool, sgmc_summary *summary) {
    summary->problems = (sgmc_remarks){0, SGMC_TAKE(pool, const char *, MOST_REMARKS)};
    summary->notes = (sgmc_remarks){0, SGMC_TAKE(pool, const char *, MOST_REMARKS)};
    summary->probe_r_hat = summary->probe_ess = NAN;
    summary->stein_gradient = summary->stein_spread = NAN;
    if (pool->failed)
        return false;
    court judge = {evidence, pool, summary, NAN};
    check_claim(&judge);
    write_notes(&judge);
    return !pool->failed;
}
