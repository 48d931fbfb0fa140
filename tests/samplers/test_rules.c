/* The sampler family's rules, in every instruction set, against their formulas. */
#include "kernels/kernels.h"
#include "samplers/stable.h"
#include "support/numbers.h"

typedef enum { RESCALED_LANGEVIN, INERTIAL, STABLE, SCORE, RULES } rule;
enum { X, P, V, ARRAYS };
static const float step = 0.1F, memory = 0.9F, noise = 0.4F, temperature = 2.5F;

static double speed(const sgmc_stable_law *law, double q) {
    const double r = 1 / (law->bend + q * q);
    double sum = 0;
    for (int k = 0; k < SGMC_SPEED_TERMS; k++)
        sum += law->terms[k] * pow(2 * law->bend * r - 1, k);
    return q * r * sum;
}

static double velocity(const sgmc_stable_law *law, double p) {
    return law ? sqrt((double)temperature) * speed(law, p / sqrt((double)temperature)) : p;
}

static double scale_of(const sgmc_rescaling *r, double v) {
    return r->v ? 1 / sqrt(r->damping + r->unit * sqrt(v)) : 1;
}

/* Moves one coordinate's state, given its whole gradient, and adds to the sums. */
static void move(rule which, const sgmc_rescaling *r, const sgmc_stable_law *law, double g,
                 double z, double at[ARRAYS], sgmc_sums *sums) {
    sums->virial += at[X] * g;
    if (r->v)
        at[V] += r->averaging * (g * g / (which == SCORE ? temperature : 1) - at[V]);
    const double s = which == SCORE ? 1 : scale_of(r, at[V]);
    sums->squares += s * g * s * g;
    if (which == SCORE) {
        at[X] += (sqrt(2.0 * temperature / step) * z - g) / (at[V] / 2 + 1 / step);
    } else if (which == RESCALED_LANGEVIN) {
        at[X] += noise * s * z - step * s * s * g;
    } else {
        const double kicked = at[P] - step * s * g;
        at[P] = memory * kicked + noise * z;
        at[X] += step * s * (velocity(law, kicked) + velocity(law, at[P])) / 2;
        sums->kinetic += (kicked * velocity(law, kicked) + at[P] * velocity(law, at[P])) / 2;
    }
}

static void check_rule(const sgmc_update_kernels *kernels, rule which, const sgmc_stable_law *law,
                       size_t count) {
    const size_t offset = random_size(0, 20), size = offset + count + count % 3;
    const sgmc_piece piece = {offset, count, random_floats(count, -9, 9), .precision = 0.7F};
    float *before[ARRAYS], *a[ARRAYS], *z = random_floats(count, 0, 0);
    for (int k = 0; k < ARRAYS; k++)
        a[k] = copy_floats(before[k] = random_floats(size, k == V ? 0 : -2, 2), size);
    const bool plain = (which == INERTIAL || which == STABLE) && random_size(0, 1);
    const sgmc_rescaling r = {plain ? NULL : a[V], 0.02F, 0.3F, 0.6F};
    sgmc_random twin = test_random;
    if (law)
        kernels->stables(&twin, law->index, count, z);
    else
        kernels->normals(&twin, count, z);
    sgmc_sums sums = {1, 2, 3, 4}, expected = sums;
    if (which == SCORE)
        kernels->score(&piece, step, temperature, r.averaging, &test_random, a[V], a[X], &sums);
    else if (which == RESCALED_LANGEVIN)
        kernels->rescaled_langevin(&piece, step, noise, &r, &test_random, a[X], &sums);
    else
        kernels->inertial(&piece, &(sgmc_inertial_step){step, memory, noise, temperature, law}, &r,
                          &test_random, a[P], a[X], &sums);
    for (size_t i = 0, j = -offset; i < size; i++, j++) {
        double at[ARRAYS] = {before[X][i], before[P][i], before[V][i]};
        if (j < count)
            move(which, &r, law, piece.gradient[j] + piece.precision * at[X], z[j], at, &expected);
        const double tolerance = j >= count                ? 0
                                 : plain || which == SCORE ? 1e-5
                                                           : 4e-3; /* rough roots */
        for (int k = 0; k < ARRAYS; k++)
            assert_near(a[k][i], at[k], tolerance * fmax(1, fabs(at[k]) / 3));
    }
    assert_near(sums.virial, expected.virial, 1e-5 * (double)count);
    assert_near(sums.squares, expected.squares, 2e-3 * expected.squares);
    assert_near(sums.kinetic, expected.kinetic, 2e-3 * expected.kinetic);
}

