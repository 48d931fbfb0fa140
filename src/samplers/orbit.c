#include "samplers/orbit.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* A step is split at most 2^FINEST ways, or 2^AT_WALLS if it meets zero density. A stretch of orbit
 * that has taken MOST_GRADIENTS ends it, as a U-turn does. */
enum { FINEST = 12, AT_WALLS = 5, MOST_GRADIENTS = 4096, NO_LEVEL = -1 };
static const double tolerance = 1, hopeless = 1000;
/* No step is short enough for a wall, so meeting one counts only a little against it. */
static const double at_wall = 0.5;

typedef struct {
    float *position, *velocity, *gradient;
    double potential, total; /* the total is over the temperature */
} point;

/* A stretch of the orbit, in the order in which it was made. */
typedef struct {
    float *first, *last, *sum; /* of its velocities */
    double gradients;          /* that its inner steps took */
    double entry;              /* those of the step into it */
} stretch;

typedef struct {
    sgmc_walker *walker;
    sgmc_orbit *orbit;
    size_t size;
    point ends[2], next, back;
    stretch whole, stack[SGMC_ORBIT_DEPTH];
    /* The new half's choice so far, and the log of its points' total weight. */
    point choice;
    double weight;
    double start, steps; /* the total energy at first; the steps tried */
} builder;

static void copy(const builder *b, float *to, const float *from) {
    memcpy(to, from, b->size * sizeof(float));
}

static double dot(const builder *b, const float *u, const float *v) {
    return cblas_sdot((int)b->size, u, 1, v, 1);
}

/* Kicks by the force that the rotation leaves out. */
static void kick(const builder *b, const point *p, float time) {
    const float *center = b->orbit->center, *scale = b->orbit->scale, *turning = b->orbit->turning;
    const float coldness = (float)(1 / b->walker->moment.temperature);
    float *restrict velocity = p->velocity;
    for (size_t i = 0; i < b->size; i++)
        velocity[i] -= time * (scale[i] * coldness * p->gradient[i] -
                               turning[i] * (p->position[i] - center[i]) / scale[i]);
}

static void drift(const builder *b, const point *p, float time) {
    const float *center = b->orbit->center, *scale = b->orbit->scale, *turning = b->orbit->turning;
    const float sine = sinf(time), half_sine = sinf(time / 2), fall = 2 * half_sine * half_sine;
    float *restrict position = p->position, *restrict velocity = p->velocity;
    for (size_t i = 0; i < b->size; i++) {
        const float z = turning[i] * (position[i] - center[i]) / scale[i], v = velocity[i];
        position[i] += scale[i] * ((time + turning[i] * (sine - time)) * v - fall * z);
        velocity[i] = v - turning[i] * fall * v - sine * z;
    }
}

/* Integrates over `time` in 2^level steps, and returns the size of the error in the total energy.
 * It stops early, with the potential where it did, if that is hopeless. */
static double integrate(const builder *b, const point *from, double time, int level, point *to) {
    const double temperature = b->walker->moment.temperature;
    const float step = (float)ldexp(time, -level);
    copy(b, to->position, from->position);
    copy(b, to->velocity, from->velocity);
    copy(b, to->gradient, from->gradient);
    kick(b, to, step / 2);
    for (int left = 1 << level; left > 0; left--) {
        drift(b, to, step);
        to->potential =
            sgmc_target_gradient(b->walker->target, to->position, temperature, to->gradient);
        if (!(to->potential / temperature - from->total < hopeless) ||
            to->potential < b->orbit->floor)
            return INFINITY;
        kick(b, to, left > 1 ? step : step / 2);
    }
    to->total = to->potential / temperature + dot(b, to->velocity, to->velocity) / 2;
    return isnan(to->total) ? INFINITY : fabs(to->total - from->total);
}

static bool gives_up(const builder *b, const point *reached, int level) {
    return b->walker->target->broken ||
           ((reached->potential == INFINITY || reached->potential < b->orbit->floor) &&
            level >= AT_WALLS);
}

/* Steps into b->next at the coarsest level that is accurate, and returns that level. */
static int step_from(builder *b, const point *from, double time) {
    double smoothness = 0;
    b->steps++;
    for (int level = 0; level <= FINEST; level++) {
        const double error = integrate(b, from, time, level, &b->next);
        if (level == 0)
            smoothness = exp(-error);
        if (error <= tolerance) {
            b->orbit->smoothness += smoothness;
            return level;
        }
        if (gives_up(b, &b->next, level))
            break;
    }
    b->orbit->smoothness += b->next.potential == INFINITY ? at_wall : 0;
    b->orbit->divergent = true;
    b->orbit->undefined = isnan(b->next.potential);
    return NO_LEVEL;
}

static bool is_reversible(builder *b, double time, int level) {
    for (int coarser = 0; coarser < level; coarser++)
        if (integrate(b, &b->next, -time, coarser, &b->back) <= tolerance ||
            gives_up(b, &b->back, coarser))
            return false;
    return true;
}

