/* The update rules of every instruction set, on pieces of any length, against their formulas. */
#include "kernels/kernels.h"
#include "support/numbers.h"

typedef enum { LANGEVIN, DESCEND, ADAM, HAMILTONIAN, RULES } rule;
enum { X, P, V, ARRAYS };
static const float scale = 0.3F;

/* Moves one coordinate's state, and adds to the sums. */
static void move(rule which, const sgmc_hamiltonian_step *s, double g, double precision, double z,
                 double at[ARRAYS], sgmc_sums *sums) {
    const double total = g + precision * at[X];
    sums->prior += precision * at[X] * at[X];
    sums->virial += at[X] * total;
    if (which == LANGEVIN) {
        sums->squares += total * total;
        at[X] += s->noise * z - s->step * total;
    } else if (which == DESCEND) {
        at[P] = s->memory * at[P] + scale * total;
        at[X] -= s->step * at[P];
    } else if (which == ADAM) {
        at[V] += s->averaging * (total * total - at[V]);
        at[P] += (1 - s->memory) * (total - at[P]);
        at[X] -= s->step * at[P] / sqrt(at[V] + s->floor);
    } else {
        sums->kinetic += at[P] * at[P];
        at[V] += s->averaging * (g * g - at[V]);
        const double size = 1 / sqrt(at[V] + precision + s->floor);
        const double kicked = at[P] - s->step * fmax(fmin(size * total, 4), -4);
        at[P] = s->memory * kicked + s->noise * z;
        at[X] += s->step * size * (kicked + at[P]) / 2;
    }
}

static void run_rule(const sgmc_update_kernels *kernels, rule which, const sgmc_piece *piece,
                     const sgmc_hamiltonian_step *s, sgmc_random *random, float *const *a,
                     sgmc_sums *sums) {
    if (which == LANGEVIN)
        kernels->langevin(piece, s->step, s->noise, random, a[X], sums);
    else if (which == DESCEND)
        kernels->descend(piece, scale, s->step, s->memory, a[P], a[X], sums);
    else if (which == ADAM)
        kernels->adam(piece, s, a[V], a[P], a[X], sums);
    else
        kernels->hamiltonian(piece, s, random, a[V], a[P], a[X], sums);
}

static void check_rule(const sgmc_update_kernels *kernels, rule which, size_t count) {
    const size_t offset = random_size(0, 20), size = offset + count + count % 3;
    const sgmc_piece piece = {
        offset, count, random_floats(count, -9, 9), 0.7F,
        .precisions = which >= ADAM && random_size(0, 1) ? random_floats(count, 0, 2) : NULL};
    const sgmc_hamiltonian_step step = {.step = 0.1F,
                                        .averaging = 0.02F,
                                        .floor = 0.2F,
                                        .memory = 0.9F,
                                        .noise = random_size(0, 3) ? 0.4F : 0};
    float *before[ARRAYS], *after[ARRAYS], *z = random_floats(count, 0, 0);
    for (int k = 0; k < ARRAYS; k++)
        after[k] = copy_floats(before[k] = random_floats(size, k == V ? 0.1 : -2, 2), size);
    sgmc_random random, twin;
    sgmc_random_start(&random, count);
    twin = random;
    kernels->normals(&twin, count, z);
    sgmc_sums sums = {1, 2, 3, 4}, expected = sums;
    run_rule(kernels, which, &piece, &step, &random, after, &sums);
    for (size_t i = 0, j = -offset; i < size; i++, j++) {
        double at[ARRAYS] = {before[X][i], before[P][i], before[V][i]};
        if (j < count)
            move(which, &step, piece.gradient[j],
                 piece.precisions ? piece.precisions[j] : piece.precision, z[j], at, &expected);
        for (int k = 0; k < ARRAYS; k++) /* the adaptive rules take a rough root */
            assert_near(after[k][i], at[k], j >= count ? 0 : which >= ADAM ? 3e-4 : 2e-6);
    }
    assert_near(sums.prior, expected.prior, 1e-5 * (double)count);
    assert_near(sums.virial, expected.virial, 1e-5 * (double)count);
    assert_near(sums.squares, expected.squares, 1e-4 * (double)count);
    assert_near(sums.kinetic, expected.kinetic, 1e-4 * (double)count);
    if (step.noise > 0 && (which == LANGEVIN || which == HAMILTONIAN))
        ck_assert_mem_eq(random.lanes, twin.lanes, sizeof twin.lanes);
}

START_TEST(each_set_matches_the_formula) {
    for (size_t set = 0; sgmc_kernels_at(set); set++)
        for (size_t count = 1; count < 1200; count += 1 + count / 40)
            check_rule(sgmc_kernels_at(set)->updates, _i, count);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_set_matches_the_formula, 0, RULES);
}
