/* Samples the rate of exponential waiting times held in memory, alone or under mpirun. */
#include <math.h>
#include <sgmc/draws.h>
#include <sgmc/sample.h>
#include <stdio.h>

static void create(sgmc_plugin_context *c) {
    c->declare(c, &(sgmc_plugin_block){.name = "rate", .constraint = SGMC_LOWER});
}

static double log_likelihood(sgmc_plugin_context *c, const double *rate, size_t count,
                             const int64_t *rows, double *gradient) {
    double waited = 0;
    for (size_t i = 0; i < count; i++)
        waited += sgmc_plugin_value(&c->features[0], rows[i]);
    gradient[0] = (double)count / *rate - waited;
    return (double)count * log(*rate) - *rate * waited;
}

int main(void) {
    const double waits[] = {0.8, 0.1, 2.3, 0.5, 1.2, 0.3, 0.9, 1.9};
    sgmc_plugin model = {SGMC_PLUGIN_HEADER, .create = create, .log_likelihood = log_likelihood};
    sgmc_options *options = sgmc_options_create(NULL);
    sgmc_team *team = NULL;
    sgmc_draws *draws = NULL;
    sgmc_error error = {"out of memory"};
    int failed = !options || sgmc_team_create(&team, &error) ||
                 sgmc_options_set_model(options, &model, &error) ||
                 sgmc_options_add_column(options, "wait", waits, 8, 1, &error) ||
                 sgmc_options_set(options, "output", "rate.h5", &error) ||
                 sgmc_sample(team, options, NULL, &error) ||
                 (sgmc_team_leads(team) && sgmc_draws_create("rate.h5", "rate", &draws, &error));
    for (size_t i = 0; draws && i < draws->chains * draws->draws; i++)
        printf("%.17g\n", draws->values[i]);
    sgmc_draws_destroy(draws);
    sgmc_options_destroy(options);
    sgmc_team_destroy(team);
    return failed && fprintf(stderr, "%s\n", error.message);
}
