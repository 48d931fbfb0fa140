/* A chain that is rebuilt from its checkpoint between any two moves sends what an unbroken one
 * does, for every sampler on every model. */
#include "run/chain.h"
#include "run/sharing.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static sgmc_error error;

/* Each model takes the first of these that it accepts. */
static const char *const targets[] = {"target=y", "target=count", "target=class", "target=flag"};

static void write_data(size_t rows) {
    FILE *file = fopen("data.csv", "w");
    sgmc_random random;
    sgmc_random_start(&random, 1);
    fputs("a,g,y,count,class,flag\n", file);
    for (size_t row = 0; row < rows; row++) {
        const double a = sgmc_random_normal(&random), y = a + sgmc_random_normal(&random);
        fprintf(file, "%.3f,%c,%.3f,%d,%c,%d\n", a, "uv"[row % 37 == 0], y, (int)exp(y / 2),
                "pqr"[(y > -1) + (y > 1)], 3 * a + y > 4);
    }
    fclose(file);
}

typedef struct {
    sgmc_team *team;
    sgmc_options *options;
    sgmc_plan plan;
} run;

static void release(run *r) {
    sgmc_plan_release(&r->plan);
    sgmc_sharing_end(r->team);
    sgmc_options_destroy(r->options);
    sgmc_team_destroy(r->team);
}

/* `words` are NAME=VALUE or NAME, between blanks. Releases the run if it is refused. */
static bool plan(const char *words, run *r) {
    char copy[512], *rest = NULL;
    snprintf(copy, sizeof copy, "data=data.csv output=run.h5 seed=3 chains=1 %s", words);
    *r = (run){.options = sgmc_options_create(NULL)};
    assert_ok(sgmc_team_create(&r->team, &error));
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *name = strsep(&word, "=");
        assert_ok(sgmc_options_set(r->options, name, word, &error));
    }
    const sgmc_status status = sgmc_plan_create(r->team, r->options, NULL, NULL, &r->plan, &error);
    ck_assert_msg(status == SGMC_OK || status == SGMC_BAD_OPTIONS || status == SGMC_BAD_DATA,
                  "%s: %s", words, error.message);
    if (status != SGMC_OK)
        release(r);
    return status == SGMC_OK;
}

typedef struct {
    uint64_t draws, results; /* hashes; the second is of the newest checkpoint */
    char *state;
    size_t state_bytes;
} outcome;

static void take_messages(sgmc_chain *chain, size_t record_size, outcome *sent) {
    for (sgmc_message message; sgmc_chain_message(chain, &message); sgmc_chain_sent(chain)) {
        const sgmc_heading *heading = &message.heading;
        sgmc_chain_report report;
        if (heading->kind == SGMC_MESSAGE_STATE) {
            memcpy(sent->state + sent->state_bytes, message.body, heading->bytes);
            sent->state_bytes += heading->bytes;
            sent->results = 0;
        } else if (heading->kind == SGMC_MESSAGE_ARRAY) {
            sent->results = XXH3_64bits_withSeed(message.body, heading->bytes, sent->results);
        } else if (heading->kind == SGMC_MESSAGE_REPORT) {
            memcpy(&report, message.body, sizeof report);
            report.seconds = 0;
            sent->results = XXH3_64bits_withSeed(&report, sizeof report, sent->results);
        }
        for (size_t i = 0; heading->kind == SGMC_MESSAGE_DRAWS && i < heading->number; i++)
            sent->draws = XXH3_64bits_withSeed((const char *)message.body + i * record_size,
                                               record_size, sent->draws);
    }
}

/* Rebuilds the chain after every so many moves, or never if that is 0. */
static outcome run_chain(sgmc_plan *planned, size_t every) {
    sgmc_chain *chain = NULL;
    assert_ok(sgmc_chain_create(planned, 0, &chain, &error));
    planned->header.state_bytes = sgmc_chain_state_bytes(chain);
    outcome sent = {.state = malloc(planned->header.state_bytes)};
    for (size_t moves = 1; !sgmc_chain_done(chain); moves++) {
        if (sgmc_chain_advance(chain, every ? 1e-12 : 1, &(sgmc_orders){0}, &error) != SGMC_OK)
            ck_abort_msg("%s: %s", planned->header.sampler, error.message);
        const bool breaks = every && moves % every == 0;
        if (breaks)
            sgmc_chain_checkpoint(chain);
        sent.state_bytes = 0;
        take_messages(chain, planned->record.size, &sent);
        if (!breaks || sgmc_chain_done(chain))
            continue;
        sgmc_chain_destroy(chain);
        assert_ok(sgmc_chain_create(planned, 0, &chain, &error));
        sgmc_chain_restore(chain, 0, sent.state_bytes, sent.state);
        sgmc_chain_resume(chain, false);
    }
    sgmc_chain_destroy(chain);
    free(sent.state);
    return sent;
}

