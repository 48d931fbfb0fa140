/* sgmc summary */
#include "cli/command.h"
#include "cli/print.h"
#include "cli/run_argument.h"

#include <math.h>
#include <sgmc/check.h>
#include <sgmc/summary.h>
#include <stdio.h>

enum { JSON = 256, CHECK, MODEL };
enum { WIDEST_NAME = 48 };

typedef struct {
    const char *path, *model;
    bool json, check;
} arguments;

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    if (key == MODEL) {
        parsed->model = text;
        return 0;
    }
    if (key != JSON && key != CHECK)
        return cli_parse_run_argument(key, text, state, &parsed->path);
    *(key == JSON ? &parsed->json : &parsed->check) = true;
    return 0;
}

static const char *verdict_of(const sgmc_summary *summary) {
    return summary->problems.count ? "suspect" : "ok";
}

static void print_remarks(const char *label, const sgmc_remarks *remarks, FILE *stream) {
    for (size_t i = 0; i < remarks->count; i++) {
        fprintf(stream, "  %s: ", label);
        cli_print_plain(remarks->lines[i], stream);
        putc('\n', stream);
    }
}

static void print_verdict(const sgmc_summary *summary, FILE *stream) {
    fprintf(stream, "verdict: %s\n", verdict_of(summary));
    print_remarks("problem", &summary->problems, stream);
    print_remarks("note", &summary->notes, stream);
}

sgmc_status cli_print_verdict(const char *path, sgmc_error *error) {
    sgmc_summary *summary = NULL;
    sgmc_status status = sgmc_summary_create(path, &summary, error);
    if (status == SGMC_OK)
        print_verdict(summary, stderr);
    sgmc_summary_destroy(summary);
    return status;
}

/* In UTF-8 characters. */
static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

static int widen(int width, const char *name) {
    return (int)fmax(width, fmin(width_of(name), WIDEST_NAME));
}

static void print_name(const char *name, int width) {
    cli_print_plain(name, stdout);
    printf("%*s", (int)fmax(width - width_of(name), 0), "");
}

static void print_figure(double value, int width, int digits, bool fixed) {
    if (isnan(value))
        printf(" %*s", width, "-");
    else
        printf(fixed ? " %*.*f" : " %*.*g", width, digits, value);
}

static void print_estimate(const sgmc_estimate *estimate) {
    /* A narrow posterior far from zero needs more digits to show its sd. */
    double extra = estimate->sd > 0 ? ceil(log10(fabs(estimate->mean) / estimate->sd)) : 0;
    int digits = (int)fmin(fmax(extra + 2, 4), 17);
    print_figure(estimate->mean, 11, digits, false);
    print_figure(estimate->sd, 10, 3, false);
    print_figure(estimate->q5, 11, digits, false);
    print_figure(estimate->q50, 11, digits, false);
    print_figure(estimate->q95, 11, digits, false);
    print_figure(estimate->mcse_mean, 9, 2, false);
    print_figure(estimate->ess_bulk, 8, 0, true);
    print_figure(estimate->ess_tail, 8, 0, true);
    print_figure(estimate->r_hat, 6, 3, true);
    putchar('\n');
}

static void print_noise(const sgmc_gradient_noise *noise) {
    if (noise->sd == 0)
        puts("\ngradient noise: none");
    else if (!isnan(noise->sd))
        printf("\ngradient noise: sd %.3g, anisotropy %.3g (1 is none), tail index %.2f (2 is "
               "Gaussian)\n",
               noise->sd, noise->anisotropy, noise->tail_index);
}

static void print_checks(const sgmc_summary *summary, int width) {
    if (summary->part_count)
        printf("\n%-*s %11s %16s\n", width, "temperature", "kinetic", "configurational");
    for (size_t i = 0; i < summary->part_count; i++) {
        print_name(summary->temperatures[i].part, width);
        print_figure(summary->temperatures[i].kinetic, 11, 3, true);
        print_figure(summary->temperatures[i].configurational, 16, 3, true);
        putchar('\n');
    }
    if (!isnan(summary->stein_spread))
        printf("\nStein's identities: means within %.3f sd, variances %.3f of the posterior's\n",
               summary->stein_gradient, summary->stein_spread);
    if (!isnan(summary->probe_r_hat))
        printf("\nprobe predictions, nine rows in ten: R-hat at most %.3f, ESS at least %.0f\n",
               summary->probe_r_hat, summary->probe_ess);
}

static void print_text(const sgmc_summary *summary, const sgmc_marginal_likelihood *evidence) {
    int width = width_of("temperature");
    for (size_t i = 0; i < summary->parameter_count; i++)
        width = widen(width, summary->parameters[i].name);
    printf("%zu chain%s of %zu draw%s\n\n", summary->chains, summary->chains == 1 ? "" : "s",
           summary->draws, summary->draws == 1 ? "" : "s");
    printf("%-*s %11s %10s %11s %11s %11s %9s %8s %8s %6s\n", width, "", "mean", "sd", "q5", "q50",
           "q95", "mcse_mean", "ess_bulk", "ess_tail", "r_hat");
    for (size_t i = 0; i < summary->parameter_count; i++) {
        print_name(summary->parameters[i].name, width);
        print_estimate(&summary->parameters[i]);
    }
    if (evidence->rows)
        printf("\nlog marginal likelihood of %zu rows: %.10g\n  data fit %.10g, complexity %.10g, "
               "constant %.10g\n",
               evidence->rows, evidence->log_marginal_likelihood, evidence->data_fit,
               evidence->complexity, evidence->constant);
    print_checks(summary, width);
    print_noise(&summary->gradient_noise);
    putchar('\n');
    print_verdict(summary, stdout);
}