/* Joins a stretch to the one before. False if the result, or either with the nearest point of the
 * other, has turned back on itself. */
static bool join(const builder *b, stretch *s, const stretch *t) {
    const double outer = dot(b, s->sum, s->first), inner = dot(b, t->sum, t->last);
    const bool onward =
        outer + dot(b, t->sum, s->first) > 0 && inner + dot(b, s->sum, t->last) > 0 &&
        outer + dot(b, t->first, s->first) > 0 && inner + dot(b, s->last, t->last) > 0 &&
        dot(b, s->sum, t->first) + dot(b, t->first, t->first) > 0 &&
        dot(b, t->sum, s->last) + dot(b, s->last, s->last) > 0;
    cblas_saxpy((int)b->size, 1, t->sum, 1, s->sum, 1);
    copy(b, s->last, t->last);
    s->gradients += t->entry + t->gradients;
    return onward && s->gradients < MOST_GRADIENTS;
}

static void begin_stretch(const builder *b, stretch *s, const float *velocity, double entry) {
    copy(b, s->first, velocity);
    copy(b, s->last, velocity);
    copy(b, s->sum, velocity);
    s->gradients = 0;
    s->entry = entry;
}

static double log_add(double a, double b) {
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static bool chance(const builder *b, double log_probability) {
    return log_probability >= 0 || sgmc_random_uniform(&b->walker->random) < exp(log_probability);
}

static void consider(builder *b, const point *p) {
    const double weight = b->start - p->total;
    b->orbit->acceptance += fmin(1, exp(weight));
    b->weight = log_add(b->weight, weight);
    if (!chance(b, weight - b->weight))
        return;
    copy(b, b->choice.position, p->position);
    copy(b, b->choice.gradient, p->gradient);
    b->choice.potential = p->potential;
}

/* Adds 2^depth points beyond an end, as stack[0]. False if they cannot be used. */
static bool extend(builder *b, point *end, double time, int depth) {
    b->weight = -INFINITY;
    for (unsigned made = 1, top = 0; made <= 1U << depth; made++) {
        const int level = step_from(b, end, time);
        if (level == NO_LEVEL || !is_reversible(b, time, level))
            return false;
        const point old = *end;
        *end = b->next;
        b->next = old;
        consider(b, end);
        begin_stretch(b, &b->stack[top++], end->velocity, ldexp(1, level));
        for (unsigned carry = made; carry % 2 == 0; carry /= 2, top--)
            if (!join(b, &b->stack[top - 2], &b->stack[top - 1]))
                return false;
    }
    return true;
}

static void lay_out(builder *b) {
    float **v = b->orbit->scratch;
    point *points[] = {&b->ends[0], &b->ends[1], &b->next, &b->back};
    for (size_t i = 0; i < SGMC_COUNT(points); i++, v += 3)
        *points[i] = (point){.position = v[0], .velocity = v[1], .gradient = v[2]};
    for (size_t i = 0; i <= SGMC_ORBIT_DEPTH; i++, v += 3)
        *(i ? &b->stack[i - 1] : &b->whole) = (stretch){.first = v[0], .last = v[1], .sum = v[2]};
    b->choice = (point){.position = v[0], .gradient = v[1]};
}

static void set_out(builder *b) {
    const sgmc_orbit *orbit = b->orbit;
    float *velocity = b->whole.sum;
    b->walker->updates->normals(&b->walker->random, b->size, b->next.velocity);
    begin_stretch(b, &b->whole, b->next.velocity, 0);
    b->start = orbit->energy / b->walker->moment.temperature + dot(b, velocity, velocity) / 2;
    for (int side = 0; side < 2; side++) {
        point *end = &b->ends[side];
        copy(b, end->position, orbit->position);
        copy(b, end->velocity, velocity);
        copy(b, end->gradient, orbit->gradient);
        end->total = b->start;
    }
}

void sgmc_orbit_run(sgmc_walker *walker, sgmc_orbit *orbit) {
    builder b = {walker, orbit, .size = walker->target->size};
    lay_out(&b);
    set_out(&b);
    double weight = 0;
    for (int depth = 0, facing = 0; depth < SGMC_ORBIT_DEPTH; depth++) {
        const int side = (int)(sgmc_random_bits(&walker->random) >> 63);
        if (!extend(&b, &b.ends[side], side ? orbit->step : -orbit->step, depth))
            break;
        if (chance(&b, b.weight - weight)) {
            copy(&b, orbit->position, b.choice.position);
            copy(&b, orbit->gradient, b.choice.gradient);
            orbit->energy = b.choice.potential;
        }
        weight = log_add(weight, b.weight);
        if (side != facing) {
            float *first = b.whole.first;
            b.whole.first = b.whole.last;
            b.whole.last = first;
        }
        facing = side;
        if (!join(&b, &b.whole, &b.stack[0]))
            break;
    }
    orbit->acceptance /= b.steps;
    orbit->smoothness /= b.steps;
}
