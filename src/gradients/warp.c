#include "gradients/warp.h"

#include "core/memory.h"
#include "core/normal.h"

#include <math.h>

enum { SIDE = SGMC_WARP_KNOTS / 2 };
/* Limits on the energy's first and second differences between knots, and on the mass left out. */
static const double most_rise = 0.4, most_bend = 0.01, tail_mass = 1e-6;

typedef struct {
    size_t count;
    double x[SIDE], density[SIDE];
    double beyond[SIDE]; /* the mass further out than each knot */
} side;

static bool march(side *out, sgmc_energy *energy, void *context, double start, double step) {
    const double base = energy(context, start);
    double x = start, here = 0, mass = 0;
    out->x[0] = start;
    out->density[0] = 1;
    size_t n = 1;
    for (int tries = 0; n < SIDE && tries < 4 * SIDE; tries++) {
        double middle = energy(context, x + step / 2) - base,
               next = energy(context, x + step) - base;
        double strain =
            fmax(fabs(next - here) / most_rise, fabs(here - 2 * middle + next) / most_bend);
        if (!(strain <= 1) || !isfinite(next + middle)) {
            step /= 2;
            continue;
        }
        x += step;
        out->x[n] = x;
        out->density[n] = exp(-next);
        out->beyond[n - 1] = fabs(step) * (exp(-here) + 4 * exp(-middle) + exp(-next)) / 6;
        mass += out->beyond[n - 1];
        double rest = exp(-next) * fabs(step) / (next - here); /* if it goes on falling so */
        if (next > here && rest < tail_mass * mass) {
            out->beyond[n] = rest;
            for (size_t i = n; i-- > 0;)
                out->beyond[i] += out->beyond[i + 1];
            out->count = n + 1;
            return isfinite(mass);
        }
        here = next;
        n++;
        step *= fmin(2, 0.9 / sqrt(strain + 1e-9));
    }
    return false;
}

/* Cells divide u from -5 to 5, and the two at the ends take the rest. */
static size_t cell_of(double u) {
    return (size_t)SGMC_MAX(SGMC_MIN((u + 5) * (SGMC_WARP_CELLS / 10.0), SGMC_WARP_CELLS - 1), 0);
}

bool sgmc_warp_fit(sgmc_warp *warp, sgmc_energy *energy, void *context, double start,
                   double scale) {
    side below, above;
    if (!march(&below, energy, context, start, -0.1 * scale) ||
        !march(&above, energy, context, start, 0.1 * scale))
        return false;
    const double total = below.beyond[0] + above.beyond[0];
    warp->count = 0;
    for (size_t i = 0; i + 1 < below.count + above.count; i++) {
        const bool low = i < below.count;
        const side *from = low ? &below : &above;
        const size_t at = low ? below.count - 1 - i : i + 1 - below.count;
        const double u = (low ? 1 : -1) * sgmc_normal_quantile(from->beyond[at] / total);
        if (!isfinite(u) || (warp->count && u <= warp->knots[warp->count - 1].u + 1e-9))
            continue;
        warp->knots[warp->count].u = u;
        warp->knots[warp->count].x = from->x[at];
        warp->knots[warp->count++].slope = sgmc_normal_density(u) * total / from->density[at];
    }
    /* Slopes within three times the secants keep the spline increasing (Fritsch and Carlson). */
    for (size_t i = 0; i + 1 < warp->count; i++) {
        double secant =
            (warp->knots[i + 1].x - warp->knots[i].x) / (warp->knots[i + 1].u - warp->knots[i].u);
        warp->knots[i].slope = fmin(warp->knots[i].slope, 2.5 * secant);
        warp->knots[i + 1].slope = fmin(warp->knots[i + 1].slope, 2.5 * secant);
    }
    for (size_t cell = 0, knot = 0; cell < SGMC_WARP_CELLS; warp->guide[cell++] = (uint16_t)knot)
        while (knot + 1 < warp->count && cell_of(warp->knots[knot + 1].u) < cell)
            knot++;
    return warp->count > 1;
}

sgmc_warped sgmc_warp_apply(const sgmc_warp *warp, double u) {
    size_t low = 0, high = warp->count - 1;
    if (!(u > warp->knots[low].u && u < warp->knots[high].u)) {
        size_t end = u > warp->knots[low].u ? high : low;
        double slope = warp->knots[end].slope;
        return (sgmc_warped){warp->knots[end].x + slope * (u - warp->knots[end].u), slope, 0};
    }
    for (low = warp->guide[cell_of(u)]; warp->knots[low + 1].u <= u;)
        low++;
    high = low + 1;
    const double width = warp->knots[high].u - warp->knots[low].u;
    const double t = (u - warp->knots[low].u) / width;
    const double secant = (warp->knots[high].x - warp->knots[low].x) / width;
    const double a = warp->knots[low].slope, c = a + warp->knots[high].slope - 2 * secant;
    const double b = secant - a - c, slope = a + t * (2 * b + 3 * c * t);
    return (sgmc_warped){warp->knots[low].x + width * t * (a + t * (b + c * t)), slope,
                         (2 * b + 6 * c * t) / (width * slope)};
}
