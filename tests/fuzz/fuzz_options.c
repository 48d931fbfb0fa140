/* The options of `sample`, from their text to a model of a small table with its priors. Each line
 * of the input is NAME or NAME=VALUE. */
#include "fuzz/fuzz.h"
#include "samplers/sampler.h"

static const char table[] = "x,g,w,y\n0.5,a,1,0\n-1,b,2,1\n2,a,1,1\n0,b,3,0\n1.5,b,1,1\n";

/* The fuzzer must not choose a file to read or a library to load. */
static bool may_name_a_file(const char *line) {
    return strchr(line, '/') || strcasestr(line, ".so") || strstr(line, "init-from") ||
           strstr(line, "labels");
}

static sgmc_status set_options(sgmc_options *options, char *text, sgmc_error *error) {
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        if (!*line || may_name_a_file(line))
            continue;
        const char *name = strsep(&line, "=");
        SGMC_TRY(sgmc_options_set(options, name, line, error));
    }
    return SGMC_OK;
}

static sgmc_status pose(const sgmc_options *options, const sgmc_data *data, sgmc_schema *schema,
                        sgmc_error *error) {
    sgmc_model *model = NULL;
    SGMC_TRY(sgmc_model_create(options, data, schema, NULL, &model, error));
    sgmc_problem problem;
    const sgmc_status status = sgmc_problem_create(options, model, data, &problem, error);
    sgmc_problem_release(&problem);
    sgmc_model_destroy(model);
    return status;
}

static sgmc_status interpret(sgmc_options *options, char *text, const char *path,
                             sgmc_error *error) {
    const sgmc_model_kind *kind = NULL;
    const sgmc_sampler_kind *sampler = NULL;
    SGMC_TRY(sgmc_options_set(options, "target", "y", error));
    SGMC_TRY(set_options(options, text, error));
    SGMC_TRY(sgmc_options_set(options, "data", path, error));
    SGMC_TRY(sgmc_options_set(options, "output", "unwritten.h5", error));
    SGMC_TRY(sgmc_options_check(options, error));
    SGMC_TRY(sgmc_model_kind_find(options->model, &kind, error));
    SGMC_TRY(sgmc_sampler_choose(options, kind, &sampler, error));
    sgmc_data data = {0};
    sgmc_schema *schema = NULL;
    sgmc_status status = sgmc_model_load(kind, options, NULL, NULL, &data, &schema, error);
    if (status == SGMC_OK)
        status = pose(options, &data, schema, error);
    sgmc_schema_destroy(schema);
    sgmc_data_release(&data);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    sgmc_options *options = sgmc_options_create(text);
    const memory_file file = create_file(table, strlen(table));
    sgmc_error error = {""};
    REQUIRE(interpret(options, text, file.path, &error) == SGMC_OK || error.message[0] != '\0');
    close(file.descriptor);
    sgmc_options_destroy(options);
    free(text);
    return 0;
}