static json_t *encode_remarks(const sgmc_remarks *remarks, int *failed) {
    json_t *array = json_array();
    for (size_t i = 0; i < remarks->count; i++)
        *failed |= json_array_append_new(array, json_string(remarks->lines[i]));
    return array;
}

static json_t *encode_parameters(const sgmc_summary *summary, int *failed) {
    json_t *object = json_object();
    for (size_t i = 0; i < summary->parameter_count; i++) {
        const sgmc_estimate *found = &summary->parameters[i];
        json_t *figures = json_pack(
            "{so so so so so so so so so}", "mean", cli_json_number(found->mean), "sd",
            cli_json_number(found->sd), "q5", cli_json_number(found->q5), "q50",
            cli_json_number(found->q50), "q95", cli_json_number(found->q95), "mcse_mean",
            cli_json_number(found->mcse_mean), "ess_bulk", cli_json_number(found->ess_bulk),
            "ess_tail", cli_json_number(found->ess_tail), "r_hat", cli_json_number(found->r_hat));
        *failed |= json_object_set_new(object, found->name, figures);
    }
    return object;
}

static json_t *encode_temperatures(const sgmc_summary *summary, int *failed) {
    json_t *object = json_object();
    for (size_t i = 0; i < summary->part_count; i++) {
        const sgmc_temperatures *found = &summary->temperatures[i];
        *failed |= json_object_set_new(object, found->part,
                                       json_pack("{so so}", "kinetic",
                                                 cli_json_number(found->kinetic), "configurational",
                                                 cli_json_number(found->configurational)));
    }
    return object;
}

static int add_evidence(const sgmc_marginal_likelihood *evidence, json_t *root) {
    return json_object_update_new(
        root,
        json_pack("{sf s{sf sf sf}}", "log_marginal_likelihood", evidence->log_marginal_likelihood,
                  "marginal_likelihood_terms", "data_fit", evidence->data_fit, "complexity",
                  evidence->complexity, "constant", evidence->constant));
}

static sgmc_status print_json(const sgmc_summary *summary, const sgmc_marginal_likelihood *evidence,
                              sgmc_error *error) {
    int failed = 0;
    json_t *problems = encode_remarks(&summary->problems, &failed);
    json_t *notes = encode_remarks(&summary->notes, &failed);
    json_t *parameters = encode_parameters(summary, &failed);
    json_t *temperatures = encode_temperatures(summary, &failed);
    const sgmc_gradient_noise *noise = &summary->gradient_noise;
    json_t *root = json_pack(
        "{ss so so sI sI sb so so s{so so} s{so so} s{so so so}}", "verdict", verdict_of(summary),
        "problems", problems, "notes", notes, "chains", (json_int_t)summary->chains, "draws",
        (json_int_t)summary->draws, "finished", summary->finished, "parameters", parameters,
        "temperatures", temperatures, "stein", "gradient", cli_json_number(summary->stein_gradient),
        "spread", cli_json_number(summary->stein_spread), "probe", "r_hat",
        cli_json_number(summary->probe_r_hat), "ess_bulk", cli_json_number(summary->probe_ess),
        "gradient_noise", "sd", cli_json_number(noise->sd), "anisotropy",
        cli_json_number(noise->anisotropy), "tail_index", cli_json_number(noise->tail_index));
    if (evidence->rows)
        failed |= add_evidence(evidence, root);
    return cli_print_json(root, failed, error);
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp_option options[] = {
        {"json", JSON, .doc = "Print the summary as JSON"},
        {"check", CHECK, .doc = "Exit with status 1 if the verdict is suspect"},
        {"model", MODEL, "PLUGIN.so", .doc = "Refuse the run unless it sampled this library"},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "RUN.h5",
        .doc = "Print a run's estimates and diagnostics, and a verdict on whether to trust them. "
               "The run may still be going on.",
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    sgmc_summary *summary = NULL;
    sgmc_status status = sgmc_check_library(parsed.path, parsed.model, error);
    if (status == SGMC_OK)
        status = sgmc_summary_create(parsed.path, &summary, error);
    if (status != SGMC_OK)
        return status;
    sgmc_marginal_likelihood evidence;
    status = sgmc_marginal_likelihood_find(parsed.path, &evidence, error);
    if (status == SGMC_FAILED) { /* too little memory for that is no reason to withhold the rest */
        cli_listener.note(NULL, error->message);
        status = SGMC_OK;
    }
    if (status == SGMC_OK && parsed.json)
        status = print_json(summary, &evidence, error);
    else if (status == SGMC_OK)
        print_text(summary, &evidence);
    if (status == SGMC_OK && parsed.check && summary->problems.count) {
        fflush(stdout);
        snprintf(error->message, sizeof error->message, "the run is suspect: %s",
                 summary->problems.lines[0]);
        status = SGMC_FAILED;
    }
    sgmc_summary_destroy(summary);
    return status;
}

const cli_command cli_summary = {
    .name = "summary",
    .summary = "estimates, diagnostics and a verdict",
    .run = run,
};
