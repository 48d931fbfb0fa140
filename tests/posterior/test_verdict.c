/* The verdict on autoregressive chains whose target is a standard normal, so that grad U = z. */
#include "core/random.h"
#include "store/writer.h"
#include "support/suite.h"

#include <math.h>
#include <sgmc/summary.h>
#include <stdlib.h>
#include <string.h>

enum { CHAINS = 4, BATCHES = 20 };

typedef struct {
    sgmc_claim claim;
    size_t size, draws;
    size_t kept; /* where the run stops early */
    uint64_t seed;
    double correlation, variance, shift;
    double first_variance;                    /* of the first parameter alone, if not 0 */
    double apart;                             /* moves the last chain */
    double temperature, kinetic, divergent;   /* `kinetic` is over the temperature */
    double noise;                             /* about a network's predictions */
    bool frozen, broken, network, stein_only; /* the last chain stands still, or has a NaN */
} recipe;

static sgmc_error error;
static sgmc_summary *summary;

/* A correlation of 0.14 gives an ESS near 3,000. */
static recipe good_run(size_t size) {
    return (recipe){.size = size,
                    .draws = 1000,
                    .kept = 1000,
                    .seed = 1,
                    .correlation = 0.14,
                    .variance = 1,
                    .temperature = 1,
                    .kinetic = 1};
}

static recipe network_run(sgmc_claim claim) {
    recipe made = good_run(30);
    made.claim = claim;
    made.network = true;
    made.draws = made.kept = 100;
    made.correlation = 0.7;
    return made;
}

/* z[draws][size] */
static void simulate(const recipe *run, size_t chain, sgmc_random *random, double *z) {
    bool last = chain == CHAINS - 1;
    for (size_t i = 0; i < run->size; i++) {
        double state = sgmc_random_normal(random), rho = last && run->frozen ? 1 : run->correlation;
        double sd = sqrt(!i && run->first_variance ? run->first_variance : run->variance);
        for (size_t draw = 0; draw < run->draws; draw++) {
            state = rho * state + sqrt(1 - rho * rho) * sgmc_random_normal(random);
            z[draw * run->size + i] = sd * state + run->shift + (last ? run->apart : 0);
        }
    }
    if (last && run->broken)
        z[5 * run->size + 1] = NAN;
}

static void fill_record(const recipe *run, const sgmc_run_header *header, const double *z,
                        char *record) {
    sgmc_record_shape shape = sgmc_record_shape_of(header);
    double *stats = (double *)record, *part = (double *)(record + shape.part_stats), squares = 0;
    for (size_t i = 0; i < run->size; i++) {
        squares += z[i] * z[i] / (double)run->size;
        if (run->network)
            ((float *)(record + shape.draw))[i] = (float)z[i];
    }
    memcpy(record + (run->network ? shape.probe : shape.draw), z, run->size * sizeof *z);
    stats[SGMC_STAT_TEMPERATURE] = run->temperature;
    stats[SGMC_STAT_DIVERGENT] = run->divergent;
    stats[SGMC_STAT_PROBE_NOISE] = run->noise;
    part[SGMC_PART_KINETIC] = run->kinetic * run->temperature;
    part[SGMC_PART_CONFIGURATIONAL] = run->stein_only ? NAN : squares * run->temperature;
    part[SGMC_PART_RMS] = run->network ? sqrt(squares) : NAN;
    part[SGMC_PART_PRIOR_SD] = NAN;
}

/* The mean of z to a power, and its standard error by batch means. */
static void batch_means(const recipe *run, const double *z, int power, double *mean,
                        double *standard_error) {
    size_t length = run->draws / BATCHES;
    double sum = 0, squares = 0;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        double part = 0;
        for (size_t draw = batch * length; draw < (batch + 1) * length; draw++)
            part += z[draw * run->size] * (power == 2 ? z[draw * run->size] : 1) / (double)length;
        sum += part;
        squares += part * part;
    }
    *mean = sum / BATCHES;
    *standard_error = sqrt((squares - sum * sum / BATCHES) / (BATCHES - 1) / BATCHES);
}

static void write_chain(const recipe *run, const sgmc_run_header *header, sgmc_writer *writer,
                        size_t chain) {
    sgmc_pool pool = {0};
    size_t size = run->size;
    double *z = SGMC_TAKE(&pool, double, run->draws *size);
    double *stein = SGMC_TAKE(&pool, double, SGMC_STEIN_COUNT *size);
    char *record = sgmc_pool_take(&pool, 1, sgmc_record_shape_of(header).size);
    sgmc_random random;
    sgmc_random_start(&random, sgmc_random_chain_seed(run->seed, chain));
    simulate(run, chain, &random, z);
    for (size_t draw = 0; draw < run->kept; draw++) {
        fill_record(run, header, z + draw * size, record);
        assert_ok(sgmc_writer_put_draws(writer, chain, 1, record, &error));
    }
    for (size_t i = 0; i < size; i++) {
        batch_means(run, z + i, 1, stein + i, stein + SGMC_STEIN_GRADIENT_ERROR * size + i);
        batch_means(run, z + i, 2, stein + SGMC_STEIN_SPREAD * size + i,
                    stein + SGMC_STEIN_SPREAD_ERROR * size + i);
    }
    sgmc_chain_report report = {.moment_count = run->draws};
    assert_ok(sgmc_writer_put_array(writer, chain, SGMC_CHAIN_STEIN, 0, stein, &error));
    if (run->kept == run->draws)
        assert_ok(sgmc_writer_put_report(writer, chain, &report, true, &error));
    sgmc_pool_release(&pool);
}

