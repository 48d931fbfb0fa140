/* A block under each constraint, with a density whose moments are known. The descriptor's size
 * leaves out its last members, as that of an older header would. */
#include <sgmc/plugin.h>

#include <math.h>
#include <stdlib.h>

enum { ABOVE, BELOW, BETWEEN, SORTED, RISING = SORTED + 3, SHARES = RISING + 2 };

static void create(sgmc_plugin_context *c) {
    static const char *const rows[] = {"first", "second"}, *const parts[] = {"a", "b", "c"};
    c->declare(c, &(sgmc_plugin_block){.name = "above", .constraint = SGMC_LOWER, .lower = 3});
    c->declare(c, &(sgmc_plugin_block){.name = "below", .constraint = SGMC_UPPER, .upper = -2});
    c->declare(c, &(sgmc_plugin_block){
                      .name = "between", .constraint = SGMC_BOUNDED, .lower = -1, .upper = 5});
    c->declare(c, &(sgmc_plugin_block){.name = "sorted", .length = 3, .constraint = SGMC_ORDERED});
    c->declare(c, &(sgmc_plugin_block){
                      .name = "rising", .length = 2, .constraint = SGMC_LOWER_ORDERED, .lower = 1});
    c->declare(c, &(sgmc_plugin_block){.name = "shares",
                                       .length = 3,
                                       .constraint = SGMC_SIMPLEX,
                                       .labels = parts,
                                       .rows = 2,
                                       .row_labels = rows});
}

/* Exponentials from each bound, sorted normals and exponentials, and Dirichlet(1, 2, 3), (4, 5, 6).
 */
static double log_prior(sgmc_plugin_context *c, const double *theta, double *gradient) {
    (void)c;
    double sum = theta[BELOW] - theta[ABOVE] - theta[RISING] - theta[RISING + 1];
    gradient[BELOW] = 1;
    gradient[ABOVE] = gradient[RISING] = gradient[RISING + 1] = -1;
    for (int i = SORTED; i < RISING; i++) {
        sum -= theta[i] * theta[i] / 2;
        gradient[i] = -theta[i];
    }
    for (int k = 0; k < 6; k++) {
        sum += k * log(theta[SHARES + k]);
        gradient[SHARES + k] = k / theta[SHARES + k];
    }
    return sum;
}

static void beyond_the_size(sgmc_plugin_context *c, double *theta) {
    (void)c, (void)theta;
    abort();
}

const sgmc_plugin sgmc_plugin_descriptor = {.abi = SGMC_PLUGIN_ABI,
                                            .size = offsetof(sgmc_plugin, initialize),
                                            .name = "constraints",
                                            .create = create,
                                            .log_prior = log_prior,
                                            .initialize = beyond_the_size};