START_TEST(each_set_matches_the_formula) {
    sgmc_random_start(&test_random, 1);
    const sgmc_stable_law law = sgmc_stable_law_fit(1.5);
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (size_t count = 1; count < 1200; count += 1 + count / 20)
            check_rule(sgmc_kernels_at(set)->updates, _i, _i == STABLE ? &law : NULL, count);
}

START_TEST(scales_and_reversals_match_their_formulas) {
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (size_t count = 1; count < 1200; count += 1 + count / 5) {
            const sgmc_update_kernels *kernels = sgmc_kernels_at(set)->updates;
            const sgmc_rescaling r = {random_floats(count, 0, 50), 0, 1e-5F, 0.01F};
            float *s = random_floats(count, 0, 0), *x = random_floats(count, -1, 1),
                  *y = random_floats(count, -1, 1);
            const float *here = random_floats(count, -5, 5), *there = random_floats(count, -5, 5);
            r.v[0] = 0;
            kernels->scales(&r, count, s);
            double squares = 0;
            for (size_t i = 0; i < count; i++) {
                assert_near(s[i] / scale_of(&r, r.v[i]), 1, 1e-3);
                squares +=
                    pow(y[i] - x[i] + step * here[i], 2) - pow(x[i] - y[i] + step * there[i], 2);
            }
            assert_near(kernels->reversal(count, step, x, here, y, there), squares / (4 * step),
                        1e-5 * (double)count);
        }
}

static const float indices[] = {1, 1.1F, 1.5F, 1.75F, 1.9F, 1.99F, 1.99999F};

START_TEST(stable_numbers_have_their_characteristic_function) {
    enum { COUNT = 100000 };
    float *values = random_floats(COUNT, 0, 0);
    sgmc_random_start(&test_random, 2);
    for (size_t set = 0; sgmc_kernels_at(set); set++) {
        sgmc_kernels_at(set)->updates->stables(&test_random, indices[_i], COUNT, values);
        for (int power = -4; power <= 1; power += 2) {
            const double t = ldexp(1.3, power);
            double real = 0, imaginary = 0;
            for (size_t i = 0; i < COUNT; i++) {
                real += cos(t * values[i]) / COUNT;
                imaginary += sin(t * values[i]) / COUNT;
            }
            assert_near(real, exp(-pow(t, indices[_i])), 0.013);
            assert_near(imaginary, 0, 0.013);
        }
    }
}

/* The stable density, by inverting its characteristic function, against exp(-kinetic energy). */
START_TEST(the_speed_is_the_slope_of_the_log_density) {
    const double index = indices[_i], spacing = 0.002;
    const sgmc_stable_law law = sgmc_stable_law_fit(index);
    double at_zero = 0, energy = 0;
    for (int q = 0; q <= 12; q++) {
        double density = 0;
        for (int i = 0; i < 12000; i++)
            density += cos(q * (i + 0.5) * spacing) * exp(-pow((i + 0.5) * spacing, index) / index);
        at_zero = q ? at_zero : density;
        assert_near(exp(-energy), density / at_zero, 0.02 * density / at_zero + 2e-4);
        for (int i = 0; i < 100; i++)
            energy += 0.01 * speed(&law, q + 0.01 * (i + 0.5));
    }

    assert_near(1000 * speed(&law, 1000), index + 1, 0.3);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_set_matches_the_formula, 0, RULES);
    tcase_add_test(tests, scales_and_reversals_match_their_formulas);
    tcase_add_loop_test(tests, stable_numbers_have_their_characteristic_function, 0,
                        SGMC_COUNT(indices));
    tcase_add_loop_test(tests, the_speed_is_the_slope_of_the_log_density, 0, SGMC_COUNT(indices));
}