static void check_run(run *r, const char *words, size_t every) {
    const outcome whole = run_chain(&r->plan, 0), broken = run_chain(&r->plan, every);
    ck_assert_msg(whole.draws && whole.draws == broken.draws, "the draws differ: %s", words);
    ck_assert_msg(whole.results == broken.results, "the moments or report differ: %s", words);
    release(r);
}

/* False if the sampler refuses the model. */
static bool check_pair(const char *sampler, const char *model) {
    /* The first that the pair accepts is used. */
    static const char *const choices[] = {"features=a,g batch=16 thin=3",
                                          "features=a,g batch=16",
                                          "features=a,g thin=3",
                                          "features=a,g",
                                          "batch=16 thin=3",
                                          "batch=16",
                                          "thin=3",
                                          ""};
    const size_t count = SGMC_COUNT(choices);
    char words[256];
    run r;
    for (size_t i = 0; i < count * SGMC_COUNT(targets); i++) {
        snprintf(words, sizeof words, "sampler=%s model=%s%s warmup=130 draws=12 %s %s", sampler,
                 model, strcmp(model, "mlp") ? "" : ":5,4", targets[i / count], choices[i % count]);
        if (plan(words, &r)) {
            check_run(&r, words, 1);
            return true;
        }
    }
    return false;
}

START_TEST(every_sampler_resumes_on_every_model) {
    write_data(40);
    const char *summary = NULL, *model = sgmc_model_at((size_t)_i, &summary), *sampler = NULL;
    size_t accepted = 0;
    for (size_t i = 0; (sampler = sgmc_sampler_at(i, &summary)); i++)
        accepted += check_pair(sampler, model);
    ck_assert_msg(accepted > 0, "no sampler ran on %s: %s", model, error.message);
}
END_TEST

static const struct {
    size_t rows, every;
    const char *words;
} variants[] = {
    {20000, 7, "model=logistic target=flag"}, /* whose batch grows */
    {3000, 7, "model=logistic target=flag"},
    {3000, 3,
     "model=poisson target=count sampler=sgld gradient=plain precondition=dense warmup=200 thin=2"},
    {150, 1, "model=linear target=y temperature=4:0.5 warmup=100"},
    {150, 1,
     "model=linear target=y prior-only prior=normal(0,1) prior-intercept=normal(0,1) "
     "prior-sigma=exponential(1) warmup=100"},
    {150, 5,
     "model=linear target=y sampler=sgld step-size=1e-4 schedule=polynomial warmup=50 thin=1 "
     "draws=1100"},
    {150, 1, "model=logistic target=flag sampler=sghmc gradient=svrg batch=16 warmup=100 thin=2"},
    {150, 1, "model=mlp:5 target=y sampler=sgld gradient=svrg batch=16 warmup=100 thin=2"},
    {150, 1, "model=mlp:5 target=y sampler=sgfs fisher=diagonal batch=16 warmup=100 thin=2"},
    {2500, 3, "model=mlp:5 target=y warmup=900 thin=4"}, /* Adam goes first */
    {150, 1,
     "model=mlp:5,4 target=y sampler=swa batch-norm optimizer=adamw swa-cycle=9 warmup=200"},
    {150, 1, "model=mlp:5 target=class sampler=dropout batch-norm batch=16 warmup=100"},
    {150, 1, "model=mlp:5 target=class prior=laplace(0,1) batch=16 warmup=100 thin=2"},
};

START_TEST(other_recipes_resume) {
    char words[256];
    run r;
    write_data(variants[_i].rows);
    snprintf(words, sizeof words, "features=a,g draws=30 %s", variants[_i].words);
    ck_assert_msg(plan(words, &r), "%s: %s", words, error.message);
    check_run(&r, words, variants[_i].every);
}
END_TEST

void add_tests(TCase *tests) {
    const char *summary = NULL;
    int models = 0;
    while (sgmc_model_at((size_t)models, &summary))
        models++;
    tcase_add_loop_test(tests, every_sampler_resumes_on_every_model, 0, models);
    tcase_add_loop_test(tests, other_recipes_resume, 0, SGMC_COUNT(variants));
}