/* Sets `summary`, and returns its number of problems. */
static size_t judge(recipe run) {
    static const char *parts[] = {"w1"};
    sgmc_block blocks[] = {{.name = "sigma", .count = 1},
                           {"w1", 1, run.size - 1, 1, {{"unit", run.size - 1, NULL}}}};
    sgmc_run_header header = {
        .sampler = "auto",
        .claim = run.claim,
        .chains = CHAINS,
        .draws = run.draws,
        .layout = {run.network ? SGMC_FLOAT : SGMC_DOUBLE, run.size, 2, blocks},
        .parts = {"part", 1, parts},
        .probe_count = run.network ? run.size : 0,
        .direction_count = run.network ? 0 : run.size,
    };
    sgmc_writer *writer = NULL;
    assert_ok(sgmc_writer_create("run.h5", true, &header, &writer, &error));
    for (size_t chain = 0; chain < CHAINS; chain++)
        write_chain(&run, &header, writer, chain);
    assert_ok(sgmc_writer_commit(writer, &error));
    sgmc_writer_destroy(writer);
    sgmc_summary_destroy(summary);
    assert_ok(sgmc_summary_create("run.h5", &summary, &error));
    return summary->problems.count;
}

static bool mentions(sgmc_remarks remarks, const char *words) {
    for (size_t i = 0; i < remarks.count; i++)
        if (strstr(remarks.lines[i], words))
            return true;
    return false;
}

static void assert_suspect(recipe run, const char *words) {
    judge(run);
    ck_assert_msg(mentions(summary->problems, words), "no problem mentions '%s'", words);
}

static void assert_noted(recipe run, const char *words) {
    ck_assert_msg(!judge(run), "%s", summary->problems.lines[0]);
    ck_assert_msg(mentions(summary->notes, words), "no note mentions '%s'", words);
}

START_TEST(good_runs_are_ok) {
    const size_t sizes[] = {2, 51, 2000}, seeds[] = {20, 10, 1};
    /* SGMC_SEEDS asks for a longer trial. */
    const char *asked = getenv("SGMC_SEEDS");
    size_t count = asked ? strtoul(asked, NULL, 10) : seeds[_i], suspect = 0;
    recipe run = good_run(sizes[_i]);
    for (run.seed = 1; run.seed <= count; run.seed++)
        suspect += judge(run) > 0;
    ck_assert_uint_le(suspect, count / 40);
    ck_assert_double_eq_tol(summary->parameters[1].ess_bulk, 3000, 600);
    ck_assert_uint_eq(summary->notes.count, 0);
}
END_TEST

START_TEST(biased_runs_that_mix_well_are_suspect) {
    recipe run = good_run(_i % 2 ? 2 : 40);
    run.seed = (uint64_t)_i;
    run.stein_only = true;
    run.first_variance = 1.25;
    assert_suspect(run, "wrong spread");
    ck_assert_uint_eq(summary->problems.count, 1);
    run.variance = 1.25;
    assert_suspect(run, "mean over directions");
    run.stein_only = false;
    run.kept = 900;
    assert_suspect(run, "too hot");
    run.first_variance = run.variance = 0.7;
    assert_suspect(run, "too cold");
}
END_TEST

START_TEST(each_fault_is_named) {
    recipe good = good_run(6), run = good;
    run.apart = 1;
    assert_suspect(run, "R-hat");
    ck_assert(mentions(summary->problems, "and 3 more"));
    run = good, run.correlation = 0.95;
    assert_suspect(run, "effective sample size");
    run = good, run.shift = 0.25;
    assert_suspect(run, "off centre");
    run = good, run.frozen = true;
    assert_suspect(run, "constant in sigma (chain 4)");
    run = good, run.broken = true;
    assert_suspect(run, "not finite in w1[1] (chain 4)");
    run = good, run.divergent = 0.02;
    assert_suspect(run, "2.0% of the trajectories");
    run = good, run.kept = 3;
    assert_suspect(run, "too few draws");
    run = good, run.kept = 0;
    assert_suspect(run, "no draws");
    ck_assert(isnan(summary->parameters[0].mean) && !summary->finished);
}
END_TEST

START_TEST(harmless_departures_get_a_note) {
    recipe run = good_run(6);
    run.kept = 700;
    assert_noted(run, "700 of its 1000");
    run = good_run(6), run.temperature = 3, run.variance = 1.04;
    assert_noted(run, "temperature 3");
    run = good_run(6), run.claim = SGMC_CLAIM_APPROXIMATION, run.apart = 5;
    assert_noted(run, "approximation");
    ck_assert(isnan(summary->parameters[0].r_hat) && summary->parameter_count == 6);
}
END_TEST

START_TEST(networks_are_judged_by_their_claim) {
    recipe good = network_run(SGMC_CLAIM_PREDICTIONS), run = good;
    assert_noted(run, "approximate");
    ck_assert_uint_eq(summary->parameter_count, 2);
    ck_assert_str_eq(summary->parameters[1].name, "rms[w1]");
    run.apart = 8;
    assert_suspect(run, "predictions disagree");
    run.noise = 100;
    assert_noted(run, "differ little");
    run.kinetic = 2;
    assert_suspect(run, "too hot");
    run.claim = SGMC_CLAIM_EXPLORATION;
    assert_noted(run, "explore modes");
    run.kinetic = 50;
    assert_suspect(run, "too hot");
    run = good, run.frozen = true;
    assert_suspect(run, "constant in the network (chain 4)");
    run = good, run.broken = true;
    assert_suspect(run, "not finite in the predictions");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, good_runs_are_ok, 0, 3);
    tcase_add_loop_test(tests, biased_runs_that_mix_well_are_suspect, 0, 4);
    tcase_add_test(tests, each_fault_is_named);
    tcase_add_test(tests, harmless_departures_get_a_note);
    tcase_add_test(tests, networks_are_judged_by_their_claim);
}
