/* Reading priors, and their densities. */
#include "models/prior.h"
#include "support/numbers.h"

#include <string.h>

/* Each with its density at 4, relative to that at 1. */
static const struct {
    const char *text;
    double ratio;
} priors[] = {{"flat", 1},
              {" Normal ( 1 , 3e0 ) ", 0.60653065971263342},
              {"student_t(3,1,1)", 1.0 / 16},
              {"cauchy(-2,3)", 0.4},
              {"laplace(2,0.5)", 0.13533528323661270},
              {"exponential(2)", 0.0024787521766663585}};

START_TEST(a_prior_has_its_density_in_any_units) {
    sgmc_prior prior;
    sgmc_error error;
    double slope = 0, unused = 0;
    assert_ok(sgmc_prior_parse("prior-sigma", priors[_i].text, true, &prior, &error));
    const double rise = -log(priors[_i].ratio) + sgmc_prior_energy(&prior, 1, &unused);
    assert_near(sgmc_prior_energy(&prior, 4, &slope), rise, 1e-14);
    assert_near(slope, (sgmc_prior_energy(&prior, 4 + 1e-7, &unused) - rise) / 1e-7, 1e-6);
    const sgmc_prior moved = sgmc_prior_rescale(prior, 7, -5);
    assert_near(sgmc_prior_energy(&moved, (4 - 7) * -5, &unused), rise, 1e-14);
}

static const char *const refused[] = {"",
                                      "normal",
                                      "normal(0)",
                                      "normal(0,1,2)",
                                      "normal(0,1",
                                      "normal(,1)",
                                      "normal(0,0)",
                                      "normal(0,-1)",
                                      "normal(nan,1)",
                                      "normal(0,inf)",
                                      "flatter",
                                      "gamma(1,1)",
                                      "normal(0,1) x",
                                      "student_t(0,0,1)",
                                      "exponential(0)",
                                      "exponential(-1)"};

START_TEST(a_malformed_prior_is_refused) {
    sgmc_prior prior;
    sgmc_error error;
    ck_assert_int_eq(sgmc_prior_parse("prior-sigma", refused[_i], true, &prior, &error),
                     SGMC_BAD_OPTIONS);
    ck_assert(strstr(error.message, "--prior-sigma") && strstr(error.message, refused[_i]));
}

START_TEST(only_a_positive_parameter_may_be_exponential) {
    sgmc_prior prior;
    sgmc_error error;
    ck_assert_int_eq(sgmc_prior_parse("prior", "exponential(1)", false, &prior, &error),
                     SGMC_BAD_OPTIONS);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_prior_has_its_density_in_any_units, 0, SGMC_COUNT(priors));
    tcase_add_loop_test(tests, a_malformed_prior_is_refused, 0, SGMC_COUNT(refused));
    tcase_add_test(tests, only_a_positive_parameter_may_be_exponential);
}
