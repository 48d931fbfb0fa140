#include "support/posed.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

sgmc_options *read_options(const char *format, ...) {
    static sgmc_options *options;
    char text[1024], *rest = text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sgmc_options_destroy(options);
    options = sgmc_options_create(text);
    sgmc_error error;
    for (char *value = NULL; (value = strtok_r(rest, " ", &rest));) {
        const char *name = strsep(&value, "=");
        assert_ok(sgmc_options_set(options, name, value, &error));
    }
    return options;
}

static void write_rows(const char *path, size_t rows) {
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs("a,b,one,g,h,offset,weight,real,other,count,binary,class,many\n", file);
    for (size_t i = 0; i < rows; i++) {
        const double a = sgmc_random_normal(&test_random), b = random_between(0, 3);
        const double real = a - b + sgmc_random_normal(&test_random);
        fprintf(file, "%g,%g,-2,%c,%c,%g,%g,%g,%g,%d,%d,%c,%c\n", 4 + 2 * a, b, "uvw"[i % 3],
                "st"[i / 3 % 2], random_between(-0.5, 0.5), i % 7 ? random_between(0.2, 3) : 0,
                3 + real, random_between(0, 50), (int)exp(0.5 + 0.4 * real),
                real + random_between(-3, 6) > 0, "abc"[random_size(0, 1 + (a > -0.5))],
                "abcdef"[random_size(0, 5)]);
    }
    ck_assert_int_eq(fclose(file), 0);
}

sgmc_problem *pose(size_t rows, const sgmc_options *options) {
    static sgmc_problem problem;
    static sgmc_model *model;
    static sgmc_schema *schema;
    static sgmc_data data;
    sgmc_problem_release(&problem);
    sgmc_model_destroy(model);
    sgmc_schema_destroy(schema);
    sgmc_data_release(&data);
    const sgmc_model_kind *kind = NULL;
    sgmc_error error;
    assert_ok(sgmc_model_kind_find(options->model, &kind, &error));
    sgmc_options named = *options;
    write_rows(named.data = "posed.csv", rows);
    assert_ok(sgmc_model_load(kind, &named, NULL, NULL, &data, &schema, &error));
    assert_ok(sgmc_model_create(options, &data, schema, NULL, &model, &error));
    assert_ok(sgmc_problem_create(options, model, &data, &problem, &error));
    if (problem.methods->fit)
        assert_ok(problem.methods->fit(&problem, NULL, &error));
    return &problem;
}

/* A kink within the step spoils a central difference, but then the slope on its clear side holds.
 */
static double least_error(sgmc_target *target, float *position, double temperature, size_t i,
                          double step, double slope) {
    float *scratch = SGMC_TAKE(&test_pool, float, target->size);
    const float x = position[i];
    double energies[5];
    for (int k = 0; k < 5; k++) {
        position[i] = (float)(x + (k - 2) * step);
        energies[k] = sgmc_target_gradient(target, position, temperature, scratch);
    }
    position[i] = x;
    const double *e = energies + 2;
    const double central = (e[1] - e[-1]) / (2 * step);
    const double right = (4 * e[1] - 3 * e[0] - e[2]) / (2 * step);
    const double left = (3 * e[0] - 4 * e[-1] + e[-2]) / (2 * step);
    return fmin(fabs(central - slope), fmin(fabs(left - slope), fabs(right - slope)));
}

void assert_gradient(sgmc_target *target, float *position, double temperature, double step,
                     double tolerance) {
    enum { MOST = 60 };
    const size_t size = target->size, checks = SGMC_MIN(size, MOST);
    float *gradient = random_floats(size, NAN, NAN);
    sgmc_target_gradient(target, position, temperature, gradient);
    double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += gradient[i] * gradient[i];
    for (size_t check = 1; check <= checks; check++) {
        const size_t i = check * size / checks - 1;
        const double allowed = tolerance * sqrt(squares / (double)size);
        double error = least_error(target, position, temperature, i, step, gradient[i]);
        if (error >= allowed) /* there may be kinks on both sides */
            error = least_error(target, position, temperature, i, step / 8, gradient[i]);
        if (!(error < allowed))
            ck_abort_msg("%s: slope %zu of %zu is %g, off by %g",
                         target->problem->options->command_line, i, size, gradient[i], error);
    }
}
