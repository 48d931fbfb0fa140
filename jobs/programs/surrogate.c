/* Asks a run of one feature for predictions, as a simulator would: surrogate RUN.h5 */
#include <sgmc/surrogate.h>
#include <stdio.h>

int main(int argc, char **argv) {
    const sgmc_predict_inputs inputs = {.run = argc > 1 ? argv[1] : "run.h5"};
    sgmc_surrogate *model = NULL;
    sgmc_error error = {"the run must have one feature and one numeric target"};
    int failed = sgmc_surrogate_create(&inputs, NULL, &model, &error) || model->input_count != 1 ||
                 model->output_count != 5;
    double x = 0, y[5] = {0}; /* mean, sd, q5, q95, sd_epistemic */
    for (int step = 0; step < 10 && !failed; step++) {
        failed = sgmc_surrogate_predict(model, 1, &x, y, &error) != SGMC_OK;
        printf("%.17g,%.17g,%.17g\n", x, y[0], y[1]);
        x += 0.1 * y[0];
    }
    sgmc_surrogate_destroy(model);
    return failed && fprintf(stderr, "%s\n", error.message);
}
