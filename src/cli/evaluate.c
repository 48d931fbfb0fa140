/* sgmc evaluate */
#include "cli/command.h"
#include "cli/inputs.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

enum { JSON = 256, PLOT_DATA, POINTWISE };

typedef struct {
    sgmc_predict_inputs inputs;
    bool json, plot_data;
    const char *pointwise;
} arguments;

static const struct argp_option options[] = {
    {"json", JSON, .doc = "Print the scores as JSON"},
    {"plot-data", PLOT_DATA,
     .doc = "Print JSON that also has the calibration curve and, where there is one feature, some "
            "of the rows"},
    {"pointwise", POINTWISE, "FILE",
     .doc = "Also write the log-likelihood of each row under each draw, for arviz.loo"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state) {
    arguments *parsed = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &parsed->inputs;
        return 0;
    case JSON:
        parsed->json = true;
        return 0;
    case PLOT_DATA:
        parsed->json = parsed->plot_data = true;
        return 0;
    case POINTWISE:
        parsed->pointwise = text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

enum { SCORE_COUNT = 5 };

typedef struct {
    struct {
        const char *name;
        double value;
    } items[SCORE_COUNT];
} score_list;

static score_list list_scores(const sgmc_scores *scores, bool classification) {
    return (score_list){{
        {"log_lik", scores->log_lik},
        {"log_lik_se", scores->log_lik_se},
        {classification ? "accuracy" : "rmse", classification ? scores->accuracy : scores->rmse},
        {classification ? "brier" : "crps", classification ? scores->brier : scores->crps},
        {classification ? "ece" : "coverage_90",
         classification ? scores->ece : scores->coverage_90},
    }};
}

static void print_scores(score_list list, int indent) {
    for (int i = 0; i < SCORE_COUNT; i++)
        if (!isnan(list.items[i].value))
            printf("%*s%-12s %.6g\n", indent, "", list.items[i].name, list.items[i].value);
}

static void print_text(const sgmc_evaluation *evaluation) {
    printf("%-12s %zu\n", "rows", evaluation->rows);
    print_scores(list_scores(&evaluation->scores, evaluation->classification), 0);
    for (size_t i = 0; evaluation->target_count > 1 && i < evaluation->target_count; i++) {
        printf("\n%s\n", evaluation->targets[i].name);
        print_scores(list_scores(&evaluation->targets[i].scores, evaluation->classification), 2);
    }
}

/* Jansson's setters take a null object or value for a failure, so only they need checking. */
static json_t *encode_scores(const sgmc_evaluation *evaluation, const sgmc_scores *scores,
                             int *failed) {
    score_list list = list_scores(scores, evaluation->classification);
    json_t *object = json_pack("{sI}", "rows", (json_int_t)evaluation->rows);
    for (int i = 0; i < SCORE_COUNT; i++) {
        double value = list.items[i].value;
        *failed |= json_object_set_new(object, list.items[i].name,
                                       isfinite(value) ? json_real(value) : json_null());
    }
    return object;
}

static void add_plot_data(const sgmc_evaluation *evaluation, json_t *root, int *failed) {
    json_t *calibration = json_array(), *points = json_array();
    for (size_t i = 0; i < evaluation->calibration_count; i++) {
        const sgmc_calibration_point *point = &evaluation->calibration[i];
        *failed |= json_array_append_new(
            calibration, json_pack("{sf sf sf}", "predicted", point->predicted, "observed",
                                   point->observed, "share", point->share));
    }
    for (size_t i = 0; i < evaluation->point_count; i++) {
        const sgmc_data_point *point = &evaluation->points[i];
        *failed |= json_array_append_new(points, json_pack("[ff]", point->feature, point->target));
    }
    *failed |= json_object_set_new(root, "calibration", calibration);
    *failed |= json_object_set_new(root, "points", points);
}

static sgmc_status print_json(const sgmc_evaluation *evaluation, bool plot_data,
                              sgmc_error *error) {
    int failed = 0;
    json_t *root = encode_scores(evaluation, &evaluation->scores, &failed);
    if (evaluation->target_count > 1) {
        json_t *outputs = json_object();
        for (size_t i = 0; i < evaluation->target_count; i++) {
            json_t *scores = encode_scores(evaluation, &evaluation->targets[i].scores, &failed);
            failed |= json_object_set_new(outputs, evaluation->targets[i].name, scores);
        }
        failed |= json_object_set_new(root, "outputs", outputs);
    }
    if (plot_data)
        add_plot_data(evaluation, root, &failed);
    if (failed) {
        snprintf(error->message, sizeof error->message, "out of memory");
    } else {
        json_dumpf(root, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(root);
    return failed ? SGMC_FAILED : SGMC_OK;
}

static sgmc_status run(int argc, char **argv, sgmc_error *error) {
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .doc = "Score a run's predictions on the rows of DATA.",
        .children = cli_inputs_children,
    };
    arguments parsed = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &parsed) != 0)
        return SGMC_BAD_OPTIONS;
    sgmc_evaluation *evaluation = NULL;
    sgmc_status status =
        sgmc_evaluation_create(&parsed.inputs, parsed.pointwise, &cli_listener, &evaluation, error);
    if (status != SGMC_OK)
        return status;
    if (parsed.json)
        status = print_json(evaluation, parsed.plot_data, error);
    else
        print_text(evaluation);
    sgmc_evaluation_destroy(evaluation);
    return status;
}

const cli_command cli_evaluate = {
    .name = "evaluate",
    .summary = "held-out scores",
    .run = run,
};
